// What the user is doing survives live updates and changes of the URL.

import assert from "node:assert/strict";
import { host, incident, rename, renaming } from "./incident.js";
import { arrive, downloadCsv, link, scene } from "./visitor.js";

scene(
  "a paused page holds still, and catches up",
  {},
  renaming(async (page) => {
    const witness = await page.context().newPage();
    for (const tab of [page, witness]) {
      await tab.goto(host);
      await arrive(tab, incident.hostname);
    }
    await page.getByRole("button", { name: "Live" }).click();
    // Two rounds on the other tab outlast the one that this tab would have needed.
    for (const hostname of ["paused-once", "paused-twice"]) {
      await rename(hostname);
      await witness.getByText(hostname).first().waitFor();
    }
    assert.equal(await page.getByText(/paused-(once|twice)/).count(), 0);
    await page.getByRole("button", { name: "Paused" }).click();
    await page.getByText("paused-twice").first().waitFor();
  }),
);

scene("a click that ends the typing in a box acts, on what was typed", {}, async (page) => {
  await page.goto("/#/agents");
  await arrive(page, "Agent");
  await page.getByLabel("Search").pressSequentially(incident.hostname);
  assert.equal((await downloadCsv(page)).length, 2);

  // The table's links were drawn before the typing, and the next answer is held back.
  await page.route("/graphql", (route) => setTimeout(() => route.continue().catch(() => {}), 500));
  await page.getByLabel("Search").fill("doomed-host-more");
  await link(page, "Cores").click();
  assert.match(page.url(), /search=doomed-host-more&sort=status.inventory.cpu.count/);
  await page.unroute("/graphql");

  await page.getByLabel("Search").pressSequentially("-still");
  await link(page, "Problems").click({ delay: 200 });
  await arrive(page, "Problems");
  await page.getByLabel("Cluster", { exact: true }).pressSequentially(incident.cluster);
  await page.getByRole("button", { name: "Query" }).click({ delay: 200 });
  await page.locator("dialog").getByText(`"cluster": "${incident.cluster}"`).waitFor();
});

scene("the caret stays where it was after Enter", {}, async (page) => {
  const search = page.getByLabel("Search");
  await page.goto("/#/agents");
  await search.pressSequentially("doomed\n-ho");
  await page.getByText("1 object", { exact: true }).waitFor();
  await page.keyboard.type("st");
  assert.equal(await search.inputValue(), "doomed-host");
  for (const key of ["Home", "ArrowRight", "Enter", "x"]) await page.keyboard.press(key);
  assert.equal(await search.inputValue(), "dxoomed-host");
});

scene(
  "Back leads to the same page, height and pause",
  { viewport: { width: 1280, height: 400 } },
  renaming(async (page) => {
    const paused = page.getByRole("button", { name: "Paused" });
    await page.goto("/#/agents");
    await page.getByRole("button", { name: "Live" }).click();
    await link(page, "Next").click();
    await page.getByText(`51–${incident.hosts} of`).waitFor();
    await paused.waitFor();
    await link(page, "Previous").click();
    await page.getByText("1–50 of").waitFor();

    const row = link(page, incident.hostname);
    await row.evaluate((element) => element.scrollIntoView({ block: "center" }));
    const height = await page.evaluate(() => scrollY);
    assert.ok(height > 0);
    await row.click();
    await page.getByRole("button", { name: "Live" }).waitFor();
    await rename("left-behind");
    await arrive(page, "left-behind");
    await page.goBack();
    await paused.waitFor();
    await row.waitFor();
    assert.equal(await page.evaluate(() => scrollY), height);
  }),
);

scene(
  "selected text stays selected while rows change and move",
  {},
  renaming(async (page) => {
    await page.goto(`/#/agents?namespace=${incident.namespace}`);
    await page.getByText("Live", { exact: true }).waitFor();
    await arrive(page, "Agent");
    // First a row that the renamed one passes, and then the renamed one itself.
    for (const [row, hostname] of [
      [page.locator("tbody tr").nth(2), "a-first"],
      [page.locator("tbody tr").first(), "z-last"],
    ]) {
      const cell = row.getByRole("cell", { name: incident.namespace, exact: true }).first();
      await cell.evaluate((element) => getSelection().selectAllChildren(element));
      await rename(hostname);
      await link(page, hostname).waitFor();
      assert.equal(await page.evaluate(() => getSelection().toString().trim()), incident.namespace);
    }
  }),
);

scene(
  "a paused page's CSV has what the table shows",
  {},
  renaming(async (page) => {
    await page.goto("/#/reports/free-hosts?sort=-hostname");
    await page.getByRole("button", { name: "Live" }).click();
    await arrive(page, "Free hosts");
    const [headings, ...rows] = (await downloadCsv(page)).map((line) => line.split(","));
    const shown = await page.locator("tbody td:first-child").allTextContents();
    assert.ok(shown.length > 1);
    assert.deepEqual(
      rows.map((row) => row[headings.indexOf("hostname")]),
      shown,
    );

    const pages = { "reports/stuck-installs": "Stuck installs", "agents?filter=hasProblem=host-failed": "Agent" };
    for (const [path, heading] of Object.entries(pages)) {
      await page.goto(`/#/${path}`);
      await arrive(page, heading);
      await link(page, incident.hostname).waitFor();
      await page.getByRole("button", { name: "Live" }).click();
      await rename("too-late");
      if (path.startsWith("reports")) await link(page, "Stage").click();
      assert.match((await downloadCsv(page)).join(), new RegExp(incident.hostname));
      await rename(incident.hostname);
    }
  }),
);

scene(
  "a report's CSV is written as the gateway writes it",
  {},
  renaming(async (page) => {
    await rename('=cmd|"a,b"');
    await page.goto("/#/reports/stuck-installs");
    await arrive(page, "Stuck installs");
    const lines = await downloadCsv(page);
    const served = (await (await page.request.get("/api/v1/reports/stuck-installs?format=csv")).text()).split("\r\n");
    const hostname = `,"'=cmd|""a,b""",`;
    assert.equal(lines[0], served[0]);
    for (const file of [lines, served])
      assert.ok(
        file.some((line) => line.includes(hostname)),
        file.join("\n"),
      );
  }),
);

scene("updating in place gives what drawing anew would", {}, async (page) => {
  await page.goto("/#/sources");
  const differences = await page.evaluate(async () => {
    const { h, mount } = await import("./console/dom.js");
    let seed = 1;
    const below = (limit) => {
      seed = (seed * 48271) % 2147483647;
      return seed % limit;
    };
    const child = (depth) => {
      const choice = below(depth > 2 ? 3 : 7);
      if (choice < 3) return [null, `text ${below(3)}`, below(3)][choice];
      const children = Array.from({ length: below(5) }, () => child(depth + 1));
      const props = { key: below(2) ? below(4) : undefined, title: below(2) ? `title ${below(2)}` : undefined };
      return choice === 3 ? children : h(choice === 4 ? "b" : "i", props, children);
    };
    const root = (id) => document.body.appendChild(Object.assign(document.createElement("div"), { id }));
    const [kept, found] = [root("kept"), []];
    for (let round = 0; round < 300; round++) {
      const [view, fresh] = [Array.from({ length: 6 }, () => child(0)), root(`fresh-${round}`)];
      const elements = kept.querySelectorAll("*");
      if (elements.length > 0) getSelection().selectAllChildren(elements[below(elements.length)]);
      mount(kept.id, () => view);
      mount(fresh.id, () => view);
      if (kept.innerHTML !== fresh.innerHTML) found.push([round, kept.innerHTML, fresh.innerHTML]);
    }
    return found;
  });
  assert.deepEqual(differences, []);
});
