// A cluster's members as a tree. Healthy members that are alike share a line, which unfolds.

import { h, redraw } from "../dom.js";
import { conditionTone } from "../parts/conditions.js";
import { table } from "../parts/table.js";
import { BLANK, badge, cell, muted, nameLink } from "../parts/values.js";
import { heading, number } from "../words.js";

/** @typedef {{member: Json, children: Branch[]}} Branch */

export const MEMBER =
  "depth kind namespace name title phase condition status reason since message readyReplicas desiredReplicas problems { rule }";
const HEADINGS = ["Member", "Phase", "Ready", "Condition", "Reason", "Since", "Problems"].map((title) => ({ title }));
/** Fewer alike than this are simply listed. */
const SMALLEST_CROWD = 4;

/** The crowds that the user has unfolded, by their key. @type {Set<string>} */
const unfolded = new Set();

/** @param {Json[]} members Each comes after its parent. @returns {Branch[]} */
function nested(members) {
  /** @type {Branch[]} */
  const roots = [];
  const levels = [roots];
  for (const member of members) {
    /** @type {Branch[]} */
    const children = [];
    levels[member.depth]?.push({ member, children });
    levels[member.depth + 1] = children;
  }
  return roots;
}

/** @param {Json} member */
function keyOf({ kind, namespace, name }) {
  return `${kind}/${namespace}/${name}`;
}

/** The same for branches that are alike, and like no other for one with a problem. @param {Branch} branch @returns {string} */
function likeness({ member, children }) {
  if (member.problems.length > 0) return keyOf(member);
  const { kind, phase, condition, status, reason } = member;
  return JSON.stringify([kind, phase, condition, status, reason, children.map(likeness)]);
}

/** @param {Json} member @param {Child} label */
function cells(member, label) {
  const { depth, phase, condition, status, reason, message } = member;
  const tone = conditionTone({ type: condition, status, reason });
  return [
    h("div", { class: "member", style: { "--depth": depth } }, label),
    cell(phase),
    member.desiredReplicas == null ? BLANK : `${member.readyReplicas ?? 0}/${member.desiredReplicas}`,
    condition ? badge(`${condition}: ${status}`, tone) : BLANK,
    reason ? h("span", { title: message }, reason) : BLANK,
  ];
}

/** @param {Branch[]} branches @param {string} parent Its key. @param {string} source @returns {{key: string, cells: Child[]}[]} */
function rowsOf(branches, parent, source) {
  const each = (/** @type {Branch} */ { member, children }) => {
    const label = [muted(member.kind), " ", h("span", { class: "name" }, nameLink({ ...member, source }))];
    const rules = [...new Set(member.problems.map((/** @type {Json} */ { rule }) => heading(rule)))];
    const problems = rules.length > 0 ? rules.map((rule) => [badge(rule, "bad"), " "]) : BLANK;
    const row = { key: keyOf(member), cells: [...cells(member, label), cell(member.since), problems] };
    return [row, ...rowsOf(children, row.key, source)];
  };
  const byLabel = branches.toSorted(({ member: one }, { member: other }) =>
    one.kind === other.kind
      ? (one.title ?? one.name).localeCompare(other.title ?? other.name, "en", { numeric: true })
      : one.kind.localeCompare(other.kind),
  );
  return [...Map.groupBy(byLabel, likeness)].flatMap(([alike, crowd]) => {
    if (crowd.length < SMALLEST_CROWD) return crowd.flatMap(each);
    const [key, first] = [`${parent} ${alike}`, crowd[0]?.member];
    const click = () => {
      if (!unfolded.delete(key)) unfolded.add(key);
      redraw("page");
    };
    const props = { type: "button", class: "fold", "aria-expanded": String(unfolded.has(key)), click };
    const label = h("button", props, `${number(crowd.length)} × ${first.kind}`);
    return [{ key, cells: [...cells(first, label), BLANK, BLANK] }, ...(unfolded.has(key) ? crowd.flatMap(each) : [])];
  });
}

/** @param {Json[]} members @param {string} source */
export function clusterTree(members, source) {
  return table(HEADINGS, rowsOf(nested(members), "", source));
}
