// Single values, and trees of them.

import { objectLink } from "../api/catalog.js";
import { h } from "../dom.js";
import { bytes, duration, moment, number } from "../words.js";

/** @type {[Tone, RegExp][]} */
const TONES = [
  ["bad", /^(failed|error|noncompliant|forbidden|deleted|cancelled|disconnected)$/i],
  ["warn", /^(stale|pending|insufficient|unknown|deleting|.*pending-user-action|pending-for-input)$/i],
  ["good", /^(done|succeeded|successful|compliant|live|running|provisioned|installed|ready|added|ok|adding-hosts)$/i],
  ["busy", /^(syncing|creating|updating|provisioning|installing|rebooting|configuring|joined|modified)$/i],
  ["busy", /^(writing image|waiting for|starting install|installing-)/i],
];

/** @param {unknown} state @returns {Tone} */
export function toneOf(state) {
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

/** @param {string} at */
export function time(at) {
  return h("time", { datetime: at, title: at }, moment(at));
}

/** @param {Address} address */
export function nameLink(address) {
  return h("a", { href: objectLink(address) }, address.name);
}

/** @param {Json} value @param {string} name Its field's, which tells the unit. @returns {Child} */
export function cell(value, name = "") {
  if (value == null || value === "") return muted("–");
  if (typeof value === "number") {
    if (name.endsWith("Seconds")) return duration(value);
    return /bytes$/i.test(name) ? h("span", { title: value }, bytes(value)) : number(value);
  }
  if (Array.isArray(value) && value.every((item) => typeof item !== "object")) return cell(value.join(", "));
  if (typeof value === "object") return h("code", {}, JSON.stringify(value));
  const text = String(value);
  if (/^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(text)) return time(text);
  return text.length > 40 || toneOf(text) === "plain" ? text : badge(text);
}

/** Nested fields, of which the large ones start folded. @param {Json} fields @param {string} path @returns {Child} */
export function tree(fields, path) {
  const rows = Object.entries(fields).map(([key, value]) => {
    const isBranch = value && typeof value === "object" && Object.keys(value).length > 0;
    if (!isBranch || (Array.isArray(value) && value.every((item) => typeof item !== "object"))) {
      // A port or an id is no quantity, and reads wrong with separators.
      const shown = typeof value === "number" && !/bytes$/i.test(key) ? String(value) : cell(value, key);
      return h("div", { class: "leaf" }, muted(key), h("span", {}, shown));
    }
    const [inner, label] = [`${path}.${key}`, Array.isArray(fields) && (value.name ?? value.id ?? value.type)];
    return h(
      "details",
      { "data-key": inner, open: JSON.stringify(value).length < 400 },
      h(
        "summary",
        { "data-key": inner },
        key,
        " ",
        muted(label ? String(label) : Array.isArray(value) && `(${value.length})`),
      ),
      tree(value, inner),
    );
  });
  return h("div", { class: "tree" }, rows);
}
