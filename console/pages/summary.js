// An object's fields, conditions and relations.

import { addressFields, addressOf, CLUSTER_KINDS, clusterLink } from "../api/addresses.js";
import { kindNamed } from "../api/catalog.js";
import { h } from "../dom.js";
import { columnFields, columnValues, nameColumn, objectRow, rowFields, usualColumns } from "../parts/columns.js";
import { conditionsCard } from "../parts/conditions.js";
import { card, facts } from "../parts/layout.js";
import { numberedPager, pageVariables } from "../parts/paging.js";
import { table } from "../parts/table.js";
import { cell, muted, nameLink, tree } from "../parts/values.js";
import { linkWith, setting } from "../route.js";
import { heading, number } from "../words.js";

const [PREVIEW, PAGE] = [10, 50];

/** The relation that the URL names is paged. */
export function relationVariables() {
  return pageVariables(PAGE);
}

/** The selection that `summary` draws. @param {Kind} kind */
export function summaryFields(kind) {
  const relations = kind.relations.map(({ name, target, many }) => {
    const other = kindNamed(target);
    if (!many || !other) return `${name} { ${addressFields(other)} }`;
    const order = other.title ? `, orderBy: [{path: ${JSON.stringify(other.title)}}]` : "";
    return `${name}(${setting("relation") === name ? "first: $first, offset: $offset" : `first: ${PREVIEW}`}${order}) {
      totalCount
      nodes {
        ${rowFields(other, usualColumns(other))}
      }
    }`;
  });
  return ["raw", columnFields(usualColumns(kind)), ...relations].join("\n");
}

/** @param {string} name @param {Kind} target @param {Json} connection */
function relatedObjects(name, target, { nodes, totalCount }) {
  const columns = usualColumns(target);
  // A policy's replicas, for one, differ in nothing else.
  const isSpread = new Set(nodes.map((/** @type {Json} */ node) => node.metadata.namespace)).size > 1;
  const rows = nodes.map((/** @type {Json} */ node) => {
    const { key, cells } = objectRow(columns, node);
    return { key, cells: cells.toSpliced(1, 0, cell(isSpread ? node.metadata.namespace : null)) };
  });
  const titles = [nameColumn(target).name, "Namespace", ...columns.map((column) => column.name)];
  const isPaged = setting("relation") === name;
  const all = h("a", { href: linkWith({ relation: name }) }, `Show all ${number(totalCount)}`);
  const list = [
    table(
      titles.map((title) => ({ title })),
      rows,
    ),
    isPaged && numberedPager(totalCount, PAGE, "object"),
  ];
  return card(heading(name), list, !isPaged && totalCount > PREVIEW ? all : muted(number(totalCount)));
}

/** An object's `cluster` leads to the cluster's own page. @param {string} relation @param {Address} address */
function relationLink(relation, address) {
  if (relation === "cluster" && CLUSTER_KINDS.includes(address.kind))
    return h("a", { href: clusterLink(address) }, address.name);
  return [["owners", "children"].includes(relation) && [muted(address.kind), " "], nameLink(address)];
}

/** The relations that lead to one object, or to objects of any kind. @param {Kind} kind @param {Json} object */
function relationsCard(kind, object) {
  const entries = kind.relations
    .filter(({ target, many }) => !(many && kindNamed(target)))
    .map(({ name }) => ({ name, found: [object[name] ?? []].flat().map(addressOf) }))
    .filter(({ name, found }) => found.length > 0 || !["owners", "children"].includes(name));
  if (entries.every(({ found }) => found.length === 0)) return null;
  const links = entries.map(({ name, found }) => {
    const lines = found.map((address) => h("div", {}, relationLink(name, address)));
    const rest =
      lines.length > PREVIEW &&
      h("details", {}, h("summary", {}, `${number(lines.length - PREVIEW)} more`), lines.slice(PREVIEW));
    return /** @type {[string, Child]} */ ([
      heading(name),
      lines.length > 0 ? [lines.slice(0, PREVIEW), rest] : muted("none"),
    ]);
  });
  return card("Relations", facts(links));
}

/** What is asked of the object, beside what is reported of it. @param {Json} raw */
function fieldCards({ apiVersion: _version, kind: _kind, metadata, status, ...wishes }) {
  const plain = Object.entries(wishes).filter(([, value]) => !value || typeof value !== "object");
  const nested = Object.entries({ ...wishes, metadata }).filter(([, value]) => value && typeof value === "object");
  const asked = [
    plain.length > 0 && card("Fields", tree(Object.fromEntries(plain))),
    nested.map(([name, value]) => card(heading(name), tree(value))),
  ];
  const reported = status != null && card("Status", tree(typeof status === "object" ? status : { status }));
  return h("div", { class: "halves" }, h("div", { class: "stack" }, asked), reported);
}

/** @param {Kind} kind @param {Json} object */
export function summary(kind, object) {
  const printed = columnValues(usualColumns(kind), object)
    .filter(({ value }) => value != null)
    .map(({ name, value, unit }) => /** @type {[string, Child]} */ ([name, cell(value, unit)]));
  const lists = kind.relations.map(({ name, target, many }) => {
    const other = kindNamed(target);
    return many && other && object[name]?.totalCount > 0 && relatedObjects(name, other, object[name]);
  });
  const { apiVersion, status } = object.raw;
  const conditions = Array.isArray(status?.conditions) ? status.conditions.filter(Boolean) : [];
  return [
    h(
      "section",
      { class: "card" },
      facts([...printed, ["Changed", cell(object.observedAt)], ["API version", apiVersion]]),
    ),
    relationsCard(kind, object),
    lists,
    conditions.length > 0 && conditionsCard(conditions),
    fieldCards(object.raw),
  ];
}
