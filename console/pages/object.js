// One object, as a summary, a history or YAML.

import { CLUSTER_KINDS, clusterLink, titleField } from "../api/addresses.js";
import { rest } from "../api/client.js";
import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { copyable, tabs } from "../parts/controls.js";
import { card, empty, notice } from "../parts/layout.js";
import { pager } from "../parts/paging.js";
import { CHANGE, noChanges, timeline } from "../parts/timeline.js";
import { badge, time } from "../parts/values.js";
import { linkTo, linkWith, pathOf, queryString, setting } from "../route.js";
import { counted, heading } from "../words.js";
import { relationVariables, summary, summaryFields } from "./summary.js";
import { findViolations, violationFields, violationsCard } from "./violations.js";

/** @typedef {Pick<Page, "operation" | "rest" | "complete" | "draw" | "isAlwaysShown">} Tab */

const TABS = { summary: "Summary", history: "History", yaml: "YAML" };
const CHANGES = 25;
const SCOPE = "source: $source, namespace: $namespace";
const BY_NAME = "metadata: {name: {eq: $name}}";

/** @param {Address} address @returns {Variables} */
function variablesOf({ source, namespace, name }) {
  return {
    source: ["String", source],
    namespace: ["String", namespace],
    name: ["String", name],
    asOf: ["DateTime", setting("at")],
  };
}

/** Selects some fields of each object that has had the name, the latest first. @param {Kind} kind @param {string} more Arguments. @param {string} fields */
function lives(kind, more, fields) {
  return `lives: ${kind.listField}(${SCOPE}, where: {${BY_NAME}}, includeDeleted: true, orderBy: [{path: "observedAt", direction: DESC}], ${more}) {
    nodes {
      observedAt deletedAt ${titleField(kind)}
      ${fields}
    }
  }`;
}

/** The object that has the name, or else the last one that had it. @param {Json} data */
function latest({ lives: { nodes } }) {
  return nodes.find((/** @type {Json} */ life) => !life.deletedAt) ?? nodes[0];
}

/** @param {Kind} kind @param {Address} address */
function restPath(kind, { namespace, name }) {
  return pathOf([...(namespace ? ["namespaces", namespace] : []), kind.plural, name]);
}

/** @param {Kind} kind */
function noSuchObject(kind) {
  return empty(
    `There is no such ${kind.name}`,
    "It was never mirrored, its history has been pruned, or you may not see it.",
  );
}

/** Draws the object's state at the chosen moment, if it has one. @param {Kind} kind @param {Json} data @param {(object: Json) => Child} draw */
function stateOf(kind, data, draw) {
  const object = latest(data);
  if (!object && !setting("at")) return noSuchObject(kind);
  if (!object) {
    const history = h("a", { href: linkWith({ tab: "history" }) }, "Open its history");
    return empty(`This ${kind.name} had not been seen at that moment`, history);
  }
  const deletion =
    object.deletedAt &&
    notice("warn", h("span", {}, "Deleted at ", time(object.deletedAt), " UTC. This is its last state."));
  return [deletion, draw(object)];
}

/** Asks of each of the kind's rules whether it holds for the object. @param {Kind} kind */
function ruleFields({ listField, problems }) {
  return problems.map(
    ({ name }, index) =>
      `problem${index}: ${listField}(${SCOPE}, asOf: $asOf, where: {${BY_NAME}, hasProblem: [${JSON.stringify(name)}]}) { totalCount }`,
  );
}

/** The object's own fields may look healthy: a failed host, for one, keeps its last stage. @param {Kind} kind @param {Json} data */
function openProblems(kind, data) {
  const open = kind.problems.filter(
    ({ name }, index) => data[`problem${index}`]?.totalCount > 0 && name !== "policy-violated",
  );
  const lines = open.map(({ name, description }) =>
    h("div", { class: "problem" }, badge(heading(name), "bad"), " ", description),
  );
  return lines.length > 0 && card("Open problems", h("div", { class: "health" }, lines));
}

/** @param {Kind} kind @param {Address} address @returns {Tab} */
function summaryTab(kind, address) {
  const isPolicy = kind.name === "Policy";
  const fields = `${summaryFields(kind)}\n${isPolicy ? violationFields() : ""}`;
  const body = [lives(kind, "asOf: $asOf, first: 2", fields), ...ruleFields(kind)].join("\n");
  return {
    rest:
      restPath(kind, address) + queryString({ source: address.source, asOf: setting("at"), includeDeleted: "true" }),
    operation: operation(kind.name, { ...variablesOf(address), ...relationVariables() }, body),
    async complete({ data }, signal) {
      if (isPolicy && latest(data)) data.violations = await findViolations(address, latest(data), signal);
    },
    draw: ({ data }) =>
      stateOf(kind, data, (object) => [
        data.violations && violationsCard(data.violations, address.source),
        openProblems(kind, data),
        summary(kind, object),
      ]),
  };
}

/** The changes of every object that has had the name. @param {Kind} kind @param {Address} address @returns {Tab} */
function historyTab(kind, address) {
  const until = setting("until");
  const fields = `history(first: ${CHANGES}, until: $until) {\ntotalCount\nnodes {\n${CHANGE}\n}\n}`;
  return {
    isAlwaysShown: true,
    rest: `${restPath(kind, address)}/history${queryString({ source: address.source, until, limit: String(CHANGES) })}`,
    operation: operation(
      `${kind.name}History`,
      { ...variablesOf(address), until: ["DateTime", until] },
      lives(kind, "first: 100", fields),
    ),
    draw({ data, cutoff }) {
      if (!latest(data)) return noSuchObject(kind);
      /** @type {{totalCount: number, nodes: Change[]}[]} */
      const histories = data.lives.nodes.flatMap((/** @type {Json} */ life) => life.history ?? []);
      const total = histories.reduce((sum, { totalCount }) => sum + totalCount, 0);
      const changes = histories.flatMap(({ nodes }) => nodes);
      const shown = changes.sort((one, other) => other.observedAt.localeCompare(one.observedAt)).slice(0, CHANGES);
      const steps = pager(counted(total, until ? "earlier change" : "change"), [
        ["Newest", Boolean(until) && { until: null }],
        ["Older", total > CHANGES && { until: shown.at(-1)?.observedAt }],
      ]);
      return h("section", { class: "card" }, shown.length > 0 ? timeline(shown) : noChanges(cutoff), steps);
    },
  };
}

/** With its keys set apart. @param {string} yaml */
function highlighted(yaml) {
  return yaml.split(/(?<=^[ -]*)([\w./][\w./-]*:)(?= |$)/m).map((part, index) => (index % 2 ? h("b", {}, part) : part));
}

/** @param {Kind} kind @param {Address} address @returns {Tab} */
function yamlTab(kind, address) {
  const parameters = { source: address.source, asOf: setting("at"), includeDeleted: "true", format: "yaml" };
  const path = restPath(kind, address) + queryString(parameters);
  return {
    rest: path,
    operation: operation(kind.name, variablesOf(address), lives(kind, "asOf: $asOf, first: 2", "raw")),
    async complete({ data }, signal) {
      if (latest(data)) data.yaml = (await (await rest(path, signal)).text()).replace(/^_meta:\n( .*\n?)*/m, "");
    },
    draw: ({ data }) => stateOf(kind, data, () => copyable("YAML", data.yaml, { shown: highlighted(data.yaml) })),
  };
}

/** @param {Kind} kind @param {Address} address @returns {Page} */
export function objectPage(kind, address) {
  const { source, namespace, name } = address;
  const tab = Object.keys(TABS).find((known) => known === setting("tab")) ?? "summary";
  const views = Object.entries(TABS).map(([value, label]) => ({
    label,
    href: linkWith({ tab: value === "summary" ? null : value, until: null, relation: null }),
    isCurrent: value === tab,
  }));
  const story = h("a", { class: "button primary", href: clusterLink(address) }, "Problems, tree and timeline");
  const content = tab === "history" ? historyTab : tab === "yaml" ? yamlTab : summaryTab;
  return {
    title: kind.title ? kind.name : name,
    titleOf: (data) => String(latest(data)?.title || name),
    subtitle: [
      h("a", { href: linkTo([kind.plural]) }, kind.name),
      kind.title && ` ${name}`,
      namespace && ` in ${namespace}`,
      ` · source ${source}`,
    ],
    actions: () => CLUSTER_KINDS.includes(kind.name) && story,
    controls: () => tabs("Views of the object", views),
    kinds: [kind.name],
    watched: [...new Set([kind.name, ...kind.relations.flatMap((relation) => relation.target ?? [])])],
    source,
    ...content(kind, address),
  };
}
