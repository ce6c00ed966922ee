// One cluster's story: its problems, its tree, and the timeline of its changes and Events.

import { addressOf, objectLink } from "../api/addresses.js";
import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { tabs } from "../parts/controls.js";
import { card, facts, notice } from "../parts/layout.js";
import { problemFields, problemTable } from "../parts/problem-table.js";
import { noChanges } from "../parts/timeline.js";
import { badge } from "../parts/values.js";
import { linkTo, linkWith, pathOf, queryString, setting } from "../route.js";
import { bytes, counted, number } from "../words.js";
import { changeFeed } from "./changes.js";
import { clusterTree, MEMBER } from "./cluster-tree.js";
import { CAPACITY } from "./clusters.js";
import { comparison, comparisonInputs } from "./comparison.js";

/** The fields of a cluster that lead to the objects that it stands on. */
const FOUNDATIONS = ["clusterDeployment", "cluster", "managedCluster"];
const SHOWN_PROBLEMS = 20;

/** @param {Json} capacity @returns {[string, Child][]} */
function capacityFacts({ hostCount, vmCount, cpuCount, memoryBytes, unknownCount }) {
  const total = (/** @type {number} */ amount, /** @type {(amount: number) => string} */ say) => {
    if (unknownCount === 0) return say(amount);
    return amount > 0 ? `at least ${say(amount)}` : "unknown";
  };
  /** @type {[string, Child][]} */
  const machines = [
    ["Hosts", hostCount > 0 && number(hostCount)],
    ["VMs", vmCount > 0 && number(vmCount)],
  ];
  return [
    ...machines.filter(([, count]) => count),
    ["Cores", total(cpuCount, number)],
    ["Memory", total(memoryBytes, bytes)],
  ];
}

/** @param {Json} cluster @param {string} allProblems A link. */
function standing(cluster, allProblems) {
  const objects = FOUNDATIONS.flatMap((field) => cluster[field] ?? []).map(addressOf);
  /** @type {[string, Child][]} */
  const links = objects.map((address) => [address.kind, h("a", { href: objectLink(address) }, address.name)]);
  const { problems } = cluster;
  const verdict = problems.length > 0 ? badge(number(problems.length), "bad") : badge("None", "good");
  const more =
    problems.length > SHOWN_PROBLEMS && h("a", { href: allProblems }, `All ${counted(problems.length, "problem")}`);
  const list =
    problems.length > 0
      ? problemTable(problems.slice(0, SHOWN_PROBLEMS))
      : h("p", { class: "muted" }, "No rule finds a fault in this cluster.");
  return [
    h("section", { class: "card" }, facts([...capacityFacts(cluster.capacity), ...links])),
    card(["Problems ", verdict], list, more),
  ];
}

/** @param {Omit<Address, "kind">} address @returns {Page} */
export function clusterPage({ source, namespace, name }) {
  const [cluster, asOf] = [namespace ? `${namespace}/${name}` : name, setting("at")];
  const isComparing = setting("tab") === "compare";
  const page = {
    title: name,
    subtitle: [h("a", { href: linkTo(["fleet"]) }, "Cluster"), namespace && ` in ${namespace}`, ` · source ${source}`],
    source,
    controls: () => [
      tabs("Views of the cluster", [
        { label: "Summary", href: linkWith({ tab: null, from: null, to: null }), isCurrent: !isComparing },
        { label: "Compare", href: linkWith({ tab: "compare" }), isCurrent: isComparing },
      ]),
      isComparing && h("div", { class: "controls" }, comparisonInputs()),
    ],
  };
  if (isComparing) return { ...page, ...comparison({ source, cluster }) };

  const feed = changeFeed({ source, cluster });
  /** @type {Variables} */
  const variables = { source: ["String", source], name: ["String!", cluster], asOf: ["DateTime", asOf] };
  const state = `fleetCluster(source: $source, name: $name, asOf: $asOf) {
      ${FOUNDATIONS.map((field) => `${field} { __typename source metadata { namespace name } }`).join("\n")}
      ${CAPACITY}
      problems { ${problemFields()} }
    }
    fleetClusterTree(source: $source, name: $name, asOf: $asOf) { ${MEMBER} }`;
  const narrow = h("a", { href: linkTo(["changes"], { cluster, source }) }, "Filter these");
  return {
    ...page,
    rest: `${pathOf(["fleetclusters", ...cluster.split("/"), "tree"])}${queryString({ source, asOf })}`,
    operation: operation("Cluster", { ...feed.variables, ...variables }, `${feed.field}\n${state}`),
    // A deleted cluster has no state, and still has its timeline.
    excused: "NOT_FOUND",
    draw({ data: { fleetCluster, fleetClusterTree, changes }, cutoff }) {
      const absence = asOf ? "This cluster did not exist at that moment." : "This cluster no longer exists.";
      return [
        fleetCluster
          ? standing(fleetCluster, linkTo(["problems"], { cluster, source }))
          : notice("warn", h("span", {}, absence)),
        fleetClusterTree && card("Tree", clusterTree(fleetClusterTree, source)),
        card("Changes and Events", changes.nodes.length > 0 ? feed.draw(changes) : noChanges(cutoff), narrow),
      ];
    },
  };
}
