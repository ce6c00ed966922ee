// The named reports.

import { catalog } from "../api/catalog.js";
import { Problem } from "../api/client.js";
import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { choiceSetting, downloadButton, textSetting } from "../parts/controls.js";
import { empty, pager, table } from "../parts/layout.js";
import { badge, briefCell, cell, muted, nameLink, prose } from "../parts/values.js";
import { linkTo, pathOf, queryString, setting } from "../route.js";
import { counted, heading } from "../words.js";
import { CHARTS } from "./report-chart.js";

const ROWS = 50;
/** These give the state at one moment, so a window means nothing to them. */
const INSTANT = ["blocked-hosts", "free-hosts", "stuck-installs", "vms-without-node", "orm-health"];
const PROSE = ["message", "stateInfo", "controls"];
/** A null in these means that the gateway cannot tell, where a dash would read as "nothing wrong". */
const VERDICTS = ["healthy", "driftedCount"];
/** @type {Record<string, string>} */
const LINKS = { policy: "Policy", machine: "Machine", infraEnv: "InfraEnv", job: "AnsibleJob" };

/** The object that a cell names, if the row says enough to find it. @param {Json} row @param {string} column @param {string} kind */
function addressIn(row, column, kind) {
  const { source, namespace, clusterNamespace, [column]: name } = row;
  if (!source || !name) return null;
  if (column === "name") return { kind, source, namespace, name };
  if (column !== "cluster") return LINKS[column] ? { kind: LINKS[column], source, namespace, name } : null;
  if (kind === "Policy") return { kind: "ManagedCluster", source, name };
  return {
    kind: kind === "Agent" ? "ClusterDeployment" : "Cluster",
    source,
    namespace: clusterNamespace ?? namespace,
    name,
  };
}

/** @returns {Page} */
export function reportsPage() {
  const entry = (/** @type {Json} */ { name, description }) =>
    h(
      "a",
      { class: "card entry", href: linkTo(["reports", name]) },
      h("h2", {}, heading(name)),
      h("p", {}, prose(description.slice(0, description.indexOf("?") + 1))),
      muted(prose(description.slice(description.indexOf("?") + 1))),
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
  const isNoise = (/** @type {string} */ name) =>
    name === "clusterNamespace" ||
    (name === "source" && catalog.sources.length < 2) ||
    (name === "machine" && rows.every((row) => row.machine === row.name));
  const place = (/** @type {{name: string}} */ { name }) => Number(name === "job") - Number(name === "name");
  const columns = all.filter(({ name }) => !isNoise(name)).sort((one, other) => place(one) - place(other));
  const page = Math.max(1, Math.min(Math.floor(Number(setting("page"))) || 1, Math.ceil(rows.length / ROWS)));
  const headings = columns.map(({ name, type, description }) => ({
    title: columns.some((other) => name === `${other.name}Seconds`) ? `${heading(name)} time` : heading(name),
    hint: description,
    sortKey: name,
    numeric: /^(int|float|number)/i.test(type),
    isProse: PROSE.includes(name),
  }));
  const show = (/** @type {Json} */ row, /** @type {string} */ name) => {
    const address = addressIn(row, name, kind);
    if (address) return nameLink(address);
    if (VERDICTS.includes(name) && row[name] === null) return badge("Unknown");
    if (name === "stateInfo" && row.message?.includes(row.stateInfo)) return cell(null);
    if (!PROSE.includes(name)) return briefCell(row[name], name);
    return row[name] && typeof row[name] === "string" ? prose(row[name]) : cell(row[name]);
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
  const info = catalog.reports.find((known) => known.name === name);
  if (!info) throw new Problem("NOT_FOUND", "There is no such report. Reports in the menu lists them.");
  const isInstant = INSTANT.includes(name);
  const [source, until, namespace, labelSelector, fieldSelector, by] = [
    "source",
    "at",
    "namespace",
    "labels",
    "fields",
    "by",
  ].map(setting);
  const paths = by ? by.split(",").map((part) => part.trim()) : [];
  const [days, end] = [Number(setting("days")), Date.parse(until ?? "")];
  const since = days > 0 ? (end ? new Date(end - days * 86_400_000).toISOString() : `-${days}d`) : undefined;
  const [path, criteria] = [
    pathOf(["reports", name]),
    { source, namespace, labelSelector, fieldSelector, by, since, until },
  ];
  return {
    title: heading(name),
    subtitle: prose(info.description),
    isInstant,
    actions: downloadButton("Download CSV", path + queryString({ ...criteria, format: "csv" }), `${name}.csv`),
    controls: h(
      "div",
      { class: "controls" },
      !isInstant &&
        choiceSetting("days", "Window", [
          ["1", "1 day"],
          ["7", "7 days"],
          ["", "30 days"],
          ["90", "90 days"],
          ["365", "1 year"],
        ]),
      textSetting("namespace", "Namespace", "All"),
      textSetting("labels", "Labels", "region=emea"),
      textSetting(
        "fields",
        "Fields",
        info.kind === "Agent" ? "status.inventory.cpu.count>=32" : "metadata.name!=spare",
      ),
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
        by: ["[String!]!", paths],
        since: ["DateTime", since],
        until: ["DateTime", until],
      },
      `report(name: $name, source: $source, namespace: $namespace, labelSelector: $labels, fieldSelector: $fields, by: $by, since: $since, until: $until) {
        columns { name type description }
        rows
      }`,
    ),
    draw: ({ report }) =>
      report.rows.length
        ? [CHARTS[name]?.(report.rows, paths), reportTable(report, info.kind)]
        : h(
            "section",
            { class: "card" },
            empty(
              "Nothing to report",
              `No ${info.kind} fits this report ${isInstant ? "at this moment" : "in this window"}.`,
            ),
          ),
  };
}
