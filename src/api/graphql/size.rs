//! The limits on a query's size.

use std::collections::HashMap;

use apollo_compiler::ast;
use apollo_parser::{Lexer, TokenKind};

use crate::error::{ApiError, Code, Result};
use crate::query::Limits;

/// What it counts for, in fields, when introspection walks every type, and again for each list of fields in that.
const WHOLE_SCHEMA: usize = 1000;

pub fn too_deep(limits: &Limits) -> ApiError {
    ApiError::limit(format!("brackets may nest at most {} deep", limits.nesting))
}

/// The parser's own recursion limit leaves some brackets uncounted, and its error is one of syntax.
pub fn check_nesting(query: &str, limits: &Limits) -> Result<()> {
    let mut depth = 0_usize;
    for token in Lexer::new(query).flatten() {
        match token.kind() {
            TokenKind::LCurly | TokenKind::LBracket | TokenKind::LParen => depth += 1,
            TokenKind::RCurly | TokenKind::RBracket | TokenKind::RParen => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > limits.nesting {
            return Err(too_deep(limits));
        }
    }
    Ok(())
}

/// Sizes a document's expansion without expanding it, which could take exponential time.
pub struct Sizer<'a> {
    fragments: HashMap<&'a str, &'a [ast::Selection]>,
    sized: HashMap<&'a str, Size>,
    limits: &'a Limits,
}

#[derive(Clone, Copy, Default)]
struct Size {
    fields: usize,
    depth: usize,
    /// Introspection's lists of a type's fields.
    field_lists: usize,
}

impl<'a> Sizer<'a> {
    pub fn check(document: &'a ast::Document, limits: &'a Limits) -> Result<()> {
        let fragments = document.definitions.iter().filter_map(ast::Definition::as_fragment_definition);
        let fragments = fragments.map(|fragment| (fragment.name.as_str(), &fragment.selection_set[..]));
        let mut sizer = Self { fragments: fragments.collect(), sized: HashMap::new(), limits };
        let mut fields = 0;
        for operation in document.definitions.iter().filter_map(ast::Definition::as_operation_definition) {
            fields += sizer.size(&operation.selection_set, 0)?.fields;
        }
        // The validator also walks the fragments that nothing uses.
        for (name, selections) in sizer.fragments.clone() {
            fields += if sizer.sized.contains_key(name) { 0 } else { sizer.size(selections, 0)?.fields.min(1) };
        }
        sizer.within_limit(fields)
    }

    fn size(&mut self, selections: &'a [ast::Selection], level: usize) -> Result<Size> {
        if level > self.limits.nesting * 2 {
            return Err(too_deep(self.limits));
        }
        let mut total = Size::default();
        for selection in selections {
            let size = match selection {
                ast::Selection::Field(field) => {
                    let inner = self.size(&field.selection_set, level + 1)?;
                    let is = |names: &[&str]| usize::from(inner.fields > 0 && names.contains(&field.name.as_str()));
                    let fields = 1
                        + inner.fields
                        + is(&["types"]) * WHOLE_SCHEMA * (1 + inner.field_lists).min(self.limits.fields);
                    Size {
                        fields,
                        depth: inner.depth + 1,
                        field_lists: inner.field_lists + is(&["fields", "inputFields"]),
                    }
                }
                ast::Selection::InlineFragment(fragment) => self.size(&fragment.selection_set, level + 1)?,
                ast::Selection::FragmentSpread(spread) => {
                    let name = spread.fragment_name.as_str();
                    // A cycle finds the placeholder, and is left for the validator to name.
                    if !self.sized.contains_key(name) {
                        self.sized.insert(name, Size { fields: 1, ..Size::default() });
                        let size = self.size(self.fragments.get(name).copied().unwrap_or_default(), level + 1)?;
                        self.sized.insert(name, Size { fields: size.fields.max(1), ..size });
                    }
                    self.sized[name]
                }
            };
            total = Size {
                fields: total.fields + size.fields,
                depth: total.depth.max(size.depth),
                field_lists: total.field_lists + size.field_lists,
            };
            self.within_limit(total.fields)?;
        }
        if total.depth > self.limits.nesting { Err(too_deep(self.limits)) } else { Ok(total) }
    }

    fn within_limit(&self, fields: usize) -> Result<()> {
        let limit = self.limits.fields;
        if fields > limit {
            Err(ApiError::limit(format!("a query may have at most {limit} fields, once its fragments are expanded")))
        } else {
            Ok(())
        }
    }
}

pub fn too_large(limit: usize) -> ApiError {
    ApiError::new(Code::TooLarge, format!("a request may have at most {limit} bytes"))
}
