// An object's fields, conditions and relations.

import { ADDRESS, addressOf, columnFields, columnsOf, kindNamed, objectLink } from "../api/catalog.js";
import { h } from "../dom.js";
import { card, cursorPager, PAGE_INFO, table } from "../parts/layout.js";
import { PAGING } from "../parts/paging.js";
import { badge, briefCell, cell, muted, nameLink, tree } from "../parts/values.js";
import { linkWith, setting } from "../route.js";
import { counted, heading, number } from "../words.js";

const PREVIEW = 10;
/** Conditions for which True is the bad news. */
const FAULTS = /fail|error|degraded|pressure|unreachable|stopped|invalid|paused|deleting|hibernating|not[A-Z]/i;

/** The selection that `summary` draws. The relation that the URL names is paged. @param {Kind} kind */
export function summaryFields(kind) {
  const relations = kind.relations.map(({ name, target, many }) => {
    const other = kindNamed(target);
    if (!many || !other) return `${name} { ${ADDRESS} }`;
    return `${name}(${setting("relation") === name ? PAGING : `first: ${PREVIEW}`}) {
      totalCount
      ${PAGE_INFO}
      nodes {
        ${ADDRESS}
        ${columnFields(other)}
      }
    }`;
  });
  return ["raw", columnFields(kind), ...relations].join("\n");
}

/** @param {[string, Child][]} entries */
function facts(entries) {
  return h(
    "dl",
    { class: "facts" },
    entries.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

/** @param {Json[]} list */
function conditions(list) {
  const rows = list.map(({ type, status, reason, message, lastTransitionTime }) => {
    const isFault = FAULTS.test(type);
    const tone =
      status === "True" ? (isFault ? "bad" : "good") : isFault ? "plain" : /fail|error/i.test(reason) ? "bad" : "warn";
    return [
      String(type),
      badge(String(status), tone),
      reason || cell(null),
      h("div", { class: "prose" }, cell(message)),
      cell(lastTransitionTime),
    ];
  });
  return card(
    "Conditions",
    table(
      ["Type", "Status", "Reason", "Message", "Since"].map((title) => ({ title })),
      rows,
    ),
  );
}

/** @param {string} name @param {Kind} target @param {Json} connection */
function relatedObjects(name, target, { nodes, totalCount, pageInfo }) {
  const printed = columnsOf(target);
  // A policy's replicas, for one, differ in nothing else.
  const isSpread = new Set(nodes.map((/** @type {Json} */ node) => node.metadata.namespace)).size > 1;
  const rows = nodes.map((/** @type {Json} */ node) => [
    h("span", { class: "name" }, nameLink(addressOf(node))),
    cell(isSpread ? node.metadata.namespace : null),
    ...printed.map((column) => briefCell(node[column.alias], column.name)),
  ]);
  const isPaged = setting("relation") === name;
  const more =
    !isPaged &&
    totalCount > PREVIEW &&
    h("a", { href: linkWith({ relation: name }) }, `Show all ${number(totalCount)}`);
  const columns = [{ title: "Name" }, { title: "Namespace" }, ...printed.map((column) => ({ title: column.name }))];
  return card(
    heading(name),
    [table(columns, rows), isPaged && cursorPager(counted(totalCount, "object"), pageInfo)],
    more || muted(number(totalCount)),
  );
}

/** @param {Kind} kind @param {Json} object @param {Child} health */
export function summary(kind, object, health) {
  const { apiVersion, kind: _, metadata, ...parts } = object.raw;
  /** @type {[string, Child][]} */
  const links = [];
  const lists = kind.relations.map(({ name, target, many }) => {
    const [other, found] = [kindNamed(target), object[name]];
    if (many && other && found?.totalCount) return relatedObjects(name, other, found);
    const addresses = many && other ? [] : [found ?? []].flat().map(addressOf);
    const anchors = addresses.map((address) =>
      h("div", {}, h("a", { href: objectLink(address), title: address.kind }, address.name)),
    );
    if (anchors.length || name !== "owners") links.push([heading(name), anchors.length ? anchors : muted("none")]);
    return null;
  });
  const printed = columnsOf(kind)
    .filter(({ alias }) => object[alias] != null)
    .map(({ name, alias }) => /** @type {[string, Child]} */ ([name, cell(object[alias], name)]));
  const reported = Array.isArray(parts.status?.conditions) ? parts.status.conditions.filter(Boolean) : [];
  const { status, ...wishes } = parts;
  const plain = Object.entries(wishes).filter(([, value]) => !value || typeof value !== "object");
  const nested = Object.entries({ ...wishes, metadata }).filter(([, value]) => value && typeof value === "object");
  const fields = [
    plain.length > 0 && card("Fields", tree(Object.fromEntries(plain), "")),
    nested.map(([name, value]) => card(heading(name), tree(value, name))),
  ];
  return [
    h(
      "section",
      { class: "card" },
      facts([...printed, ["Changed", cell(object.observedAt)], ["API version", apiVersion]]),
    ),
    health,
    links.some(([, anchors]) => Array.isArray(anchors)) && card("Relations", facts(links)),
    lists,
    reported.length > 0 && conditions(reported),
    h(
      "div",
      { class: "halves" },
      h("div", { class: "stack" }, fields),
      status != null && card("Status", tree(typeof status === "object" ? status : { status }, "status")),
    ),
  ];
}
