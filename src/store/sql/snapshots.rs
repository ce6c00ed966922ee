//! A dozen statements, as they are sent. After a change, `cargo insta review` or `INSTA_UPDATE=always` updates them.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde_json::json;

use super::*;
use crate::catalog::{Catalog, Kind};
use crate::error::Result;
use crate::query::cursor::PageCursors;
use crate::query::{
    ChangeFilter, Criteria, Function, Identity, Moment, NamespaceGrant, Order, Paging, Permission, ProblemSelection,
    Rulebook, Selection,
};
use crate::time::Time;

const THEN: Time = Time(1_700_000_000_000_000);
static CATALOG: LazyLock<Catalog> = LazyLock::new(Catalog::builtin);
static SOURCE: LazyLock<String> = LazyLock::new(|| "hub".into());

fn context() -> Context<'static> {
    Context::for_writer(&CATALOG, &SOURCE)
}

fn agent() -> &'static Kind {
    CATALOG.named("Agent").unwrap()
}

fn agents(fields: &str) -> Selection {
    Selection::matching(agent(), Criteria { field_selector: Some(fields), ..Criteria::default() }, &CATALOG).unwrap()
}

fn check(name: &str, statement: Result<Statement>) {
    let Statement { text, is_prepared, .. } = statement.unwrap();
    let options =
        sqlformat::FormatOptions { max_inline_block: 100, max_inline_arguments: Some(100), ..Default::default() };
    let text = sqlformat::format(&text, &sqlformat::QueryParams::None, &options);
    let plan = if is_prepared { "prepared once" } else { "planned for its values" };
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, format!("-- {plan}\n{text}"));
    });
}

#[test]
fn pages() {
    let (now, page) = (Start::Root(Moment::Now), Paging::first(50));
    check("page_by_an_indexed_path", context().page(now, &agents("status.progress.currentStage=Done"), &page));
    check("page_by_a_path_in_the_document", context().page(now, &agents("spec.installerArgs=x"), &page));
    check("page_through_a_relation", context().page(now, &agents("cluster.spec.baseDomain=x"), &page));

    let order = Order::parse_all(agent(), [("status.inventory.cpu.count", true)], &CATALOG).unwrap();
    let sorted = Selection { order, ..agents("") };
    let after = Some(PageCursors::of(&sorted).write(&json!(["8", "hub", "n", "a", "uid"])));
    check("page_from_a_cursor", context().page(now, &sorted, &Paging { after, ..page }));
}

#[test]
fn a_tenants_past() {
    let grant = NamespaceGrant { name: "team".into(), created_at: THEN };
    let mut context = context();
    context.visibility.permissions = Some(HashMap::from([(agent().id, vec![Permission::Namespaces([grant].into())])]));
    check("count_for_a_tenant_in_the_past", context.count(Start::Root(Moment::At(THEN)), &agents("")));
}

#[test]
fn relations() {
    let parent = Parent {
        source: "hub",
        namespace: "n".into(),
        name: "c".into(),
        id: None,
        links: Some("{}".into()),
        at: None,
        is_deleted: false,
    };
    let hosts = &CATALOG.named("ClusterDeployment").unwrap().edges["agents"].relations[0];
    check("each_clusters_hosts", context().every_row(Start::Related(hosts, &[&parent]), agent().id));
}

#[test]
fn aggregates() {
    let by = [agent().operand("status.role", &CATALOG).unwrap()];
    let cores = [Function::Sum.of("status.inventory.cpu.count", agent(), &CATALOG).unwrap()];
    check("groups", context().groups(Start::Root(Moment::Now), &agents(""), &by, &cores, 1000));
    check("timeline", context().timeline(&agents(""), &by, &cores, &[THEN]));
}

#[test]
fn changes() {
    let (wanted, page) = (ChangeFilter::of(agents("status.role=worker")), Paging::first(100));
    check("changes_under_a_filter", context().change_page(&wanted, Search::Log, Between::default(), &page));
    let object = Identity::default();
    let histories =
        Histories { kind: agent().id, objects: vec![(&object, THEN)], of: HistoryOf::Object, wanted: &wanted };
    check("histories", context().history_pages(&histories, Between::default(), &page));
}

#[test]
fn documents_and_problems() {
    let parts = [&(vec!["status"], false), &(vec!["status", "role"], true)];
    check("parts_of_documents", context().parts(&[], Some(agent().id), &parts));
    let selection = ProblemSelection { rules: vec!["host-failed".into()], ..ProblemSelection::default() };
    check("problems", context().problem_page(&selection, &Rulebook::of(&CATALOG).unwrap(), None, &Paging::first(50)));
}
