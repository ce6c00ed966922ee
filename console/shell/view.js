// Shows a page and keeps it current.

import { ask, Problem } from "../api/client.js";
import { askRetained } from "../api/history.js";
import { askOrRecall } from "../api/recent.js";
import { byId, h, redraw } from "../dom.js";
import { loading, notice } from "../parts/layout.js";
import { badge, prose } from "../parts/values.js";
import { setting } from "../route.js";
import { moment } from "../words.js";
import { coverage } from "./coverage.js";
import { liveness } from "./liveness.js";
import { showQuery } from "./query-dialog.js";

const HISTORY_REST = 60_000;

/** @param {unknown} error */
export function needsToken(error) {
  return error instanceof Problem && error.code === "UNAUTHENTICATED";
}

/** @param {unknown} error */
function messageOf(error) {
  if (!(error instanceof Problem)) console.error(error);
  const message = error instanceof Error ? error.message : String(error);
  return message.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/(?<![.?])$/, ".");
}

/** @param {unknown} error @param {() => void} retry @param {string} title */
export function failure(error, retry, title = "This page cannot be shown.") {
  const words = h("span", {}, h("strong", {}, title), " ", prose(messageOf(error)));
  return notice("bad", words, h("button", { type: "button", click: retry }, "Try again"));
}

/** @param {Page} page @param {Child} state */
function head(page, state) {
  const query = h("button", { type: "button", click: () => showQuery(page) }, "Query");
  return h(
    "header",
    { class: "title" },
    h("h1", {}, page.title),
    h("div", { class: "actions" }, state, page.actions, query),
    page.subtitle && h("p", { class: "muted" }, page.subtitle),
  );
}

/**
 * Runs until the signal comes, and fails only for want of a token.
 * @param {Page} page @param {() => void} retry @param {AbortSignal} signal
 * @param {boolean} isSamePage Then what it showed stays, dimmed, until the new answer is here.
 */
export async function show(page, retry, signal, isSamePage) {
  const [at, live] = [setting("at"), liveness(page, signal)];
  const notices = h("div", { class: "stack" });
  const content = (isSamePage && document.getElementById("content")) || h("div", { id: "content", class: "stack" });
  if (!content.firstChild) content.append(h("div", { class: "card" }, loading()));
  content.ariaBusy = "true";
  document.title = `${page.title} · fleetgraph`;
  const state = at ? badge(`As of ${moment(at)} UTC`, "warn") : live.control;
  redraw(byId("page"), head(page, state), page.controls, notices, content);

  /** @type {Answer | undefined} */
  let answer;
  /** @type {Child} */
  let trouble;
  /** @type {Record<string, Outcome>} */
  const extras = {};
  let drawn = "";
  const paint = () => {
    const others = Object.entries(page.extras ?? {}).flatMap(
      ([name, { isHistory }]) => (!isHistory && extras[name]?.answer) || [],
    );
    redraw(notices, trouble ?? (answer && coverage([answer, ...others], page.isInstant)));
    const text = answer ? JSON.stringify([answer.data, extras]) : "";
    if (answer && text !== drawn) redraw(content, page.draw(answer.data, extras));
    drawn = text;
  };
  const load = async () => {
    try {
      const fresh = await askOrRecall(page.operation, signal, ask);
      await page.complete?.(fresh.data, signal);
      [answer, trouble] = [fresh, undefined];
      paint();
    } catch (error) {
      if (signal.aborted) return;
      if (needsToken(error)) throw error;
      trouble = failure(error, retry, answer && "What you see may be out of date.");
      redraw(notices, trouble);
      if (!answer) redraw(content);
    }
    content.ariaBusy = null;
  };
  const keep = at ? (/** @type {() => Promise<void>} */ once) => once() : live.keep;
  const loads = Object.entries(page.extras ?? {}).map(([name, { operation, isHistory }]) => {
    const loadExtra = async () => {
      try {
        extras[name] = { answer: await askOrRecall(operation, signal, askRetained) };
      } catch (error) {
        if (signal.aborted) return;
        extras[name] = { ...extras[name], error: messageOf(error) };
      }
      paint();
    };
    return keep(loadExtra, isHistory ? HISTORY_REST : undefined);
  });
  if (!at) live.connect();
  await Promise.all([keep(load), ...loads]);
}
