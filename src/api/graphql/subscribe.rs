//! Starts any operation for a streaming transport: a query gives one message, and a subscription many.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, stream};

use super::arguments;
use super::execute::{Operation, response};
use super::executor::{Executor, Ids};
use super::fields::SubscriptionField;
use super::request::{Prepared, Refusal, Request};
use super::schema::KindRoot;
use super::selection::Selected;
use crate::api::Gateway;
use crate::api::caller::Caller;
use crate::api::feed::{Messages, Render, Subscription};
use crate::error::{ApiError, Result};
use crate::json;
use crate::query::ChangeFilter;
use crate::store::{Change, SyncState, View};

impl Gateway {
    pub(super) async fn start(self: &Arc<Self>, caller: &Caller, request: &Request) -> Result<Messages, Refusal> {
        let prepared = self.prepare(caller, request).await?;
        if !prepared.operation.is_subscription() {
            let room = self.rooms.room();
            let result = self.spool.keep(self.query(caller, &prepared, &room).await?.into()).await?;
            return Ok(stream::iter([Ok(vec![result])]).boxed());
        }
        let selected =
            prepared.root_fields().pop().ok_or_else(|| ApiError::bad_request("the subscription selects no field"))?;
        let arguments::Subscribed { source } = prepared.arguments(&selected)?;
        let (changes, after) = self.stream_of(caller, &prepared, &selected).await?.unzip();
        // Subscribers that resume from different cursors are equal once they have caught up.
        let mut variables = request.variables.clone().unwrap_or_default();
        let variable = selected.field().specified_argument_by_name("after").and_then(|after| after.as_variable());
        if let Some(name) =
            variable.filter(|name| changes.is_some() && request.query.matches(&format!("${name}")).count() == 2)
        {
            variables.shift_remove(name.as_str());
        }
        let subscription = Subscription {
            key: blake3::hash(&json::to_vec(&(
                &request.query,
                &request.operation_name,
                variables,
                changes.as_ref().map(|changes| &changes.cluster),
                prepared.schema.catalog.version,
            ))),
            source: source.filter(|source| !source.is_empty()),
            after: after.flatten().filter(|after| !after.is_empty()),
            changes,
            render: Box::new(prepared),
        };
        Ok(self.follow(caller, subscription).await?)
    }

    /// The changes that a subscription asks for, and its cursor. None for a live query.
    async fn stream_of(
        &self,
        caller: &Caller,
        request: &Prepared,
        selected: &Selected<'_>,
    ) -> Result<Option<(ChangeFilter, Option<String>)>> {
        let catalog = &request.schema.catalog;
        Ok(match request.schema.roots.get(selected.name()) {
            Some((kind, KindRoot::Changes)) => {
                let arguments::KindStream { matching, after, .. } = request.arguments(selected)?;
                Some((ChangeFilter::of(matching.selection(catalog.kind(*kind), catalog)?), after))
            }
            Some(_) => None,
            None => match request.field(selected)? {
                SubscriptionField::Changes(arguments::Stream { which, after }) => Some((
                    self.choose_streamed(caller, which.changed.source.as_deref(), &which.criteria()).await?,
                    after,
                )),
                SubscriptionField::Problems(_) => None,
            },
        })
    }
}

impl Render for Prepared {
    fn render<'a>(
        &'a self,
        gateway: &'a Gateway,
        view: &'a View,
        changes: &'a [Change],
    ) -> BoxFuture<'a, Result<Vec<Bytes>>> {
        async move {
            let (operation, selected) =
                (Operation { gateway, request: self, reader: view }, self.root_fields().remove(0));
            let values = if changes.is_empty() {
                vec![operation.root(&selected).await?]
            } else {
                Executor { gateway, request: self, view, ids: Ids::Live }.changes(&selected, changes).await?
            };
            let mut data = operation.data(values.len());
            data.add(&selected, Ok(values))?;
            // A confirmation's time alone must not make a live query's result differ.
            let mut coverage = view.coverage().await?;
            for stale in coverage.stale.iter_mut().filter(|stale| stale.state == SyncState::Live) {
                stale.confirmed_at = None;
            }
            Ok(data.finish().iter().map(|data| response(data, &coverage).into()).collect())
        }
        .boxed()
    }
}
