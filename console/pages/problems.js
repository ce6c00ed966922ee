// What the gateway's rules find wrong, newest first.

import { catalog } from "../api/catalog.js";
import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { choiceSetting, textSetting } from "../parts/controls.js";
import { empty, pager, table } from "../parts/layout.js";
import { badge, cell, muted, nameLink, prose, time } from "../parts/values.js";
import { linkTo, queryString, setting } from "../route.js";
import { counted, heading } from "../words.js";

const COLUMNS = [
  { title: "Problem" },
  { title: "Object" },
  { title: "Cluster" },
  { title: "Namespace" },
  { title: "Source" },
  { title: "Since" },
  { title: "Message", isProse: true },
];

/** Several kinds may share a rule's name. @returns {[string, string][]} */
function ruleChoices() {
  const names = new Set(catalog.kinds.flatMap((kind) => kind.problems.map(({ name }) => name)));
  return [...names].sort().map((name) => [name, heading(name)]);
}

/** @param {Json} problem */
function row(problem) {
  const { rule, kind, cluster, namespace, source, since, message } = problem;
  return [
    badge(heading(rule), "bad"),
    [muted(kind), " ", h("span", { class: "name" }, nameLink(problem))],
    cluster ? h("a", { href: linkTo(["fleet"], { search: cluster }) }, cluster) : cell(null),
    namespace ?? cell(null),
    catalog.sources.length > 1 ? source : cell(null),
    time(since),
    prose(message),
  ];
}

/** @returns {Page} */
export function problemsPage() {
  const [source, asOf, rule, cluster, after] = ["source", "at", "rule", "cluster", "after"].map(setting);
  const rules = rule ? [rule] : undefined;
  const nothing = () => {
    if (rule || cluster) return empty("Nothing matches", h("a", { href: linkTo(["problems"]) }, "Clear the filters"));
    return empty(asOf ? "No problem is recorded for that moment" : "No open problem is recorded");
  };
  return {
    title: "Problems",
    subtitle: "What is wrong in the fleet, newest first.",
    controls: h(
      "div",
      { class: "controls" },
      choiceSetting("rule", "Rule", [["", "All"], ...ruleChoices()]),
      textSetting("cluster", "Cluster", "Exact name"),
    ),
    rest: `problems${queryString({ source, asOf, rules, cluster })}`,
    operation: operation(
      "Problems",
      {
        source: ["String", source],
        asOf: ["DateTime", asOf],
        rules: ["[String!]", rules],
        cluster: ["String", cluster],
        after: ["String", after],
      },
      `problems(source: $source, asOf: $asOf, rules: $rules, cluster: $cluster, first: 50, after: $after) {
        totalCount
        pageInfo { hasNextPage endCursor }
        nodes { rule source cluster kind namespace name message since }
      }`,
    ),
    draw({ problems: { nodes, totalCount, pageInfo } }) {
      if (totalCount === 0) return h("section", { class: "card" }, nothing());
      const older = pageInfo.hasNextPage && { after: pageInfo.endCursor };
      const steps = pager(counted(totalCount, "problem"), Boolean(after) && {}, older, ["Newest", "Older"]);
      return h("section", { class: "card" }, table(COLUMNS, nodes.map(row)), steps);
    },
  };
}
