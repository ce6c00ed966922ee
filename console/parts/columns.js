// The columns of a table of objects.

import { addressFields, addressOf } from "../api/addresses.js";
import { h } from "../dom.js";
import { heading } from "../words.js";
import { badge, briefCell, nameLink } from "./values.js";

/** An Agent's own printer columns lack its size and its state, and show its hostname twice. */
const HOST_COLUMNS = [
  { name: "Cluster", path: "spec.clusterDeploymentName.name" },
  { name: "Approved", path: "spec.approved" },
  { name: "Role", path: "status.role" },
  { name: "State", path: "status.debugInfo.state" },
  { name: "Stage", path: "status.progress.currentStage" },
  { name: "Cores", path: "status.inventory.cpu.count" },
  { name: "Memory", path: "status.inventory.memory.physicalBytes" },
];
/** The name and the namespace have their own columns, and the API cannot read slices or `..`. */
const LEFT_OUT = /^metadata\.name(space)?$|\.\.|\[(?!-1:\])-?\d*:/;

/** The column that every table of a kind starts with. @param {Kind} kind @returns {Column} */
export function nameColumn({ title }) {
  return title ? { name: heading(title), path: title } : { name: "Name", path: "metadata.name" };
}

/** The printer columns, the main ones first. @param {Kind} kind @returns {Column[]} */
export function usualColumns(kind) {
  if (kind.name === "Agent") return HOST_COLUMNS;
  return kind.columns
    .toSorted((one, other) => one.priority - other.priority)
    .map(({ name, path }) => ({ name, path: path.replace(/^\./, "") }))
    .filter(({ path }) => !LEFT_OUT.test(path))
    .map((column) => (column.name === "Age" ? { ...column, name: "Created" } : column));
}

/** A name for each column's value that can be no field's, as those start in lower case. @param {Column[]} columns */
function aliases(columns) {
  const names = columns.map(({ name }) => name.replace(/[^A-Za-z\d]/g, "").replace(/^(?![A-Z])/, "Field"));
  return names.map((name, index) => (names.indexOf(name) < index ? `${name}_${index}` : name));
}

/** Selects the columns' values, for `columnValues`. @param {Column[]} columns */
export function columnFields(columns) {
  const names = aliases(columns);
  return columns.map(({ path }, index) => `${names[index]}: raw(path: ${JSON.stringify(path)})`).join("\n");
}

/** Each column with its value, and with the name that tells `cell` the unit. @param {Column[]} columns @param {Json} node */
export function columnValues(columns, node) {
  return aliases(columns).map((alias, index) => {
    const { name = "", path = "" } = columns[index] ?? {};
    return { name, value: node[alias], unit: /(Bytes|Seconds)$/.test(path) ? path : name };
  });
}

/** Selects what `objectRow` needs. @param {Kind} kind @param {Column[]} columns */
export function rowFields(kind, columns) {
  return `${addressFields(kind)} deletedAt\n${columnFields(columns)}`;
}

/** An object's name, and then its columns. @param {Column[]} columns @param {Json} node */
export function objectRow(columns, node) {
  const address = addressOf(node);
  const name = h("span", { class: "name" }, nameLink(address), node.deletedAt && [" ", badge("Deleted")]);
  const values = columnValues(columns, node).map(({ value, unit }) => briefCell(value, unit));
  return { key: [address.source, address.namespace, address.name, node.deletedAt].join("/"), cells: [name, ...values] };
}
