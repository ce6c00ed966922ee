// Follows the links of every page of the demo's fleet, from the overview on.

import assert from "node:assert/strict";
import { scene } from "./visitor.js";

/** The settings whose value changes what a page asks. Of the others, only the presence does. */
const TELLING = ["tab", "relation", "sort"];
const DEAD_ENDS = /There is no such|cannot be shown|Nothing matches/;

/**
 * Links of one form differ only in an object's name, a time, a page number or a filter's value. There is no end to
 * those, so one of each form is followed from each sort of page.
 */
function formOf(link) {
  const [path, query] = link.slice(2).split("?");
  const [first, second, ...object] = path.split("/");
  const settings = [...new URLSearchParams(query)].map(([name, value]) => {
    if (TELLING.includes(name)) return `${name}=${value.replace(/^-/, "")}`;
    return name === "filter" ? `${name}=${value.replace(/=.+/, "=…")}` : name;
  });
  return `${first}/${object.length > 0 ? object.map(() => "…").join("/") : (second ?? "")}?${settings.sort().join("&")}`;
}

scene("every link leads to a page that shows something", {}, async (page) => {
  const [queue, seen, faults, outside] = [[{ link: "#/", from: "" }], new Set(), [], new Set()];
  await page.goto("/#/sources");
  for (const { link, from } of queue) {
    await page.evaluate(
      (hash) =>
        new Promise((resolve) => {
          // Through a page that does not exist, so that nothing of the last page is taken for the next.
          addEventListener("hashchange", () => setTimeout(resolve), { once: true });
          location.hash = hash;
        }),
      "#/nowhere",
    );
    await page.evaluate((hash) => location.replace(hash), link);
    const loaded = page.locator("#content:not([aria-busy], :has([aria-busy]))").waitFor({ state: "attached" });
    await loaded.catch(() => faults.push(`${from} → ${link} does not load`));
    const found = await page.evaluate(() => ({
      complaints: [...document.querySelectorAll(".notice.bad, .empty")].map((note) => [
        note.className,
        note.textContent,
      ]),
      links: [...document.querySelectorAll("a[href]")].map((anchor) => [
        anchor.getAttribute("href"),
        Boolean(anchor.closest("main")),
      ]),
    }));
    for (const [sort, words] of found.complaints) {
      // A day of the trend may well have had no failures.
      const isQuietDay = link.includes("at=") && words.startsWith("Nothing matches");
      if ((sort !== "empty" || DEAD_ENDS.test(words)) && !isQuietDay) faults.push(`${from} → ${link}: ${words}`);
    }
    // Settings add up from page to page, so a page that has some is followed no further unless they pick a tab.
    if (/[?&](?!tab=)/.test(link)) continue;
    for (const [next, isInPage] of found.links) {
      const form = `${isInPage ? formOf(link).split("?")[0] : "menu"} ${formOf(next)}`;
      if (!next.startsWith("#")) outside.add(next);
      else if (!seen.has(form)) queue.push({ link: next, from: link });
      seen.add(form);
    }
  }
  assert.deepEqual(faults, []);
  assert.ok(queue.length > 300, `only ${queue.length} links were found`);
  for (const path of outside) assert.ok((await page.request.get(`/${path}`)).ok(), path);
});
