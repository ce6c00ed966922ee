// The fleet's clusters, those with the most problems first.

import { objectLink } from "../api/catalog.js";
import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { choiceSetting, textSetting } from "../parts/controls.js";
import { cursorPager, empty, PAGE_INFO, table } from "../parts/layout.js";
import { PAGING, paging } from "../parts/paging.js";
import { badge, cell, muted, nameLink, prose } from "../parts/values.js";
import { queryString, setting } from "../route.js";
import { bytes, counted, heading, number } from "../words.js";

export const CLUSTER = `source namespace name
  clusterDeployment { __typename }
  cluster { __typename }
  problems { rule kind namespace name message }`;
export const CAPACITY = "capacity { hostCount vmCount cpuCount memoryBytes unknownCount }";

/** @param {Json} cluster @param {number} shown */
export function problemsOf({ source, namespace, name, problems }, shown) {
  const line = (/** @type {Json} */ problem) => {
    const [address, title] = [{ source, ...problem }, `${problem.kind} ${problem.name}: ${problem.message}`];
    const words = muted(prose(problem.message));
    return h("div", { class: "problem", title }, heading(problem.rule), ": ", nameLink(address), " ", words);
  };
  const [rest, key] = [problems.slice(shown), `${source}/${namespace}/${name}`];
  if (rest.length < 2) return problems.map(line);
  return [
    problems.slice(0, shown).map(line),
    h("details", { "data-key": key }, h("summary", { "data-key": key }, `${rest.length} more`), rest.map(line)),
  ];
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
  const measures = withCapacity ? ["Hosts", "VMs", "CPUs", "Memory"] : [];
  const rows = clusters.map((cluster) => {
    const kind = (cluster.clusterDeployment ?? cluster.cluster)?.__typename ?? "ManagedCluster";
    const count = cluster.problems.length;
    return [
      h(
        "a",
        { class: "name", href: objectLink({ ...cluster, kind }), title: `${kind} in ${cluster.source}` },
        cluster.name,
      ),
      count ? badge(counted(count, "problem"), "bad") : badge("No problems", "good"),
      ...(withCapacity ? capacityCells(cluster.capacity) : []),
      count ? h("div", { class: "problems" }, problemsOf(cluster, 1)) : cell(null),
    ];
  });
  return h(
    "div",
    { class: "clusters" },
    table(
      [
        { title: "Cluster" },
        { title: "Health" },
        ...measures.map((title) => ({ title, numeric: true })),
        { title: "Problems" },
      ],
      rows,
    ),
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
    controls: h(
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
    rest: `fleetclusters${queryString({ source, asOf, search, sort, hasProblems: hasProblems && "true" })}`,
    operation: operation(
      "Clusters",
      {
        source: ["String", source],
        asOf: ["DateTime", asOf],
        search: ["String", search],
        hasProblems: ["Boolean", hasProblems],
        ...paging(25),
      },
      `fleetClusters(source: $source, asOf: $asOf, search: $search, hasProblems: $hasProblems, orderBy: ${sort.toUpperCase()}, ${PAGING}) {
        totalCount
        ${PAGE_INFO}
        nodes {
          ${CLUSTER}
${CAPACITY}
        }
      }`,
    ),
    draw: ({ fleetClusters: { nodes, totalCount, pageInfo } }) =>
      h(
        "section",
        { class: "card" },
        clusterTable(nodes, true),
        totalCount > 0 && cursorPager(counted(totalCount, "cluster"), pageInfo),
      ),
  };
}
