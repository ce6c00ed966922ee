//! The pages that are measured, each in three languages, with variables from all over the fleet.

use std::net::SocketAddr;

use anyhow::{Context, Result};
use lab::Database;
use serde_json::{Value, json};

use super::load::{Connection, Request};

pub const PAGE: usize = 50;
const WALK: usize = 1000;

const AGENT: &str = "metadata { namespace name } spec { approved hostname } status { role progress { currentStage } \
    debugInfo { state } inventory { cpu { count } memory { physicalBytes } systemVendor { serialNumber } } }";
const AGENT_PATHS: &str = "metadata.namespace,metadata.name,spec.approved,spec.hostname,status.role,\
    status.progress.currentStage,status.debugInfo.state,status.inventory.cpu.count,\
    status.inventory.memory.physicalBytes,status.inventory.systemVendor.serialNumber";
const TYPED_AGENT: &str = "namespace name approved hostname role stage state cpus memory serial";
const SQL_AGENT: &str =
    "a.namespace, a.name, a.approved::text, a.hostname, a.role, a.stage, a.state, a.cpus, a.memory, a.serial";
const CLUSTER: &str = "metadata { name } spec { installed baseDomain }";
const TYPED_CLUSTER: &str = "name installed baseDomain";
const SQL_CLUSTER: &str = "d.name, d.installed::text, d.base_domain";
/// Without it, a live source would be the default.
const SOURCE: &str = r#"source: "bench""#;
const BY_STAGE: &str = "where: {status: {progress: {currentStage: {eq: $stage}}}}";

pub struct Work {
    pub title: String,
    pub variants: Vec<Variant>,
    /// Reads the row `:n` of the table `variant`.
    pub sql: String,
}

impl Work {
    pub fn for_gateway(&self) -> Vec<Request> {
        self.variants.iter().map(|variant| variant.gateway.clone()).collect()
    }

    pub fn for_postgraphile(&self) -> Vec<Request> {
        self.variants.iter().map(|variant| variant.postgraphile.clone()).collect()
    }
}

/// One question, as each contestant is asked it.
pub struct Variant {
    pub gateway: Request,
    pub postgraphile: Request,
    /// Only the first pages by stage have one.
    pub rest: Option<Request>,
    pub stage: Option<String>,
    /// Of the typed row that is asked for, or that the page follows.
    pub number: u64,
}

/// A connection field with its arguments but those for paging, and what is read of each node.
struct Listing {
    field: &'static str,
    arguments: String,
    nodes: String,
}

/// The same list from the gateway, from PostGraphile and in SQL.
struct Lists(Listing, Listing, String);

pub struct Author<'a> {
    pub gateway: SocketAddr,
    pub postgraphile: SocketAddr,
    pub database: &'a Database,
}

/// The gateway's query for a page of Agents in `$stage`, with their clusters.
pub fn page_by_stage(further_arguments: &str) -> String {
    agents(&format!("{BY_STAGE} {further_arguments}")).page()
}

pub fn pages_by_stage(stages: &[String], arguments: &str) -> Vec<Request> {
    let query = page_by_stage(arguments);
    stages.iter().map(|stage| Request::graphql(&query, &json!({"stage": stage}))).collect()
}

/// The stages that Agents are in, the commonest first.
pub fn stages(database: &Database) -> Result<Vec<String>> {
    let found =
        database.sql("SELECT stage FROM typed.agent WHERE stage IS NOT NULL GROUP BY 1 ORDER BY count(*) DESC, 1")?;
    Ok(found.lines().map(String::from).collect())
}

impl Author<'_> {
    pub fn works(&self) -> Result<Vec<Work>> {
        let stages = stages(self.database)?;
        let stages: Vec<_> = stages.iter().map(|stage| Some(stage.as_str())).collect();
        let (common, rare) = stages.split_at_checked(1).context("no Agent is in any stage")?;
        // Without an equality the planner cannot take the primary key for the order, and scan it for a rare value.
        let in_stage = "SELECT * FROM typed.agent WHERE (stage, number) > (v.stage, v.number) AND stage <= v.stage ORDER BY stage, number";
        let by_stage = Lists(
            agents(&format!("{SOURCE} {BY_STAGE}")),
            typed_agents("condition: {stage: $stage}"),
            sql_agents(in_stage, "a.number"),
        );
        let mut first = by_stage.first_pages("first page of 50 Agents by stage, with clusters", &stages);
        for variant in &mut first.variants {
            variant.rest = variant.stage.as_deref().map(rest_page);
        }
        let mut works = vec![
            first,
            self.all_pages("any page of the commonest stage", &by_stage, common)?,
            self.all_pages("any page of the rare stages", &by_stage, rare)?,
            self.clusters()?,
            self.all_pages("any page of AzureMachines → Machine → Cluster", &azure_machines(), &[None])?,
        ];
        for (direction, name) in [("ASC", "least"), ("DESC", "most")] {
            let lists = by_memory(direction);
            works.push(lists.first_pages(&format!("first page by memory, {name} first"), &[None]));
            works.push(self.all_pages(&format!("any page by memory, {name} first"), &lists, &[None])?);
        }
        Ok(works)
    }

    fn all_pages(&self, title: &str, lists: &Lists, stages: &[Option<&str>]) -> Result<Work> {
        let mut work = lists.first_pages(title, stages);
        for &stage in stages {
            let ours = lists.0.page_ends(self.gateway, stage, "")?;
            let theirs = lists.1.page_ends(self.postgraphile, stage, "node { number }")?;
            for (ours, theirs) in ours.iter().zip(&theirs) {
                let number = theirs["node"]["number"].as_u64().context("PostGraphile gave no number")?;
                work.variants.push(lists.variant(stage, &ours["cursor"], &theirs["cursor"], number));
            }
        }
        Ok(work)
    }

    fn clusters(&self) -> Result<Work> {
        let head = "query($namespace: String!, $name: String!)";
        let key = "namespace: $namespace, name: $name";
        let ours = format!(
            "{head} {{ answer: clusterDeployment({SOURCE} {key}) {{ {CLUSTER} agents {{ nodes {{ {AGENT} }} }} }} }}"
        );
        let theirs = format!(
            "{head} {{ answer: deploymentByNamespaceAndName({key}) \
             {{ {TYPED_CLUSTER} agentsByDeployment {{ nodes {{ {TYPED_AGENT} }} }} }} }}"
        );
        let rows = self.database.sql("SELECT json_build_array(number, namespace, name) FROM typed.deployment")?;
        let variants = rows.lines().map(|row| {
            let (number, namespace, name): (u64, String, String) = serde_json::from_str(row)?;
            let variables = json!({"namespace": namespace, "name": name});
            let (gateway, postgraphile) = (Request::graphql(&ours, &variables), Request::graphql(&theirs, &variables));
            Ok(Variant { gateway, postgraphile, rest: None, stage: None, number })
        });
        let sql = format!(
            "SELECT {SQL_CLUSTER}, (SELECT string_agg(concat_ws('|', {SQL_AGENT}), '|') FROM typed.agent a \
             WHERE a.deployment = d.number) FROM variant v JOIN typed.deployment d USING (number) WHERE v.n = :n"
        );
        Ok(Work { title: "any cluster with its Agents".into(), variants: variants.collect::<Result<_>>()?, sql })
    }
}

impl Lists {
    fn first_pages(&self, title: &str, stages: &[Option<&str>]) -> Work {
        let variants = stages.iter().map(|&stage| self.variant(stage, &Value::Null, &Value::Null, 0)).collect();
        Work { title: title.into(), variants, sql: self.2.clone() }
    }

    fn variant(&self, stage: Option<&str>, our_cursor: &Value, their_cursor: &Value, number: u64) -> Variant {
        Variant {
            gateway: Request::graphql(&self.0.page(), &variables(stage, our_cursor)),
            postgraphile: Request::graphql(&self.1.page(), &variables(stage, their_cursor)),
            rest: None,
            stage: stage.map(String::from),
            number,
        }
    }
}

impl Listing {
    fn page(&self) -> String {
        self.query(PAGE, &format!("nodes {{ {} }}", self.nodes))
    }

    fn query(&self, first: usize, selection: &str) -> String {
        let Self { field, arguments, .. } = self;
        let cursor = if field.starts_with("all") { "Cursor" } else { "String" };
        let stage = if arguments.contains("$stage") { ", $stage: String" } else { "" };
        format!(
            "query($after: {cursor}{stage}) {{ answer: {field}({arguments} first: {first} after: $after) {{ {selection} }} }}"
        )
    }

    /// The last edge of each page that a full page follows.
    fn page_ends(&self, server: SocketAddr, stage: Option<&str>, more: &str) -> Result<Vec<Value>> {
        let (query, mut connection) =
            (self.query(WALK, &format!("edges {{ cursor {more} }}")), Connection::open(server)?);
        let (mut ends, mut after) = (Vec::new(), Value::Null);
        loop {
            let (answer, _) = connection.ask(&Request::graphql(&query, &variables(stage, &after)))?;
            let edges = answer["edges"].as_array().context("the answer has no edges")?;
            ends.extend(edges.iter().skip(PAGE - 1).step_by(PAGE).cloned());
            let Some(last) = edges.get(WALK - 1) else { break };
            after = last["cursor"].clone();
        }
        ends.pop();
        Ok(ends)
    }
}

fn variables(stage: Option<&str>, after: &Value) -> Value {
    stage.map_or_else(|| json!({"after": after}), |stage| json!({"after": after, "stage": stage}))
}

fn agents(arguments: &str) -> Listing {
    Listing { field: "agents", arguments: arguments.into(), nodes: format!("{AGENT} cluster {{ {CLUSTER} }}") }
}

fn typed_agents(arguments: &str) -> Listing {
    let nodes = format!("{TYPED_AGENT} deploymentByDeployment {{ {TYPED_CLUSTER} }}");
    Listing { field: "allAgents", arguments: arguments.into(), nodes }
}

fn sql_agents(chosen: &str, order: &str) -> String {
    format!(
        "SELECT {SQL_AGENT}, {SQL_CLUSTER} FROM variant v CROSS JOIN LATERAL ({chosen} LIMIT {PAGE}) a \
         LEFT JOIN LATERAL (SELECT * FROM typed.deployment WHERE number = a.deployment LIMIT 1) d ON true \
         WHERE v.n = :n ORDER BY {order}"
    )
}

fn rest_page(stage: &str) -> Request {
    let selector = format!("status.progress.currentStage%3D{}", stage.replace(' ', "%20"));
    Request::get(&format!(
        "/api/v1/agents?source=bench&fieldSelector={selector}&limit={PAGE}&include=cluster&fields={AGENT_PATHS}&count=false"
    ))
}

fn by_memory(direction: &str) -> Lists {
    let (beyond, edge) = if direction == "ASC" { (">", 0) } else { ("<", i64::MAX) };
    // Two index scans, as no row comparison fits an order whose keys run opposite ways.
    let chosen = format!(
        "(SELECT * FROM typed.agent WHERE (memory, number) > (v.memory, v.number) AND memory <= v.memory \
         ORDER BY memory, number LIMIT {PAGE}) \
         UNION ALL (SELECT * FROM typed.agent WHERE memory {beyond} coalesce(v.memory, {edge}) \
         ORDER BY memory {direction}, number LIMIT {PAGE})"
    );
    Lists(
        agents(&format!(
            r#"{SOURCE} orderBy: {{path: "status.inventory.memory.physicalBytes", direction: {direction}}}"#
        )),
        typed_agents(&format!("orderBy: [MEMORY_{direction}, NUMBER_ASC]")),
        sql_agents(&chosen, &format!("a.memory {direction}, a.number")),
    )
}

fn azure_machines() -> Lists {
    let ours = "metadata { namespace name } spec { vmSize } status { vmState } machine { metadata { name } \
        spec { version } status { phase } cluster { metadata { name } status { phase } } }";
    let theirs = "namespace name size state machineByMachine { name version phase clusterByCluster { name phase } }";
    let sql = format!(
        "SELECT a.namespace, a.name, a.size, a.state, m.name, m.version, m.phase, c.name, c.phase FROM variant v \
         CROSS JOIN LATERAL (SELECT * FROM typed.vm WHERE number > v.number ORDER BY number LIMIT {PAGE}) a \
         LEFT JOIN LATERAL (SELECT * FROM typed.machine WHERE number = a.machine LIMIT 1) m ON true \
         LEFT JOIN LATERAL (SELECT * FROM typed.cluster WHERE number = m.cluster LIMIT 1) c ON true \
         WHERE v.n = :n ORDER BY a.number"
    );
    let listing =
        |field, arguments: &str, nodes: &str| Listing { field, arguments: arguments.into(), nodes: nodes.into() };
    Lists(listing("azureMachines", SOURCE, ours), listing("allVms", "", theirs), sql)
}
