//! Starts any operation for a streaming transport: a query gives one message, and a subscription many.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, stream};

use super::execute::{Executor, response};
use super::request::{Prepared, Refusal, Request};
use super::schema::Root;
use crate::api::Gateway;
use crate::api::feed::{Messages, Render, Subscription};
use crate::api::guard::Caller;
use crate::error::{ApiError, Result};
use crate::json;
use crate::store::{Change, ChangeFilter, Coverage, Reader};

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
        let (arguments, catalog) = (prepared.arguments(&selected)?, &prepared.schema.catalog);
        let changes = match prepared.schema.roots.get(selected.name()) {
            Some((kind, Root::Changes)) => Some(ChangeFilter::of(arguments.selection(catalog.kind(*kind), catalog)?)),
            None if selected.name() == "changes" => Some(arguments.change_filter(catalog)?),
            _ => None,
        };
        // Subscribers that resume from different cursors are equal once they have caught up.
        let mut variables = request.variables.clone().unwrap_or_default();
        let after = selected.field().specified_argument_by_name("after").and_then(|after| after.as_variable());
        if let Some(name) =
            after.filter(|name| changes.is_some() && request.query.matches(&format!("${name}")).count() == 2)
        {
            variables.shift_remove(name.as_str());
        }
        let subscription = Subscription {
            key: blake3::hash(&json::to_vec(&(&request.query, &request.operation_name, variables, catalog.version))),
            source: arguments.source().filter(|source| !source.is_empty()).map(String::from),
            after: arguments.text("after").filter(|after| changes.is_some() && !after.is_empty()).map(String::from),
            changes,
            render: Box::new(prepared),
        };
        Ok(self.follow(caller, subscription).await?)
    }
}

impl Render for Prepared {
    fn render<'a>(
        &'a self,
        gateway: &'a Gateway,
        reader: &'a mut Reader,
        changes: &'a [Change],
    ) -> BoxFuture<'a, Result<Vec<Bytes>>> {
        async move {
            let catalog = reader.catalog();
            let mut executor =
                Executor { gateway, request: self, reader, catalog: &catalog, live_ids: !changes.is_empty() };
            let selected = self.root_fields().remove(0);
            let values = if changes.is_empty() {
                vec![executor.root(&selected).await?]
            } else {
                executor.changes(&selected, changes).await?
            };
            let mut data = executor.objects_of(values.len());
            data.add(&selected, Ok(values))?;
            let data = data.finish();
            // A confirmation's time alone must not make a live query's result differ.
            let mut coverage: Coverage = reader.coverage().await?;
            coverage.stale.iter_mut().filter(|stale| stale.state == "LIVE").for_each(|stale| stale.confirmed_at = None);
            Ok(data.iter().map(|data| response(data, &coverage).into()).collect())
        }
        .boxed()
    }
}
