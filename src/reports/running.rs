//! A report that is under way. It reads on only when more rows are asked for, so a long one is never held whole.

use std::collections::VecDeque;

use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use serde_json::value::RawValue;

use super::row::{Column, EncodedRow};
use crate::error::Result;
use crate::store::View;

pub struct Running {
    view: View,
    by_columns: Vec<Column>,
    batches: BoxStream<'static, Result<Vec<EncodedRow>>>,
    /// Read, and not yet taken.
    waiting: VecDeque<EncodedRow>,
}

impl Running {
    /// `batches` must be fused.
    pub(super) fn new(
        view: View,
        by_columns: Vec<Column>,
        batches: BoxStream<'static, Result<Vec<EncodedRow>>>,
    ) -> Self {
        Self { view, by_columns, batches, waiting: VecDeque::new() }
    }

    /// What the report reads from.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// The next rows. There are fewer than `count` only at the report's end.
    pub async fn take(&mut self, count: usize) -> Result<Vec<Box<RawValue>>> {
        self.take_encoded(count).await?.into_iter().map(|row| row.with_key(&self.by_columns)).collect()
    }

    pub(super) async fn take_encoded(&mut self, count: usize) -> Result<Vec<EncodedRow>> {
        while self.waiting.len() <= count
            && let Some(batch) = self.batches.try_next().await?
        {
            self.waiting.extend(batch);
        }
        Ok(self.waiting.drain(..count.min(self.waiting.len())).collect())
    }

    /// Whether rows follow those that were last taken.
    pub fn has_more(&self) -> bool {
        !self.waiting.is_empty()
    }
}
