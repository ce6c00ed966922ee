// Filters on fields. The URL has each as `filter=status.role=worker`, and the API gets them as `where`.

import { ask, Problem } from "../api/client.js";
import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { change, linkWith, route, setting } from "../route.js";
import { heading } from "../words.js";

const HAS_PROBLEM = "hasProblem";

/** @type {Record<string, [operator: string, words: string]>} */
const SIGNS = {
  "=": ["eq", "is"],
  "!=": ["ne", "is not"],
  "~": ["contains", "contains"],
  ">=": ["gte", "is at least"],
  "<=": ["lte", "is at most"],
};

/** The fields whose type is known, by path. @param {Kind} kind */
function fieldsOf(kind) {
  const fields = [...kind.columns, ...kind.indexed].map(({ path, type }) => ({ path: path.replace(/^\./, ""), type }));
  const plain = fields.filter(({ path }) => /^[\w.]+$/.test(path) && !/^metadata\.(labels|annotations)/.test(path));
  const types = new Map(plain.map(({ path, type }) => [path, type.toLowerCase()]));
  // The gateway works these out, so they are neither columns nor indexed paths.
  if (kind.name === "Policy") types.set("isRoot", "boolean");
  if (kind.problems.length > 0) types.set(HAS_PROBLEM, "string");
  return types;
}

/** @param {string} filter */
function parse(filter) {
  const [, path, sign = "", text = ""] = /^([\w.]+)(!=|>=|<=|=|~)(.*)$/s.exec(filter) ?? [];
  const [operator, words] = SIGNS[sign] ?? [];
  if (!path || !operator) throw new Problem("BAD_REQUEST", `“${filter}” is no filter. Write it as status.role=worker.`);
  return { path, operator, words, text };
}

/** @param {Kind} kind @param {string} operator @param {string} rule If empty, the filter is about all rules. */
function problemClause(kind, operator, rule) {
  if (operator !== "eq" && operator !== "ne") {
    throw new Problem("BAD_REQUEST", "A problem is matched with “is” or “is not”, as in hasProblem=host-failed.");
  }
  if (rule) return operator === "eq" ? { hasProblem: [rule] } : { _not: { hasProblem: [rule] } };
  const hasAny = { hasProblem: kind.problems.map(({ name }) => name) };
  return operator === "eq" ? { _not: hasAny } : hasAny;
}

/** @param {string} filter */
function chipLabel(filter) {
  const { path, operator, words, text } = parse(filter);
  if (path === HAS_PROBLEM) {
    if (!text) return operator === "eq" ? "Has no problem" : "Has a problem";
    return `${operator === "eq" ? "Problem" : "Without the problem"}: ${heading(text)}`;
  }
  if (filter === "isRoot=true") return "Root policies";
  if (!text) return `${path} ${operator === "eq" ? "is not set" : "is set"}`;
  return `${path} ${words} ${text}`;
}

/** An empty value stands for a missing one. @param {Kind} kind */
export function whereOf(kind) {
  const clauses = route()
    .settings.getAll("filter")
    .map(parse)
    .map(({ path, operator, text }) => {
      if (path === HAS_PROBLEM) return problemClause(kind, operator, text);
      const type = fieldsOf(kind).get(path) ?? "string";
      const isLiteral =
        /^(bool|int(eger|64)?$|float|number)/.test(type) && /^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$/.test(text);
      /** @type {object} */
      const test = text ? { [operator]: isLiteral ? JSON.parse(text) : text } : { exists: operator !== "eq" };
      return path.split(".").reduceRight((inner, field) => ({ [field]: inner }), test);
    });
  return clauses.length > 1 ? { _and: clauses } : clauses[0];
}

/** @param {Kind} kind @param {string} path @returns {Promise<string[]>} */
async function commonValues(kind, path) {
  if (path === HAS_PROBLEM) return kind.problems.map(({ name }) => name);
  const { data } = await ask(
    operation(
      "Values",
      { source: ["String", setting("source")], asOf: ["DateTime", setting("at")], by: ["[String!]!", [path]] },
      `list: ${kind.listField}(source: $source, asOf: $asOf) { groups(by: $by) { key } }`,
    ),
  );
  return data.list.groups.slice(0, 50).flatMap((/** @type {Json} */ group) => group.key[0] ?? []);
}

/** The filters in force, and a form for one more. @param {Kind} kind */
export function filterBar(kind) {
  const filters = route().settings.getAll("filter");
  const chips = filters.map((filter) => {
    const label = chipLabel(filter);
    const href = linkWith({ filter: filters.filter((other) => other !== filter) });
    return h("a", { class: "chip", href, "aria-label": `Remove the filter: ${label}` }, label, " ×");
  });
  const paths = [...fieldsOf(kind).keys()];
  const option = (/** @type {string} */ path) => {
    if (path === HAS_PROBLEM) return h("option", { value: path }, `Problem (${path})`);
    const column = kind.columns.find((known) => known.path === `.${path}`);
    return h("option", { value: path }, column ? `${column.name} (${path})` : path);
  };
  const field = h("select", { "aria-label": "Field" }, paths.map(option));
  const signs = Object.entries(SIGNS).map(([value, [, words]]) => h("option", { value }, words));
  const sign = h("select", { "aria-label": "Comparison" }, signs);
  const suggestions = h("datalist", { id: "values" });
  const focus = async () => {
    const values = await commonValues(kind, field.value).catch(() => []);
    suggestions.replaceChildren(...values.map((value) => h("option", { value: String(value) })));
  };
  const value = h("input", { "aria-label": "Value", placeholder: "Value", list: "values", autocomplete: "off", focus });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    menu.open = false;
    change({ filter: [...new Set([...filters, field.value + sign.value + value.value])] });
  };
  const form = h(
    "form",
    { class: "card", submit },
    field,
    sign,
    value,
    suggestions,
    h("button", { class: "primary" }, "Apply"),
  );
  const opener = h("summary", { class: "button" }, "Add filter");
  const keydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Escape") return;
    menu.open = false;
    opener.focus();
  };
  /** @type {HTMLDetailsElement} */
  const menu = h("details", { class: "menu", keydown }, opener, form);
  return [paths.length > 0 && menu, chips.length > 0 && h("div", { class: "chips" }, chips)];
}
