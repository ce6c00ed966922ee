// Shows a page and keeps it current.

import { ask, Problem } from "../api/client.js";
import { follow, pause } from "../api/live.js";
import { byId, h, redraw } from "../dom.js";
import { notice } from "../parts/layout.js";
import { badge } from "../parts/values.js";
import { setting } from "../route.js";
import { moment } from "../words.js";
import { coverage } from "./coverage.js";
import { showQuery } from "./query-dialog.js";

/** A source that goes stale sends no change, so the page asks again after this long in any case. */
const LONGEST_QUIET = 20_000;
const SHORTEST_REST = 1000;

/** @param {unknown} error */
export function needsToken(error) {
  return error instanceof Problem && error.code === "UNAUTHENTICATED";
}

/** @param {unknown} error @param {() => void} retry @param {string} title */
export function failure(error, retry, title = "This page cannot be shown.") {
  if (!(error instanceof Problem)) console.error(error);
  const message = error instanceof Error ? error.message : String(error);
  return notice(
    "bad",
    h("strong", {}, title),
    " ",
    message,
    " ",
    h("button", { type: "button", click: retry }, "Try again"),
  );
}

/** Runs until the signal comes, and fails only for want of a token. @param {Page} page @param {() => void} retry @param {AbortSignal} signal */
export async function show(page, retry, signal) {
  const at = setting("at");
  const state = h("span", { id: "liveness", role: "status" }, at && badge(`As of ${moment(at)} UTC`, "warn"));
  const notices = h("div", { class: "stack" });
  const content = h(
    "div",
    { id: "content", class: "stack", "aria-busy": "true" },
    h("div", { class: "card loading" }, "Loading…"),
  );
  const query = h("button", { type: "button", click: () => showQuery(page) }, "Query");
  document.title = `${page.title} · fleetgraph`;
  redraw(
    byId("page"),
    h(
      "header",
      { class: "title" },
      h("div", {}, h("h1", {}, page.title), page.subtitle && h("p", { class: "muted" }, page.subtitle)),
      h("div", { class: "actions" }, state, page.actions, query),
    ),
    page.controls,
    notices,
    content,
  );

  let drawn = "";
  const load = async () => {
    try {
      const answer = await ask(page.operation, signal);
      await page.complete?.(answer.data, signal);
      const text = JSON.stringify(answer.data);
      redraw(notices, coverage(answer));
      if (text !== drawn) redraw(content, page.draw(answer.data));
      drawn = text;
    } catch (error) {
      if (signal.aborted) return;
      if (needsToken(error)) throw error;
      redraw(notices, failure(error, retry, drawn ? "What you see may be out of date." : undefined));
      if (!drawn) redraw(content);
    }
    content.ariaBusy = null;
  };

  let [began, hasChanged] = [Date.now(), false];
  await load();
  if (at) return;
  const onChange = () => {
    hasChanged = true;
  };
  const onState = (/** @type {boolean} */ connected) =>
    redraw(state, connected ? badge("Live") : badge("Reconnecting…", "warn"));
  follow(
    { kinds: page.kinds, source: page.source ?? setting("source"), namespace: page.namespace },
    { onChange, onState },
    signal,
  );
  while (!signal.aborted) {
    // However busy the fleet, a page spends at most a fifth of its time on queries.
    await pause(Math.max(SHORTEST_REST, Math.min(4 * (Date.now() - began), 120_000)), signal);
    const isDue = () => !document.hidden && (hasChanged || Date.now() - began > LONGEST_QUIET);
    while (!signal.aborted && !isDue()) await pause(200, signal);
    [began, hasChanged] = [Date.now(), false];
    await load();
  }
}
