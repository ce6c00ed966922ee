// The named reports.

import { catalog } from "../api/catalog.js";
import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { choiceSetting, downloadButton, textSetting } from "../parts/controls.js";
import { empty, pager, table } from "../parts/layout.js";
import { cell, muted, nameLink, prose } from "../parts/values.js";
import { linkTo, pathOf, queryString, setting } from "../route.js";
import { counted, heading } from "../words.js";
import { reportChart } from "./report-chart.js";

const ROWS = 50;

/** @returns {Page} */
export function reportsPage() {
  const entry = (/** @type {Json} */ { name, description, kind }) =>
    h(
      "a",
      { class: "card entry", href: linkTo(["reports", name]) },
      h("h2", {}, heading(name)),
      h("p", {}, prose(description)),
      muted(kind),
    );
  return {
    title: "Reports",
    subtitle: "Answers to the questions that operators ask most.",
    rest: "reports",
    operation: operation("Reports", {}, "reports { name description kind }"),
    draw: ({ reports }) => h("div", { class: "entries" }, reports.map(entry)),
  };
}

/** A report comes whole, so it is sorted here, with missing values last. @param {Json[]} rows @param {string} [sort] */
function sorted(rows, sort) {
  if (!sort) return rows;
  const [name, sign] = [sort.replace(/^-/, ""), sort.startsWith("-") ? -1 : 1];
  return rows.toSorted(({ [name]: one }, { [name]: other }) =>
    one == null || other == null
      ? Number(one == null) - Number(other == null)
      : sign * (Number(one > other) - Number(one < other)),
  );
}

/** @param {{columns: {name: string, type: string, description: string}[], rows: Json[]}} report @param {string} kind */
function reportTable({ columns: all, rows }, kind) {
  const columns = all.filter(({ name }) => name !== "source" || catalog.sources.length > 1);
  const page = Math.max(1, Math.min(Math.floor(Number(setting("page"))) || 1, Math.ceil(rows.length / ROWS)));
  const headings = columns.map(({ name, type, description }) => ({
    title: columns.some((other) => name === `${other.name}Seconds`) ? `${heading(name)} time` : heading(name),
    hint: description,
    sortKey: name,
    numeric: /^(int|float|number)/i.test(type),
  }));
  const show = (/** @type {Json} */ row, /** @type {string} */ name) => {
    const isObject = ["name", "policy"].includes(name) && row.source && row[name];
    if (isObject)
      return nameLink({
        kind: name === "policy" ? "Policy" : kind,
        source: row.source,
        namespace: row.namespace,
        name: row[name],
      });
    return String(row[name]).length > 50
      ? h("div", { class: "prose brief", title: String(row[name]), tabindex: 0 }, cell(row[name], name))
      : cell(row[name], name);
  };
  const lines = sorted(rows, setting("sort"))
    .slice((page - 1) * ROWS, page * ROWS)
    .map((row) => columns.map(({ name }) => show(row, name)));
  const steps = pager(
    counted(rows.length, "row"),
    page > 1 && { page: String(page - 1) },
    page * ROWS < rows.length && { page: String(page + 1) },
  );
  return h("section", { class: "card" }, table(headings, lines, setting("sort")), steps);
}

/** @param {string} name @returns {Page} */
export function reportPage(name) {
  const [source, until, namespace, labelSelector, fieldSelector, by] = [
    "source",
    "at",
    "namespace",
    "labels",
    "fields",
    "by",
  ].map(setting);
  const [days, end] = [Number(setting("days")), Date.parse(until ?? "")];
  const since = days > 0 ? (end ? new Date(end - days * 86_400_000).toISOString() : `-${days}d`) : undefined;
  const [path, criteria] = [
    pathOf(["reports", name]),
    { source, namespace, labelSelector, fieldSelector, by, since, until },
  ];
  return {
    title: heading(name),
    subtitle: h("a", { href: linkTo(["reports"]) }, "All reports"),
    actions: downloadButton("Download CSV", path + queryString({ ...criteria, format: "csv" }), `${name}.csv`),
    controls: h(
      "div",
      { class: "controls" },
      choiceSetting("days", "Window", [
        ["1", "1 day"],
        ["7", "7 days"],
        ["", "30 days"],
        ["90", "90 days"],
        ["365", "1 year"],
      ]),
      textSetting("namespace", "Namespace", "All"),
      textSetting("labels", "Labels", "region=emea"),
      textSetting("fields", "Fields", "status.inventory.cpu.count>=32"),
      textSetting("by", "Break down by", "metadata.labels.region"),
    ),
    rest: path + queryString(criteria),
    operation: operation(
      "Report",
      {
        name: ["String!", name],
        source: ["String", source],
        namespace: ["String", namespace],
        labels: ["String", labelSelector],
        fields: ["String", fieldSelector],
        by: ["[String!]!", by ? by.split(",").map((part) => part.trim()) : []],
        since: ["DateTime", since],
        until: ["DateTime", until],
      },
      `report(name: $name, source: $source, namespace: $namespace, labelSelector: $labels, fieldSelector: $fields, by: $by, since: $since, until: $until) {
        columns { name type description }
        rows
      }
      reports { name description kind }`,
    ),
    draw({ report, reports }) {
      if (!report) return null;
      const { description, kind } = reports.find((/** @type {Json} */ known) => known.name === name);
      const content = report.rows.length
        ? [reportChart(report.columns, report.rows), reportTable(report, kind)]
        : h("section", { class: "card" }, empty("Nothing to report", "No object fits this report in this window."));
      return [h("p", { class: "muted" }, prose(description)), content];
    },
  };
}
