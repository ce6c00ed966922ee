// What the fleet's view adds to the page of an object that stands for a cluster: its problems and its capacity.

import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { card, whenLoaded } from "../parts/layout.js";
import { badge, muted } from "../parts/values.js";
import { setting } from "../route.js";
import { bytes, counted } from "../words.js";
import { CAPACITY, CLUSTER, problemsOf } from "./clusters.js";

/** @param {Address} address @returns {Page["extras"]} */
export function healthExtra({ kind, source, name }) {
  if (!["ClusterDeployment", "Cluster"].includes(kind)) return undefined;
  const health = operation(
    "Health",
    { source: ["String", source], name: ["String", name], asOf: ["DateTime", setting("at")] },
    `fleetClusters(source: $source, name: $name, asOf: $asOf, first: 100) {
      nodes {
        ${CLUSTER}
        ${CAPACITY}
      }
    }`,
  );
  return { health: { operation: health } };
}

/** @param {Json} capacity */
function sizeWords({ hostCount, vmCount, cpuCount, memoryBytes, unknownCount }) {
  const bound = unknownCount > 0 ? "at least " : "";
  const parts = [
    hostCount && counted(hostCount, "host"),
    vmCount && counted(vmCount, "VM"),
    cpuCount && `${bound}${counted(cpuCount, "CPU")}`,
    memoryBytes && `${bound}${bytes(memoryBytes)} of memory`,
    unknownCount > 0 && !cpuCount && !memoryBytes && "CPUs and memory unknown",
  ];
  return parts.filter(Boolean).join(" · ");
}

/** @param {Address} address @param {Outcome | undefined} outcome */
export function clusterHealth({ kind, namespace, name }, outcome) {
  if (!outcome?.answer)
    return card(
      "Health",
      whenLoaded(outcome, () => null),
    );
  const cluster = outcome.answer.data.fleetClusters.nodes.find(
    (/** @type {Json} */ node) =>
      node.name === name &&
      node.namespace === namespace &&
      (node.clusterDeployment ?? node.cluster)?.__typename === kind,
  );
  if (!cluster) return null;
  const count = cluster.problems.length;
  return card(
    ["Health ", count ? badge(counted(count, "problem"), "bad") : badge("No problems", "good")],
    whenLoaded(outcome, () => h("div", { class: "health" }, problemsOf(cluster, 5))),
    muted(sizeWords(cluster.capacity)),
  );
}
