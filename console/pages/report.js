// One report, as a chart, a table and CSV.

import { catalog, kindNamed } from "../api/catalog.js";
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
import { chosenWindow, startAfterCutoff, windowControls, windowWords } from "./report-window.js";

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

/** @param {ReportInfo} info @param {Settings} window @returns {Question & {rest: string}} */
function question(info, window) {
  const criteria = {
    source: setting("source"),
    namespace: setting("namespace"),
    labelSelector: setting("labels"),
    fieldSelector: setting("fields"),
    clusterSelector: setting("clusters"),
    by: setting("by"),
  };
  const fromCutoff = (/** @type {string} */ cutoff) =>
    question(info, { ...window, since: startAfterCutoff(info, cutoff) });
  return {
    rest: pathOf(["reports", info.name]) + queryString({ ...criteria, ...window }),
    operation: operation(
      "Report",
      {
        name: ["String!", info.name],
        source: ["String", criteria.source],
        namespace: ["String", criteria.namespace],
        labels: ["String", criteria.labelSelector],
        fields: ["String", criteria.fieldSelector],
        clusters: ["String", criteria.clusterSelector],
        by: ["[String!]!", criteria.by?.match(PATHS)?.map((part) => part.trim())],
        since: ["DateTime", window.since],
        until: ["DateTime", window.until],
        tz: ["String", window.tz],
        step: ["String", window.step],
      },
      `report(name: $name, source: $source, namespace: $namespace, labelSelector: $labels, fieldSelector: $fields, clusterSelector: $clusters, by: $by, since: $since, until: $until, tz: $tz, step: $step) {
        scope { since until tz step by }
        columns { name type description }
        rows
      }`,
    ),
    fromCutoff: info.hasWindow ? fromCutoff : undefined,
  };
}

/** No rows are good news only if somebody was looking. @param {ReportInfo} info @param {Answer} answer */
function nothing({ kind, hasWindow }, { data, gaps }) {
  const { since, until } = data.report.scope;
  const isUnobserved = gaps.some(
    (gap) => gap.kind === kind && (!gap.since || gap.since <= (since ?? until)) && (!gap.until || gap.until >= until),
  );
  const when = hasWindow ? "in this window" : "at this moment";
  if (isUnobserved) return empty("Nothing is known", `${kind} objects were not observed ${when}.`);
  return empty("Nothing to report", `No ${kind} fits this report ${when}.`);
}

/** @param {string} name @returns {Page} */
export function reportPage(name) {
  const info = catalog.reports.find((known) => known.name === name);
  if (!info) throw new Problem("NOT_FOUND", "There is no such report. Reports in the menu lists them.");
  const asked = question(info, chosenWindow(info));
  const route = info.request ?? `reports/${name}`;
  // A report with too many rows for the page can still be downloaded.
  const fetchedCsv = () => fetchedFile(`${asked.rest}${asked.rest.includes("?") ? "&" : "?"}format=csv`);
  return {
    ...asked,
    title: heading(name),
    subtitle: prose(info.description),
    instantOf: info.hasWindow ? undefined : ({ report }) => report.scope.until,
    kinds: kindNamed(info.kind) && [info.kind],
    watched: catalog.kinds.map((kind) => kind.name),
    actions: ({ answer }) => downloadButton(`${name}.csv`, answer ? () => shownAsCsv(answer.data.report) : fetchedCsv),
    controls: () => controls(info, route),
    draw(answer) {
      const { report } = answer.data;
      const rows = () => [reportChart(route, report), reportTable(report, info.kind)];
      return [
        h("p", { class: "covered" }, windowWords(report.scope)),
        report.rows.length > 0 ? rows() : h("section", { class: "card" }, nothing(info, answer)),
      ];
    },
  };
}
