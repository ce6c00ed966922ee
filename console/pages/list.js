// The objects of one kind.

import { ADDRESS, addressOf, catalog, columnFields, columnsOf } from "../api/catalog.js";
import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { choiceSetting, downloadButton, textSetting } from "../parts/controls.js";
import { filterBar, whereOf } from "../parts/filters.js";
import { cursorPager, empty, PAGE_INFO, table } from "../parts/layout.js";
import { PAGING, paging } from "../parts/paging.js";
import { badge, briefCell, cell, nameLink } from "../parts/values.js";
import { linkTo, queryString, setting } from "../route.js";
import { counted } from "../words.js";

/** @param {Kind} kind @param {Json[]} nodes @param {string} [sort] */
function objectTable(kind, nodes, sort) {
  const [printed, showsSource] = [columnsOf(kind), catalog.sources.length > 1];
  const columns = [
    { title: "Name", sortKey: "metadata.name" },
    ...(kind.namespaced ? [{ title: "Namespace", sortKey: "metadata.namespace" }] : []),
    ...(showsSource ? [{ title: "Source", sortKey: "source" }] : []),
    ...printed.map(({ name, path }) => ({
      title: name,
      hint: path,
      sortKey: path.includes("*") ? undefined : path.replace(/^\./, ""),
    })),
    { title: "Changed", sortKey: "observedAt" },
  ];
  const rows = nodes.map((node) => [
    h("span", { class: "name" }, nameLink(addressOf(node)), node.deletedAt && [" ", badge("Deleted")]),
    ...(kind.namespaced ? [node.metadata.namespace] : []),
    ...(showsSource ? [node.source] : []),
    ...printed.map(({ alias, name }) => briefCell(node[alias], name)),
    cell(node.observedAt),
  ]);
  return table(columns, rows, sort);
}

/** @param {Kind} kind @returns {Page} */
export function listPage(kind) {
  const [source, asOf, search, labelSelector, fieldSelector, sort, includeDeleted] = [
    "source",
    "at",
    "search",
    "labels",
    "fields",
    "sort",
    "deleted",
  ].map(setting);
  const [where, namespace] = [whereOf(kind), kind.namespaced ? setting("namespace") : undefined];
  const criteria = {
    source,
    asOf,
    namespace,
    search,
    labelSelector,
    fieldSelector,
    sort,
    includeDeleted,
    where: JSON.stringify(where),
  };
  const orderBy = sort && [{ path: sort.replace(/^-/, ""), direction: sort.startsWith("-") ? "DESC" : "ASC" }];
  const nothing = () =>
    where || search || labelSelector || fieldSelector || namespace
      ? empty("Nothing matches", h("a", { href: linkTo([kind.plural]) }, "Clear the search and the filters"))
      : asOf
        ? empty(`No ${kind.name} had been seen at that moment`)
        : empty(`No ${kind.name} objects`, [
            h("a", { href: linkTo(["sources"]) }, "Sources"),
            " shows whether this kind is mirrored.",
          ]);
  return {
    title: kind.name,
    subtitle: kind.description,
    kinds: [kind.name],
    namespace,
    rest: kind.plural + queryString(criteria),
    actions: downloadButton(
      "Download CSV",
      kind.plural + queryString({ ...criteria, format: "csv" }),
      `${kind.plural}.csv`,
    ),
    controls: h(
      "div",
      { class: "controls" },
      textSetting("search", "Search", "Name, hostname, serial, MAC, IP or label value"),
      kind.namespaced && textSetting("namespace", "Namespace", "All"),
      textSetting("labels", "Labels", "region=emea"),
      textSetting("fields", "Fields", "path=value"),
      choiceSetting("deleted", "Deleted objects", [
        ["", "Hidden"],
        ["true", "Shown"],
      ]),
      filterBar(kind),
    ),
    operation: operation(
      `${kind.name}List`,
      {
        source: ["String", source],
        asOf: ["DateTime", asOf],
        namespace: ["String", namespace],
        search: ["String", search],
        labels: ["String", labelSelector],
        fields: ["String", fieldSelector],
        where: [`${kind.name}Filter`, where],
        orderBy: ["[Order!]", orderBy],
        deleted: ["Boolean", includeDeleted === "true" || undefined],
        ...paging(50),
      },
      `list: ${kind.listField}(source: $source, asOf: $asOf, ${kind.namespaced ? "namespace: $namespace, " : ""}search: $search, labelSelector: $labels, fieldSelector: $fields, where: $where, orderBy: $orderBy, includeDeleted: $deleted, ${PAGING}) {
        totalCount
        ${PAGE_INFO}
        nodes {
          ${ADDRESS} observedAt deletedAt
          ${columnFields(kind)}
        }
      }`,
    ),
    draw: ({ list: { nodes, totalCount, pageInfo } }) =>
      h(
        "section",
        { class: "card" },
        totalCount ? [objectTable(kind, nodes, sort), cursorPager(counted(totalCount, "object"), pageInfo)] : nothing(),
      ),
  };
}
