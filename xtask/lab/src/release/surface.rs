//! All that a program can rely on, as lines of text. A change breaks a program exactly if it takes a line away.
//!
//! So that a newly required input takes one away too, whatever has inputs has a line that lists the required ones.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};

use crate::{Binary, Client, Database, Scratch};

const COMMANDS: [&str; 11] = [
    "serve",
    "import",
    "prune",
    "source list",
    "source rename",
    "source remove",
    "schema",
    "migrate",
    "doctor",
    "scrub",
    "completions",
];
const CONFIG_SECTIONS: [&str; 7] = [
    "?: 1",
    "access: {?: 1}",
    "redaction: {?: 1}",
    "noise: {?: 1}",
    "limits: {?: 1}",
    "database: {?: 1}",
    "kinds: [{?: 1}]",
];

/// The promises of a binary, given a gateway of it and that gateway's database.
pub fn surface(binary: &Binary, gateway: &Client, database: &Database) -> Result<BTreeSet<String>> {
    let mut lines = BTreeSet::from_iter(graphql(gateway)?);
    lines.extend(openapi(&gateway.get("/openapi.json")?.success()?.json()?));
    lines.extend(command_line(binary)?);
    lines.extend(config_keys(binary)?);
    let reports = gateway.query("{ reports { name columns { name type } } }", json!({}))?;
    for report in items(&reports["reports"]) {
        let columns = items(&report["columns"]).iter().enumerate();
        lines.extend(
            columns.map(|(place, it)| format!("report {} {place} {} {}", report["name"], it["name"], it["type"])),
        );
    }
    let metrics = gateway.get("/metrics")?.success()?.body;
    lines.extend(metrics.lines().filter_map(|line| Some(format!("metric {}", line.strip_prefix("# TYPE ")?))));
    let stored = "
        SELECT concat_ws(' ', 'view', table_name, ordinal_position, column_name, data_type)
        FROM information_schema.columns WHERE table_schema = 'reporting'
        UNION ALL SELECT concat_ws(' ', 'migration', version, checksum) FROM fleetgraph.migration";
    lines.extend(database.sql(stored)?.lines().map(String::from));
    Ok(lines)
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn graphql(gateway: &Client) -> Result<Vec<String>> {
    let query = "
        { __schema { types { name kind interfaces { name } enumValues(includeDeprecated: true) { name } inputFields { ...input }
                             fields(includeDeprecated: true) { name type { ...type } args { ...input } } } } }
        fragment input on __InputValue { name defaultValue type { ...type } }
        fragment type on __Type { kind name ofType { kind name ofType { kind name ofType { kind name } } } }";
    let (schema, mut lines) = (gateway.query(query, json!({}))?, Vec::new());
    for declared in items(&schema["__schema"]["types"]).iter().filter(|it| !text(&it["name"]).starts_with("__")) {
        let name = format!("graphql {} {}", text(&declared["kind"]), text(&declared["name"]));
        let named = ["interfaces", "enumValues"].into_iter().flat_map(|list| items(&declared[list]));
        lines.extend(named.map(|it| format!("{name} has {}", text(&it["name"]))));
        lines.extend(inputs(&name, items(&declared["inputFields"])));
        for field in items(&declared["fields"]) {
            lines.extend(inputs(
                &format!("{name}.{}: {}", text(&field["name"]), type_name(&field["type"])),
                items(&field["args"]),
            ));
        }
    }
    Ok(lines)
}

fn inputs(holder: &str, inputs: &[Value]) -> Vec<String> {
    let required = inputs.iter().filter(|input| input["type"]["kind"] == "NON_NULL" && input["defaultValue"].is_null());
    let each = inputs.iter().map(|input| {
        format!("{holder} takes {}: {} = {}", text(&input["name"]), type_name(&input["type"]), input["defaultValue"])
    });
    each.chain([requires(holder, required)]).collect()
}

fn requires<'a>(holder: &str, required: impl Iterator<Item = &'a Value>) -> String {
    format!("{holder} requires {:?}", required.map(|input| text(&input["name"])).collect::<BTreeSet<_>>())
}

fn type_name(of: &Value) -> String {
    match text(&of["kind"]) {
        "NON_NULL" => format!("{}!", type_name(&of["ofType"])),
        "LIST" => format!("[{}]", type_name(&of["ofType"])),
        _ => text(&of["name"]).into(),
    }
}

fn openapi(document: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    leaves("openapi", &document["paths"], &mut lines);
    leaves("openapi", &document["components"], &mut lines);
    for (path, route) in document["paths"].as_object().into_iter().flatten() {
        let parameters = items(&route["get"]["parameters"]).iter().map(|parameter| {
            document
                .pointer(text(&parameter["$ref"]).trim_start_matches('#'))
                .filter(|_| parameter["$ref"].is_string())
                .unwrap_or(parameter)
        });
        lines.push(requires(&format!("openapi {path}"), parameters.filter(|parameter| parameter["required"] == true)));
    }
    lines
}

/// Every value but the prose, after the keys that lead to it. A list is a set, whose items go by their names.
fn leaves(place: &str, value: &Value, lines: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            items.iter().for_each(|item| leaves(&format!("{place} [{}]", text(&item["name"])), item, lines))
        }
        Value::Object(fields) => {
            let is_prose = |key: &str, value: &Value| value.is_string() && ["description", "summary"].contains(&key);
            if fields.iter().all(|(key, value)| is_prose(key, value)) {
                lines.push(format!("{place} = {{}}"));
            }
            for (key, value) in fields.iter().filter(|(key, value)| !is_prose(key, value)) {
                leaves(&format!("{place} {key}"), value, lines);
            }
        }
        _ => lines.push(format!("{place} = {value}")),
    }
}

fn command_line(binary: &Binary) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for command in COMMANDS {
        let help = binary.run(&command.split(' ').chain(["--help"]).collect::<Vec<_>>())?;
        let usage = help.lines().filter(|line| line.starts_with("Usage:")).flat_map(|line| line.split(' ').skip(2));
        lines.push(format!("command {}", usage.collect::<Vec<_>>().join(" ")));
        let words = help.split(|letter: char| !letter.is_ascii_alphanumeric() && !"-_".contains(letter));
        let settings = words.filter(|word| word.starts_with("--") || word.starts_with("FLEETGRAPH_"));
        lines.extend(settings.map(|setting| format!("command {command} takes {setting}")));
    }
    Ok(lines)
}

/// The refusal of an unknown key lists the known ones.
fn config_keys(binary: &Binary) -> Result<Vec<String>> {
    let (folder, mut lines) = (Scratch::new("config")?, Vec::new());
    for section in CONFIG_SECTIONS {
        let file = folder.write("fleetgraph.yaml", section.replace('?', "nonsense"))?;
        let refusal = binary.run(&["completions", "bash", "--config", &file.to_string_lossy()]).err();
        let refusal = refusal.map(|error| format!("{error:#}")).unwrap_or_default();
        let known = refusal.split_once("expected").and_then(|(_, known)| known.split(" at line").next());
        let keys = known
            .unwrap_or_default()
            .split([' ', ',', '`', '\n'])
            .filter(|word| !["", "one", "of", "or"].contains(word));
        lines.extend(keys.map(|key| format!("config {}", section.replace("?: 1", key))));
    }
    Ok(lines)
}
