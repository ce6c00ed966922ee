// One report, as a chart, a table and CSV.

import { catalog } from "../api/catalog.js";
import { Problem } from "../api/client.js";
import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { textSetting } from "../parts/controls.js";
import { csvFile, downloadButton, fetchedFile } from "../parts/download.js";
import { empty } from "../parts/layout.js";
import { prose } from "../parts/values.js";
import { pathOf, queryString, setting } from "../route.js";
import { heading } from "../words.js";
import { reportChart } from "./report-chart.js";
import { reportTable, sortedRows } from "./report-table.js";
import { chosenWindow, windowControls, windowWords } from "./report-window.js";

/** A comma inside a path's brackets does not end the path. */
const PATHS = /(?:[^,[]|\[[^\]]*\])+/g;
const POLICY_SPLITS = ["managedCluster.metadata.labels.region", "metadata.name", "standard", "category", "control"];

/** The rows that the table has, in its order. @param {ReportTable} report */
function shownAsCsv({ columns, rows }) {
  const names = columns.map(({ name }) => name);
  return csvFile([names, ...sortedRows(rows).map((row) => names.map((name) => row[name]))]);
}

/** @param {ReportInfo} info @param {string} route What it asks, below `api/v1/`. */
function controls(info, route) {
  const hasClusterRows = info.kind === "Policy" && route.includes("reports/");
  const canSplit = route.includes("reports/") || route.includes("/-/");
  return [
    h("div", { class: "controls" }, windowControls(info)),
    h(
      "div",
      { class: "controls" },
      canSplit &&
        (hasClusterRows
          ? textSetting("by", "Split by", POLICY_SPLITS[0], POLICY_SPLITS)
          : textSetting("by", "Split by", "metadata.labels.region")),
      textSetting("namespace", "Namespace", "All"),
      textSetting("labels", "Labels", "region=emea"),
      hasClusterRows && textSetting("clusters", "Cluster labels", "region=emea"),
      textSetting(
        "fields",
        "Fields",
        info.kind === "Agent" ? "status.inventory.cpu.count>=32" : "metadata.name!=spare",
      ),
    ),
  ];
}

/** @param {string} name @returns {Page} */
export function reportPage(name) {
  const info = catalog.reports.find((known) => known.name === name);
  if (!info) throw new Problem("NOT_FOUND", "There is no such report. Reports in the menu lists them.");
  const [source, namespace, labelSelector, fieldSelector, clusterSelector, by] = [
    "source",
    "namespace",
    "labels",
    "fields",
    "clusters",
    "by",
  ].map(setting);
  const { since, until, tz, step } = chosenWindow(info);
  const path = pathOf(["reports", name]);
  const criteria = { source, namespace, labelSelector, fieldSelector, clusterSelector, by, since, until, tz, step };
  const route = info.request ?? path;
  return {
    title: heading(name),
    subtitle: prose(info.description),
    isInstant: !info.hasWindow,
    kinds: catalog.kinds.some((kind) => kind.name === info.kind) ? [info.kind] : undefined,
    watched: catalog.kinds.map((kind) => kind.name),
    // A report with too many rows for the page can still be downloaded.
    actions: ({ answer }) =>
      downloadButton(`${name}.csv`, () =>
        answer ? shownAsCsv(answer.data.report) : fetchedFile(path + queryString({ ...criteria, format: "csv" })),
      ),
    controls: () => controls(info, route),
    rest: path + queryString(criteria),
    operation: operation(
      "Report",
      {
        name: ["String!", name],
        source: ["String", source],
        namespace: ["String", namespace],
        labels: ["String", labelSelector],
        fields: ["String", fieldSelector],
        clusters: ["String", clusterSelector],
        by: ["[String!]!", by?.match(PATHS)?.map((part) => part.trim())],
        since: ["DateTime", since],
        until: ["DateTime", until],
        tz: ["String", tz],
        step: ["String", step],
      },
      `report(name: $name, source: $source, namespace: $namespace, labelSelector: $labels, fieldSelector: $fields, clusterSelector: $clusters, by: $by, since: $since, until: $until, tz: $tz, step: $step) {
        scope { since until tz step by }
        columns { name type description }
        rows
      }`,
    ),
    draw({ data: { report } }) {
      const when = info.hasWindow ? "in this window" : "at this moment";
      const nothing = h(
        "section",
        { class: "card" },
        empty("Nothing to report", `No ${info.kind} fits this report ${when}.`),
      );
      return [
        h("p", { class: "covered" }, windowWords(report.scope)),
        report.rows.length > 0 ? [reportChart(route, report), reportTable(report, info.kind)] : nothing,
      ];
    },
  };
}
