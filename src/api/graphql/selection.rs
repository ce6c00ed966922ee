//! The specification's CollectFields: fragments, directives and merged fields, in the order of the query.

use apollo_compiler::ast::{DirectiveList, Value};
use apollo_compiler::executable::{Field, Selection, SelectionSet};
use apollo_compiler::{Name, Node};
use indexmap::IndexMap;

use super::request::Prepared;
use crate::error::{ApiError, Result};

/// One key of a reply, with every field of the query that has it.
#[derive(Clone)]
pub struct Selected<'a>(Vec<&'a Node<Field>>);

impl<'a> Selected<'a> {
    pub fn field(&self) -> &'a Node<Field> {
        self.0[0]
    }

    pub fn name(&self) -> &'a str {
        &self.field().name
    }

    pub fn key(&self) -> &'a str {
        self.field().response_key()
    }

    /// The name of its type, inside any lists.
    pub fn type_name(&self) -> &'a str {
        self.field().ty().inner_named_type()
    }

    pub fn is_leaf(&self) -> bool {
        self.field().selection_set.is_empty()
    }
}

impl Prepared {
    pub fn root_fields(&self) -> Vec<Selected<'_>> {
        self.collect(self.operation.object_type(), [&self.operation.selection_set])
    }

    /// The fields inside `parent`, for a value of the object type `type_name`.
    pub fn fields<'a>(&'a self, parent: &Selected<'a>, type_name: &str) -> Vec<Selected<'a>> {
        self.collect(type_name, parent.0.iter().map(|field| &field.selection_set))
    }

    fn collect<'a>(&'a self, type_name: &str, sets: impl IntoIterator<Item = &'a SelectionSet>) -> Vec<Selected<'a>> {
        let mut fields = IndexMap::new();
        sets.into_iter().for_each(|set| self.collect_into(type_name, set, &mut fields));
        fields.into_values().map(Selected).collect()
    }

    fn collect_into<'a>(
        &'a self,
        type_name: &str,
        set: &'a SelectionSet,
        fields: &mut IndexMap<&'a Name, Vec<&'a Node<Field>>>,
    ) {
        for selection in set.selections.iter().filter(|selection| self.is_included(selection.directives())) {
            let inner = match selection {
                Selection::Field(field) => {
                    fields.entry(field.response_key()).or_default().push(field);
                    continue;
                }
                Selection::InlineFragment(fragment) => Some(&fragment.selection_set),
                Selection::FragmentSpread(spread) => {
                    spread.fragment_def(&self.document).map(|fragment| &fragment.selection_set)
                }
            };
            if let Some(inner) =
                inner.filter(|inner| inner.ty == type_name || self.schema.types.is_subtype(&inner.ty, type_name))
            {
                self.collect_into(type_name, inner, fields);
            }
        }
    }

    /// Validation lets a variable with a default stand for `if`, and that can still be given as null.
    pub fn check_conditions(&self) -> Result<()> {
        if !self.variables.values().any(|value| value.is_null()) {
            return Ok(());
        }
        let fragments = self.document.fragments.values().map(|fragment| &fragment.selection_set);
        let mut sets: Vec<&SelectionSet> = fragments.chain([&self.operation.selection_set]).collect();
        while let Some(set) = sets.pop() {
            for selection in &set.selections {
                let conditions = selection.directives().iter().filter_map(|one| one.specified_argument_by_name("if"));
                for name in conditions.filter_map(|condition| condition.as_variable()) {
                    if self.variables.get(name.as_str()).is_some_and(|value| value.is_null()) {
                        return Err(ApiError::bad_request(format!("`if` cannot be null, as `${name}` is")));
                    }
                }
                match selection {
                    Selection::Field(field) => sets.push(&field.selection_set),
                    Selection::InlineFragment(fragment) => sets.push(&fragment.selection_set),
                    Selection::FragmentSpread(_) => {}
                }
            }
        }
        Ok(())
    }

    fn is_included(&self, directives: &DirectiveList) -> bool {
        let condition = |name: &str| match directives.get(name)?.specified_argument_by_name("if")?.as_ref() {
            Value::Variable(variable) => {
                Some(self.variables.get(variable.as_str()).and_then(|value| value.as_bool()) == Some(true))
            }
            literal => literal.to_bool(),
        };
        condition("skip") != Some(true) && condition("include") != Some(false)
    }
}
