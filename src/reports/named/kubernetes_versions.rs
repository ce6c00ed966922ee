use serde_json::{Value, json};

use super::{NAMESPACE, SOURCE};
use crate::error::Result;
use crate::reports::context::{Context, Stretch, first_given};
use crate::reports::statistics::Grouped;
use crate::reports::{Line, Report};
use crate::time::Time;

pub static REPORT: Report = Report {
    name: "kubernetes-versions",
    description: "Which Kubernetes versions run, and since when? A row for each version that a cluster's Machines had at \
                  some time in the window. During an upgrade, two overlap.",
    kind: "Machine",
    columns: &[
        SOURCE,
        NAMESPACE,
        ("cluster", "String", "The Cluster that the Machines belong to."),
        ("version", "String", "Their version of Kubernetes."),
        ("machineCount", "Int", "How many had it at the window's end."),
        ("since", "DateTime", "When the first was recorded with it."),
        ("until", "DateTime", "When the last went or changed; null if one had it at the window's end."),
    ],
    chart: None,
    run: |context| Box::pin(run(context)),
};

/// A time for which some Machine of a cluster had a version.
struct Span {
    since: Time,
    until: Option<Time>,
    remaining: usize,
}

fn merged(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_by_key(|span| span.since);
    let mut merged: Vec<Span> = Vec::new();
    for span in spans {
        match merged.last_mut() {
            Some(last) if last.until.is_none_or(|until| span.since <= until) => {
                last.until = last.until.zip(span.until).map(|(one, other)| one.max(other));
                last.remaining += span.remaining;
            }
            _ => merged.push(span),
        }
    }
    merged
}

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
    let (window, mut versions) = (context.window, Grouped::<Vec<Span>>::new());
    let take = |life: &[Stretch<3>]| {
        for Stretch { segment, values: [version, named, labelled], key } in life {
            if segment.matches && !version.is_null() {
                let place = [&segment.object.source, &segment.object.namespace].map(|text| Value::from(text.as_str()));
                let until = segment.until.filter(|until| *until < window.until);
                let span = Span { since: segment.since, until, remaining: usize::from(until.is_none()) };
                versions.at(place.iter().chain([first_given([named, labelled]), version]).chain(key)).push(span);
            }
        }
    };
    let paths = ["spec.version", "spec.clusterName", "metadata.labels['cluster.x-k8s.io/cluster-name']"];
    context.lives(Time::EARLIEST, paths, take).await?;
    let mut lines = Vec::new();
    for (mut own, spans) in versions.sorted() {
        let key = own.split_off(4);
        for span in merged(spans).into_iter().filter(|span| span.until.is_none_or(|until| until > window.since)) {
            let cells = json!({
                "source": own[0], "namespace": own[1], "cluster": own[2], "version": own[3],
                "machineCount": span.remaining, "since": span.since, "until": span.until,
            });
            lines.push(Line::new(&cells, key.clone()));
        }
    }
    Ok(lines)
}
