// A report's chart. The paths that a report is split by, and its periods, group the bars.

import { h } from "../dom.js";
import { bars } from "../parts/bars.js";
import { card } from "../parts/layout.js";
import { muted, toneOf } from "../parts/values.js";
import { dateOrMoment, duration, heading, moment, number, percent } from "../words.js";

/** @typedef {(report: ReportTable) => Child} Chart */
/** @typedef {import("../parts/bars.js").Bar} Bar */
/**
 * @typedef {object} Plan
 * @property {string} title
 * @property {string[]} labels The columns that name a bar. Without any, the period does, or else the split.
 * @property {(row: Json) => number[]} values What a row adds to its bar.
 * @property {(value: number) => string} say
 * @property {string[]} [measures] The names of the values, if there are several.
 * @property {(label: string) => Tone | undefined} [tone]
 */

const [MOST_GROUPS, MOST_BARS, MOST_PERIODS] = [12, 10, 31];
const PERIODS = ["periodStart", "at"];

/** @param {Json} row @param {string[]} names @param {ReportScope} scope */
function labelOf(row, names, { tz }) {
  const words = names.map((name) =>
    PERIODS.includes(name) ? dateOrMoment(row[name], tz) : String(row[name] ?? "none"),
  );
  return words.join(" · ");
}

/** @param {Json[]} rows @param {string[]} names @param {Plan} plan @param {ReportScope} scope @returns {Bar[]} */
function summedBars(rows, names, { values, tone }, scope) {
  const add = (/** @type {number[]} */ sums, /** @type {number[]} */ more) =>
    more.map((value, index) => value + (sums[index] ?? 0));
  return [...Map.groupBy(rows, (row) => labelOf(row, names, scope))].map(([label, own]) => ({
    label: label || "All",
    values: own.map(values).reduce(add),
    tone: tone?.(label),
  }));
}

/** @template {{title: string}} Group @param {Group[]} groups Each title ends in its period. */
function latestPeriods(groups) {
  const periodOf = (/** @type {Group} */ { title }) => title.split(" · ").at(-1) ?? "";
  const latest = groups.toSorted((one, other) => periodOf(other).localeCompare(periodOf(one))).slice(0, MOST_GROUPS);
  return groups.filter((group) => latest.includes(group));
}

/** @param {Json[]} rows @param {ReportScope} scope @param {Plan} plan */
function barChart(rows, scope, plan) {
  const period = PERIODS.filter((name) => rows[0]?.[name]);
  const labels = plan.labels.filter((name) => rows.some((row) => row[name] != null));
  const dimensions = [scope.by, period, labels].filter((names) => names.length > 0);
  const barNames = dimensions.at(-1) ?? [];
  const groupNames = dimensions.slice(0, -1).flat();
  const all = [...Map.groupBy(rows, (row) => labelOf(row, groupNames, scope))]
    .sort(([one], [other]) => one.localeCompare(other, "en", { numeric: true }))
    .map(([title, own]) => ({ title, bars: summedBars(own, barNames, plan, scope) }));
  const isOverTime = barNames === period;
  // Of too many periods, the latest stay.
  const kept = period.length > 0 && !isOverTime ? latestPeriods(all) : all.slice(0, MOST_GROUPS);
  const groups = kept.map(({ title, bars: own }) => ({
    title,
    bars: isOverTime
      ? own.toSorted((one, other) => one.label.localeCompare(other.label)).slice(-MOST_PERIODS)
      : own.toSorted((one, other) => (other.values[0] ?? 0) - (one.values[0] ?? 0)).slice(0, MOST_BARS),
  }));
  const count = (/** @type {typeof all} */ list) => list.flatMap((group) => group.bars).length;
  const note =
    count(groups) < count(all) && muted(`${number(count(groups))} of ${number(count(all))} bars. The table has all.`);
  return rows.length > 0 && card(plan.title, bars(groups, plan.say, plan.measures), note);
}

/** @param {string} title @param {string[]} labels @returns {Chart} */
function percentiles(title, labels) {
  return ({ rows, scope }) =>
    barChart(
      rows.filter((row) => row.p50Seconds != null && row.p95Seconds != null),
      scope,
      {
        title,
        labels,
        values: (row) => [row.p50Seconds, row.p95Seconds],
        say: duration,
        measures: ["Median", "95th percentile"],
      },
    );
}

/** @param {string} label @returns {Tone | undefined} */
function stateTone(label) {
  if (/^(Not h|H)ealthy$/.test(label)) return label === "Healthy" ? "good" : "bad";
  return toneOf(label) === "plain" ? undefined : toneOf(label);
}

/** A chart for each column, of the rows counted by its values. @param {string} noun @param {string[]} names @returns {Chart} */
function counts(noun, ...names) {
  return ({ rows, scope }) => {
    const charts = names.map((name) => {
      // A row with a list in the column counts under each of its items.
      const single = rows.flatMap((row) => [row[name] ?? []].flat().map((value) => ({ ...row, [name]: value })));
      const measure = heading(name).replace(/^[A-Z](?=[a-z])/, (first) => first.toLowerCase());
      const title = `${noun} by ${measure}`;
      return barChart(single, scope, { title, labels: [name], values: () => [1], say: number, tone: stateTone });
    });
    return h("div", { class: "charts" }, charts);
  };
}

/** The worst pairs of policy and cluster, or the total of each part if it is split. @type {Chart} */
function violations({ rows, scope }) {
  const isSplit = scope.by.length > 0 || Boolean(scope.step);
  return barChart(
    rows.filter((row) => isSplit || row.nonCompliantSeconds > 0),
    scope,
    {
      title: "Time out of compliance",
      labels: isSplit ? [] : ["policy", "cluster"],
      values: (row) => [row.nonCompliantSeconds],
      say: duration,
      tone: () => "bad",
    },
  );
}

/** @type {Chart} */
function compliance({ rows, scope }) {
  return barChart(
    rows.filter((row) => row.compliantRatio != null),
    scope,
    {
      title: "Compliant share of the observed time",
      labels: [],
      values: (row) => [row.compliantRatio],
      say: percent,
      tone: () => "good",
    },
  );
}

/** The versions that are still in use. @type {Chart} */
function running(report) {
  return counts("Clusters", "version")({ ...report, rows: report.rows.filter((row) => row.machineCount > 0) });
}

/** Mappings whose health cannot be told get a bar of their own. @type {Chart} */
function health(report) {
  const words = (/** @type {boolean | null} */ healthy) =>
    healthy === null ? "Unknown" : healthy ? "Healthy" : "Not healthy";
  return counts(
    "Mappings",
    "health",
  )({ ...report, rows: report.rows.map((row) => ({ ...row, health: words(row.healthy) })) });
}

/** @type {Chart} */
function timeInState({ rows, scope }) {
  const values = (/** @type {Json} */ row) => [row.totalSeconds];
  return barChart(rows, scope, {
    title: "Time in each state",
    labels: ["state"],
    values,
    say: duration,
    tone: stateTone,
  });
}

/** Groups and timelines draw their first aggregate, or else their counts. @type {Chart} */
function amounts({ columns, rows, scope }) {
  const aggregate = columns.find(({ name }) => /^(sum|avg)(\(|$)/.test(name));
  const title = aggregate?.description.replace(/\.$/, "") ?? "Objects";
  return barChart(rows, scope, {
    title,
    labels: [],
    values: (row) => [row[aggregate?.name ?? "count"] ?? 0],
    say: number,
  });
}

/** A lane for each provider, with a stretch for each of its versions. @type {Chart} */
function versions({ rows, scope }) {
  const end = Date.parse(scope.until);
  const start = rows.reduce((first, row) => Math.min(first, Date.parse(row.since)), end - 1);
  const share = (/** @type {string | null} */ time) =>
    (Math.min(Date.parse(time ?? "") || end, end) - start) / (end - start);
  const stretch = (/** @type {Json} */ { version, since, until }) => {
    const style = { left: `${share(since) * 100}%`, right: `${100 - share(until) * 100}%` };
    return h(
      "span",
      { title: `${version} since ${moment(since, scope.tz)}`, class: !until && "current", style },
      version,
    );
  };
  const label = (/** @type {Json} */ row) => labelOf(row, [...scope.by, "name"], scope);
  const providers = [...Map.groupBy(rows, (row) => `${label(row)} in ${row.source}/${row.namespace}`)].sort();
  const lanes = providers
    .slice(0, MOST_GROUPS)
    .map(([key, own]) => [h("div", { title: key }, label(own[0])), h("div", { class: "lane" }, own.map(stretch))]);
  const ends = h("figcaption", {}, muted(moment(start, scope.tz)), muted(moment(end, scope.tz)));
  const note = providers.length > MOST_GROUPS && muted(`The first ${MOST_GROUPS} of ${number(providers.length)}`);
  return card("Versions over time", h("figure", { class: "trend" }, lanes, ends), note);
}

/** By the last part of the report's route. @type {Record<string, Chart>} */
const CHARTS = {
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
  "compliance-summary": compliance,
  "automation-runs": counts("Runs", "result", "policy"),
  "orm-health": health,
  "time-in-state": timeInState,
  timeline: amounts,
  groups: amounts,
};

/** @param {string} route As `reports/NAME` or `PLURAL/-/timeline`. @param {ReportTable} report */
export function reportChart(route, report) {
  return CHARTS[route.split("/").findLast(Boolean) ?? ""]?.(report);
}
