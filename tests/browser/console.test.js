// Started by tests/integration/console, which provides the gateways and the incident.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { arrive, downloadCsv, link, scene } from "./visitor.js";

const incident = JSON.parse(process.env.INCIDENT);
const host = `/#/agents/demo/${incident.namespace}/${incident.name}`;

function rename(hostname) {
  const patch = JSON.stringify({ spec: { hostname } });
  const where = ["agents", incident.name, "-n", incident.namespace];
  execFileSync(process.env.KUBECTL, ["patch", ...where, "--type=merge", "-p", patch]);
}

scene("an incident, from the overview to a live change", {}, async (page) => {
  await page.goto("/");
  await arrive(page, "Overview");
  await link(page.locator(".tile", { hasText: "Hosts" }), "1 failed").click();
  await arrive(page, "Agent");
  await page.getByText("Problem: Host failed").waitFor();
  await page.getByText("1 object", { exact: true }).waitFor();
  await link(page, incident.name).click();
  await arrive(page, incident.name);

  await page.locator("a[title=ClusterDeployment]").click();
  await arrive(page, incident.cluster);
  const row = page.getByRole("row", { name: incident.name });
  const problem = page.locator(".health .problem", { hasText: incident.name });
  await problem.getByText("Host failed").waitFor();

  await page.getByLabel("Moment, in UTC").fill(incident.beforeFailure.replace(/(:00)?Z$/, ""));
  await page.getByRole("button", { name: "Go", exact: true }).click();
  await problem.getByText("Host stuck").waitFor();
  await link(row, incident.name).click();
  await link(page, "History").click();
  const failure = page.locator(".timeline li", { has: page.locator("ins", { hasText: /^error$/ }) });
  await failure.locator("del", { hasText: "installing-in-progress" }).waitFor();
  await failure.getByText("status.conditions[Installed].reason").waitFor();
  await failure.getByText("after the chosen moment").waitFor();

  await page.getByRole("button", { name: "Back to now" }).click();
  await page.getByText("Live", { exact: true }).waitFor();
  await link(page, "Reports").click();
  await page.getByRole("link", { name: "Stuck installs" }).click();
  await arrive(page, "Stuck installs");
  const [headings, ...rows] = await downloadCsv(page);
  assert.match(headings, /^source,namespace,/);
  assert.ok(rows.some((line) => line.includes(incident.name)));

  await page.goto(`/#/agents?search=${incident.hostname}`);
  await arrive(page, "Agent");
  await page.getByText("Live", { exact: true }).waitFor();
  await link(row, incident.name).focus();
  rename("renamed-host");
  await row.getByText("renamed-host").waitFor();
  assert.equal(await page.locator(":focus").textContent(), incident.name);
});

scene("the Problems page filters, follows the time, and leads to the object", {}, async (page) => {
  const row = page.getByRole("row", { name: incident.name });
  await page.goto("/");
  await link(page, "Problems").click();
  await arrive(page, "Problems");
  await page.getByText("Live", { exact: true }).waitFor();
  await page.getByLabel("Rule").selectOption("Host failed");
  await page.getByText("1 problem", { exact: true }).waitFor();
  await row.locator("time").waitFor();
  await page.getByText(incident.markup).waitFor();
  await link(row, incident.name).click();
  await arrive(page, incident.name);

  await page.goto(`/#/problems?cluster=${incident.cluster}&at=${incident.beforeFailure}`);
  await row.getByText("Host stuck").waitFor();
  await page.getByLabel("Cluster", { exact: true }).fill("no-such-cluster");
  await page.keyboard.press("Enter");
  await page.getByText("Unknown cluster").waitFor();
});

scene("unknown sizes and a report's warnings are admitted", {}, async (page) => {
  await page.goto("/#/fleet?search=cloud");
  await page.getByRole("cell", { name: "unknown", exact: true }).first().waitFor();
  await page.goto("/#/reports/free-hosts?by=metadata.labels.nowhere");
  await page.locator(".notice.warn", { hasText: "metadata.labels.nowhere" }).waitFor();
});

scene("a paused page holds still, and catches up", {}, async (page) => {
  const witness = await page.context().newPage();
  for (const tab of [page, witness]) {
    await tab.goto(host);
    await arrive(tab, incident.name);
  }
  await page.getByRole("button", { name: "Live" }).click();
  // Two rounds on the other tab outlast the one that this tab would have needed.
  for (const hostname of ["paused-once", "paused-twice"]) {
    rename(hostname);
    await witness.getByText(hostname).first().waitFor();
  }
  assert.equal(await page.getByText(/paused-(once|twice)/).count(), 0);
  await page.getByRole("button", { name: "Paused" }).click();
  await page.getByText("paused-twice").first().waitFor();
});

scene("the slider, the tiles and the trend lead where they say", {}, async (page) => {
  const problems = page.locator(".health");
  const slider = page.getByLabel("Move through time");
  await page.goto(host);
  await problems.getByText("Host failed").waitFor();
  await page.getByLabel("Span of the slider").selectOption("1 day");
  const { x, y, width, height } = await slider.boundingBox();
  await page.mouse.move(x + width - 5, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + 5 + ((width - 10) * 22) / 24, y + height / 2, { steps: 5 });
  assert.doesNotMatch(page.url(), /at=/, "nothing is asked until the slider is let go");
  await page.mouse.up();
  await problems.getByText("Host stuck").waitFor();
  await page.keyboard.press("Home");
  await page.getByText("had not been seen at that moment").waitFor();
  await page.keyboard.press("End");
  await problems.getByText("Host failed").waitFor();
  assert.doesNotMatch(page.url(), /at=/);

  await page.goto("/");
  await page.getByRole("link", { name: /^\d+ in trouble$/ }).click();
  await arrive(page, "Clusters");
  await link(page, incident.cluster).waitFor();
  assert.equal(await page.getByText("No problems").count(), 0);

  await page.goto("/");
  const violated = page.getByRole("link", { name: /^\d+ violated$/ });
  const count = Number.parseInt(await violated.textContent(), 10);
  await violated.click();
  await arrive(page, "Policy");
  assert.equal(await page.locator("tbody tr").count(), count);

  await page.goto("/");
  const days = page.locator(".columns").first().locator("a");
  assert.match(await days.first().getAttribute("title"), /not observed/);
  await days.last().click();
  await link(page, incident.name).waitFor();
  await page.getByText(/^As of /).waitFor();
});

scene("a lost cluster and pruned history are admitted", { gateway: process.env.NEGLECTED_GATEWAY }, async (page) => {
  await page.goto("/");
  await arrive(page, "Overview");
  await page.locator(".freshness").getByText("Stale").waitFor();
  await page.locator("#time-slider[title^='History is pruned up to']").waitFor();
  await link(page, "Agent").click();
  await page.getByText(/This may be out of date. Agent in demo: stale, last confirmed at/).waitFor();
  await page.getByText(`${incident.hosts} objects`).waitFor();
  await link(page, "See the sources").click();
  await page.getByRole("row", { name: /^Agent Stale/ }).waitFor();
  await page.goto("/#/reports/provider-versions");
  await arrive(page, "Provider versions");
});

scene("markup from a cluster stays text", {}, async (page) => {
  for (const tab of ["summary", "history", "yaml"]) {
    const reply = await page.goto(`${host}?tab=${tab}`);
    if (reply) assert.match(reply.headers()["content-security-policy"], /default-src 'self'/);
    await page.locator("[aria-current]", { hasText: new RegExp(tab, "i") }).waitFor();
    await page.getByText(incident.markup).first().waitFor({ state: "attached" });
    assert.equal(await page.locator("main img, main b").count(), 0);
  }
});

scene("a list pages, sorts, filters, and shows a query that runs", {}, async (page) => {
  await page.goto("/#/agents");
  await arrive(page, "Agent");
  assert.equal(await page.locator("tbody tr").count(), 50);
  await link(page, "Next").click();
  await link(page, "Previous").waitFor();
  assert.equal(await page.locator("tbody tr").count(), incident.hosts - 50);

  for (const order of ["ascending", "descending"]) {
    await link(page, "Name").click();
    await page.locator(`th[aria-sort=${order}]`).waitFor();
  }
  const names = await page.locator("td .name").allTextContents();
  assert.deepEqual(names, names.toSorted().reverse());

  await page.getByText("Add filter").click();
  await page.getByLabel("Field", { exact: true }).selectOption("spec.approved");
  await page.getByLabel("Value", { exact: true }).fill("true");
  await page.keyboard.press("Enter");
  await page.getByText("spec.approved is true").waitFor();
  await page.getByLabel("Fields").fill("status.inventory.cpu.count>=1");
  await page.keyboard.press("Enter");
  await page.waitForURL(/fields=/);
  await arrive(page, "Agent");
  await page.locator("h1").click();
  await page.keyboard.press("/");
  await page.keyboard.type(`${incident.hostname}\n`);
  await page.getByText("1 object", { exact: true }).waitFor();
  await page.reload();
  await page.getByText("1 object", { exact: true }).waitFor();
  assert.equal((await downloadCsv(page)).length, 2);

  await page.getByRole("button", { name: "Query" }).click();
  const commands = await page.locator("dialog pre", { hasText: /^curl/ }).allTextContents();
  const [graphql, rest] = commands.map((command) => JSON.parse(execFileSync("sh", ["-c", command])));
  assert.equal(graphql.data.list.nodes[0].metadata.name, incident.name);
  assert.equal(rest.totalCount, 1);
});

scene(
  "every page opens, and fits a narrow window",
  { viewport: { width: 400, height: 800 }, colorScheme: "dark" },
  async (page) => {
    const visit = async (path, heading) => {
      await page.goto(`/#/${path}`);
      await arrive(page, heading);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${path} is too wide`);
    };
    const items = async (path) => (await (await page.request.get(`/api/v1/${path}`)).json()).items;
    const pages = {
      "": "Overview",
      problems: "Problems",
      fleet: "Clusters",
      changes: "Changes",
      sources: "Sources",
      reports: "Reports",
    };
    for (const [path, heading] of Object.entries(pages)) await visit(path, heading);
    for (const { name } of await items("reports"))
      await visit(`reports/${name}`, new RegExp(name.replaceAll("-", " "), "i"));
    for (const kind of await items("kinds")) {
      await visit(kind.plural, kind.name);
      for (const { metadata } of await items(`${kind.plural}?limit=1`)) {
        await visit([kind.plural, "demo", metadata.namespace ?? [], metadata.name].flat().join("/"), metadata.name);
      }
    }
  },
);

scene("gaps, mistakes and an outage are explained", { excused: /status of 400|ERR_/ }, async (page) => {
  const states = {
    [`${host}?at=${incident.beforeHistory}`]: /History has gaps here/,
    "/#/agents?search=no-such-host": /Nothing matches/,
    "/#/agents?sort=status.rol": /cannot be shown.*role/,
    "/#/agents/demo/nowhere/nobody": /There is no such Agent/,
    "/#/nonsense": /There is no such page/,
  };
  for (const [url, words] of Object.entries(states)) {
    await page.goto(url);
    await page.getByText(words).waitFor();
  }
  await page.goto(host);
  await arrive(page, incident.name);
  await page.locator(".track .gap").first().waitFor();
  await page.context().setOffline(true);
  await page.getByText("What you see may be out of date.").waitFor();
  await page.context().setOffline(false);
  await page.getByText("What you see may be out of date.").waitFor({ state: "detached" });
});

scene(
  "a guarded gateway asks for a token",
  { gateway: process.env.GUARDED_GATEWAY, excused: /status of 401/ },
  async (page) => {
    const signIn = async (token) => {
      await page.getByLabel("Bearer token").fill(token);
      await page.keyboard.press("Enter");
    };
    await page.goto("/#/agents");
    await signIn("expired");
    await page.getByText("The token was refused").waitFor();
    await signIn(incident.powerlessToken);
    await page.getByText("No Agent objects").waitFor();
    await page.getByRole("button", { name: "Sign out" }).click();
    await signIn(incident.adminToken);
    await page.getByText(`${incident.hosts} objects`).waitFor();
    await page.getByText("Live", { exact: true }).waitFor();
    assert.equal((await downloadCsv(page)).length, incident.hosts + 1);
    await page.getByRole("button", { name: "Query" }).click();
    assert.ok(!(await page.locator("dialog").innerText()).includes(incident.adminToken));
  },
);
