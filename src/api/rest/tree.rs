//! One cluster's tree: nested in JSON and YAML, a line a member in NDJSON and CSV, and drawn as a table.

use axum::extract::Path;
use axum::response::Response;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::fleet::ClusterPath;
use super::format::{Format, Sheet, columns};
use super::parameters::SourceAndTime;
use crate::api::call::Call;
use crate::api::query_string::Query;
use crate::error::Result;
use crate::reports::{Branch, TreeMember, cluster_tree};
use crate::time::{Time, age};

const COLUMNS: [&str; 14] = [
    "depth",
    "kind",
    "namespace",
    "name",
    "title",
    "phase",
    "condition",
    "status",
    "reason",
    "since",
    "message",
    "readyReplicas",
    "desiredReplicas",
    "problems",
];
const HEADINGS: [&str; 7] = ["NAME", "REPLICAS", "PHASE", "STATUS", "REASON", "SINCE", "MESSAGE"];
/// A table cuts a longer message, and lists as many of a shared line's names as fit.
const MESSAGE_CHARACTERS: usize = 120;

/// A member, less its `children`.
#[derive(Serialize, JsonSchema)]
pub struct MemberItem<'a> {
    #[serde(flatten)]
    member: &'a TreeMember,
    /// The rules of its open problems.
    problems: Vec<&'a str>,
}

impl<'a> MemberItem<'a> {
    fn of(member: &'a TreeMember) -> Self {
        Self { member, problems: member.problems.iter().map(|problem| problem.rule.as_str()).collect() }
    }
}

pub async fn tree(call: Call, Path(path): Path<ClusterPath>, Query(at): Query<SourceAndTime>) -> Result<Response> {
    let format = call.format(Format::DATA)?;
    call.answer(|| async {
        let (view, roots) = cluster_tree(&at.view(&call.reader().await?)?, &path.text()).await?;
        let body = if format == Format::Table {
            let mut table = Table { now: view.moment().time().unwrap_or_else(Time::now), lines: Vec::new() };
            roots.iter().for_each(|root| table.draw(&[root], "", ""));
            Sheet::new(format, HEADINGS.map(String::from).into()).write(&table.lines)
        } else {
            let members = roots.iter().flat_map(Branch::members).map(MemberItem::of).collect_vec();
            format.envelope(&json!({"items": nested(&roots)}), &members, &columns(COLUMNS))?
        };
        call.reply(&view, format, body).await
    })
    .await
}

fn nested(branches: &[Branch]) -> Value {
    let with_children = |branch: &Branch| {
        let mut item = json!(MemberItem::of(&branch.member));
        item["children"] = nested(&branch.children);
        item
    };
    branches.iter().map(with_children).collect()
}

struct Table {
    /// What the ages count to.
    now: Time,
    lines: Vec<Vec<Value>>,
}

impl Table {
    /// Draws some alike members as one line, and then all their children.
    fn draw(&mut self, alike: &[&Branch], twig: &str, indent: &str) {
        self.lines.push(self.line(alike, twig));
        let mut groups: Vec<Vec<&Branch>> = Vec::new();
        for child in alike.iter().flat_map(|branch| &branch.children) {
            match groups.iter_mut().find(|group| is_alike(group[0], child)) {
                Some(group) => group.push(child),
                None => groups.push(vec![child]),
            }
        }
        for (place, group) in groups.iter().enumerate() {
            let (twig, below) = if place + 1 == groups.len() { ("└─", "  ") } else { ("├─", "│ ") };
            self.draw(group, &format!("{indent}{twig}"), &format!("{indent}{below}"));
        }
    }

    fn line(&self, alike: &[&Branch], twig: &str) -> Vec<Value> {
        let (member, members) = (&alike[0].member, alike.iter().map(|branch| &branch.member));
        let problem = member.problems.first();
        let (name, message) = if alike.len() == 1 {
            let message = problem.map(|problem| &problem.message).or(member.message.as_ref());
            (format!("{}/{}", member.kind, label(member)), message.cloned())
        } else {
            (
                format!("{} x {}", alike.len(), member.kind),
                Some(format!("See {}", members.clone().map(label).join(", "))),
            )
        };
        let replicas = match (member.ready_replicas, member.desired_replicas) {
            (Some(ready), Some(desired)) => Some(format!("{ready}/{desired}")),
            (ready, _) => ready.map(|ready| ready.to_string()),
        };
        let status =
            member.condition.as_ref().zip(member.status.as_ref()).map(|(name, status)| format!("{name}={status}"));
        let reason = problem.map(|problem| &problem.rule).or(member.reason.as_ref());
        let since = problem.map(|problem| problem.since).or(members.filter_map(|member| member.since).max());
        vec![
            format!("{twig}{name}").into(),
            replicas.into(),
            member.phase.clone().into(),
            status.into(),
            reason.cloned().into(),
            since.map(|since| age(self.now.seconds_since(since).max(0.0) as i64)).into(),
            message.as_deref().map(one_short_line).into(),
        ]
    }
}

fn label(member: &TreeMember) -> &str {
    member.title.as_deref().unwrap_or(&member.name)
}

/// Whether two members can share a line: they and all below them are in the same state, and have no problem.
fn is_alike(one: &Branch, other: &Branch) -> bool {
    let (a, b) = (&one.member, &other.member);
    let is_plain = |member: &TreeMember| member.problems.is_empty() && member.ready_replicas.is_none();
    (&a.kind, &a.phase, &a.condition, &a.status, &a.reason) == (&b.kind, &b.phase, &b.condition, &b.status, &b.reason)
        && (a.status.as_deref() == Some("True") || a.message == b.message)
        && is_plain(a)
        && is_plain(b)
        && one.children.len() == other.children.len()
        && one.children.iter().zip(&other.children).all(|(one, other)| is_alike(one, other))
}

fn one_short_line(message: &str) -> String {
    let line = message.split_whitespace().join(" ");
    match line.char_indices().nth(MESSAGE_CHARACTERS) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    }
}
