//! Reports that the config file saves.

use anyhow::Result;
use lab::{Database, Gateway, Scratch};
use serde_json::{Value, json};

use crate::access::config_file;
use crate::history::series::{minute, pick, record_in, with};
use crate::reports::shapes::{policy, vm};
use crate::stage::{POSTGRES, items, reader};

fn serve(database: &Database, reports: Value) -> Result<Gateway> {
    let folder = Scratch::new("saved")?;
    reader(database, &["--config", &config_file(&folder, &json!({"reports": reports}))?])
}

#[test]
fn each_sort_of_request_can_be_saved_and_overridden() -> Result<()> {
    let owned = |name, team: &str| with(vm(name, json!({"vmState": "Succeeded"})), "metadata.labels.team", team);
    let (database, team) = (POSTGRES.new_database()?, "metadata.labels.team");
    let first = vec![owned("a", "red"), policy("n/audit", &[("c", "NonCompliant")])];
    record_in(&database, "dump", &[(0, first), (30, vec![owned("a", "red"), owned("b", "blue")])])?;
    let only_red = json!({"metadata": {"labels": {"key": "team", "eq": "red"}}});
    let reports = json!([
        {"name": "time", "description": "VM time.", "request": "azuremachines/-/time-in-state",
         "parameters": {"path": "status.vmState", "by": team}},
        {"name": "counts", "request": "azuremachines/-/timeline", "parameters": {"step": "1h"}},
        {"name": "teams", "request": "/api/v1/azuremachines/-/groups", "parameters": {"by": [team]}},
        {"name": "red", "request": "namespaces/n/azuremachines", "parameters": {"fields": "metadata.name", "where": only_red}},
        {"name": "hourly", "request": "reports/compliance-summary", "parameters": {"step": "1h"}},
    ]);
    let (gateway, window) = (serve(&database, reports)?, [minute(0), minute(60)]);

    let listed = gateway.query("{ reports { name description kind columns { name } } }", json!({}))?["reports"].take();
    assert_eq!(pick(&listed, "name"), pick(&gateway.get("/api/v1/reports")?.json()?["items"], "name"));
    let time = items(&listed).iter().find(|report| report["name"] == "time").unwrap_or(&Value::Null);
    assert_eq!(pick(&json!([time]), "description kind columns.1.name"), json!([["VM time.", "AzureMachine", team]]));
    assert!(gateway.get("/openapi.json")?.body.contains("/reports/hourly"));

    for (name, more, column, expected) in [
        ("time", None, "totalSeconds", json!([1800, 3600])),
        ("time", Some(("by", "spec.vmSize")), "totalSeconds", json!([5400])),
        ("time", Some(("labelSelector", "team=red")), team, json!(["red"])),
        ("counts", None, "count", json!([1, 2])),
        ("teams", None, team, json!(["blue", "red"])),
        ("red", None, "metadata.name", json!(["a"])),
        ("hourly", Some(("step", "30m")), "nonCompliantSeconds", json!([1800, 1800])),
    ] {
        let mut parameters = vec![("since", window[0].as_str()), ("until", &window[1])];
        parameters.extend(more);
        let table = gateway.get_with(&format!("/api/v1/reports/{name}"), &parameters)?.success()?.json()?;
        let cells: Value = items(&table["rows"]).iter().map(|row| json!({"cell": row[column]})).collect();
        assert_eq!(
            pick(&cells, "cell"),
            items(&expected).iter().map(|cell| json!([cell])).collect::<Value>(),
            "{name}"
        );

        let arguments: String = parameters.iter().map(|(key, value)| format!(", {key}: {}", json!(value))).collect();
        let query = format!(r#"{{ report(name: "{name}"{arguments}) {{ name rows }} }}"#);
        assert_eq!(gateway.query(&query, json!({}))?["report"], json!({"name": name, "rows": table["rows"]}));

        parameters.push(("format", "csv"));
        let sheet = gateway.get_with(&format!("/api/v1/reports/{name}"), &parameters)?.success()?.body;
        assert_eq!(sheet.lines().count(), 1 + items(&expected).len(), "{name}: {sheet}");
    }

    let earlier = gateway.get(&format!("/api/v1/reports/teams?until={}", minute(10)))?.json()?;
    assert_eq!(earlier["rows"], json!([{team: "red", "count": 1}]));
    let first = gateway.get("/api/v1/reports/red?where=&limit=1&format=csv")?;
    let link = first.header("link").unwrap_or_default().split(['<', '>']).nth(1).unwrap_or_default();
    assert_eq!(gateway.get(link)?.body.lines().last(), Some("b"));
    assert!(gateway.get("/api/v1/reports/tme")?.body.contains("did you mean `time`"));
    assert_eq!(gateway.get("/api/v1/reports/time?nonsense=1")?.status, 400);
    Ok(())
}

#[test]
fn a_wrong_one_stops_the_start_with_its_name_and_the_cause() -> Result<()> {
    let database = POSTGRES.new_database()?;
    let one = |request: &str, parameters: Value| json!({"name": "mine", "request": request, "parameters": parameters});
    let hosts = one("agents", json!({}));
    for (reports, name, cause) in [
        (json!([with(hosts.clone(), "name", "free-hosts")]), "free-hosts", "built-in"),
        (json!([with(hosts.clone(), "name", "a/b")]), "a/b", "letters"),
        (json!([hosts, hosts]), "mine", "two are named"),
        (json!([one("changes", json!({}))]), "mine", "cannot be saved"),
        (json!([one("agents?limit=1", json!({}))]), "mine", "`parameters`"),
        (json!([one("agnets", json!({}))]), "mine", "agents"),
        (json!([one("reports/free-host", json!({}))]), "mine", "free-hosts"),
        (json!([one("agents/-/groups", json!({"bye": "spec.role"}))]), "mine", "`bye`"),
        (json!([one("agents/-/groups", json!({"by": "spec.rol"}))]), "mine", "`role`"),
        (json!([one("agents/-/time-in-state", json!({}))]), "mine", "path"),
        (json!([one("reports/cluster-installs", json!({"tz": "Mars/Olympus"}))]), "mine", "time zone"),
        (json!([one("reports/cluster-installs", json!({"step": "1s"}))]), "mine", "periods"),
    ] {
        let Err(error) = serve(&database, reports.clone()) else { panic!("it started with {reports}") };
        let words = format!("{error:#}");
        assert!(words.contains(&format!("`{name}`")) && words.contains(cause), "{reports}: {words}");
    }
    Ok(())
}
