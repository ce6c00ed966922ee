// The paths of a kind, with their types.

import { pathOf, queryString } from "../route.js";
import { heading } from "../words.js";
import { Problem, rest } from "./client.js";

/** Words that say little in a heading, and words that say nothing without the one before them. */
const FRAMES = ["raw", "spec", "status", "metadata", "labels", "annotations"];
const VAGUE = /^(name|namespace|count|type|state|reason|message|id|value|size|sizeBytes|physicalBytes)$/;

/** @type {Map<string, Field[]>} */
const described = new Map();

/** @param {Kind} kind @param {string} [paths] @returns {Promise<Field[]>} */
async function describe(kind, paths) {
  const request = pathOf([kind.plural, "-", "fields"]) + queryString({ paths });
  const fields = described.get(request) ?? (await (await rest(request)).json()).items;
  described.set(request, fields);
  return fields;
}

/** The kind's own fields, its printer columns first. @param {Kind} kind */
export function fieldsOf(kind) {
  return describe(kind);
}

/**
 * Any path, such as a label or one through a relation.
 * @param {Kind} kind @param {string} path @returns {Promise<Field | {path: string, fault: string}>}
 */
export async function fieldAt(kind, path) {
  try {
    const known = (await fieldsOf(kind)).find((field) => field.path === path);
    const [field, second] = known ? [known] : await describe(kind, path);
    return field && !second ? field : { path, fault: `\`${path}\` is not one field` };
  } catch (error) {
    if (error instanceof Problem && ["BAD_REQUEST", "LIMIT_EXCEEDED"].includes(error.code)) {
      return { path, fault: error.message };
    }
    throw error;
  }
}

/** @param {string} type */
export function isNumber(type) {
  return ["Int", "Int64", "Float"].includes(type);
}

/** Whether values of the type compare by their size. @param {string} type */
export function isAmount(type) {
  return isNumber(type) || type === "Quantity";
}

/** Whether a field of the type holds one value, as filtering and sorting need. @param {string} type */
export function isScalar(type) {
  return type !== "List" && type !== "Object";
}

/** `status.inventory.cpu.count` as "CPU count". @param {string} path */
export function headingOf(path) {
  const keys = [...path.matchAll(/['"]([^'"]*)['"]|\[[^'"\]]*|([\w-]+)/g)].flatMap(
    ([, quoted, bare]) => quoted ?? bare ?? [],
  );
  const last = keys.at(-1) ?? path;
  const before = keys.slice(0, -1).findLast((key) => !FRAMES.includes(key));
  const name = heading(last.replace(/.*\//, ""));
  if (!before || !(VAGUE.test(last) || last === "status")) return name;
  return `${heading(before)} ${name.toLowerCase()}`;
}
