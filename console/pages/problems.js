// What the gateway's rules find wrong, newest first.

import { catalog } from "../api/catalog.js";
import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { choiceSetting, textSetting, timeSetting } from "../parts/controls.js";
import { empty } from "../parts/layout.js";
import { numberedPager, pageParameters, pageVariables } from "../parts/paging.js";
import { problemFields, problemTable } from "../parts/problem-table.js";
import { linkTo, queryString, setting } from "../route.js";
import { heading } from "../words.js";

const PROBLEMS = 50;

/** Several kinds may share a rule's name. */
function ruleChoices() {
  const names = new Set(catalog.kinds.flatMap((kind) => kind.problems.map(({ name }) => name)));
  return [...names].sort().map((name) => [name, heading(name)]);
}

/** @returns {Page} */
export function problemsPage() {
  const [source, asOf, rule, cluster] = ["source", "at", "rule", "cluster"].map(setting);
  const { time: since, refusal } = timeSetting("since");
  const rules = rule ? [rule] : undefined;
  const nothing = () => {
    if (rule || cluster) return empty("Nothing matches", h("a", { href: linkTo(["problems"]) }, "Clear the filters"));
    return empty(asOf || since ? "No problem is recorded for that time" : "No open problem is recorded");
  };
  /** @param {string | undefined} start @returns {Question} */
  const question = (start) => ({
    rest: `problems${queryString({ source, asOf, since: start, rules, cluster, ...pageParameters(PROBLEMS) })}`,
    operation: operation(
      "Problems",
      {
        source: ["String", source],
        asOf: ["DateTime", asOf],
        since: ["DateTime", start],
        rules: ["[String!]", rules],
        cluster: ["String", cluster],
        ...pageVariables(PROBLEMS),
      },
      `problems(source: $source, asOf: $asOf, since: $since, rules: $rules, cluster: $cluster, first: $first, offset: $offset) {
        totalCount
        nodes { cluster ${problemFields()} }
      }`,
    ),
    fromCutoff: start ? question : undefined,
  });
  return {
    title: "Problems",
    subtitle: "What is wrong in the fleet, newest first.",
    refusal,
    controls: () =>
      h(
        "div",
        { class: "controls" },
        choiceSetting("rule", "Rule", [["", "All"], ...ruleChoices()]),
        textSetting("cluster", "Cluster", "All"),
        textSetting("since", "Also those that ended since", "-7d or 2026-12-01"),
      ),
    ...question(since),
    draw({ data: { problems } }) {
      const { nodes, totalCount } = problems;
      const list = totalCount > 0 ? [problemTable(nodes), numberedPager(totalCount, PROBLEMS, "problem")] : nothing();
      return h("section", { class: "card" }, list);
    },
  };
}
