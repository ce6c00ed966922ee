// Shows a page and keeps it current.

import { messageOf, needsToken } from "../api/client.js";
import { askRetained } from "../api/history.js";
import { askOrRecall } from "../api/recent.js";
import { h, mount, redraw } from "../dom.js";
import { loading, notice } from "../parts/layout.js";
import { badge, prose } from "../parts/values.js";
import { pathOf, route, setting } from "../route.js";
import { moment, sentence } from "../words.js";
import { coverage } from "./coverage.js";
import { liveness } from "./liveness.js";
import { obstacle } from "./obstacles.js";
import { showQuery } from "./query-dialog.js";

/**
 * @typedef {object} Visit
 * @property {Loaded} loaded
 * @property {boolean} isSamePage Then the last content stays, dimmed, until the new answer is here.
 * @property {() => void} takePlace
 * @property {string | undefined} correction What was wrong with the moment in the URL.
 * @property {Promise<Limits | undefined>} limits
 * @property {() => void} retry
 * @property {AbortSignal} signal
 */

const HISTORY_REST = 60_000;
/** The title and the content that were last drawn from an answer. @type {{title: string, content: Child} | undefined} */
let lastShown;

/** @param {string} message @param {() => void} [retry] @param {string} title */
export function failure(message, retry, title = "This page cannot be shown.") {
  const words = h("span", {}, h("strong", {}, title), " ", prose(message));
  return notice("bad", words, retry && h("button", { type: "button", click: retry }, "Try again"));
}

/** Runs until the signal comes, and fails only for want of a token. @param {Page} page @param {Visit} visit */
export async function show(page, visit) {
  const { loaded, signal } = visit;
  const at = setting("at");
  const live = liveness(page, loaded, signal);
  const state = at ? () => badge(`As of ${moment(at)} UTC`, "warn") : live.control;
  if (!visit.isSamePage) lastShown = undefined;
  /** @type {Child} */
  let blocked;
  // Links and controls read the URL, so a page that is no longer the URL's stays as it was last drawn.
  /** @type {Child} */
  let drawn;
  mount("page", () => {
    if (signal.aborted) return drawn;
    // The user's rights may come after the page.
    blocked ??= obstacle(page, undefined, visit.retry);
    drawn = screen(page, visit, state(), blocked);
    return drawn;
  });
  visit.takePlace();

  if (at && !blocked) {
    blocked = obstacle(page, await visit.limits, visit.retry);
    if (blocked) redraw("page");
  }
  if (blocked || page.refusal || signal.aborted) return;
  const parts = partsOf(page, visit);
  if (at) {
    await Promise.all(parts.map(async (part) => part.accept(await part.ask())));
  } else {
    live.connect();
    await Promise.all(parts.map((part) => live.keep(part, part.shortestRest)));
  }
}

/** The page's query and its extras, each of which loads by itself. @param {Page} page @param {Visit} visit */
function partsOf(page, { loaded, signal }) {
  /** @param {Question} question @param {Outcome | undefined} last @param {Page["complete"]} [complete] @returns {Promise<Outcome>} */
  const attempt = async (question, last, complete) => {
    try {
      const answer = await askOrRecall(question.operation, () => askRetained(question, page.kinds, signal));
      await complete?.(answer, signal);
      return { answer };
    } catch (error) {
      if (signal.aborted) return last ?? {};
      if (needsToken(error)) throw error;
      return { answer: last?.answer, error: messageOf(error) };
    }
  };
  const main = {
    outcome: () => loaded.main,
    ask: () => attempt(page, loaded.main, page.complete),
    accept(/** @type {Outcome} */ outcome) {
      loaded.main = outcome;
      redraw("page");
    },
    shortestRest: undefined,
  };
  const extras = Object.entries(page.extras ?? {}).map(([name, extra]) => ({
    outcome: () => loaded.extras[name],
    ask: () => attempt(extra, loaded.extras[name]),
    accept(/** @type {Outcome} */ outcome) {
      loaded.extras = { ...loaded.extras, [name]: outcome };
      redraw("page");
    },
    shortestRest: extra.isHistory ? HISTORY_REST : undefined,
  }));
  return [main, ...extras];
}

/** @param {Page} page @param {Visit} visit @param {Child} state @param {Child} blocked What stands in for the content. */
function screen(page, visit, state, blocked) {
  const { main, extras, isPaused } = visit.loaded;
  const answer = blocked ? undefined : main.answer;
  if (answer) lastShown = { title: page.titleOf?.(answer.data) ?? page.title, content: page.draw(answer, extras) };
  const isWaiting = !answer && !blocked && !page.refusal && !main.error;
  const title = lastShown?.title ?? page.title;
  const content = answer || isWaiting ? (lastShown?.content ?? h("div", { class: "card" }, loading())) : blocked;
  document.title = `${title} · fleetgraph`;
  const query = h("button", { type: "button", click: () => showQuery(page, visit.loaded) }, "Query");
  return h(
    "div",
    { class: "stack", key: pathOf(route().segments) },
    h(
      "header",
      { class: "title" },
      h("h1", {}, title),
      h("div", { class: "actions" }, state, !blocked && !page.refusal && [page.actions?.({ answer, isPaused }), query]),
      page.subtitle && h("p", { class: "muted" }, page.subtitle),
    ),
    page.controls?.(),
    h(
      "div",
      { class: "stack" },
      visit.correction && notice("warn", h("span", {}, visit.correction)),
      !blocked && notices(page, visit),
    ),
    h("div", { id: "content", class: "stack", "aria-busy": isWaiting && "true" }, content),
  );
}

/** @param {Page} page @param {Visit} visit */
function notices(page, { loaded: { main, extras }, retry }) {
  if (page.refusal) return failure(sentence(page.refusal), undefined, "Check the settings above.");
  if (main.error) return failure(main.error, retry, main.answer && "What you see may be out of date.");
  const others = Object.entries(page.extras ?? {}).flatMap(
    ([name, { isHistory }]) => (!isHistory && extras[name]?.answer) || [],
  );
  return main.answer && coverage(page, main.answer, others);
}
