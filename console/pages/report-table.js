// A report's table. A report comes whole, so it is sorted and paged here.

import { clusterLink } from "../api/addresses.js";
import { catalog } from "../api/catalog.js";
import { headingOf, isNumber } from "../api/fields.js";
import { h } from "../dom.js";
import { numberedPager, offsetOf } from "../parts/paging.js";
import { table } from "../parts/table.js";
import { BLANK, badge, briefCell, cell, nameLink, prose, time } from "../parts/values.js";
import { setting } from "../route.js";
import { dateOrMoment, heading } from "../words.js";

const ROWS = 50;
const PROSE = ["message", "stateInfo", "controls"];
/** A null in these means that the gateway cannot tell, where a dash would read as "nothing wrong". */
const VERDICTS = ["healthy", "driftedCount"];
/** @type {Record<string, string>} */
const LINKS = { policy: "Policy", machine: "Machine", infraEnv: "InfraEnv", job: "AnsibleJob" };

/** In the order that the URL asks for, with missing values last. @param {Json[]} rows */
export function sortedRows(rows) {
  const sort = setting("sort");
  if (!sort) return rows;
  const [name, sign] = [sort.replace(/^-/, ""), sort.startsWith("-") ? -1 : 1];
  return rows.toSorted(({ [name]: one }, { [name]: other }) => {
    if (one == null || other == null) return Number(one == null) - Number(other == null);
    return sign * (Number(one > other) - Number(one < other));
  });
}

/** A link to what a cell names, if the row says enough to find it. @param {Json} row @param {string} column @param {string} kind */
function linkIn(row, column, kind) {
  const { source, namespace, [column]: value } = row;
  if (column === "hostname" && source && row.name)
    return nameLink({ kind, source, namespace, name: row.name, title: value });
  if (!source || !value || typeof value !== "string") return null;
  if (column === "name") return nameLink({ kind, source, namespace, name: value });
  if (column === "cluster") {
    const home = kind === "Policy" ? null : (row.clusterNamespace ?? namespace);
    return h("a", { href: clusterLink({ source, namespace: home, name: value }) }, value);
  }
  // A replica may name its root policy without a namespace.
  return LINKS[column] && namespace ? nameLink({ kind: LINKS[column], source, namespace, name: value }) : null;
}

/** @param {Json} row @param {ReportTable["columns"][number]} column @param {string} kind @param {ReportScope} scope */
function reportCell(row, { name, type }, kind, { tz }) {
  const [value, link] = [row[name], linkIn(row, name, kind)];
  if (link) return link;
  if (value && (name === "periodStart" || name === "at")) return dateOrMoment(value, tz);
  if (value && type === "DateTime") return time(value, tz);
  if (VERDICTS.includes(name) && value === null) return badge("Unknown");
  if (name === "stateInfo" && row.message?.includes(value)) return BLANK;
  if (!PROSE.includes(name)) return briefCell(value, name);
  return value && typeof value === "string" ? prose(value) : cell(value);
}

/** What tells the rows apart comes first, and what repeats another column goes. @param {ReportTable} report */
function shownColumns({ columns, rows, scope }) {
  const has = (/** @type {string} */ wanted) => columns.some(({ name }) => name === wanted);
  const isNoise = (/** @type {string} */ name) =>
    name === "clusterNamespace" ||
    (name === "name" && has("hostname") && has("source")) ||
    (name === "source" && catalog.sources.length < 2) ||
    (name === "machine" && rows.every((row) => row.machine === row.name));
  const leading = ["periodStart", "at", ...scope.by, "hostname", "name"];
  const place = (/** @type {string} */ name) =>
    leading.includes(name) ? leading.indexOf(name) : leading.length + Number(name === "job");
  return columns.filter(({ name }) => !isNoise(name)).sort((one, other) => place(one.name) - place(other.name));
}

/** @param {string} name @param {ReportTable["columns"]} columns */
function titleOf(name, columns) {
  if (name === "periodStart") return "Period";
  if (/^[\w-]+[.[]/.test(name)) return headingOf(name);
  return columns.some((other) => name === `${other.name}Seconds`) ? `${heading(name)} time` : heading(name);
}

/** @param {ReportTable} report @param {string} kind */
export function reportTable(report, kind) {
  const [columns, offset] = [shownColumns(report), offsetOf(ROWS)];
  const headings = columns.map(({ name, type, description }) => ({
    title: titleOf(name, columns),
    hint: `${name}: ${description}`,
    sortKey: name,
    numeric: isNumber(type),
    isProse: PROSE.includes(name),
    isKept: report.scope.by.includes(name),
  }));
  const names = columns.filter(({ type }) => type === "String").map(({ name }) => name);
  const rows = sortedRows(report.rows)
    .slice(offset, offset + ROWS)
    .map((row) => ({
      key: JSON.stringify([row.periodStart, row.name, ...names.map((name) => row[name])]),
      cells: columns.map((column) => reportCell(row, column, kind, report.scope)),
    }));
  return h(
    "section",
    { class: "card" },
    table(headings, rows, setting("sort")),
    numberedPager(report.rows.length, ROWS, "row"),
  );
}
