use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{ApiError, Result};
use crate::reports::compliance::{self, RepairColumns, TimeColumns};
use crate::reports::context::Context;
use crate::reports::row::{EncodedRow, columns_of};
use crate::reports::statistics::Grouped;
use crate::reports::{Report, Scope};

pub static REPORT: Report = Report {
    name: "compliance-summary",
    description: "How compliant is the fleet, and how soon are violations repaired? The totals over all policies and \
                  clusters. It can be split by a cluster's label, or by `standard`, `category` or `control`.",
    kind: "Policy",
    scope: Scope::Window,
    columns: columns_of::<ComplianceSummaryRow>,
    chart: Some((&[], &["nonCompliantSeconds", "unobservedSeconds"])),
    run: |context| Box::pin(run(context)),
};

#[derive(Serialize, JsonSchema)]
struct ComplianceSummaryRow {
    #[serde(flatten)]
    times: TimeColumns,
    #[serde(flatten)]
    repairs: RepairColumns,
}

async fn run(context: Context<'_>) -> Result<()> {
    let (mut policies, tally) = compliance::start(&context).await?;
    let (mut groups, mut row_count, limit) = (Grouped::new(), 0, context.view.limits().reply_objects);
    while let Some((policy, mut stays)) = policies.next().await? {
        for of_cluster in stays.take_clusters() {
            row_count += tally.add((&policy, &stays), &of_cluster, &mut groups)?;
            if row_count > limit {
                return Err(ApiError::limit(format!(
                    "a summary has at most {limit} rows; take a longer step or fewer keys"
                )));
            }
        }
    }
    let rows = groups.by_period().map(|(period, key, totals)| {
        let row = ComplianceSummaryRow { times: totals.times(), repairs: totals.repairs() };
        EncodedRow::new(&row, key, context.periods.start(period))
    });
    context.emit(rows.collect()).await;
    Ok(())
}
