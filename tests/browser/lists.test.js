// Paging, sorting, filtering and choosing columns.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { incident } from "./incident.js";
import { arrive, downloadCsv, link, scene } from "./visitor.js";

const names = (page) => page.locator("td .name").allTextContents();

/** Runs the two curl commands that Query shows. */
async function runShownQueries(page) {
  await page.getByRole("button", { name: "Query" }).click();
  const commands = await page.locator("dialog pre", { hasText: /^curl/ }).allTextContents();
  await page.keyboard.press("Escape");
  return commands.map((command) => JSON.parse(execFileSync("sh", ["-c", command])));
}

async function addFilter(page, path, comparison, value) {
  if (!(await page.getByLabel("Comparison").isVisible())) await page.getByText("Add filter").click();
  await page.getByLabel("Field", { exact: true }).selectOption(path);
  await page.getByLabel("Comparison").selectOption({ label: comparison });
  if (value) await page.getByLabel("Value", { exact: true }).fill(value);
  await page.getByRole("button", { name: "Apply" }).click();
}

async function count(page, plural, fieldSelector) {
  const { totalCount } = await (await page.request.get(`/api/v1/${plural}`, { params: { fieldSelector } })).json();
  assert.ok(totalCount > 0, `nothing matches ${fieldSelector}`);
  return new RegExp(`(^| )${totalCount} objects?$`);
}

scene("a list pages, sorts and searches, and Query gives the page that is shown", {}, async (page) => {
  await page.goto("/#/agents");
  await arrive(page, "Agent");
  assert.equal((await names(page)).length, 50);
  await link(page, "Next").click();
  await page.getByText(`51–${incident.hosts} of ${incident.hosts} objects`).waitFor();
  const [graphql, rest] = await runShownQueries(page);
  assert.deepEqual(
    graphql.data.list.nodes.map(({ title }) => title),
    await names(page),
  );
  assert.deepEqual(
    rest.items.map(({ hostname }) => hostname),
    await names(page),
  );

  await link(page, "Hostname").click();
  await page.locator("th[aria-sort=descending]").waitFor();
  assert.deepEqual(await names(page), (await names(page)).toSorted().reverse());

  await page.getByLabel("Fields").fill("status.inventory.cpu.count>=1");
  await page.keyboard.press("Enter");
  await page.locator("h1").click();
  await page.keyboard.press("/");
  await page.keyboard.type(`${incident.hostname}\n`);
  await page.getByText("1 object", { exact: true }).waitFor();
  await page.reload();
  await page.getByText("1 object", { exact: true }).waitFor();
  assert.equal((await downloadCsv(page)).length, 2);
});

scene("Query gives the second page of the changes too", {}, async (page) => {
  await page.goto("/#/changes");
  await link(page, "Older").click();
  await page.locator(".pager a[href]", { hasText: "Newest" }).waitFor();
  await arrive(page, "Changes");
  const [graphql, rest] = await runShownQueries(page);
  const namesIn = (changes) => changes.map(({ object }) => object.metadata.name);
  assert.equal(rest.items.length, await page.locator(".timeline li").count());
  assert.deepEqual(namesIn(rest.items), namesIn(graphql.data.changes.nodes));
});

scene("columns come from any field, sort, and go into the CSV", { excused: /status of 400/ }, async (page) => {
  const serial = "status.inventory.systemVendor.serialNumber";
  await page.goto("/#/agents");
  await arrive(page, "Agent");
  for (const usual of ["Hostname", "Cores", "Memory"]) await link(page, usual).waitFor();
  await page
    .getByRole("cell", { name: /^\d+ GiB$/ })
    .first()
    .waitFor();

  const find = page.getByLabel("Find a field");
  await page.getByText("Columns", { exact: true }).click();
  await page.getByRole("checkbox", { name: "Approved" }).uncheck();
  await find.fill("vendor serial");
  await page.getByRole("checkbox", { name: serial }).check();
  await find.fill("cluster.spec.baseDomian");
  await find.press("Enter");
  await page.getByText(/did you mean baseDomain/).waitFor();
  await find.fill("cluster.spec.baseDomain");
  await find.press("Enter");
  await link(page, "Base domain").waitFor();
  await page.keyboard.press("Escape");

  await link(page, "Serial number").click();
  await page.locator("th[aria-sort=ascending]", { hasText: "Serial number" }).waitFor();
  const [headings, ...rows] = (await downloadCsv(page)).map((line) => line.split(","));
  assert.ok(headings.includes("cluster.spec.baseDomain") && !headings.includes("spec.approved"), headings.join());
  const serials = rows.map((row) => row[headings.indexOf(serial)]);
  assert.deepEqual(serials, serials.toSorted());
  assert.deepEqual(
    rows.slice(0, 50).map(([hostname]) => hostname),
    await names(page),
  );
});

scene("a filter takes values as people type them", {}, async (page) => {
  const [cores, memory] = ["status.inventory.cpu.count", "status.inventory.memory.physicalBytes"];
  const cases = [
    [cores, "is", "64 ", `${cores}=64`],
    [memory, "is at least", "256GiB", `${memory}>=274877906944`],
    [memory, "is at most", "137,438,953,472", `${memory}<=128Gi`],
    ["spec.approved", "is", "True", "spec.approved=true"],
    ["hostname", "contains", "DOOMED", `spec.hostname=${incident.hostname}`],
    ["spec.clusterDeploymentName.name", "is not set", "", "spec.clusterDeploymentName.name="],
    ["status.conditions[*].reason", "is", "InstallationFailed", `spec.hostname=${incident.hostname}`],
    ["observedAt", "is on or after", "-90m", `observedAt>=-90m`],
  ];
  for (const [path, comparison, value, selector] of cases) {
    await page.goto("/#/agents");
    await addFilter(page, path, comparison, value);
    await page.locator(".chip", { hasText: path }).waitFor();
    await arrive(page, "Agent");
    await page.locator(".pager span", { hasText: await count(page, "agents", selector) }).waitFor();
  }
});

scene("a filter offers only what is valid, and explains the rest", { excused: /status of 400/ }, async (page) => {
  const values = (label) =>
    page
      .getByLabel(label, { exact: true })
      .locator("option")
      .evaluateAll((all) => all.map(({ value }) => value));
  await page.goto("/#/agents");
  await addFilter(page, "status.inventory.cpu.count", "is", "many");
  await page.getByText("needs a number, such as 64").waitFor();
  assert.ok(!(await values("Comparison")).includes("~"));
  assert.ok(!(await values("Field")).includes("status.conditions"));
  assert.doesNotMatch(page.url(), /filter=/);

  const refusals = {
    "status.conditions=True": /holds several values/,
    "status.inventory.cpu.count~6": /can only be compared with/,
    "spec.approved=perhaps": /needs true or false/,
    "spec.aproved=true": /did you mean approved/,
    "hasProblem=none-such": /one of .*host-failed/,
    nonsense: /is no filter/,
  };
  for (const [filter, words] of Object.entries(refusals)) {
    await page.goto(`/#/agents?filter=${filter}`);
    await page.locator(".notice", { hasText: words }).waitFor();
    await page.locator(".chip").click();
    await arrive(page, "Agent");
  }
});

scene("every column of every kind can be filtered by", {}, async (page) => {
  for (const kind of (await (await page.request.get("/api/v1/kinds")).json()).items) {
    await page.goto(`/#/${kind.plural}`);
    await arrive(page, kind.name);
    const offered = await page
      .locator("optgroup[label=Columns] option")
      .evaluateAll((all) => all.map(({ value }) => value));
    const shown = await page.locator("th[title]").evaluateAll((all) => all.map(({ title }) => title));
    assert.deepEqual(
      shown.filter((path) => !offered.includes(path)),
      [],
      kind.name,
    );
    const filters = new URLSearchParams(offered.map((path) => ["filter", `${path}!=`]));
    await page.goto(`/#/${kind.plural}?${filters}`);
    await page.locator(".chip").first().waitFor();
    await arrive(page, kind.name);
  }

  const available = "status.conditions[?(@.type=='ManagedClusterConditionAvailable')].status";
  await page.goto("/#/managedclusters");
  await addFilter(page, available, "is", "True");
  await page.locator(".chip").waitFor();
  await page.locator(".pager span", { hasText: await count(page, "managedclusters", `${available}=True`) }).waitFor();
});
