// A browser tab that fails its test on any console error, dialog or request to another origin.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(() => browser.close());

/** `excused` matches the console errors that the scene provokes: Chromium logs each refused request as one. */
export function scene(name, { gateway = process.env.GATEWAY, excused, ...options }, play) {
  test(name, async () => {
    const context = await browser.newContext({ baseURL: gateway, ...options });
    const [page, faults] = [await context.newPage(), []];
    page.setDefaultTimeout(60_000);
    page.on("console", (line) => line.type() === "error" && !excused?.test(line.text()) && faults.push(line.text()));
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
    await context.route(
      (url) => url.origin !== new URL(gateway).origin,
      (route) => faults.push(`an outside request: ${route.request().url()}`) && route.abort(),
    );
    try {
      await play(page);
    } catch (error) {
      faults.push(
        error.stack,
        `${page.url()} shows: ${(await page.locator("main, body:not(:has(main))").innerText()).slice(0, 800)}`,
      );
    }
    await context.close();
    assert.ok(faults.length === 0, faults.join("\n"));
  });
}

/** Waits for the page with this heading to have its data, and no error. */
export async function arrive(page, heading) {
  await page.getByRole("heading", { level: 1, name: heading, exact: true }).waitFor();
  await page.locator("#content:not([aria-busy], :has([aria-busy]))").waitFor({ state: "attached" });
  assert.deepEqual(await page.locator(".notice.bad").allTextContents(), []);
  assert.equal(await page.getByText("This part cannot be shown").count(), 0);
}

export function link(within, name) {
  return within.getByRole("link", { name, exact: true });
}

/** Presses the button, and gives the lines of the file. */
export async function downloadCsv(page) {
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByText("Download CSV").click()]);
  const parts = await (await file.createReadStream()).toArray();
  return Buffer.concat(parts).toString().trimEnd().split("\r\n");
}

/** The card with this heading. */
export function section(page, name) {
  return page.locator("section.card", { has: page.getByRole("heading", { name, exact: true }) });
}

/** Serves one of the two editors at /graphiql, whichever the build has put there. */
export function servePage(page, folder) {
  return page.route("/graphiql", (route) => route.fulfill({ path: `../../console/${folder}/index.html` }));
}
