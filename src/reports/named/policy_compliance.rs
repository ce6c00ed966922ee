use schemars::JsonSchema;
use serde::Serialize;

use crate::error::Result;
use crate::reports::compliance::{self, RepairColumns, TimeColumns};
use crate::reports::context::Context;
use crate::reports::row::{EncodedRow, columns_of};
use crate::reports::statistics::Grouped;
use crate::reports::{Report, Scope};

/// Rows that are held before they are handed on.
const BATCH: usize = 5000;

pub static REPORT: Report = Report {
    name: "policy-compliance",
    description: "Which clusters violated a policy, and for how long? A row for each root policy and each cluster \
                  that it was placed on, including compliant clusters.",
    kind: "Policy",
    scope: Scope::Window,
    columns: columns_of::<PolicyComplianceRow>,
    chart: Some((&["policy", "cluster"], &["nonCompliantSeconds", "unobservedSeconds"])),
    run: |context| Box::pin(run(context)),
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PolicyComplianceRow<'a> {
    /// The cluster or series of imports.
    source: &'a str,
    /// The object's namespace.
    namespace: &'a str,
    /// The root policy's name.
    policy: &'a str,
    /// The ManagedCluster's name.
    cluster: &'a str,
    #[serde(flatten)]
    times: TimeColumns,
    /// The last state that was recorded in the window.
    last_state: Option<&'a str>,
    #[serde(flatten)]
    repairs: RepairColumns,
}

async fn run(context: Context<'_>) -> Result<()> {
    let ((mut policies, tally), mut rows) = (compliance::start(&context).await?, Vec::new());
    while let Some((policy, mut stays)) = policies.next().await? {
        for of_cluster in stays.take_clusters() {
            let mut groups = Grouped::new();
            tally.add((&policy, &stays), &of_cluster, &mut groups)?;
            rows.extend(groups.by_period().map(|(period, key, totals)| {
                let row = PolicyComplianceRow {
                    source: &policy.source,
                    namespace: &policy.namespace,
                    policy: &policy.name,
                    cluster: &of_cluster.0,
                    times: totals.times(),
                    last_state: totals.last_state(),
                    repairs: totals.repairs(),
                };
                EncodedRow::new(&row, key, context.periods.start(period))
            }));
            if rows.len() >= BATCH {
                context.emit(std::mem::take(&mut rows)).await;
            }
        }
    }
    context.emit(rows).await;
    Ok(())
}
