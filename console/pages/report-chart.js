// A chart for a report: its durations where it measures any, and else its rows counted by what sets them apart.

import { bars } from "../parts/bars.js";
import { card } from "../parts/layout.js";
import { muted, toneOf } from "../parts/values.js";
import { duration, heading, number } from "../words.js";

const MOST = 12;
const MEASURES = ["p50Seconds", "p95Seconds", "nonCompliantSeconds", "unobservedSeconds"];
const CATEGORIES = ["failingValidations", "stage", "healthy", "result", "reason", "version", "cpuCores"];

/** @param {string} title @param {Parameters<typeof bars>[0]} rows @param {(value: number) => string} say @param {string[]} [measures] */
function largest(title, rows, say, measures) {
  const sorted = rows.toSorted((one, other) => (other.values[0] ?? 0) - (one.values[0] ?? 0));
  return card(
    title,
    bars(sorted.slice(0, MOST), say, measures),
    rows.length > MOST && muted(`The largest ${MOST} of ${number(rows.length)}`),
  );
}

/** @param {{name: string, type: string}[]} columns @param {Json[]} rows */
export function reportChart(columns, rows) {
  const names = columns.map((column) => column.name);
  const measures = MEASURES.filter((name) => names.includes(name));
  if (measures.length) {
    const labels = columns.filter(
      ({ name, type }) => /string|json/i.test(type) && !["source", "namespace", "lastState"].includes(name),
    );
    const series = rows.map((row) => ({
      label: labels.map(({ name }) => row[name] ?? "none").join(" · ") || "All",
      values: measures.map((name) => row[name] ?? 0),
    }));
    return largest("Durations", series, duration, measures.map(heading));
  }
  const category = CATEGORIES.find((name) => rows.some((row) => row[name] != null));
  if (!category) return null;
  const counts = new Map();
  for (const value of rows.flatMap((row) => row[category])) counts.set(value, (counts.get(value) ?? 0) + 1);
  /** @type {Parameters<typeof bars>[0]} */
  const series = [...counts].map(([value, count]) => ({
    label: String(value ?? "none"),
    values: [count],
    tone: toneOf(value) === "plain" ? "busy" : toneOf(value),
  }));
  return largest(heading(category), series, number);
}
