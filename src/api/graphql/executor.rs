//! What the fields below a root field are answered with.

use super::cells::{Cell, Objects};
use super::request::Prepared;
use super::selection::Selected;
use crate::api::Gateway;
use crate::store::View;

#[derive(Clone, Copy)]
pub struct Executor<'a> {
    pub gateway: &'a Gateway,
    pub request: &'a Prepared,
    /// Its catalog has all that the request's schema has.
    pub view: &'a View,
    pub ids: Ids,
}

/// What an object's `id` is.
#[derive(Clone, Copy, PartialEq)]
pub enum Ids {
    OfItsMoment,
    /// Its `liveId`, as in a subscription's changes, so that client caches update.
    Live,
}

impl<'a> Executor<'a> {
    /// So many objects of the type `type_name`, as `selected` selects them.
    pub fn objects_of(&self, selected: &Selected<'a>, type_name: &str, count: usize) -> Objects<'a> {
        let fields = self.request.fields(selected, type_name);
        Objects::new(self.request, self.view.budget(), fields, Cell::of(type_name), count)
    }
}
