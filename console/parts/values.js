// Single values, and trees of them.

import { objectLink } from "../api/addresses.js";
import { h } from "../dom.js";
import { bytes, duration, moment, number, percent, zoneName } from "../words.js";

/** @type {[Tone, RegExp][]} */
const TONES = [
  ["bad", /^(failed|error|noncompliant|forbidden|deleted|cancelled|disconnected|timed-out)$/i],
  ["warn", /^(stale|pending|insufficient|unknown|deleting|.*pending-user-action|pending-for-input)$/i],
  ["good", /^(done|succeeded|successful|compliant|live|running|provisioned|installed|ready|added|ok|adding-hosts)$/i],
  ["busy", /^(syncing|creating|updating|provisioning|installing|rebooting|configuring|joined|modified)$/i],
  ["busy", /^(writing image|waiting for|starting install|installing-)/i],
];

/** Fields for which true is the good news. */
const VIRTUES = /^(ready|available|healthy|joined|bootstrapStatus)$/i;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;
/** A root policy's status has an entry for each of thousands of clusters. */
const LONGEST_BRANCH = 200;

/** What stands for a missing value. */
export const BLANK = h("span", { class: "muted none" }, "–");

/** @param {unknown} state @param {string} name Its field's. @returns {Tone} */
export function toneOf(state, name = "") {
  if (VIRTUES.test(name) && /^(true|false)$/i.test(String(state))) return /^t/i.test(String(state)) ? "good" : "bad";
  return TONES.find(([, pattern]) => pattern.test(String(state)))?.[0] ?? "plain";
}

/** @param {string} text @param {Tone} tone */
export function badge(text, tone = toneOf(text)) {
  return h("span", { class: `badge ${tone}` }, text);
}

/** @param {Child[]} text */
export function muted(...text) {
  return h("span", { class: "muted" }, text);
}

/** A description from the API, with `code` set apart. @param {string} text */
export function prose(text) {
  return text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/** @param {string} at @param {string | null} [zone] */
export function time(at, zone) {
  return h("time", { datetime: at, title: `${moment(at, zone)} ${zoneName(zone)}` }, moment(at, zone));
}

/**
 * A link under what people call the object. A UUID is cut short by its style, so that it is still whole when found or
 * copied.
 * @param {Address} address @param {Settings} [settings]
 */
export function nameLink(address, settings) {
  const label = String(address.title || address.name);
  const isUuid = UUID.test(label);
  const title = (isUuid || label !== address.name) && address.name;
  return h("a", { href: objectLink(address, settings), class: isUuid && "uuid", title }, label);
}

/** @param {Json} value @param {string} name Its field's, which tells the unit. @returns {Child} */
export function cell(value, name = "") {
  if (value == null || value === "") return BLANK;
  if (typeof value === "number") {
    if (name.endsWith("Seconds")) return duration(value);
    if (["compliantRatio", "successRate"].includes(name)) return percent(value);
    return /bytes$/i.test(name) ? h("span", { title: value }, bytes(value)) : number(value);
  }
  if (Array.isArray(value) && value.every((item) => typeof item !== "object")) return cell(value.join(", "));
  if (typeof value === "object") return h("code", {}, JSON.stringify(value));
  const text = String(value);
  if (/^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(text)) return time(text);
  return text.length > 40 || toneOf(text, name) === "plain" ? text : badge(text, toneOf(text, name));
}

/** A value that keeps to one short line. @param {Json} value @param {string} name */
export function briefCell(value, name) {
  const shown = cell(value, name);
  return typeof shown === "string" && shown.length > 40 ? h("span", { class: "clipped", title: shown }, shown) : shown;
}

/** Nested fields, of which the large ones start folded. @param {Json} fields @returns {Child} */
export function tree(fields) {
  const entries = Object.entries(fields);
  const rows = entries.slice(0, LONGEST_BRANCH).map(([key, value]) => {
    const isBranch = value && typeof value === "object" && Object.keys(value).length > 0;
    if (!isBranch || (Array.isArray(value) && value.every((item) => typeof item !== "object"))) {
      // A port or an id is no quantity, and reads wrong with separators.
      const shown = typeof value === "number" && !/bytes$/i.test(key) ? String(value) : cell(value, key);
      return h("div", { key, class: "leaf" }, muted(key), h("span", {}, shown));
    }
    const label = Array.isArray(fields) && (value.name ?? value.id ?? value.type);
    const note = muted(label ? String(label) : Array.isArray(value) && `(${value.length})`);
    const open = JSON.stringify(value).length < 400;
    return h("details", { key, open }, h("summary", {}, key, " ", note), tree(value));
  });
  const rest = entries.length - rows.length;
  return h("div", { class: "tree" }, rows, rest > 0 && muted(`The YAML tab has ${number(rest)} more.`));
}
