// The two query editors. tests/integration/frontends provides a gateway with one Agent, and GraphiQL's files.

import { basename, join } from "node:path";
import { arrive, link, scene, servePage } from "./visitor.js";

async function openFromConsole(page) {
  await page.goto("/#/agents?search=ada");
  await arrive(page, "Agent");
  await page.getByRole("button", { name: "Query" }).click();
  await page.goto(await link(page, "Open in the query editor").getAttribute("href"));
}

scene("whichever editor the build has runs a query with no other host", {}, async (page) => {
  await page.goto("/graphiql");
  await page.getByRole("button", { name: /^(Run|Execute query)/ }).click();
  await page
    .locator(".result, .result-window")
    .filter({ hasText: /"totalCount": 1/ })
    .waitFor();
});

// Chromium takes a page that the test has supplied for one from the internet, which may open no local socket.
const supplied = { permissions: ["local-network-access"] };

scene("GraphiQL runs a subscription, and a query from the console", supplied, async (page) => {
  await servePage(page, "graphiql");
  await page.route("/console/graphiql/vendor/*", (route) =>
    route.fulfill({ path: join(process.env.VENDOR, basename(route.request().url())) }),
  );
  const run = async (expected) => {
    const result = (text) => page.locator(".result-window", { hasText: text });
    // For a moment after a change of tab, GraphiQL still sends the name of the last tab's operation.
    const tooEarly = result("No operation named");
    for (let attempt = 0; attempt < 20; attempt++) {
      await page.waitForTimeout(500);
      await page.locator(".graphiql-execute-button").click();
      await page.waitForTimeout(500);
      await result(expected).or(tooEarly).waitFor();
      if (!(await tooEarly.isVisible())) break;
    }
    await result(expected).waitFor();
  };
  await page.goto("/graphiql");
  await page.getByRole("button", { name: "LiveCounts" }).click();
  await page.locator(".graphiql-query-editor", { hasText: "subscription LiveCounts" }).waitFor();
  await run(/"count": 1/);

  await openFromConsole(page);
  await page.locator(".graphiql-query-editor", { hasText: "query AgentList" }).waitFor();
  await run(/"name": "ada"/);
});

scene("the plain page does the same, and shows mistakes", { excused: /status of 400/ }, async (page) => {
  await servePage(page, "query");
  const run = async (expected) => {
    await page.getByLabel("Query").press("Control+Enter");
    await page.locator(".result", { hasText: expected }).waitFor();
  };
  await page.goto("/graphiql");
  await page.getByLabel("Example").selectOption("LiveCounts");
  await run(/"count": 1/);
  await page.getByRole("button", { name: "Stop" }).click();
  await page.getByLabel("Query").fill("{ agnts { totalCount } }");
  await run(/did you mean `agents`/i);
  await page.getByLabel("Variables").fill("{");
  await run(/The variables are not JSON/);

  await openFromConsole(page);
  await run(/"name": "ada"/);
});
