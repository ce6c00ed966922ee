// The objects of one kind.

import { ask } from "../api/client.js";
import { fieldsOf, isAmount, isScalar } from "../api/fields.js";
import { operation } from "../api/operation.js";
import { timestamp } from "../clock.js";
import { h } from "../dom.js";
import { chosenColumns, columnMenu } from "../parts/column-menu.js";
import { nameColumn, objectRow, rowFields } from "../parts/columns.js";
import { choiceSetting, textSetting } from "../parts/controls.js";
import { downloadButton, fetchedFile } from "../parts/download.js";
import { filterChips, filterMenu } from "../parts/filter-form.js";
import { chosenFilters } from "../parts/filters.js";
import { empty } from "../parts/layout.js";
import { numberedPager, pageParameters, pageVariables } from "../parts/paging.js";
import { table } from "../parts/table.js";
import { linkTo, queryString, setting, settingLink } from "../route.js";
import { counted } from "../words.js";

/** @typedef {import("../parts/column-menu.js").ListColumn} ListColumn */
/** @typedef {import("../parts/filters.js").Filter} Filter */

const OBJECTS = 50;

/** Which objects the URL asks for, as REST's parameters and as GraphQL's. @param {Kind} kind @param {Filter[]} filters */
function selection(kind, filters) {
  const [source, asOf, search, labelSelector] = ["source", "at", "search", "labels"].map(setting);
  const namespace = kind.namespaced ? setting("namespace") : undefined;
  const fieldSelector =
    [setting("fields"), ...filters.map(({ selector }) => selector)].filter(Boolean).join(",") || undefined;
  const clauses = filters.flatMap(({ where }) => where ?? []);
  const where = clauses.length > 1 ? { _and: clauses } : clauses[0];
  return {
    namespace,
    isNarrowed: Boolean(namespace || search || labelSelector || fieldSelector || where),
    parameters: { source, asOf, namespace, search, labelSelector, fieldSelector, where: JSON.stringify(where) },
    /** @type {Variables} */
    variables: {
      source: ["String", source],
      asOf: ["DateTime", asOf],
      namespace: ["String", namespace],
      search: ["String", search],
      labels: ["String", labelSelector],
      fields: ["String", fieldSelector],
      where: [`${kind.name}Filter`, where],
    },
    arguments:
      "source: $source, asOf: $asOf, namespace: $namespace, search: $search, labelSelector: $labels, fieldSelector: $fields, where: $where",
  };
}

/** @param {Kind} kind @param {boolean} isNarrowed @param {number} deletedCount */
function nothing(kind, isNarrowed, deletedCount) {
  if (deletedCount > 0) {
    const matches = `${counted(deletedCount, "deleted object")} ${deletedCount === 1 ? "matches" : "match"}. `;
    return empty("Only deleted objects match", [
      matches,
      h("a", settingLink({ deleted: "true" }), "Show deleted objects"),
    ]);
  }
  if (isNarrowed) {
    const cleared = settingLink({ search: null, namespace: null, labels: null, fields: null, filter: null });
    return empty("Nothing matches", h("a", cleared, "Clear the search and the filters"));
  }
  if (setting("at")) return empty(`No ${kind.name} had been seen at that moment`);
  return empty(`No ${kind.name} objects`, [
    h("a", { href: linkTo(["sources"]) }, "Sources"),
    " shows whether this kind is mirrored.",
  ]);
}

/** @param {Kind} kind @param {ListColumn[]} columns */
function headings(kind, columns) {
  const first = nameColumn(kind);
  const others = columns.map(({ name, path, type, many, isUsual }) => ({
    title: name,
    hint: path,
    sortKey: isScalar(type) && !many ? path : undefined,
    numeric: isAmount(type),
    isKept: !isUsual,
  }));
  return [{ title: first.name, sortKey: first.path }, ...others];
}

/** @param {Kind} kind @param {Field[]} fields @param {ListColumn[]} columns @param {Filter[]} filters */
function controls(kind, fields, columns, filters) {
  return h(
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
    filterMenu(kind, fields, [{ ...nameColumn(kind), type: "String" }, ...columns]),
    columnMenu(kind, fields, columns),
    filterChips(filters),
  );
}

/** @param {Kind} kind @returns {Promise<Page>} */
export async function listPage(kind) {
  const [fields, filters, { columns, fault }] = await Promise.all([
    fieldsOf(kind),
    chosenFilters(kind),
    chosenColumns(kind),
  ]);
  const chosen = selection(kind, filters);
  const includeDeleted = setting("deleted") === "true" || undefined;
  // The API's own order goes by the names, which mean nothing where a kind has titles.
  const sort = setting("sort") ?? kind.title ?? undefined;
  const orderBy = sort && [{ path: sort.replace(/^-/, ""), direction: sort.startsWith("-") ? "DESC" : "ASC" }];
  const paths = [
    nameColumn(kind).path,
    ...columns.map(({ path }) => path),
    "metadata.name",
    ...(includeDeleted ? ["deletedAt"] : []),
  ];
  const parameters = {
    ...chosen.parameters,
    sort,
    includeDeleted: includeDeleted && "true",
    fields: [...new Set(paths)].join(","),
  };

  return {
    title: kind.name,
    subtitle: kind.description,
    kinds: [kind.name],
    namespace: chosen.namespace,
    refusal: filters.find((filter) => filter.fault)?.fault ?? fault,
    rest: kind.plural + queryString({ ...parameters, ...pageParameters(OBJECTS) }),
    actions({ answer, isPaused }) {
      const asOf = parameters.asOf ?? (isPaused && answer ? timestamp(answer.receivedAt) : undefined);
      return downloadButton(`${kind.plural}.csv`, () =>
        fetchedFile(kind.plural + queryString({ ...parameters, asOf, format: "csv" })),
      );
    },
    controls: () => controls(kind, fields, columns, filters),
    operation: operation(
      `${kind.name}List`,
      {
        ...chosen.variables,
        orderBy: ["[Order!]", orderBy],
        deleted: ["Boolean", includeDeleted],
        ...pageVariables(OBJECTS),
      },
      `list: ${kind.listField}(${chosen.arguments}, orderBy: $orderBy, includeDeleted: $deleted, first: $first, offset: $offset) {
        totalCount
        nodes {
          ${rowFields(kind, columns)}
        }
      }`,
    ),
    async complete({ data }, signal) {
      if (data.list.totalCount > 0 || includeDeleted) return;
      const count = `list: ${kind.listField}(${chosen.arguments}, includeDeleted: true) { totalCount }`;
      // It is only a hint, and may take too long on a long history.
      const answer = await ask(operation("Deleted", chosen.variables, count), signal).catch(() => null);
      data.deletedCount = answer?.data.list.totalCount;
    },
    draw({ data: { list, deletedCount } }) {
      if (list.totalCount === 0) return h("section", { class: "card" }, nothing(kind, chosen.isNarrowed, deletedCount));
      const rows = list.nodes.map((/** @type {Json} */ node) => objectRow(columns, node));
      return h(
        "section",
        { class: "card" },
        table(headings(kind, columns), rows, sort),
        numberedPager(list.totalCount, OBJECTS, "object"),
      );
    },
  };
}
