//! A request's path and query string.

use http::Uri;
use indexmap::IndexMap;
use serde_json::Value;

use crate::catalog::{Catalog, Kind, split_list};
use crate::error::{ApiError, Result, excerpt};
use crate::json;
use crate::query::{Criteria, Limits, Moment, Order, Paging, Selection};

/// The parameters that say which objects count.
const CRITERIA: &[&str] = &["source", "namespace", "labelSelector", "fieldSelector", "where", "search"];
const STATE: &[&str] = &["asOf", "includeDeleted"];
const PAGING: &[&str] = &["limit", "continue", "count"];
const SHAPE: &[&str] = &["include", "fields"];
const WINDOW: &[&str] = &["since", "until"];
const GRAPHQL_PAGING: &[&str] = &["first", "after", "last", "before"];
const SCOPE: &[&str] = &["kinds", "source", "namespace", "watch"];

/// What each route takes besides `format`. The routes check these, and the OpenAPI document lists them.
pub mod takes {
    use super::{CRITERIA, GRAPHQL_PAGING, PAGING, SCOPE, SHAPE, STATE, WINDOW};

    pub const LIST: &[&[&str]] = &[CRITERIA, STATE, PAGING, SHAPE, &["sort"]];
    pub const ONE: &[&[&str]] = &[&["source"], STATE, SHAPE];
    /// A relation to many objects of any kinds.
    const MIXED: &[&[&str]] = &[&["source"], STATE];
    pub const HISTORY: &[&[&str]] = &[&["source"], WINDOW, PAGING, GRAPHQL_PAGING];
    pub const CHANGES: &[&[&str]] = &[SCOPE, WINDOW, PAGING, GRAPHQL_PAGING];
    pub const WATCH: &[&[&str]] = &[SCOPE, &["after", "continue"]];
    pub const GROUPS: &[&[&str]] = &[CRITERIA, STATE, &["by", "sum", "avg", "min", "max"]];
    pub const TIMELINE: &[&[&str]] = &[CRITERIA, WINDOW, &["by", "step"]];
    pub const TIME_IN_STATE: &[&[&str]] = &[CRITERIA, WINDOW, &["by", "path"]];
    pub const PROBLEMS: &[&[&str]] =
        &[&["source", "cluster", "rules", "asOf", "watch", "first", "after"], WINDOW, PAGING];
    pub const SOURCES: &[&[&str]] = &[&["count"]];
    pub const FLEET: &[&[&str]] = &[&["source", "name", "search", "hasProblems", "asOf", "sort", "limit", "continue"]];

    pub fn report(report: &crate::reports::Report) -> &'static [&'static [&'static str]] {
        if report.has_cluster_rows() {
            &[CRITERIA, WINDOW, &["by", "clusterSelector"]]
        } else {
            &[CRITERIA, WINDOW, &["by"]]
        }
    }

    pub fn relation(edge: &crate::catalog::Edge) -> &'static [&'static [&'static str]] {
        match (edge.many, edge.open) {
            (true, false) => LIST,
            (true, true) => MIXED,
            (false, _) => ONE,
        }
    }
}

/// Those that are lists, and so may also be given once for each item.
const LISTS: [&str; 13] = [
    "labelSelector",
    "fieldSelector",
    "clusterSelector",
    "rules",
    "sort",
    "include",
    "fields",
    "by",
    "kinds",
    "sum",
    "avg",
    "min",
    "max",
];

#[derive(Clone)]
pub struct Parameters {
    given: IndexMap<String, String>,
    where_clause: Option<Value>,
}

/// A path's segments, decoded.
pub fn segments(path: &str) -> Result<Vec<String>> {
    let decoded = path
        .split('/')
        .filter(|segment| !segment.is_empty())
        .map(|segment| percent_encoding::percent_decode_str(segment).decode_utf8());
    decoded
        .map(|segment| Ok(segment.map_err(|_| ApiError::bad_request("the path is not UTF-8"))?.into_owned()))
        .collect()
}

impl Parameters {
    pub fn parse(uri: &Uri, limits: &Limits) -> Result<Self> {
        let mut given = IndexMap::<String, String>::new();
        for (name, value) in form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()) {
            match given.get_mut(&*name) {
                Some(known) if LISTS.contains(&&*name) => *known = format!("{known},{value}"),
                Some(_) => {
                    return Err(ApiError::bad_request(format!("the parameter `{}` is given twice", excerpt(&name))));
                }
                None => _ = given.insert(name.into(), value.into()),
            }
        }
        let where_clause = given.get("where").filter(|text| !text.is_empty()).map(|text| match json::nesting(text) {
            depth if depth > limits.nesting => {
                Err(ApiError::limit(format!("where: brackets may nest at most {} deep", limits.nesting)))
            }
            _ => json::parse(text).map_err(|cause| ApiError::bad_request(format!("where: it is not JSON: {cause}"))),
        });
        Ok(Self { where_clause: where_clause.transpose()?, given })
    }

    pub fn allow(&self, known: &[&str]) -> Result<()> {
        self.given
            .keys()
            .find(|name| !known.contains(&name.as_str()))
            .map_or(Ok(()), |name| Err(ApiError::unknown("parameter", name, known)))
    }

    /// An empty value, as a form sends for a blank field, is none.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.written(name).filter(|text| !text.is_empty())
    }

    /// Even if it is empty, for a parameter whose default would hide the mistake.
    pub fn written(&self, name: &str) -> Option<&str> {
        self.given.get(name).map(String::as_str)
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.text(name).ok_or_else(|| ApiError::bad_request(format!("the parameter `{name}` is needed")))
    }

    pub fn list(&self, name: &str) -> Vec<&str> {
        self.text(name).map(split_list).into_iter().flatten().map(str::trim).filter(|item| !item.is_empty()).collect()
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        let read = |text: &str| match text.to_lowercase().as_str() {
            "true" | "1" => Ok(true),
            "false" | "0" => Ok(false),
            _ => Err(ApiError::bad_request(format!("{name}: `{}` is neither true nor false", excerpt(text)))),
        };
        self.written(name).map(read).transpose()
    }

    pub fn number(&self, name: &str) -> Result<Option<i64>> {
        let wrong =
            |text| ApiError::bad_request(format!("{name}: `{}` is not a whole number of 0 or more", excerpt(text)));
        self.text(name)
            .map(|text| text.parse().ok().filter(|number| *number >= 0).ok_or_else(|| wrong(text)))
            .transpose()
    }

    pub fn source(&self) -> Option<&str> {
        self.text("source")
    }

    pub fn moment(&self) -> Result<Moment> {
        Moment::parse(self.text("asOf"))
    }

    pub fn counts(&self) -> Result<bool> {
        Ok(self.flag("count")? != Some(false))
    }

    /// `namespace` is the one in the path, if that has one.
    pub fn criteria<'a>(&'a self, namespace: Option<&'a str>) -> Result<Criteria<'a>> {
        if namespace.zip(self.text("namespace")).is_some_and(|(in_path, given)| in_path != given) {
            return Err(ApiError::bad_request("the path names one namespace, and the parameter `namespace` another"));
        }
        Ok(Criteria {
            namespace: namespace.or(self.text("namespace")),
            label_selector: self.text("labelSelector"),
            field_selector: self.text("fieldSelector"),
            where_clause: self.where_clause.as_ref(),
            search: self.text("search"),
        })
    }

    pub fn selection(&self, kind: &Kind, namespace: Option<&str>, catalog: &Catalog) -> Result<Selection> {
        let keys = self
            .list("sort")
            .into_iter()
            .map(|key| key.strip_prefix('-').map_or((key.trim_start_matches('+'), false), |path| (path, true)));
        let order = Order::parse_all(kind, keys, catalog).map_err(|error| error.within("sort"))?;
        let include_deleted = self.flag("includeDeleted")? == Some(true);
        Ok(Selection { order, include_deleted, ..Selection::matching(kind, self.criteria(namespace)?, catalog)? })
    }

    /// The cursor to go on from.
    pub fn start(&self) -> Option<&str> {
        self.text("continue").or(self.text("after"))
    }

    /// `limit` and `continue`, or on the routes that take them GraphQL's names.
    pub fn paging(&self, limits: &Limits) -> Result<Paging> {
        let first = self.number("limit")?.or(self.number("first")?);
        Paging::new(first, self.start(), self.number("last")?, self.text("before"), limits)
    }

    /// The query string of the next page.
    pub fn continuing(&self, token: &str) -> String {
        let kept = self.given.iter().filter(|(name, _)| !["continue", "after"].contains(&name.as_str()));
        form_urlencoded::Serializer::new(String::new()).extend_pairs(kept).append_pair("continue", token).finish()
    }
}
