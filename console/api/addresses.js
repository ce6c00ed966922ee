// How an object is named in a query and in a link.

import { linkTo } from "../route.js";
import { catalog, kindNamed } from "./catalog.js";

/** Selects what people call an object of this kind, or of any kind. @param {Kind} [kind] @returns {string} */
export function titleField(kind) {
  if (kind) return kind.title ? `title: raw(path: ${JSON.stringify(kind.title)})` : "";
  const titled = catalog.kinds.filter(({ title }) => title);
  return titled.map((each) => `... on ${each.name} { ${titleField(each)} }`).join(" ");
}

/** Selects what `addressOf` needs, of an object of this kind or of any kind. @param {Kind} [kind] */
export function addressFields(kind) {
  return `__typename source metadata { namespace name } ${titleField(kind)}`.trim();
}

/** @param {Json} node @returns {Address} */
export function addressOf(node) {
  return { kind: node.__typename, source: node.source, title: node.title, ...node.metadata };
}

/** The source is in the path, as the setting `source` would narrow every later page. @param {Address} address */
export function objectLink({ kind, source, namespace, name }, /** @type {Settings} */ settings = {}) {
  return linkTo([kindNamed(kind)?.plural ?? kind, source, ...(namespace ? [namespace] : []), name], settings);
}

/** @param {Omit<Address, "kind">} cluster @param {Settings} settings */
export function clusterLink({ source, namespace, name }, settings = {}) {
  return linkTo(["fleet", source, ...(namespace ? [namespace] : []), name], settings);
}

/** The kinds whose objects each stand for one of the fleet's clusters. */
export const CLUSTER_KINDS = ["ClusterDeployment", "Cluster", "ManagedCluster"];
