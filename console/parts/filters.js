// A list's filters. The URL has each as `filter=status.role=worker`. The API gets those on fields as a field selector,
// and those on problems as `where`.

import { fieldAt, isAmount, isNumber, isScalar } from "../api/fields.js";
import { readTime } from "../clock.js";
import { settingList } from "../route.js";
import { heading } from "../words.js";

/** @typedef {{written: string, label: string, selector?: string, where?: object, fault?: string}} Filter */

export const HAS_PROBLEM = "hasProblem";
/** A path, whose brackets and quotes may hold signs of their own, then a sign, then a value. */
const FILTER = /^((?:[^=!~<>[\\]|\\.|\[(?:[^\]'"]|'[^']*'|"[^"]*")*\])+)(!=|>=|<=|=|~)(.*)$/s;
const AMOUNT = /^(-?\d+(?:\.\d+)?) *(?:([kmgtp])(i?)b?|b|bytes)?$/i;
const UNITS = "kmgtp";

const EQUALITY = { "=": "is", "!=": "is not" };
const ORDER = { ">=": "is at least", "<=": "is at most" };

/** The signs that make sense for a type, each with its words. @param {string} type @returns {Record<string, string>} */
export function comparisons(type) {
  if (type === "String") return { ...EQUALITY, "~": "contains" };
  if (type === "JSON") return { ...EQUALITY, "~": "contains", ...ORDER };
  if (type === "DateTime") return { ">=": "is on or after", "<=": "is on or before", ...EQUALITY };
  if (isAmount(type)) return { ...EQUALITY, ...ORDER };
  return EQUALITY;
}

/** `256 GiB` or `1,024` as a plain number. @param {string} text */
function readAmount(text) {
  const [, digits, unit, binary] = AMOUNT.exec(text.replace(/,(?=\d{3}\b)/g, "")) ?? [];
  if (!digits) return undefined;
  const power = unit ? UNITS.indexOf(unit.toLowerCase()) + 1 : 0;
  return String(Number(digits) * (binary ? 1024 : 1000) ** power);
}

/**
 * A value as people type it, written as the API reads it.
 * @param {string} type @param {string} sign @param {string} text @returns {{value: string} | {wanted: string}}
 */
function readValue(type, sign, text) {
  if (type === "Boolean") {
    if (/^(true|yes|on|1)$/i.test(text)) return { value: "true" };
    return /^(false|no|off|0)$/i.test(text) ? { value: "false" } : { wanted: "true or false" };
  }
  if (type === "DateTime") {
    // "On or before" a date includes all of that day.
    const value = readTime(sign === "<=" && /^\d{4}-\d\d-\d\d$/.test(text) ? `${text}T23:59:59.999999Z` : text);
    return value ? { value } : { wanted: "a time, such as 2026-12-01, 2026-12-01 03:10 or -7d" };
  }
  // In a quantity, `m` means thousandths. An int-or-string field may also hold any text, such as `25%`.
  if (type === "Quantity") return { value: /\dm$/.test(text) ? text : (readAmount(text) ?? text) };
  if (isNumber(type)) {
    const value = readAmount(text);
    return value ? { value } : { wanted: "a number, such as 64 or 256 GiB" };
  }
  return { value: text };
}

/** An empty value stands for a missing one. @param {Field} field @param {string} sign @param {string} text @returns {Omit<Filter, "written">} */
function onField({ path, type }, sign, text) {
  const words = comparisons(type)[sign];
  const label = `${path} ${words ?? sign} ${text}`;
  if (!isScalar(type)) {
    return { label, fault: `\`${path}\` holds several values. Choose one of the fields inside it` };
  }
  if (!text && sign in EQUALITY)
    return { label: `${path} is ${sign === "=" ? "not set" : "set"}`, selector: path + sign };
  if (!words) {
    const known = Object.values(comparisons(type)).map((each) => `“${each}”`);
    return { label, fault: `\`${path}\` can only be compared with ${known.join(", ")}` };
  }
  const read = text ? readValue(type, sign, text) : { wanted: "a value" };
  if ("wanted" in read) return { label, fault: `\`${path}\` needs ${read.wanted}${text && `, and not “${text}”`}` };
  const selector = path + (sign === "~" ? "~=" : sign) + read.value.replace(/[\\,()[\]=]/g, "\\$&");
  return { label: selector === "isRoot=true" ? "Root policies" : label, selector };
}

/** @param {Kind} kind @param {string} sign @param {string} text If empty, the filter is about all rules. @returns {Omit<Filter, "written">} */
function onProblem(kind, sign, text) {
  const rules = kind.problems.map(({ name }) => name);
  const rule = text.toLowerCase().replaceAll(" ", "-");
  if (!(sign in EQUALITY) || (text && !rules.includes(rule))) {
    return { label: `Problem ${sign} ${text}`, fault: `A problem “is” or “is not” one of ${rules.join(", ")}` };
  }
  const has = { hasProblem: text ? [rule] : rules };
  if (!text)
    return sign === "=" ? { label: "Has no problem", where: { _not: has } } : { label: "Has a problem", where: has };
  if (sign === "=") return { label: `Problem: ${heading(rule)}`, where: has };
  return { label: `Without the problem: ${heading(rule)}`, where: { _not: has } };
}

/** @param {Kind} kind @param {string} written @returns {Promise<Filter>} */
export async function readFilter(kind, written) {
  const [, path, sign = "", text = ""] = FILTER.exec(written)?.map((part) => part.trim()) ?? [];
  if (!path) return { written, label: written, fault: `“${written}” is no filter. Write it as status.role=worker` };
  if (path === HAS_PROBLEM && kind.problems.length > 0) return { written, ...onProblem(kind, sign, text) };
  const field = await fieldAt(kind, path);
  return { written, ...("fault" in field ? { label: written, fault: field.fault } : onField(field, sign, text)) };
}

/** The filters in the URL. @param {Kind} kind */
export function chosenFilters(kind) {
  return Promise.all(settingList("filter").map((written) => readFilter(kind, written)));
}
