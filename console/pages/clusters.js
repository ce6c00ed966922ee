// The fleet's clusters, those with the most problems first.

import { objectLink } from "../api/catalog.js";
import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { textSetting } from "../parts/controls.js";
import { cursorPager, empty, PAGE_INFO, table } from "../parts/layout.js";
import { PAGING, paging } from "../parts/paging.js";
import { badge, muted } from "../parts/values.js";
import { queryString, setting } from "../route.js";
import { bytes, counted, number } from "../words.js";

export const CLUSTER = `source namespace name
  clusterDeployment { __typename }
  cluster { __typename }
  capacity { hosts vms cpuCores memoryBytes }
  problems { kind namespace name message }`;

/** @param {Json} cluster @param {number} shown */
function problemsOf({ source, namespace, name, problems }, shown) {
  if (problems.length === 0) return muted("–");
  const line = (/** @type {Json} */ problem) =>
    h(
      "div",
      { class: "problem", title: problem.message },
      h(
        "a",
        { href: objectLink({ source, ...problem }) },
        problem.kind,
        " ",
        problem.name.replace(/^([\da-f]{8})-[\da-f-]{27}$/, "$1"),
      ),
      " ",
      muted(problem.message),
    );
  const [rest, key] = [problems.slice(shown), `${source}/${namespace}/${name}`];
  return [
    problems.slice(0, shown).map(line),
    rest.length > 0 &&
      h("details", { "data-key": key }, h("summary", { "data-key": key }, `${rest.length} more`), rest.map(line)),
  ];
}

/** @param {Json[]} clusters @param {boolean} withCapacity */
export function clusterTable(clusters, withCapacity) {
  if (clusters.length === 0) return empty("No clusters", "None matches, or none had been seen at this moment.");
  const measures = withCapacity ? ["Hosts", "VMs", "Cores", "Memory"] : [];
  const rows = clusters.map((cluster) => {
    const kind = (cluster.clusterDeployment ?? cluster.cluster)?.__typename ?? "ManagedCluster";
    const [{ hosts, vms, cpuCores, memoryBytes }, count] = [cluster.capacity, cluster.problems.length];
    const capacity = [hosts, vms, cpuCores].map((amount) => (amount ? number(amount) : muted("–")));
    return [
      h(
        "a",
        { class: "name", href: objectLink({ ...cluster, kind }), title: `${kind} in ${cluster.source}` },
        cluster.name,
      ),
      count ? badge(counted(count, "problem"), "bad") : badge("No problems", "good"),
      ...(withCapacity ? [...capacity, memoryBytes ? bytes(memoryBytes) : muted("–")] : []),
      h("div", { class: "problems" }, problemsOf(cluster, 2)),
    ];
  });
  return table(
    [
      { title: "Cluster" },
      { title: "Health" },
      ...measures.map((title) => ({ title, numeric: true })),
      { title: "Problems" },
    ],
    rows,
  );
}

/** @returns {Page} */
export function clustersPage() {
  const [source, asOf, search] = ["source", "at", "search"].map(setting);
  return {
    title: "Clusters",
    subtitle: "Every cluster of the fleet, those with the most problems first.",
    controls: h("div", { class: "controls" }, textSetting("search", "Search", "Name")),
    rest: `fleetclusters${queryString({ source, asOf, search, sort: "problems" })}`,
    operation: operation(
      "Clusters",
      { source: ["String", source], asOf: ["DateTime", asOf], search: ["String", search], ...paging(25) },
      `fleetClusters(source: $source, asOf: $asOf, search: $search, orderBy: PROBLEMS, ${PAGING}) {
        totalCount
        ${PAGE_INFO}
        nodes {
          ${CLUSTER}
        }
      }`,
    ),
    draw: ({ fleetClusters: { nodes, totalCount, pageInfo } }) =>
      h("section", { class: "card" }, clusterTable(nodes, true), cursorPager(counted(totalCount, "cluster"), pageInfo)),
  };
}
