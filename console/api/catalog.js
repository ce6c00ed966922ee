// The kinds that the gateway mirrors. Lists and objects' pages are made from these descriptions alone.

import { linkTo } from "../route.js";
import { ask, rest } from "./client.js";

/** @type {{kinds: Kind[], sources: {name: string, imported: boolean}[], reports: ReportInfo[]}} */
export const catalog = { kinds: [], sources: [], reports: [] };

export async function loadCatalog() {
  const query = "{ sources { name imported } reports { name description kind } }";
  const { items } = await (await rest("kinds")).json();
  const { data } = await ask({ query, variables: {} });
  Object.assign(catalog, { kinds: items, ...data });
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

/**
 * The printer columns, the main ones first, less those that repeat the name. Each has an alias that can be no
 * field's name, as those start in lower case.
 * @param {Kind} kind
 */
export function columnsOf(kind) {
  return kind.columns
    .filter((column) => !/^\.?metadata\.name(space)?$/.test(column.path))
    .map((column) => (column.name === "Age" ? { ...column, name: "Created" } : column))
    .sort((one, other) => one.priority - other.priority)
    .map((column) => ({ ...column, alias: column.name.replace(/[^A-Za-z\d]/g, "").replace(/^(?![A-Z])/, "_") }))
    .map((column, index, all) => {
      const isTaken = all.findIndex((other) => other.alias === column.alias) < index;
      return isTaken ? { ...column, alias: `${column.alias}_${index}` } : column;
    });
}

/** Selects a kind's columns, each under its alias. @param {Kind} kind */
export function columnFields(kind) {
  return columnsOf(kind)
    .map(({ alias, path }) => `${alias}: raw(path: ${JSON.stringify(path)})`)
    .join("\n");
}
