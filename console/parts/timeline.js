// Changes in order, each with its diff.

import { addressOf, objectLink } from "../api/catalog.js";
import { h } from "../dom.js";
import { linkWith, setting } from "../route.js";
import { counted, heading } from "../words.js";
import { badge, muted, nameLink, time, toneOf } from "./values.js";

export const CHANGE = `type observedAt afterGap
  diff { path before after }`;
const SHOWN = 6;

/** Times and lists' entries come last, as a state's change usually explains them. @param {string} path */
function obscurity(path) {
  return 2 * Number(/(Time|Timestamp|[gG]eneration)$/.test(path)) + Number(path.includes("["));
}

/** `conditions[?(@.type=="Ready")].status` as `conditions[Ready].status`. Other keys stay whole. @param {string} path */
function shortened(path) {
  return path.replace(/\[\?\(@\.\w+=="([^"\\]*)"\)\]/g, "[$1]");
}

/** @param {Change["diff"]} leaves */
function diff(leaves) {
  const text = (/** @type {Json} */ value) => (typeof value === "string" && value ? value : JSON.stringify(value));
  const rows = leaves.map(({ path, before, after }) => [
    h("dt", { title: path }, shortened(path)),
    h(
      "dd",
      {},
      before != null && h("del", {}, text(before)),
      before != null && after != null && muted(" → "),
      after != null && h("ins", { class: toneOf(after) }, text(after)),
    ),
  ]);
  return h("dl", { class: "diff" }, rows);
}

/** @param {Change[]} changes Newest first. */
export function timeline(changes) {
  const at = Date.parse(setting("at") ?? "");
  const entries = changes.map(({ type, observedAt, afterGap, diff: leaves, object }) => {
    const sorted = leaves.toSorted((one, other) => obscurity(one.path) - obscurity(other.path));
    const address = object && addressOf(object);
    const settings = { at: observedAt, tab: null, until: null };
    const [key, isLater] = [`${observedAt} ${JSON.stringify(address)}`, Date.parse(observedAt) > at];
    return h(
      "li",
      { class: `${toneOf(type)}${isLater ? " later" : ""}` },
      h(
        "header",
        {},
        h("strong", {}, time(observedAt)),
        badge(heading(type)),
        address && [muted(address.kind), nameLink(address), address.namespace && muted(`in ${address.namespace}`)],
        afterGap && badge("Found after a gap, so it may be older", "warn"),
        isLater && muted("after the chosen moment"),
        h(
          "a",
          { class: "then", href: address ? objectLink(address, settings) : linkWith(settings) },
          "View at this moment",
        ),
      ),
      sorted.length > 0 && diff(sorted.slice(0, SHOWN)),
      sorted.length > SHOWN &&
        h(
          "details",
          { "data-key": key },
          h("summary", { "data-key": key }, counted(sorted.length - SHOWN, "more field")),
          diff(sorted.slice(SHOWN)),
        ),
    );
  });
  return h("ol", { class: "timeline" }, entries);
}
