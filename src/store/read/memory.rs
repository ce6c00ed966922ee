//! Answers from the present in memory, where the reader has that and the plan allows it.

use std::collections::HashSet;

use futures_util::FutureExt;
use itertools::Itertools;

use super::parents::Parents;
use super::view::View;
use crate::error::Result;
use crate::metrics::METRICS;
use crate::query::{Moment, Reach, Selection};
use crate::store::present::{Effort, Evaluation, Lacking, Outcome};
use crate::store::sql::Context;

/// About a tenth of a millisecond. Longer work must not hold up the other tasks of its thread.
const SHORT_STEPS: usize = 4000;
/// About half a second. Longer work goes to SQL, where it can be cancelled.
const MOST_STEPS: usize = 30_000_000;
/// A page needs few verdicts and a count all, so each statement asks for so many times as many as the last.
const FIRST_VERDICTS: usize = 256;
const GROWTH: usize = 16;
const MOST_ROUNDS: usize = 8;

impl View {
    /// For lists at the root or under parents. `reach` is all that they read through. None if SQL must answer.
    pub(super) async fn lists_from_memory<T: Send>(
        &self,
        parents: Parents<'_>,
        selection: &Selection,
        mut reach: Reach,
        work: impl Fn(&Evaluation) -> Option<T> + Sync,
    ) -> Result<Option<T>> {
        let context = match parents {
            _ if self.present().is_none() => return Ok(None),
            Parents::Root if self.moment() == Moment::Now => self.sql_for(selection, &reach).await?,
            Parents::Under(relation, rows) if rows.iter().all(|row| row.join_moment() == Moment::Now) => {
                reach.through(relation);
                self.sql([], &reach).await?
            }
            _ => return Ok(None),
        };
        self.in_memory(&context, work).await
    }

    pub(super) async fn in_memory<T: Send>(
        &self,
        context: &Context<'_>,
        work: impl Fn(&Evaluation) -> Option<T> + Sync,
    ) -> Result<Option<T>> {
        let Some(state) = self.present() else { return Ok(None) };
        let results = self.limits().reply_objects * 2 + 1;
        let mut effort = Effort { steps: SHORT_STEPS, verdicts: FIRST_VERDICTS, results };
        for _ in 0..MOST_ROUNDS {
            let evaluate = || Evaluation::run(&state, self.opened_at(), context, effort, &work);
            match if effort.steps == SHORT_STEPS { evaluate() } else { tokio::task::block_in_place(evaluate) } {
                Outcome::Done(result) => {
                    METRICS.memory_reads.inc();
                    tracing::debug!(target: "fleetgraph::sql", edition = state.edition.number, "from memory");
                    return Ok(Some(result));
                }
                Outcome::OutOfSteps if effort.steps == SHORT_STEPS => effort.steps = MOST_STEPS,
                Outcome::OutOfSteps | Outcome::Unsupported => break,
                Outcome::Lacks(lacking) => {
                    self.ask_documents(context, lacking).boxed().await?;
                    effort.verdicts = effort.verdicts.saturating_mul(GROWTH);
                }
            }
        }
        Ok(None)
    }

    async fn ask_documents(&self, context: &Context<'_>, lacking: Vec<Lacking>) -> Result<()> {
        for asked in
            lacking.into_iter().into_group_map_by(|it| (it.question.kind, it.question.fingerprint)).into_values()
        {
            let (question, revisions) = (&asked[0].question, asked.iter().map(Lacking::revision).collect());
            let passing =
                self.fetch::<(i64,)>(context.passing_among(question.kind, &question.filter, revisions)?).await?;
            let passing: HashSet<_> = passing.into_iter().map(|(id,)| id).collect();
            asked.iter().for_each(|lacking| lacking.settle(passing.contains(&lacking.revision())));
        }
        Ok(())
    }
}
