// Everyday jobs on the demo's fleet, which tests/integration/console provides.

import assert from "node:assert/strict";
import { arrive, downloadCsv, link, scene, section } from "./visitor.js";

const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/;
const CLUSTER = "lisbon-1-cloud";
const DAY = 86_400_000;
const dateAgo = (days) => new Date(Date.now() - days * DAY).toISOString().slice(0, 10);
const items = async (page, path) => (await (await page.request.get(`/api/v1/${path}`)).json()).items;

async function enter(page, label, text) {
  await page.getByLabel(label, { exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

scene("a cluster's page leads from its problem to the edit that caused it", {}, async (page) => {
  await page.goto("/#/fleet");
  await link(page, CLUSTER).click();
  await arrive(page, CLUSTER);
  const problem = section(page, /^Problems/)
    .getByRole("row", { name: "VM failed" })
    .first();
  await problem.locator("time").waitFor();
  await section(page, "Tree")
    .getByRole("row", { name: /AzureMachine .*VM failed/ })
    .first()
    .waitFor();
  const changes = section(page, "Changes and Events").locator("li");
  await changes.filter({ hasText: "by kubectl-edit" }).getByText("spec.replicas").waitFor();
  await changes.filter({ hasText: "Warning event" }).getByText("used up its cores").first().waitFor();

  await link(changes.filter({ hasText: "by kubectl-edit" }), "Compare from here").click();
  await page.locator("li", { hasText: /^Added\s*AzureMachine/ }).waitFor();
  await page.locator("li", { hasText: "MachineDeployment" }).getByText("spec.replicas").waitFor();
  await enter(page, "To", "-6h");
  await page.getByText("“From” must be earlier than “To”").waitFor();
  await enter(page, "From", "-7h");
  await page.getByText("Nothing differs").waitFor();
});

scene("a tree folds the members that are alike", {}, async (page) => {
  await page.goto(`/#/fleet/demo/${CLUSTER}`);
  const crowd = page.getByRole("button", { name: /\d+ × Machine$/ });
  await crowd.waitFor();
  const before = await section(page, "Tree").getByRole("row").count();
  await crowd.click();
  assert.ok((await section(page, "Tree").getByRole("row").count()) >= before + 4);
});

scene("Changes takes a cluster and a start", {}, async (page) => {
  await page.goto("/#/changes");
  await enter(page, "Cluster", CLUSTER);
  await enter(page, "Since", "-6h");
  await enter(page, "Manager", "kubectl-edit");
  await arrive(page, "Changes");
  assert.equal(await page.locator(".timeline li").count(), 1);
  await enter(page, "Since", "-1h");
  await page.getByText("Nothing matches").waitFor();
});

scene("hosts go by their hostnames", {}, async (page) => {
  const [{ cluster }] = await items(page, "problems?rules=host-failed,host-stuck,host-blocked");
  const pages = [
    "",
    "agents",
    "problems",
    "fleet",
    "changes?kind=Agent",
    "changes?kind=Agent&tab=compare&from=-30d",
    `fleet/demo/${cluster}`,
    `clusterdeployments/demo/${cluster}/${cluster}`,
    "reports/stuck-installs",
    "reports/free-hosts",
    "reports/blocked-hosts",
  ];
  for (const path of pages) {
    await page.goto("about:blank");
    await page.goto(`/#/${path}`);
    const hosts = page.locator("main a[href^='#/agents/']", { hasNotText: "View at this moment" });
    await hosts.first().waitFor({ state: "attached" });
    assert.doesNotMatch((await hosts.allTextContents()).join(), UUID, path);
  }
});

scene("the overview's links to the policies lead to those policies", {}, async (page) => {
  const roots = await items(page, "policies?fieldSelector=isRoot=true");
  const violated = roots.filter(({ status }) => status.compliant === "NonCompliant");
  for (const [name, expected] of [
    [/^Root policies/, roots],
    ["NonCompliant", violated],
    [/^\d+ violated$/, violated],
  ]) {
    await page.goto("/");
    await page.getByRole("link", { name }).click();
    await arrive(page, "Policy");
    assert.deepEqual(
      await page.locator("td .name").allTextContents(),
      expected.map(({ metadata }) => metadata.name),
    );
  }
});

scene("a policy's page starts with the clusters that violate it, and their messages", {}, async (page) => {
  const violations = await items(page, "problems?rules=policy-violated");
  const { namespace, name } = violations[0];
  await page.goto(`/#/policies/demo/${namespace}/${name}`);
  await arrive(page, name);
  const first = page.locator("#content > .card").first();
  const own = violations.filter((violation) => violation.name === name);
  assert.equal(await first.locator("tbody tr").count(), own.length);
  for (const { cluster, message } of own) await first.getByRole("row", { name: cluster }).getByText(message).waitFor();
  await link(first, "Open").first().click();
  await arrive(page, `${namespace}.${name}`);
  assert.equal(await first.locator("tbody tr").count(), 1);
});

scene("a condition is red only if it is bad news", {}, async (page) => {
  const [{ metadata }] = await items(page, "clusterdeployments?fieldSelector=spec.installed=true");
  await page.goto(`/#/clusterdeployments/demo/${metadata.namespace}/${metadata.name}`);
  await page.getByRole("row", { name: /^ClusterInstallStopped True/ }).waitFor();
  assert.equal(await section(page, "Conditions").locator(".badge.bad").count(), 0);

  const cases = [
    ["Stopped", "True", "plain", "InstallationCompleted"],
    ["Stopped", "True", "bad", "InstallationFailed"],
    ["ProvisionStopped", "True", "plain", "InstallationCompleted"],
    ["ProvisionStopped", "True", "bad", "InstallAttemptsLimitReached"],
    ["RequirementsMet", "Unknown", "plain", "Initialized"],
    ["ClusterInstallFailed", "True", "bad"],
    ["ClusterInstallFailed", "False", "plain"],
    ["NetworkUnavailable", "True", "bad"],
    ["DNSNotReady", "True", "bad"],
    ["NodesAnnotated", "True", "good"],
    ["ScalingUp", "False", "plain"],
    ["Hibernating", "True", "plain"],
    ["Ready", "False", "warn"],
  ];
  const judged = await page.evaluate(async (all) => {
    const { conditionTone } = await import("./console/parts/conditions.js");
    return all.map(([type, status, , reason]) => conditionTone({ type, status, reason }));
  }, cases);
  assert.deepEqual(
    judged,
    cases.map(([, , tone]) => tone),
  );
});

scene("a report takes dates, a time zone and periods, and its chart follows its split", {}, async (page) => {
  const [since, until, by] = [dateAgo(15), dateAgo(2), "managedCluster.metadata.labels.region"];
  await page.goto("/#/reports/policy-compliance");
  await page.getByLabel("First day").fill(since);
  await page.getByLabel("Last day").fill(until);
  await enter(page, "Time zone", "Asia/Tokyo");
  await enter(page, "Split by", by);
  await page.getByText(`Covers ${since} to ${until}, both included, in Asia/Tokyo.`).waitFor();
  await arrive(page, "Policy compliance");
  assert.deepEqual((await page.locator(".bars li > span").allTextContents()).sort(), ["amer", "apac", "emea"]);

  await page.getByLabel("Periods").selectOption("Weeks");
  await arrive(page, "Policy compliance");
  assert.deepEqual(await page.locator(".bars .group").allTextContents(), ["amer", "apac", "emea"]);
  assert.deepEqual((await page.locator(".bars li > span").allTextContents()).slice(0, 2), [since, dateAgo(8)]);
  const params = { since, until, by, tz: "Asia/Tokyo", step: "1w", format: "csv" };
  const served = await (await page.request.get("/api/v1/reports/policy-compliance", { params })).text();
  assert.deepEqual(await downloadCsv(page), served.trimEnd().split("\r\n"));

  await page.goto("/#/reports/free-hosts?by=metadata.labels.region");
  await section(page, "Hosts by model").locator(".group", { hasText: "emea" }).waitFor();
});

scene("saved reports are listed, and open with their own zone and split", {}, async (page) => {
  await page.goto("/#/reports");
  await page.getByRole("link", { name: "Chargeback" }).click();
  await arrive(page, "Chargeback");
  await page.locator(".covered", { hasText: "Europe/Berlin" }).waitFor();
  await page
    .locator(".bars .group", { hasText: /^Standard_\w+ · \d{4}-\d\d-01$/ })
    .first()
    .waitFor();
  await page.getByLabel("Window").selectOption("90 days");
  await page.locator(".covered", { hasText: /^Covers \d{4}-\d\d-01 00:00:00 to/ }).waitFor();
});

scene("a name that two clusters have leads to both", { gateway: process.env.PRUNED_GATEWAY }, async (page) => {
  await page.goto("/#/fleet/dump/twin");
  await page.getByText("Several clusters have this name").waitFor();
  await link(page, "west/twin").click();
  await section(page, "Tree").getByRole("row", { name: "Cluster twin" }).waitFor();
});

scene("the menu groups the kinds", {}, async (page) => {
  await page.goto("/");
  for (const [area, kind] of Object.entries({
    "Bare-metal installs": "Agent",
    "Cluster API": "AzureMachine",
    "Hosted control planes": "AgentMachine",
    Governance: "PolicyAutomation",
  })) {
    await link(page.locator("#navigation details", { hasText: area }), kind).waitFor();
  }
  assert.equal(await page.locator("#navigation details a").count(), (await items(page, "kinds")).length);
});

scene("a search that matches only deleted objects says so", {}, async (page) => {
  const [gone] = await items(page, "azuremachines?includeDeleted=true&fieldSelector=deletedAt!=");
  await page.goto(`/#/azuremachines?search=${gone.metadata.name}`);
  await page.getByText("1 deleted object matches").waitFor();
  await link(page, "Show deleted objects").click();
  await page.getByRole("row", { name: `${gone.metadata.name} Deleted` }).waitFor();
});

scene("pages say where pruned history ends", { gateway: process.env.PRUNED_GATEWAY }, async (page) => {
  const cutoff = process.env.CUTOFF.replace("T", " ").replace("Z", "");
  const pages = [
    "reports/policy-compliance",
    "reports/policy-compliance?days=90",
    `reports/compliance-summary?since=${dateAgo(30)}`,
    "reports/cores",
    "changes?since=-20d",
    "changes?tab=compare&from=-20d",
    "problems?since=-20d",
  ];
  for (const path of pages) {
    await page.goto("about:blank");
    await page.goto(`/#/${path}`);
    await page.locator(".notice.warn", { hasText: `History begins at ${cutoff} UTC` }).waitFor();
    if (path.includes("complian")) await page.locator(".covered", { hasText: `Covers ${cutoff} to` }).waitFor();
  }
  const firstWholeDay = new Date(Date.parse(process.env.CUTOFF) + DAY).toISOString().slice(0, 10);
  await page.goto("/#/reports/policy-compliance?days=90&step=1d");
  await page.locator(".covered", { hasText: `Covers ${firstWholeDay} 00:00:00 to` }).waitFor();
  await page.getByRole("button", { name: "Query" }).click();
  await page.locator("dialog pre", { hasText: `since=${firstWholeDay}` }).waitFor();

  await page.goto("/#/agents");
  await page.locator("td .name a").first().click();
  await link(page, "History").click();
  await page.getByText(`No changes since ${cutoff} UTC`).waitFor();
  await page.goto("/#/agents?at=-15d");
  await page.getByText("History has been pruned at this moment").waitFor();
  await link(page, "Go there").click();
  await page.locator("table").waitFor();
});

scene(
  "objects and rows without a namespace have no broken link",
  { gateway: process.env.PRUNED_GATEWAY },
  async (page) => {
    await page.goto("/#/widgets");
    await link(page, "homeless").click();
    await arrive(page, "homeless");
    await link(page, "YAML").click();
    await page.locator("pre", { hasText: "name: homeless" }).waitFor();

    await page.goto("/#/reports/policy-compliance?source=stray");
    await page.getByRole("cell", { name: "unqualified", exact: true }).waitFor();
    assert.equal(await link(page, "unqualified").count(), 0);
  },
);
