// How much was wrong over the last month. Each column leads to the objects behind it, as they were then.

import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { card, empty, whenLoaded } from "../parts/layout.js";
import { muted } from "../parts/values.js";
import { linkTo, setting } from "../route.js";
import { day, moment, number } from "../words.js";

const [DAYS, DAY] = [30, 86_400_000];
const SERIES = [
  {
    field: "agentTimeline",
    label: "Failed hosts",
    where: '{status: {progress: {currentStage: {eq: "Failed"}}}}',
    list: ["agents"],
    filter: ["status.progress.currentStage=Failed"],
  },
  {
    field: "azureMachineTimeline",
    label: "Failed VMs",
    where: '{status: {vmState: {eq: "Failed"}}}',
    list: ["azuremachines"],
    filter: ["status.vmState=Failed"],
  },
  {
    field: "policyTimeline",
    label: "Violated policies",
    where: '{isRoot: {eq: true}, status: {compliant: {eq: "NonCompliant"}}}',
    list: ["policies"],
    filter: ["status.compliant=NonCompliant", "isRoot=true"],
  },
];

export function trendOperation() {
  const end = Date.parse(setting("at") ?? "");
  const since = end ? new Date(end - DAYS * DAY).toISOString() : `-${DAYS}d`;
  const fields = SERIES.map(
    ({ field, where }) =>
      `${field}(source: $source, since: $since, until: $until, step: "1d", where: ${where}) { at count }`,
  );
  return operation(
    "Trend",
    { source: ["String", setting("source")], since: ["DateTime!", since], until: ["DateTime", setting("at")] },
    fields.join("\n"),
  );
}

/** @param {typeof SERIES[number]} series @param {{at: string, count: number}[]} points @param {Gap[]} gaps */
function strip({ field, label, list, filter }, points, gaps) {
  const peak = Math.max(...points.map((point) => point.count));
  const own = gaps.filter((gap) => `${gap.kind}Timeline`.toLowerCase() === field.toLowerCase());
  const columns = points.map(({ at, count }) => {
    const isUnsure = own.some(({ since, until }) => (!since || since <= at) && (!until || at < until));
    const title = `${moment(at)} UTC: ${isUnsure && !count ? "not observed" : number(count)}`;
    // The time control reaches the same moments by keyboard, without thirty stops a row.
    const column = h("a", { href: linkTo(list, { at, filter }), title, tabindex: -1, class: isUnsure && "unsure" });
    column.style.setProperty("--share", String(count / (peak || 1)));
    return column;
  });
  return [
    h("div", {}, h("div", {}, label), muted(peak ? `up to ${number(peak)}` : "none")),
    h("div", { class: "columns" }, columns),
  ];
}

/** @param {Answer} answer */
function chart({ data, gaps }) {
  const shown = SERIES.filter(({ field }) => data[field]?.length);
  const points = data[shown[0]?.field ?? ""];
  if (!points) return empty("Nothing to show", "Nothing was wrong on these days, or they were not observed.");
  const marks = new Set([0, points.length >> 1, points.length - 1].map((index) => day(points[index].at)));
  return h(
    "figure",
    { class: "trend" },
    shown.map((series) => strip(series, data[series.field], gaps)),
    h(
      "figcaption",
      {},
      [...marks].map((mark) => muted(mark)),
    ),
  );
}

/** @param {Outcome | undefined} outcome */
export function trend(outcome) {
  return card(`Trouble over ${DAYS} days`, whenLoaded(outcome, chart), muted("Choose a day to see it"));
}
