//! Tracked lists, and their items' stays. Reading those opens no revision.

use sqlx::{FromRow, Row as _};

use super::view::View;
use crate::error::Result;
use crate::query::{Reach, Selection, Window};
use crate::time::Time;

/// One list of one object that the viewer may see.
#[derive(FromRow)]
pub struct TrackedList {
    id: i64,
    pub source: String,
    pub namespace: String,
    pub name: String,
}

/// A time for which a list had an item in one state. It may reach beyond the window.
pub struct Stay<'a> {
    pub key: &'a str,
    pub state: Option<&'a str>,
    pub since: Time,
    pub until: Time,
}

impl View {
    /// The lists of a name that have an item at some time in a window, in the order of their objects. Of the selection,
    /// only the kind and the namespaces count.
    pub async fn tracked_lists(&self, selection: &Selection, name: &str, window: Window) -> Result<Vec<TrackedList>> {
        self.fetch(self.sql([selection.kind], &Reach::default()).await?.tracked_lists(selection, name, window)?).await
    }

    /// Hands over the stays that touch a window, in any order, each with its list's place among these.
    pub async fn stays(
        &self,
        lists: &[TrackedList],
        window: Window,
        mut take: impl FnMut(usize, Stay) + Send,
    ) -> Result<()> {
        let ids = Vec::from_iter(lists.iter().map(|list| list.id));
        let statement = self.sql([], &Reach::default()).await?.stays(ids.clone(), window)?;
        // There are many, so they are read by position and with no check of their types.
        self.each(statement, |row| {
            let list: i64 = row.try_get_unchecked(0)?;
            let stay = Stay {
                key: row.try_get_unchecked(1)?,
                state: row.try_get_unchecked(2)?,
                since: row.try_get_unchecked(3)?,
                until: row.try_get_unchecked(4)?,
            };
            if let Some(place) = ids.iter().position(|id| *id == list) {
                take(place, stay);
            }
            Ok(())
        })
        .await
    }
}
