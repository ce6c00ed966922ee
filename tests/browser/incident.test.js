// An operator follows the incident.

import assert from "node:assert/strict";
import { host, incident, rename, renaming } from "./incident.js";
import { arrive, downloadCsv, link, scene, section } from "./visitor.js";

scene(
  "an incident, from the overview to a live change",
  {},
  renaming(async (page) => {
    await page.goto("/");
    await arrive(page, "Overview");
    await link(page.locator(".tile", { hasText: "Hosts" }), "1 failed").click();
    await arrive(page, "Agent");
    await page.getByText("Problem: Host failed").waitFor();
    await page.getByText("1 object", { exact: true }).waitFor();
    await link(page, incident.hostname).click();
    await arrive(page, incident.hostname);

    await link(page.locator("dl div", { hasText: /^Cluster/ }), incident.cluster).click();
    await arrive(page, incident.cluster);
    const problem = section(page, /^Problems/).getByRole("row", { name: incident.hostname });
    await problem.getByText("Host failed").waitFor();

    await page.getByLabel("Moment, in UTC").fill(incident.beforeFailure.replace(/(:00)?Z$/, ""));
    await page.getByRole("button", { name: "Go", exact: true }).click();
    await problem.getByText("Host stuck").waitFor();
    await link(problem, incident.hostname).click();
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
    await link(page, incident.hostname).waitFor();
    const [headings, ...rows] = await downloadCsv(page);
    assert.match(headings, /^source,namespace,/);
    assert.ok(rows.some((line) => line.includes(incident.name)));

    await page.goto("/#/agents?filter=hasProblem=host-failed");
    await arrive(page, "Agent");
    await page.getByText("Live", { exact: true }).waitFor();
    await link(page, incident.hostname).focus();
    await rename("renamed-host");
    await link(page, "renamed-host").waitFor();
    assert.equal(await page.locator(":focus").textContent(), "renamed-host");
  }),
);

scene("the Problems page filters, follows the time, and leads to the object", {}, async (page) => {
  const row = page.getByRole("row", { name: incident.hostname });
  await page.goto("/");
  await link(page, "Problems").click();
  await arrive(page, "Problems");
  await page.getByText("Live", { exact: true }).waitFor();
  await page.getByLabel("Rule").selectOption("Host failed");
  await page.getByText("1 problem", { exact: true }).waitFor();
  await row.locator("time").waitFor();
  await page.getByText(incident.markup).waitFor();
  await link(row, incident.hostname).click();
  await arrive(page, incident.hostname);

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
  await page.getByText("This moment is before history began").waitFor();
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
  await link(page, incident.hostname).waitFor();
  await page.getByText(/^As of /).waitFor();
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
    await visit(`fleet/demo/${incident.cluster}`, incident.cluster);
    for (const { name } of await items("reports"))
      await visit(`reports/${name}`, new RegExp(name.replaceAll("-", " "), "i"));
    for (const kind of await items("kinds")) {
      await visit(kind.plural, kind.name);
      for (const { metadata, spec } of await items(`${kind.plural}?limit=1`)) {
        const path = [kind.plural, "demo", metadata.namespace ?? [], metadata.name].flat().join("/");
        await visit(path, kind.name === "Agent" ? spec.hostname : metadata.name);
      }
    }
  },
);
