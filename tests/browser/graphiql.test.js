// Started by tests/integration/frontends, which provides a gateway with one Agent, and GraphiQL's files.

import { basename, join } from "node:path";
import { arrive, link, scene } from "./visitor.js";

scene("GraphiQL runs a subscription, and a query from the console", {}, async (page) => {
  // A build without GraphiQL's files asks a CDN for them. The page's hashes prove that these are the same.
  await page.route("https://cdn.jsdelivr.net/npm/**", (route) =>
    route.fulfill({
      path: join(process.env.VENDOR, basename(route.request().url())),
      headers: { "access-control-allow-origin": "*" },
    }),
  );
  const run = async (expected) => {
    await page.locator(".graphiql-execute-button").click();
    await page.locator(".result-window", { hasText: expected }).waitFor();
  };
  await page.goto("/graphiql");
  await page.getByRole("button", { name: "LiveCounts" }).click();
  await page.locator(".graphiql-query-editor", { hasText: "subscription LiveCounts" }).waitFor();
  await run(/"count": 1/);

  await page.goto("/#/agents?search=ada");
  await arrive(page, "Agent");
  await page.getByRole("button", { name: "Query" }).click();
  await page.goto(await link(page, "Open in GraphiQL").getAttribute("href"));
  await page.locator(".graphiql-query-editor", { hasText: "query AgentList" }).waitFor();
  await run(/"name": "ada"/);
});
