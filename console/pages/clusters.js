// The fleet's clusters, those with the most problems first.

import { clusterLink } from "../api/addresses.js";
import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { choiceSetting, textSetting } from "../parts/controls.js";
import { empty } from "../parts/layout.js";
import { numberedPager, pageParameters, pageVariables } from "../parts/paging.js";
import { problemFields, problemObject } from "../parts/problem-table.js";
import { table } from "../parts/table.js";
import { badge, cell, muted, prose } from "../parts/values.js";
import { queryString, setting } from "../route.js";
import { bytes, counted, heading, number } from "../words.js";

export const CAPACITY = "capacity { hostCount vmCount cpuCount memoryBytes unknownCount }";
const CLUSTERS = 25;

/** Selects what `clusterTable` needs without the capacity. */
export function clusterFields() {
  return `source namespace name\nproblems { ${problemFields()} }`;
}

/** The first, with the others folded away. @param {Json[]} problems */
function problemLines(problems) {
  const lines = problems.map((problem) =>
    h(
      "div",
      { class: "problem", title: problem.message },
      heading(problem.rule),
      ": ",
      problemObject(problem),
      " ",
      muted(prose(problem.message)),
    ),
  );
  const [first, ...rest] = lines;
  return rest.length < 2 ? lines : [first, h("details", {}, h("summary", {}, `${rest.length} more`), rest)];
}

/**
 * A total leaves out the machines whose size is unknown, and is then only a lower bound.
 * @param {number} total @param {number} unknownCount @param {(total: number) => string} say
 */
function totalCell(total, unknownCount, say) {
  if (unknownCount === 0) return total > 0 ? say(total) : cell(null);
  if (total === 0) return muted("unknown");
  return h("span", { title: `Without ${counted(unknownCount, "machine")} of unknown size` }, `≥ ${say(total)}`);
}

/** @param {Json} capacity */
function capacityCells({ hostCount, vmCount, cpuCount, memoryBytes, unknownCount }) {
  return [
    cell(hostCount || null),
    cell(vmCount || null),
    totalCell(cpuCount, unknownCount, number),
    totalCell(memoryBytes, unknownCount, bytes),
  ];
}

/** @param {Json[]} clusters @param {boolean} withCapacity */
export function clusterTable(clusters, withCapacity) {
  if (clusters.length === 0) return empty("No clusters", "None matches, or none had been seen at this moment.");
  const measures = withCapacity ? ["Hosts", "VMs", "Cores", "Memory"] : [];
  const rows = clusters.map((cluster) => {
    const { source, namespace, name, problems } = cluster;
    const cells = [
      h(
        "a",
        {
          class: "name",
          href: clusterLink(cluster),
          title: `${namespace ? `In ${namespace}, from` : "From"} ${source}`,
        },
        name,
      ),
      problems.length > 0 ? badge(counted(problems.length, "problem"), "bad") : badge("No problems", "good"),
      ...(withCapacity ? capacityCells(cluster.capacity) : []),
      problems.length > 0 ? h("div", { class: "problems" }, problemLines(problems)) : cell(null),
    ];
    return { key: `${source}/${namespace}/${name}`, cells };
  });
  const sizes = measures.map((title) => ({ title, numeric: true }));
  return h(
    "div",
    { class: "clusters" },
    table([{ title: "Cluster" }, { title: "Health" }, ...sizes, { title: "Problems" }], rows),
  );
}

/** @returns {Page} */
export function clustersPage() {
  const [source, asOf, search] = ["source", "at", "search"].map(setting);
  const hasProblems = setting("problems") === "true" || undefined;
  const sort = setting("sort") === "name" ? "name" : "problems";
  return {
    title: "Clusters",
    subtitle: "Every cluster of the fleet, with its capacity and its problems.",
    controls: () =>
      h(
        "div",
        { class: "controls" },
        textSetting("search", "Search", "Name"),
        choiceSetting("problems", "Show", [
          ["", "All clusters"],
          ["true", "Those with problems"],
        ]),
        choiceSetting("sort", "Order", [
          ["", "Most problems first"],
          ["name", "By name"],
        ]),
      ),
    rest: `fleetclusters${queryString({ source, asOf, search, sort, hasProblems: hasProblems && "true", ...pageParameters(CLUSTERS) })}`,
    operation: operation(
      "Clusters",
      {
        source: ["String", source],
        asOf: ["DateTime", asOf],
        search: ["String", search],
        hasProblems: ["Boolean", hasProblems],
        ...pageVariables(CLUSTERS),
      },
      `fleetClusters(source: $source, asOf: $asOf, search: $search, hasProblems: $hasProblems, orderBy: ${sort.toUpperCase()}, first: $first, offset: $offset) {
        totalCount
        nodes {
          ${clusterFields()}
          ${CAPACITY}
        }
      }`,
    ),
    draw: ({
      data: {
        fleetClusters: { nodes, totalCount },
      },
    }) =>
      h(
        "section",
        { class: "card" },
        clusterTable(nodes, true),
        totalCount > 0 && numberedPager(totalCount, CLUSTERS, "cluster"),
      ),
  };
}
