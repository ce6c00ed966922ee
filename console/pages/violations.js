// The clusters that violate a policy. A root policy names them, and each cluster's replica has the messages.

import { addressOf, clusterLink, objectLink } from "../api/addresses.js";
import { ask } from "../api/client.js";
import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { card } from "../parts/layout.js";
import { numberedPager, offsetOf } from "../parts/paging.js";
import { table } from "../parts/table.js";
import { BLANK, badge, cell, muted } from "../parts/values.js";
import { setting } from "../route.js";
import { number } from "../words.js";

/** @typedef {{total: number, isReported: boolean, clusters: {name: string, replica?: Json}[]}} Violations */

const CLUSTERS = 10;
/** The setting with this list's page number. A relation's list has the usual one. */
const PAGE = "violations";
const VIOLATED = "NonCompliant";
const CLUSTER_LABEL = "policy.open-cluster-management.io/cluster-name";
const HEADINGS = [{ title: "Cluster" }, { title: "Message" }, { title: "Reported" }, { title: "Replica" }];

/** What `findViolations` needs besides `raw`. The root's own list may be missing, or behind its replicas. */
export function violationFields() {
  return `isRoot
    violating: replicas(where: {status: {compliant: {eq: "${VIOLATED}"}}}) { groups(by: ["metadata.namespace"]) { key } }`;
}

/** @param {Json} value @returns {Json[]} */
function violatedItems(value) {
  return Array.isArray(value) ? value.filter((item) => item?.compliant === VIOLATED) : [];
}

/** The page's share of them. @param {Address} address @param {Json} policy @param {AbortSignal} signal @returns {Promise<Violations>} */
export async function findViolations({ source, namespace, name }, policy, signal) {
  const { metadata, status } = policy.raw;
  const isReported = Boolean(status?.compliant);
  if (!policy.isRoot) {
    const own = { name: metadata.labels?.[CLUSTER_LABEL] ?? namespace ?? "", replica: { details: status?.details } };
    const clusters = status?.compliant === VIOLATED ? [own] : [];
    return { total: clusters.length, isReported, clusters };
  }
  // A replica is in the namespace of its cluster's name.
  const named = violatedItems(status?.status).map(({ clustername }) => String(clustername));
  const found = (policy.violating?.groups ?? []).map((/** @type {Json} */ { key }) => key[0]);
  const all = [...new Set([...named, ...found])].sort();
  const offset = offsetOf(CLUSTERS, PAGE);
  const names = all.slice(offset, offset + CLUSTERS);
  if (names.length === 0) return { total: all.length, isReported, clusters: [] };

  const where = { metadata: { name: { eq: `${namespace}.${name}` }, namespace: { in: names } } };
  const replicas = operation(
    "Replicas",
    { source: ["String", source], asOf: ["DateTime", setting("at")], where: ["PolicyFilter", where] },
    `policies(source: $source, asOf: $asOf, where: $where) {
      nodes { __typename source metadata { namespace name } details: raw(path: "status.details") }
    }`,
  );
  const { nodes } = (await ask(replicas, signal)).data.policies;
  const replicaIn = (/** @type {string} */ cluster) =>
    nodes.find((/** @type {Json} */ node) => node.metadata.namespace === cluster);
  return {
    total: all.length,
    isReported,
    clusters: names.map((cluster) => ({ name: cluster, replica: replicaIn(cluster) })),
  };
}

/** @param {Violations["clusters"][number]} cluster @param {string} source */
function row({ name, replica }, source) {
  const templates = violatedItems(replica?.details);
  const messages = templates.map(({ templateMeta, history }) =>
    h(
      "div",
      { class: "prose" },
      templates.length > 1 && h("b", {}, `${templateMeta?.name}: `),
      cell(history?.[0]?.message),
    ),
  );
  const absence = muted(
    replica
      ? "Its replica has no message."
      : "Its replica, which has the message, is not mirrored or is hidden from you.",
  );
  const cells = [
    h("a", { class: "name", href: clusterLink({ source, name }) }, name),
    messages.length > 0 ? messages : absence,
    cell(templates[0]?.history?.[0]?.lastTimestamp),
    replica?.metadata ? h("a", { href: objectLink(addressOf(replica)) }, "Open") : BLANK,
  ];
  return { key: name, cells };
}

/** @param {Violations} violations @param {string} source */
export function violationsCard({ total, isReported, clusters }, source) {
  if (total === 0) {
    const words = isReported
      ? "No cluster reports a violation of this policy."
      : "No cluster has reported on this policy.";
    return card("Violations", h("p", { class: "muted" }, words));
  }
  const rows = clusters.map((cluster) => row(cluster, source));
  const steps = total > rows.length && numberedPager(total, CLUSTERS, "cluster", PAGE);
  return card(["Violations ", badge(number(total), "bad")], [table(HEADINGS, rows), steps]);
}
