// The first page: what is wrong, and how the fleet stands.

import { CLUSTER_KINDS } from "../api/addresses.js";
import { isForbidden, kindNamed } from "../api/catalog.js";
import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { bars } from "../parts/bars.js";
import { card, empty, whenLoaded } from "../parts/layout.js";
import { badge, toneOf } from "../parts/values.js";
import { linkTo, setting } from "../route.js";
import { counted, number } from "../words.js";
import { clusterFields, clusterTable } from "./clusters.js";
import { headlineLink, headlines, headlineWhere } from "./headlines.js";
import { freshness, noSources } from "./sources.js";
import { trend, trendQuestion } from "./trend.js";

/** @typedef {{key: Json[], count: number}} Group */

const BREAKDOWNS = [
  {
    kind: "Agent",
    field: "agents",
    plural: "agents",
    title: "Hosts by stage",
    noun: "Hosts",
    path: "status.progress.currentStage",
    unset: "Not started",
  },
  {
    kind: "AzureMachine",
    field: "azureMachines",
    plural: "azuremachines",
    title: "VMs by state",
    noun: "VMs",
    path: "status.vmState",
    unset: "No state",
  },
  {
    kind: "Policy",
    field: "policies",
    plural: "policies",
    title: "Compliance",
    noun: "Root policies",
    path: "status.compliant",
    unset: "Not reported",
    rootsOnly: true,
  },
];

/** @param {typeof BREAKDOWNS[number]} breakdown @param {string} [value] */
function listLink({ plural, path, rootsOnly }, value) {
  return linkTo([plural], { filter: [value === undefined ? "" : `${path}=${value}`, rootsOnly ? "isRoot=true" : ""] });
}

/** @param {string} label @param {number | undefined} count @param {string} href @param {Child} [note] */
function tile(label, count, href, note) {
  return h(
    "div",
    { class: "card tile" },
    h("a", { href }, label, h("strong", {}, count === undefined ? "–" : number(count))),
    note,
  );
}

/** @param {Json} data @param {string} kind */
function problemBadge(data, kind) {
  const headline = headlines().find((known) => known.kind === kind);
  if (!headline) return null;
  const count = data[`${headline.field}Problems`]?.totalCount;
  if (count === undefined) return badge("Problems unknown", "warn");
  return count > 0 && h("a", { class: "badge bad", href: headlineLink(headline) }, `${number(count)} ${headline.word}`);
}

/** @param {Answer} answer @param {Record<string, Outcome>} extras */
function draw({ data }, extras) {
  if (data.sources.length === 0) return noSources();
  const groupsOf = (/** @type {string} */ field) => /** @type {Group[]} */ (data[field]?.groups ?? []);
  const tiles = BREAKDOWNS.map((breakdown) => {
    if (isForbidden({ kinds: [breakdown.kind] }))
      return tile(breakdown.noun, undefined, listLink(breakdown), badge("No access"));
    const note = problemBadge(data, breakdown.kind);
    return tile(breakdown.noun, data[breakdown.field]?.totalCount, listLink(breakdown), note);
  });
  const charts = BREAKDOWNS.filter(({ kind }) => !isForbidden({ kinds: [kind] })).map((breakdown) => {
    const rows = groupsOf(breakdown.field).map(({ key: [value], count }) => ({
      label: value || breakdown.unset,
      href: listLink(breakdown, value ?? ""),
      values: [count],
      tone: toneOf(value),
    }));
    return card(breakdown.title, rows.length ? bars([{ bars: rows }], number) : h("p", { class: "muted" }, "None"));
  });
  const clusters = extras.clusters?.answer?.data.fleetClusters;
  const total = isForbidden({ kinds: CLUSTER_KINDS }) ? undefined : data.fleetClusters?.totalCount;
  const all = total > 0 && h("a", { href: linkTo(["fleet"]) }, `All ${counted(total, "cluster")}`);
  const troubled =
    clusters?.totalCount > 0 &&
    h(
      "a",
      { class: "badge bad", href: linkTo(["fleet"], { problems: "true" }) },
      `${number(clusters.totalCount)} in trouble`,
    );
  const worst = () => (troubled || !total ? clusterTable(clusters.nodes, false) : empty("No cluster has a problem"));
  return [
    h(
      "div",
      { class: "tiles" },
      tile("Clusters", total, linkTo(["fleet"]), isForbidden({ kinds: CLUSTER_KINDS }) ? badge("No access") : troubled),
      tiles,
    ),
    h(
      "div",
      { class: "split" },
      h(
        "div",
        { class: "stack" },
        card("Clusters, problems first", whenLoaded(extras.clusters, worst), all),
        headlines().length > 0 && trend(extras.trend),
      ),
      h(
        "div",
        { class: "stack" },
        charts,
        card(
          setting("at") ? "Sources, now" : "Sources",
          freshness(data.sources),
          h("a", { href: linkTo(["sources"]) }, "Details"),
        ),
      ),
    ),
  ];
}

/** @returns {Page} */
export function overviewPage() {
  const breakdowns = BREAKDOWNS.map(
    ({
      field,
      path,
      rootsOnly,
    }) => `${field}(source: $source, asOf: $asOf${rootsOnly ? ", where: {isRoot: {eq: true}}" : ""}) {
      totalCount
      groups(by: ["${path}"]) { key count }
    }`,
  );
  const problemCounts = headlines().map(
    (headline) =>
      `${headline.field}Problems: ${kindNamed(headline.kind)?.listField}(source: $source, asOf: $asOf, where: ${headlineWhere(headline)}) { totalCount }`,
  );
  /** @type {Parameters<typeof operation>[1]} */
  const scope = { source: ["String", setting("source")], asOf: ["DateTime", setting("at")] };
  const clusters = `fleetClusters(source: $source, asOf: $asOf, hasProblems: true, orderBy: PROBLEMS, first: 7) {
    totalCount
    nodes {
      ${clusterFields()}
    }
  }`;
  return {
    title: "Overview",
    operation: operation(
      "Overview",
      scope,
      // `sources` is first, as the page can do without any of the others.
      `sources { name kinds { state confirmedAt } }\nfleetClusters(source: $source, asOf: $asOf) { totalCount }\n${breakdowns.join("\n")}\n${problemCounts.join("\n")}`,
    ),
    extras: {
      clusters: { operation: operation("Clusters", scope, clusters) },
      ...(headlines().length > 0 && { trend: { ...trendQuestion(), isHistory: true } }),
    },
    draw,
  };
}
