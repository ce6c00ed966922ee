// The fields that a change or a comparison found different.

import { h } from "../dom.js";
import { counted } from "../words.js";
import { muted, toneOf } from "./values.js";

const SHOWN = 6;
/** A root policy's change can touch thousands of entries. */
const MOST = 500;

/** Times and lists' entries come last, as a state's change usually explains them. @param {string} path */
function obscurity(path) {
  return 2 * Number(/(Time|Timestamp|[gG]eneration)$/.test(path)) + Number(path.includes("["));
}

/** `conditions[?(@.type=="Ready")].status` as `conditions[Ready].status`. Other keys stay whole. @param {string} path */
function shortened(path) {
  return path.replace(/\[\?\(@\.\w+=="([^"\\]*)"\)\]/g, "[$1]");
}

/** @param {FieldChange[]} leaves */
function lines(leaves) {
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
  return leaves.length > 0 && h("dl", { class: "diff" }, rows);
}

/** The most telling fields, with the others folded away. @param {FieldChange[]} leaves */
export function diff(leaves) {
  const sorted = leaves.toSorted((one, other) => obscurity(one.path) - obscurity(other.path));
  const folded = h(
    "details",
    {},
    h("summary", {}, counted(sorted.length - SHOWN, "more field")),
    lines(sorted.slice(SHOWN, MOST)),
    sorted.length > MOST && muted(`Only the first ${MOST} are shown. Query has the request that returns them all.`),
  );
  return [lines(sorted.slice(0, SHOWN)), sorted.length > SHOWN && folded];
}
