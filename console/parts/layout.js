// Cards, and the notes that stand in for them.

import { h } from "../dom.js";

/** @param {Child} title @param {Child} content @param {Child} [aside] */
export function card(title, content, aside) {
  return h("section", { class: "card" }, h("header", {}, h("h2", {}, title), aside), content);
}

/** Named values, side by side. @param {[string, Child][]} entries */
export function facts(entries) {
  const pairs = entries.map(([name, value]) => h("div", { key: name }, h("dt", {}, name), h("dd", {}, value)));
  return h("dl", { class: "facts" }, pairs);
}

/** @param {string} title @param {Child} [advice] */
export function empty(title, advice) {
  return h("div", { class: "empty" }, h("strong", {}, title), advice && h("p", {}, advice));
}

/** Its words appear only once the wait is long. */
export function loading() {
  const lines = [1, 2, 3, 4].map(() => h("i"));
  return h(
    "div",
    { class: "loading", role: "status", "aria-label": "Loading", "aria-busy": "true" },
    lines,
    h("p", {}, "Still working. This can take a while on a large fleet."),
  );
}

/** @param {Outcome | undefined} outcome @param {(answer: Answer) => Child} draw */
export function whenLoaded(outcome, draw) {
  if (!outcome) return loading();
  if (!outcome.answer) return empty("This part cannot be shown", outcome.error);
  return [outcome.error && h("p", { class: "failure" }, `Out of date. ${outcome.error}`), draw(outcome.answer)];
}

/** @param {Tone} tone @param {Child[]} content */
export function notice(tone, ...content) {
  return h("div", { class: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" }, content);
}
