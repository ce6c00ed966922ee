// The kinds that the gateway mirrors. Lists and objects' pages are made from these descriptions alone.

import { linkTo } from "../route.js";
import { ask, rest } from "./client.js";

/** @type {{kinds: Kind[], sources: {name: string, imported: boolean}[]}} */
export const catalog = { kinds: [], sources: [] };

export async function loadCatalog() {
  const { items } = await (await rest("kinds")).json();
  const { data } = await ask({ query: "{ sources { name imported } }", variables: {} });
  Object.assign(catalog, { kinds: items, sources: data.sources });
}

/** @param {string | null | undefined} name */
export function kindNamed(name) {
  return catalog.kinds.find((kind) => kind.name === name);
}

/** The source is in the path, as the setting `source` would narrow every later page. @param {Address} address */
export function objectLink({ kind, source, namespace, name }, /** @type {Settings} */ settings = {}) {
  return linkTo([kindNamed(kind)?.plural ?? kind, source, ...(namespace ? [namespace] : []), name], settings);
}

/** The fields that `addressOf` needs. */
export const ADDRESS = "__typename source metadata { namespace name }";

/** @param {Json} node @returns {Address} */
export function addressOf(node) {
  return { kind: node.__typename, source: node.source, ...node.metadata };
}

/** The printer columns, the main ones first, less those that repeat the name. @param {Kind} kind */
export function columnsOf(kind) {
  return kind.columns
    .filter((column) => !/^\.?metadata\.name(space)?$/.test(column.path))
    .map((column) => (column.name === "Age" ? { ...column, name: "Created (UTC)" } : column))
    .sort((one, other) => one.priority - other.priority);
}

/** Selects columns as `c0`, `c1` and so on. @param {Kind["columns"]} columns */
export function columnFields(columns) {
  return columns.map((column, index) => `c${index}: raw(path: ${JSON.stringify(column.path)})`).join("\n");
}
