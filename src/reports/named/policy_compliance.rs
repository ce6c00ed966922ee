use serde_json::{Value, json};

use super::{NAMESPACE, SOURCE};
use crate::problem::Result;
use crate::query::Window;
use crate::reports::context::{Context, items};
use crate::reports::statistics::{Grouped, to_micros};
use crate::reports::{Line, Report};
use crate::store::{Gap, Segment};
use crate::time::Time;

pub static REPORT: Report = Report {
    name: "policy-compliance",
    description: "Which clusters broke a policy, and for how long? A row for each root policy and each cluster that it was placed on, clean ones too.",
    kind: "Policy",
    columns: &[
        SOURCE,
        NAMESPACE,
        ("policy", "String", "The root policy's name."),
        ("cluster", "String", "The ManagedCluster's name."),
        ("compliantSeconds", "Float", "Observed time in Compliant."),
        ("nonCompliantSeconds", "Float", "Observed time in NonCompliant."),
        ("pendingSeconds", "Float", "Observed time in Pending, or with no report from the cluster."),
        ("unobservedSeconds", "Float", "Time in the window that lies in a gap. It counts for no state."),
        ("violations", "Int", "Stays in NonCompliant that touch the window."),
        ("lastState", "String", "The last state that was recorded in the window."),
    ],
    chart: Some((&["policy", "cluster"], &["nonCompliantSeconds", "unobservedSeconds"])),
    run: |context| Box::pin(run(context)),
};

/// Each stay's state, start and end.
type Stays = Vec<(Value, Time, Time)>;

/// The seconds of a time that lie in a source's gaps, which are in order and may overlap.
fn unobserved(gaps: &[Gap], source: &Value, since: Time, until: Time) -> f64 {
    let (mut reached, mut seconds) = (since, 0.0);
    for gap in gaps.iter().filter(|gap| gap.kind == "Policy" && *source == gap.source) {
        let (start, end) =
            (gap.since.map_or(reached, |start| start.max(reached)), gap.until.map_or(until, |end| end.min(until)));
        if start < end {
            seconds += end.seconds_since(start);
            reached = end;
        }
    }
    seconds
}

async fn run(context: Context<'_>) -> Result<Vec<Line>> {
    let Context { reader, catalog, selection, by, window: Window { since, until } } = context;
    let kind = catalog.kind(selection.kind);
    let operands: Vec<_> =
        [kind.operand("isRoot", catalog)?, kind.operand("status.status", catalog)?].into_iter().chain(by).collect();
    let mut records = Grouped::<Stays>::new();
    // A root policy can list thousands of clusters, so its revisions are folded as they come and not kept.
    let take = |segment: Segment| {
        let (object, end) = (&segment.object, segment.until.map_or(until, |end| end.min(until)));
        let policy = [&object.source, &object.namespace, &object.name].map(|text| Value::from(text.as_str()));
        for entry in items(&segment.values[1])
            .iter()
            .filter(|entry| segment.matches && segment.values[0] == true && entry["clustername"].is_string())
        {
            let stays = records.at(policy.iter().chain([&entry["clustername"]]).chain(&segment.values[2..]));
            match stays.last_mut() {
                Some((state, _, reached)) if *state == entry["compliant"] && *reached >= segment.since => {
                    *reached = end
                }
                _ => stays.push((entry["compliant"].clone(), segment.since, end)),
            }
        }
        Ok(())
    };
    reader.segments(&selection, &operands, (since, until.just_before()), take).await?;
    let gaps = reader.gaps(true).await?;
    let lines = records.sorted().map(|(mut own, stays)| {
        let key = own.split_off(4);
        let observed = |wanted: &dyn Fn(&Value) -> bool| {
            let stays = stays.iter().filter(|(state, ..)| wanted(state));
            to_micros(stays.fold(0.0, |sum, &(_, start, end)| {
                sum + end.seconds_since(start) - unobserved(&gaps, &own[0], start, end)
            }))
        };
        let cells = json!({
            "source": own[0], "namespace": own[1], "policy": own[2], "cluster": own[3],
            "compliantSeconds": observed(&|state| state == "Compliant"),
            "nonCompliantSeconds": observed(&|state| state == "NonCompliant"),
            "pendingSeconds": observed(&|state| state != "Compliant" && state != "NonCompliant"),
            "unobservedSeconds": to_micros(unobserved(&gaps, &own[0], since, until)),
            "violations": stays.iter().filter(|(state, ..)| state == "NonCompliant").count(),
            "lastState": stays.iter().max_by_key(|(_, start, _)| *start).map(|(state, ..)| state),
        });
        Line::new(&cells, key)
    });
    Ok(lines.collect())
}
