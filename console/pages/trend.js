// How much was wrong over the last month. Each column leads to the objects behind it, as they were then.

import { operation } from "../api/operation.js";
import { DAY, timestamp } from "../clock.js";
import { h } from "../dom.js";
import { card, empty, whenLoaded } from "../parts/layout.js";
import { muted } from "../parts/values.js";
import { setting } from "../route.js";
import { day, moment, number } from "../words.js";
import { headlineLink, headlines, headlineWhere } from "./headlines.js";

/** @typedef {{at: string, count: number, observed: boolean}} Point */

const DAYS = 30;

/** @param {string} [cutoff] @returns {Question} */
export function trendQuestion(cutoff) {
  const until = setting("at");
  const since = cutoff ?? (until ? timestamp(Date.parse(until) - DAYS * DAY) : `-${DAYS}d`);
  const fields = headlines().map(
    (headline) =>
      `${headline.field}Timeline(source: $source, since: $since, until: $until, step: "1d", where: ${headlineWhere(headline)}) { at count observed }`,
  );
  /** @type {Variables} */
  const variables = { source: ["String", setting("source")], since: ["DateTime!", since], until: ["DateTime", until] };
  return { operation: operation("Trend", variables, fields.join("\n")), fromCutoff: trendQuestion };
}

/** @param {Point} point */
function countWords({ count, observed }) {
  if (observed) return number(count);
  return count > 0 ? `not observed, last known ${number(count)}` : "not observed";
}

/** @param {Point[]} points @param {number} peak */
function peakWords(points, peak) {
  if (peak > 0) return `up to ${number(peak)}`;
  if (points.every((point) => point.observed)) return "none";
  return points.some((point) => point.observed) ? "none when observed" : "not observed";
}

/** @param {import("./headlines.js").Headline} headline @param {Point[]} points */
function strip(headline, points) {
  const peak = Math.max(...points.map((point) => point.count));
  const columns = points.map((point) => {
    const { at, count, observed } = point;
    const title = `${moment(at)} UTC: ${countWords(point)}`;
    // The time control reaches the same moments by keyboard, without thirty stops a row.
    const style = { "--share": count / (peak || 1) };
    return h("a", { href: headlineLink(headline, { at }), title, tabindex: -1, class: !observed && "unsure", style });
  });
  return [
    h("div", {}, h("div", {}, headline.label), muted(peakWords(points, peak))),
    h("div", { class: "columns" }, columns),
  ];
}

/** @param {Answer} answer */
function chart({ data, errors }) {
  if (errors.length > 0) return empty("This part cannot be shown", errors[0]?.message);
  const series = headlines().map((headline) => ({ headline, points: data[`${headline.field}Timeline`] }));
  const shown = series.filter(({ points }) => points.length > 0);
  const points = shown[0]?.points;
  if (!points) return empty("Nothing to show", "These days were not observed.");
  const marks = new Set([0, points.length >> 1, points.length - 1].map((index) => day(points[index].at)));
  return h(
    "figure",
    { class: "trend" },
    shown.map(({ headline, points }) => strip(headline, points)),
    h(
      "figcaption",
      {},
      [...marks].map((mark) => muted(mark)),
    ),
  );
}

/** @param {Outcome | undefined} outcome */
export function trend(outcome) {
  const cutoff = outcome?.answer?.cutoff;
  const title = cutoff ? `Trouble since ${day(cutoff)}, where history begins` : `Trouble over ${DAYS} days`;
  return card(title, whenLoaded(outcome, chart), muted("Choose a day to see it"));
}
