// The form that adds a filter to a list, and the chips that show and remove filters.

import { ask } from "../api/client.js";
import { isScalar } from "../api/fields.js";
import { operation } from "../api/operation.js";
import { h, redraw } from "../dom.js";
import { change, linkWith, setting, settingList } from "../route.js";
import { sentence } from "../words.js";
import { closeMenu, menu } from "./controls.js";
import { comparisons, HAS_PROBLEM, readFilter } from "./filters.js";
import { prose } from "./values.js";

/** @typedef {{path: string, type: string, name?: string}} Choice */

/** These take no value. In the URL they are a sign with nothing after it. */
const PRESENCE = { set: { words: "is set", sign: "!=" }, unset: { words: "is not set", sign: "=" } };
const SUGGESTED = 50;
/** Grouping by one of these would return a group for every object. */
const UNIQUE = /^metadata\.(name|uid|resourceVersion)$|(hostname|providerID|serialNumber|address)$/i;

/** What the form holds. It outlasts changes of the URL. */
let draft = blankDraft("");

/** @param {string} kind */
function blankDraft(kind) {
  return { kind, path: "", sign: "", text: "", fault: "", suggestions: /** @type {string[]} */ ([]) };
}

/** @param {Partial<typeof draft>} changes */
function edit(changes) {
  draft = { ...draft, fault: "", ...changes };
  redraw("page");
}

/** @param {Kind} kind @param {Choice} field @returns {Promise<string[]>} */
async function commonValues(kind, { path, type }) {
  if (path === HAS_PROBLEM) return kind.problems.map(({ name }) => name);
  if (type === "Boolean") return ["true", "false"];
  if ((type !== "String" && type !== "JSON") || UNIQUE.test(path)) return [];
  const values = operation(
    "Values",
    { source: ["String", setting("source")], asOf: ["DateTime", setting("at")], by: ["[String!]!", [path]] },
    `list: ${kind.listField}(source: $source, asOf: $asOf) { groups(by: $by) { key } }`,
  );
  // A field with too many values simply has no suggestions.
  const groups = (await ask(values).catch(() => null))?.data.list.groups ?? [];
  return groups.slice(0, SUGGESTED).flatMap((/** @type {Json} */ { key }) => (key[0] == null ? [] : String(key[0])));
}

/** @param {Kind} kind @param {Field[]} fields @param {Choice[]} shown The table's columns. @returns {[string, Choice[]][]} */
function fieldGroups(kind, fields, shown) {
  const columns = shown.filter(({ type }) => isScalar(type));
  const problem = { path: HAS_PROBLEM, type: "Rule", name: "Problem" };
  const others = fields
    .filter(({ path, type }) => isScalar(type) && !columns.some((column) => column.path === path))
    .map(({ path, type }) => ({ path, type }));
  return [
    ["Columns", columns],
    ["Problems", kind.problems.length > 0 ? [problem] : []],
    ["Other fields", others],
  ];
}

/** @param {Kind} kind @param {Field[]} fields @param {Choice[]} shown The table's columns. */
export function filterMenu(kind, fields, shown) {
  if (draft.kind !== kind.name) draft = blankDraft(kind.name);
  const groups = fieldGroups(kind, fields, shown);
  const choices = groups.flatMap(([, members]) => members);
  const field = choices.find(({ path }) => path === draft.path) ?? choices[0];
  if (!field) return null;
  const signs = { ...comparisons(field.type), set: PRESENCE.set.words, unset: PRESENCE.unset.words };
  const sign = draft.sign in signs ? draft.sign : (Object.keys(signs)[0] ?? "=");
  const presence = sign === "set" || sign === "unset" ? PRESENCE[sign] : undefined;

  const suggest = async () => {
    if (draft.suggestions.length > 0) return;
    const suggestions = await commonValues(kind, field);
    if ((draft.path || field.path) === field.path) edit({ suggestions, fault: draft.fault });
  };
  const submit = async (/** @type {Json} */ event) => {
    event.preventDefault();
    const typed = draft.text.trim();
    const isLike = (/** @type {string} */ known) => known.toLowerCase() === typed.toLowerCase();
    const text = draft.suggestions.includes(typed) ? typed : (draft.suggestions.find(isLike) ?? typed);
    const { written, fault } = await readFilter(kind, field.path + (presence ? presence.sign : sign + text));
    if (fault) return edit({ fault: sentence(fault) });
    closeMenu(event.target);
    change({ filter: [...new Set([...settingList("filter"), written])] });
    edit({ text: "", suggestions: [] });
  };

  const option = (/** @type {Choice} */ { path, name }) =>
    h("option", { key: path, value: path }, name ? `${name} (${path})` : path);
  const fieldChoice = h(
    "select",
    {
      "aria-label": "Field",
      value: field.path,
      change: (/** @type {Json} */ { target }) => edit({ path: target.value, suggestions: [] }),
    },
    groups.map(([label, members]) => members.length > 0 && h("optgroup", { label }, members.map(option))),
  );
  const signChoice = h(
    "select",
    {
      key: field.type,
      "aria-label": "Comparison",
      value: sign,
      change: (/** @type {Json} */ { target }) => edit({ sign: target.value }),
    },
    Object.entries(signs).map(([value, words]) => h("option", { value }, words)),
  );
  const value = h("input", {
    "aria-label": "Value",
    placeholder: "Value",
    required: true,
    list: "values",
    autocomplete: "off",
    value: draft.text,
    focus: suggest,
    input: (/** @type {Json} */ { target }) => edit({ text: target.value.trim() }),
  });
  const suggestions = h(
    "datalist",
    { id: "values" },
    draft.suggestions.map((text) => h("option", { value: text })),
  );
  return menu(
    "Add filter",
    h(
      "form",
      { class: "card", submit },
      fieldChoice,
      signChoice,
      !presence && [value, suggestions],
      h("button", { class: "primary" }, "Apply"),
      h("p", { class: "failure", role: "alert" }, prose(draft.fault)),
    ),
  );
}

/** @param {import("./filters.js").Filter[]} filters */
export function filterChips(filters) {
  const chips = filters.map(({ written, label }) => {
    const href = linkWith({ filter: settingList("filter").filter((other) => other !== written) });
    return h("a", { key: written, class: "chip", href, "aria-label": `Remove the filter: ${label}` }, label, " ×");
  });
  return chips.length > 0 && h("div", { class: "chips" }, chips);
}
