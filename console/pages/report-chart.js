// A report's chart.

import { h } from "../dom.js";
import { bars } from "../parts/bars.js";
import { card } from "../parts/layout.js";
import { muted, toneOf } from "../parts/values.js";
import { setting } from "../route.js";
import { duration, heading, moment, number } from "../words.js";

/** @typedef {(rows: Json[], by: string[]) => Child} Chart */

const MOST = 10;

/** @param {string} title @param {Parameters<typeof bars>[0]} rows @param {(value: number) => string} say @param {string[]} [measures] */
function largest(title, rows, say, measures) {
  const sorted = rows.toSorted((one, other) => (other.values[0] ?? 0) - (one.values[0] ?? 0));
  const note = rows.length > MOST && muted(`The largest ${MOST} of ${number(rows.length)}`);
  return rows.length > 0 && card(title, bars(sorted.slice(0, MOST), say, measures), note);
}

/** @param {Json} row @param {string[]} names */
function labelOf(row, names) {
  return names.map((name) => row[name] ?? "none").join(" · ") || "All";
}

/** @param {string} title @param {string[]} labels @returns {Chart} */
function percentiles(title, labels) {
  return (rows, by) => {
    const names = [...labels, ...by].filter((name) => rows.some((row) => row[name] != null));
    const series = rows
      .filter((row) => row.p50Seconds != null && row.p95Seconds != null)
      .map((row) => ({ label: labelOf(row, names), values: [row.p50Seconds, row.p95Seconds] }));
    return largest(title, series, duration, ["Median", "95th percentile"]);
  };
}

/** A chart for each column, of the rows counted by its values. @param {string} noun @param {string[]} names @returns {Chart} */
function counts(noun, ...names) {
  const chart = (/** @type {Json[]} */ rows, /** @type {string} */ name) => {
    const tally = new Map();
    for (const value of rows.flatMap((row) => row[name] ?? [])) tally.set(value, (tally.get(value) ?? 0) + 1);
    const series = [...tally].map(([value, count]) => ({
      label: typeof value === "boolean" ? heading(value ? name : `not ${name}`) : String(value),
      values: [count],
      tone: toneOf(value, name) === "plain" ? undefined : toneOf(value, name),
    }));
    const measure =
      name === "healthy" ? "health" : heading(name).replace(/^[A-Z](?=[a-z])/, (first) => first.toLowerCase());
    return largest(`${noun} by ${measure}`, series, number);
  };
  return (rows, by) =>
    h(
      "div",
      { class: "charts" },
      [...by, ...names].map((name) => chart(rows, name)),
    );
}

/** @type {Chart} */
function violations(rows) {
  const series = rows
    .filter((row) => row.nonCompliantSeconds > 0)
    .map((row) => ({
      label: labelOf(row, ["policy", "cluster"]),
      values: [row.nonCompliantSeconds],
      tone: /** @type {Tone} */ ("bad"),
    }));
  return largest("Time out of compliance", series, duration);
}

/** The versions that are still in use. @type {Chart} */
function running(rows, by) {
  return counts("Clusters", "version")(
    rows.filter((row) => row.machineCount > 0),
    by,
  );
}

/** Mappings whose health cannot be told get a bar of their own. @type {Chart} */
function health(rows, by) {
  const judged = rows.map((row) => ({ ...row, healthy: row.healthy ?? "Unknown" }));
  return counts("Mappings", "healthy")(judged, by);
}

/** A lane for each provider, with a stretch for each of its versions. @type {Chart} */
function versions(rows) {
  const end = Date.parse(setting("at") ?? "") || Date.now();
  const start = rows.reduce((first, row) => Math.min(first, Date.parse(row.since)), end - 1);
  const share = (/** @type {string | null} */ time) =>
    (Math.min(Date.parse(time ?? "") || end, end) - start) / (end - start);
  const stretch = (/** @type {Json} */ { version, since, until }) => {
    const mark = h("span", { title: `${version} since ${moment(since)} UTC`, class: !until && "current" }, version);
    Object.assign(mark.style, { left: `${share(since) * 100}%`, right: `${100 - share(until) * 100}%` });
    return mark;
  };
  const providers = [...Map.groupBy(rows, (row) => `${row.source}/${row.namespace}/${row.name}`)];
  const lanes = providers
    .slice(0, MOST)
    .map(([key, own]) => [h("div", { title: key }, own[0].name), h("div", { class: "lane" }, own.map(stretch))]);
  return card(
    "Versions over time",
    h("figure", { class: "trend" }, lanes, h("figcaption", {}, muted(moment(start)), muted(moment(end)))),
    providers.length > MOST && muted(`The first ${MOST} of ${number(providers.length)}`),
  );
}

/** @type {Record<string, Chart>} */
export const CHARTS = {
  "blocked-hosts": counts("Hosts", "failingValidations", "state"),
  "free-hosts": counts("Hosts", "cpuCount", "model"),
  "stuck-installs": counts("Hosts", "stage", "problem"),
  "install-stages": percentiles("Time in each stage", ["stage"]),
  "cluster-installs": percentiles("Time to install", []),
  "vms-without-node": counts("VMs", "message", "location"),
  "vm-provisioning": percentiles("Time until ready", ["vmSize", "location"]),
  "machine-failures": counts("Failures", "reason", "vmSize"),
  "provider-versions": versions,
  "kubernetes-versions": running,
  "policy-compliance": violations,
  "automation-runs": counts("Runs", "result", "policy"),
  "orm-health": health,
};
