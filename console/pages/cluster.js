// One cluster's story: its problems, its tree, and the timeline of its changes and Events.

import { addressOf, clusterLink, objectLink } from "../api/addresses.js";
import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { tabs } from "../parts/controls.js";
import { card, empty, facts, notice } from "../parts/layout.js";
import { problemFields, problemTable } from "../parts/problem-table.js";
import { noChanges } from "../parts/timeline.js";
import { badge, prose } from "../parts/values.js";
import { linkTo, linkWith, pathOf, queryString, setting } from "../route.js";
import { bytes, counted, number, sentence } from "../words.js";
import { changeFeed, feedTimeline } from "./changes.js";
import { clusterTree, MEMBER } from "./cluster-tree.js";
import { CAPACITY } from "./clusters.js";
import { comparison, comparisonInputs } from "./comparison.js";

/** The fields of a cluster that lead to the objects that it stands on. */
const FOUNDATIONS = ["clusterDeployment", "cluster", "managedCluster"];
const SHOWN_PROBLEMS = 20;
/** The codes with which the API says that a name leads to no one cluster. */
const NOT_THERE = ["NOT_FOUND", "BAD_REQUEST", "AMBIGUOUS"];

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

/** Its size, and the objects that it stands on. @param {Json} cluster */
function factsCard(cluster) {
  const objects = FOUNDATIONS.flatMap((field) => cluster[field] ?? []).map(addressOf);
  /** @type {[string, Child][]} */
  const links = objects.map((address) => [address.kind, h("a", { href: objectLink(address) }, address.name)]);
  return h("section", { class: "card" }, facts([...capacityFacts(cluster.capacity), ...links]));
}

/** @param {Json} problems @param {string} allProblems A link. */
function problemsCard({ nodes, totalCount }, allProblems) {
  if (totalCount === 0) {
    return card(
      ["Problems ", badge("None", "good")],
      h("p", { class: "muted" }, "No rule finds a fault in this cluster."),
    );
  }
  const more = totalCount > nodes.length && h("a", { href: allProblems }, `All ${counted(totalCount, "problem")}`);
  return card(["Problems ", badge(number(totalCount), "bad")], problemTable(nodes), more);
}

/** A problem and a policy know their cluster only by its name. @param {Json[]} clusters */
function namesakes(clusters) {
  const links = clusters.map((cluster) =>
    h("div", {}, h("a", { href: clusterLink(cluster) }, `${cluster.namespace}/${cluster.name}`)),
  );
  return h("section", { class: "card" }, empty("Several clusters have this name", links));
}

/** @param {Answer} answer @param {{source: string, cluster: string}} scope */
function summary({ data, errors, cutoff }, scope) {
  const { named, problems, changes, fleetCluster, fleetClusterTree } = data;
  if (errors.some(({ code }) => code === "AMBIGUOUS")) return namesakes(named.nodes);
  const hasProblems = problems?.totalCount > 0;
  if (!fleetCluster && !changes && !hasProblems)
    return empty("There is no such cluster", prose(sentence(errors[0]?.message ?? "")));

  const absence = `This cluster's own object ${setting("at") ? "did not exist at that moment" : "has been deleted"}, is not mirrored, or is hidden from you.`;
  const narrow = h("a", { href: linkTo(["changes"], scope) }, "Filter these");
  return [
    fleetCluster ? factsCard(fleetCluster) : notice("warn", h("span", {}, absence)),
    problems && (fleetCluster || hasProblems) && problemsCard(problems, linkTo(["problems"], scope)),
    fleetClusterTree && card("Tree", clusterTree(fleetClusterTree, scope.source)),
    changes && card("Changes and Events", changes.nodes.length > 0 ? feedTimeline(changes) : noChanges(cutoff), narrow),
  ];
}

/** @param {Omit<Address, "kind">} address @returns {Page} */
export function clusterPage({ source, namespace, name }) {
  const cluster = namespace ? `${namespace}/${name}` : name;
  const asOf = setting("at");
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
  // Each field but the first may fail: a deleted cluster, for one, has no tree and still has its timeline.
  const fields = `named: fleetClusters(source: $source, name: $bareName, asOf: $asOf) { nodes { source namespace name } }
    fleetCluster(source: $source, name: $name, asOf: $asOf) {
      ${FOUNDATIONS.map((field) => `${field} { __typename source metadata { namespace name } }`).join("\n")}
      ${CAPACITY}
    }
    problems(source: $source, cluster: $name, asOf: $asOf, first: ${SHOWN_PROBLEMS}) {
      totalCount
      nodes { ${problemFields()} }
    }
    fleetClusterTree(source: $source, name: $name, asOf: $asOf) { ${MEMBER} }
    ${feed.field}`;
  /** @type {Variables} */
  const variables = {
    ...feed.variables,
    bareName: ["String", name],
    name: ["String!", cluster],
    asOf: ["DateTime", asOf],
  };
  return {
    ...page,
    rest: `${pathOf(["fleetclusters", ...cluster.split("/"), "tree"])}${queryString({ source, asOf })}`,
    operation: operation("Cluster", variables, fields),
    excuses: ({ data, errors }) => !data.fleetCluster && errors.every(({ code }) => NOT_THERE.includes(code ?? "")),
    draw: (answer) => summary(answer, { source, cluster }),
  };
}
