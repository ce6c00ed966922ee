// Problems, each with its object, its start and its message.

import { clusterLink, titleField } from "../api/addresses.js";
import { catalog } from "../api/catalog.js";
import { h } from "../dom.js";
import { heading } from "../words.js";
import { table } from "./table.js";
import { BLANK, badge, cell, muted, nameLink, prose, time } from "./values.js";

const HEADINGS = [
  { title: "Problem" },
  { title: "Object" },
  { title: "Cluster" },
  { title: "Namespace" },
  { title: "Source" },
  { title: "Since" },
  { title: "Ended" },
  { title: "Message", isProse: true },
];

/** Selects all that is shown of a problem but its cluster. */
export function problemFields() {
  return `rule source kind namespace name message since until object { __typename ${titleField()} }`;
}

/** @param {Json} problem */
export function problemObject(problem) {
  return nameLink({ ...problem, title: problem.object?.title });
}

/** @param {Json[]} problems */
export function problemTable(problems) {
  const rows = problems.map((problem) => {
    const { rule, kind, cluster, namespace, name, source, since, until, message } = problem;
    const cells = [
      badge(heading(rule), until ? "plain" : "bad"),
      [muted(kind), " ", h("span", { class: "name" }, problemObject(problem))],
      cluster ? h("a", { href: clusterLink({ source, name: cluster }) }, cluster) : BLANK,
      namespace ?? BLANK,
      catalog.sources.length > 1 ? source : BLANK,
      time(since),
      cell(until),
      message ? prose(message) : BLANK,
    ];
    return { key: [rule, source, kind, namespace, name, cluster, since].join("/"), cells };
  });
  return table(HEADINGS, rows);
}
