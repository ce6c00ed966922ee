// An object's conditions. Whether True is good news depends on the condition's type.

import { h } from "../dom.js";
import { card } from "./layout.js";
import { table } from "./table.js";
import { badge, cell } from "./values.js";

/**
 * The tone of True, for the types whose False is nothing to remark on. The first that matches counts.
 * @type {[RegExp, Tone][]}
 */
const WHEN_TRUE = [
  [/^Hibernating$/, "plain"],
  [/Fail|Error|Degraded|Pressure|Unreachable|Unavailable|Invalid|Not[A-Z]/, "bad"],
  [/Paused$|^Deleting$|^Remediating$/, "warn"],
  [/^(Progressing|RollingOut|Scaling(Up|Down)|Updating.*|.*InProgress)$/, "busy"],
  [/Enabled$|^ActiveAPIURLOverride$/, "plain"],
];

/** @param {{type: string, status: string, reason?: string | null}} condition @returns {Tone} */
export function conditionTone({ type, status, reason }) {
  // An installation has also stopped once it has succeeded, and only the reason tells which.
  if (/Stopped$/.test(type)) return status === "True" && /Fail|Limit|OnlyOnce/.test(reason ?? "") ? "bad" : "plain";
  // Hive adds all of its conditions to a new object, before it knows anything of them.
  if (status === "Unknown" && reason === "Initialized") return "plain";
  const whenTrue = WHEN_TRUE.find(([types]) => types.test(type))?.[1];
  if (whenTrue) return status === "True" ? whenTrue : "plain";
  if (status === "True") return "good";
  return /fail|error/i.test(reason ?? "") ? "bad" : "warn";
}

/** @param {Json[]} conditions */
export function conditionsCard(conditions) {
  const rows = conditions.map((condition) => ({
    key: String(condition.type),
    cells: [
      String(condition.type),
      badge(String(condition.status), conditionTone(condition)),
      condition.reason ? String(condition.reason) : cell(null),
      h("div", { class: "prose" }, cell(condition.message)),
      cell(condition.lastTransitionTime),
    ],
  }));
  const headings = ["Type", "Status", "Reason", "Message", "Since"].map((title) => ({ title }));
  return card("Conditions", table(headings, rows));
}
