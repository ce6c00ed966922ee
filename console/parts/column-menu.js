// Choosing a list's columns. The URL has each as `column=PATH`, and none for the usual ones.

import { catalog } from "../api/catalog.js";
import { messageOf } from "../api/client.js";
import { fieldAt, fieldsOf, headingOf } from "../api/fields.js";
import { h, redraw } from "../dom.js";
import { change, settingList } from "../route.js";
import { number, sentence } from "../words.js";
import { nameColumn, usualColumns } from "./columns.js";
import { menu } from "./controls.js";
import { muted, prose } from "./values.js";

/** @typedef {Field & Column & {isUsual: boolean}} ListColumn */

const OFFERED = 40;
/** In the URL, a choice of no column but the name. */
const NONE = "none";
/** What is typed in the menu. It outlasts the change of the URL that each choice makes. */
let draft = { kind: "", search: "", fault: "" };

/** @param {Kind} kind @param {Field[]} fields @returns {Column[]} */
function usualOf(kind, fields) {
  // The gateway spells a printer column's path in its own way.
  const printed = usualColumns(kind).map(({ name, path }) => {
    const field = fields.find((known) => known.path === path) ?? fields.find((known) => known.column === name);
    return { name, path: field?.path ?? path };
  });
  return [
    ...(kind.namespaced ? [{ name: "Namespace", path: "metadata.namespace" }] : []),
    ...(catalog.sources.length > 1 ? [{ name: "Source", path: "source" }] : []),
    ...printed,
    { name: "Changed", path: "observedAt" },
  ];
}

/** The columns that the URL asks for, after the name, and why any of them cannot be had. @param {Kind} kind */
export async function chosenColumns(kind) {
  const usual = usualOf(kind, await fieldsOf(kind));
  const chosen = settingList("column");
  const paths = new Set(chosen.length > 0 ? chosen : usual.map(({ path }) => path));
  const wanted = [...paths].filter((path) => path !== nameColumn(kind).path && path !== NONE);
  /** @type {ListColumn[]} */
  const columns = [];
  const faults = [];
  for (const field of await Promise.all(wanted.map((path) => fieldAt(kind, path)))) {
    if ("fault" in field) {
      faults.push(field.fault);
      continue;
    }
    const known = usual.find(({ path }) => path === field.path);
    columns.push({ ...field, name: known?.name ?? field.column ?? headingOf(field.path), isUsual: Boolean(known) });
  }
  return { columns, fault: chosen.length > 0 ? faults[0] : undefined };
}

/** @param {string[]} paths */
function choose(paths) {
  change({ column: paths.length > 0 ? paths : NONE });
}

/**
 * The columns that match what is typed in the menu, in an order that choosing one does not change.
 * @param {Kind} kind @param {Field[]} fields @param {Column[]} shown @returns {Column[]}
 */
function matching(kind, fields, shown) {
  const others = fields.map(({ path, column }) => ({ path, name: column ?? headingOf(path) }));
  /** @type {Map<string, Column>} */
  const byPath = new Map();
  for (const column of [...usualOf(kind, fields), ...others, ...shown]) {
    if (!byPath.has(column.path)) byPath.set(column.path, column);
  }
  byPath.delete(nameColumn(kind).path);
  const words = draft.search.toLowerCase().split(/\s+/);
  return [...byPath.values()].filter(({ name, path }) =>
    words.every((word) => `${name} ${path}`.toLowerCase().includes(word)),
  );
}

/** @param {Kind} kind @param {Field[]} fields @param {ListColumn[]} columns */
export function columnMenu(kind, fields, columns) {
  if (draft.kind !== kind.name) draft = { kind: kind.name, search: "", fault: "" };
  const shown = columns.map(({ path }) => path);
  const candidates = matching(kind, fields, columns);
  const offered = candidates.filter(({ path }, index) => index < OFFERED || shown.includes(path));
  const boxes = offered.map(({ path, name }) => {
    const checked = shown.includes(path);
    const toggle = () => choose(checked ? shown.filter((other) => other !== path) : [...shown, path]);
    const title = fields.find((field) => field.path === path)?.description;
    return h(
      "label",
      { key: path, title },
      h("input", { type: "checkbox", checked, change: toggle }),
      name,
      " ",
      muted(path),
    );
  });

  const input = (/** @type {Json} */ { target }) => {
    draft = { ...draft, search: target.value.trim(), fault: "" };
    redraw("page");
  };
  const submit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    const path = candidates.length === 1 ? candidates[0]?.path : draft.search;
    if (!path) return;
    const field = await fieldAt(kind, path).catch((error) => ({ fault: messageOf(error) }));
    if ("fault" in field) {
      draft = { ...draft, fault: sentence(field.fault) };
    } else {
      draft = { ...draft, search: "" };
      choose([...new Set([...shown, field.path])]);
    }
    redraw("page");
  };
  const search = h("input", {
    "aria-label": "Find a field",
    placeholder: "Find a field, or type a path such as metadata.labels.region",
    autocomplete: "off",
    value: draft.search,
    input,
  });
  return menu(
    "Columns",
    h(
      "form",
      { class: "card chooser", submit },
      h("div", { class: "actions" }, search, h("button", {}, "Add")),
      h("p", { class: "failure", role: "alert" }, prose(draft.fault)),
      h("div", { class: "boxes" }, boxes),
      h(
        "div",
        { class: "actions" },
        candidates.length > offered.length && muted(`Type to find ${number(candidates.length - offered.length)} more.`),
        h("button", { type: "button", click: () => change({ column: null }) }, "Reset the columns"),
      ),
    ),
  );
}
