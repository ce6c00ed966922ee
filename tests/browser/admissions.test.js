// A page says what it cannot show, and why.

import assert from "node:assert/strict";
import { host, incident, rename, renaming } from "./incident.js";
import { arrive, downloadCsv, link, scene, section, servePage } from "./visitor.js";

const guarded = { gateway: process.env.GUARDED_GATEWAY, excused: /status of 401/ };

async function signIn(page, token) {
  await page.getByLabel("Bearer token").fill(token);
  await page.keyboard.press("Enter");
}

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

scene("gaps, mistakes and an outage are explained", { excused: /status of 400|ERR_/ }, async (page) => {
  const states = {
    "/#/reports/policy-compliance": /History has gaps here/,
    "/#/changes?since=yesterdy": /“yesterdy” is not a time/,
    "/#/reports/stuck-installs?until=2020-01-01": /Agent objects were not observed at this moment/,
    "/#/fleet/demo/nowhere": /There is no such cluster/,
    "/#/agents?page=99": /all on earlier pages/,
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
  await arrive(page, incident.hostname);
  await page.locator(".track .gap").first().waitFor();
  await page.context().setOffline(true);
  await page.getByText("What you see may be out of date.").waitFor();
  await page.context().setOffline(false);
  await page.getByText("What you see may be out of date.").waitFor({ state: "detached" });
});

scene("a moment before history began is called that, on every page", {}, async (page) => {
  for (const path of [
    "",
    "changes",
    "problems",
    "fleet",
    `fleet/demo/${incident.cluster}`,
    "agents",
    "reports/free-hosts",
  ]) {
    await page.goto("about:blank");
    await page.goto(`/#/${path}?at=${incident.beforeHistory}`);
    await page.getByText("This moment is before history began").waitFor();
    assert.equal(await page.locator(".tile, table").count(), 0);
  }
  await link(page, "Go there").click();
  await page.locator("table").waitFor();
});

scene("the time bar agrees with the page", {}, async (page) => {
  const bar = page.getByLabel("Moment, in UTC");
  const shownInBar = async () => Date.parse(`${await bar.inputValue()}Z`);
  await page.goto("/#/reports/install-stages?at=-2h&days=7");
  await arrive(page, "Install stages");
  const at = Date.parse(new URLSearchParams(page.url().split("?")[1]).get("at"));
  assert.ok(at >= Date.parse(incident.beforeFailure) && at < Date.parse(incident.beforeFailure) + 3_600_000);
  assert.equal(await shownInBar(), at);
  const written = new Date(at).toISOString().slice(0, 19).replace("T", " ");
  await page.getByText(`As of ${written} UTC`).waitFor();
  await page.locator(".covered", { hasText: `to ${written} UTC` }).waitFor();

  await page.goto("/#/changes?since=-30m");
  await bar.fill(incident.beforeFailure.replace(/(:00)?Z$/, ""));
  await page.getByRole("button", { name: "Go", exact: true }).click();
  await page.getByText(/^As of /).waitFor();
  await arrive(page, "Changes");

  await page.goto("/#/reports/install-stages");
  await bar.fill("2999-01-01T00:00");
  await page.getByRole("button", { name: "Go", exact: true }).click();
  await page.getByText("2999-01-01 00:00:00 UTC is still to come").waitFor();
  await arrive(page, "Install stages");
  await page.getByText("Live", { exact: true }).waitFor();
  assert.ok((await shownInBar()) <= Date.now());

  for (const [written, words] of [
    ["2999-01-01", /still to come/],
    ["2026-02-31", /is not a time/],
  ]) {
    await page.goto(`/#/reports/policy-compliance?at=${written}`);
    await page.getByText(words).waitFor();
    await arrive(page, "Policy compliance");
    assert.doesNotMatch(page.url(), /at=/);
  }
});

scene("a guarded gateway asks for a token, and says who is signed in", guarded, async (page) => {
  await page.goto("/#/agents");
  await signIn(page, "expired");
  await page.getByText("The token was refused").waitFor();
  await signIn(page, `Bearer ${incident.adminToken} `);
  await page.getByText(`${incident.hosts} objects`).waitFor();
  await page.getByText("Signed in as admin").waitFor();
  await page.getByText("Live", { exact: true }).waitFor();
  assert.equal((await downloadCsv(page)).length, incident.hosts + 1);
  await page.getByRole("button", { name: "Query" }).click();
  assert.ok(!(await page.locator("dialog").innerText()).includes(incident.adminToken));
  await page.keyboard.press("Escape");
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByLabel("Bearer token").waitFor();
});

scene(
  "behind a proxy, no token is asked for",
  { gateway: guarded.gateway, extraHTTPHeaders: { "X-Forwarded-Access-Token": incident.adminToken } },
  async (page) => {
    await page.goto("/#/agents");
    await page.getByText(`${incident.hosts} objects`).waitFor();
    await page.getByText("Signed in as admin").waitFor();
    assert.equal(await page.getByRole("button", { name: "Sign out" }).count(), 0);
  },
);

scene("a user without rights is told so, and is shown no zeros", guarded, async (page) => {
  await page.goto("/");
  await signIn(page, incident.powerlessToken);
  await page.getByText("does not let bob list any of the mirrored kinds").waitFor();
  assert.equal(await page.locator(".tile").count(), 0);
  for (const path of ["agents", "reports/free-hosts"]) {
    await page.goto(`/#/${path}`);
    await page.getByText("does not let bob list Agent objects").waitFor();
  }
});

scene(
  "a user who may list hosts and not watch them is told that the page polls",
  guarded,
  renaming(async (page) => {
    await page.goto("/");
    await signIn(page, incident.listerToken);
    await arrive(page, "Overview");
    await page.locator(".tile", { hasText: "VMs" }).getByText("No access").waitFor();
    await page.locator(".tile", { hasText: "Hosts" }).getByText(String(incident.hosts)).waitFor();
    await page.goto(host);
    await arrive(page, incident.hostname);
    await page.getByRole("button", { name: /^Polling every/ }).waitFor();
    await rename("polled-host");
    await arrive(page, "polled-host");

    await page.goto(`/#/fleet/demo/${incident.cluster}`);
    await page.getByText("or is hidden from you").waitFor();
    await section(page, /^Problems/)
      .getByRole("row", { name: "polled-host" })
      .getByText("Host failed")
      .waitFor();
  }),
);

scene("the plain query page asks for a token when it needs one", guarded, async (page) => {
  await servePage(page, "query");
  await page.goto(`/graphiql#${new URLSearchParams({ query: "{ viewer { name } }" })}`);
  await page.getByRole("button", { name: "Run" }).click();
  await signIn(page, incident.adminToken);
  await page.getByText('"name": "admin"').waitFor();
});

scene("times are read as the API reads them", {}, async (page) => {
  await page.clock.setFixedTime("2026-03-31T12:00:00Z");
  await page.goto("/console/icon.svg");
  const cases = {
    "-1mo": "2026-02-28T12:00:00Z",
    "-1y1d12h": "2025-03-30T00:00:00Z",
    "2026-01-02": "2026-01-02T00:00:00Z",
    " 2026-01-02 03:04 ": "2026-01-02T03:04:00Z",
    "2026-01-02T03:04:05 01:00": "2026-01-02T02:04:05Z",
    "2026-01-02T03:04:05.123456Z": "2026-01-02T03:04:05.123456Z",
    1767323045000: "2026-01-02T03:04:05Z",
    "-99999999999y": undefined,
    "2026-01-02 25:00": undefined,
    "-7": undefined,
  };
  const read = await page.evaluate(
    async (all) => all.map((await import("/console/clock.js")).readTime),
    Object.keys(cases),
  );
  assert.deepEqual(read, Object.values(cases));
});
