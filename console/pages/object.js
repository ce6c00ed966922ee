// One object, as a summary, a history or YAML.

import { rest } from "../api/client.js";
import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { copyable } from "../parts/controls.js";
import { card, empty, notice, pager } from "../parts/layout.js";
import { paging } from "../parts/paging.js";
import { CHANGE, timeline } from "../parts/timeline.js";
import { badge, time } from "../parts/values.js";
import { linkTo, linkWith, pathOf, queryString, setting } from "../route.js";
import { counted, heading } from "../words.js";
import { clusterHealth, healthExtra } from "./cluster-health.js";
import { summary, summaryFields } from "./summary.js";

const TABS = { summary: "Summary", history: "History", yaml: "YAML" };
const CHANGES = 25;

/** The changes of every object that has had this name. @param {Json[]} lives */
function history(lives) {
  /** @type {Change[]} */
  const changes = lives.flatMap((life) => life.history?.nodes ?? []);
  const total = lives.reduce((sum, life) => sum + (life.history?.totalCount ?? 0), 0);
  const shown = changes.sort((one, other) => other.observedAt.localeCompare(one.observedAt)).slice(0, CHANGES);
  const steps = pager(
    counted(total, setting("until") ? "earlier change" : "change"),
    Boolean(setting("until")) && { until: null },
    total > CHANGES && { until: shown.at(-1)?.observedAt },
    ["Newest", "Older"],
  );
  return h("section", { class: "card" }, shown.length ? timeline(shown) : empty("No changes are recorded"), steps);
}

/** With its keys set apart. @param {string} yaml */
function highlighted(yaml) {
  return yaml.split(/(?<=^[ -]*)([\w./][\w./-]*:)(?= |$)/m).map((part, index) => (index % 2 ? h("b", {}, part) : part));
}

/** Asks of each of the kind's rules whether it holds for the object. @param {Kind} kind */
function problemFields({ listField, namespaced, problems }) {
  const scope = `source: $source, ${namespaced ? "namespace: $namespace, " : ""}asOf: $asOf`;
  return problems.map(
    ({ name }, index) =>
      `problem${index}: ${listField}(${scope}, where: {metadata: {name: {eq: $name}}, hasProblem: [${JSON.stringify(name)}]}) { totalCount }`,
  );
}

/** The object's own fields may look healthy: a failed host, for one, keeps its last stage. @param {Kind} kind @param {Json} data */
function openProblems(kind, data) {
  const open = kind.problems.filter((_, index) => data[`problem${index}`]?.totalCount > 0);
  const lines = open.map(({ name, description }) =>
    h("div", { class: "problem" }, badge(heading(name), "bad"), " ", description),
  );
  return lines.length > 0 && card("Open problems", h("div", { class: "health" }, lines));
}

/** @param {Kind} kind @param {Address} address @returns {Page} */
export function objectPage(kind, address) {
  const { source, namespace, name } = address;
  const [asOf, tab] = [setting("at"), Object.keys(TABS).find((known) => known === setting("tab")) ?? "summary"];
  const path = pathOf([...(namespace ? ["namespaces", namespace] : []), kind.plural, name]);
  const state = { source, asOf, includeDeleted: "true" };
  const named = `${kind.listField}(source: $source, ${kind.namespaced ? "namespace: $namespace, " : ""}where: {metadata: {name: {eq: $name}}}, includeDeleted: true, orderBy: [{path: "observedAt", direction: DESC}]`;
  const body =
    tab === "history"
      ? `lives: ${named}) {\nnodes {\nhistory(first: ${CHANGES}, until: $until) {\ntotalCount\nnodes {\n${CHANGE}\n}\n}\n}\n}`
      : `lives: ${named}, asOf: $asOf, first: 2) {\nnodes {\nobservedAt deletedAt\n${tab === "summary" ? summaryFields(kind) : "raw"}\n}\n}`;
  const extras = tab === "summary" ? healthExtra(address) : undefined;
  const tabs = Object.entries(TABS).map(([value, label]) =>
    h(
      "a",
      {
        href: linkWith({ tab: value === "summary" ? null : value, until: null }),
        "data-key": label,
        "aria-current": value === tab && "page",
      },
      label,
    ),
  );
  return {
    title: name,
    subtitle: [
      h("a", { href: linkTo([kind.plural]) }, kind.name),
      namespace && ` in ${namespace}`,
      ` · source ${source}`,
    ],
    controls: h("nav", { class: "tabs", "aria-label": "Views of the object" }, tabs),
    kinds: [...new Set([kind.name, ...kind.relations.flatMap((relation) => relation.target ?? [])])],
    source,
    extras,
    rest: tab === "history" ? `${path}/history${queryString({ source })}` : path + queryString(state),
    operation: operation(
      kind.name,
      {
        source: ["String", source],
        namespace: ["String", namespace],
        name: ["String", name],
        asOf: ["DateTime", asOf],
        until: ["DateTime", setting("until")],
        ...paging(50),
      },
      [body, ...(tab === "summary" ? problemFields(kind) : [])].join("\n"),
    ),
    async complete(data, signal) {
      if (tab !== "yaml" || data.lives.nodes.length === 0) return;
      const yaml = await (await rest(path + queryString({ ...state, format: "yaml" }), signal)).text();
      data.yaml = yaml.replace(/^_meta:\n( .*\n?)*/m, "");
    },
    draw(data, { health }) {
      const [{ nodes }, yaml] = [data.lives, data.yaml];
      const object = nodes.find((/** @type {Json} */ life) => !life.deletedAt) ?? nodes[0];
      if (!object && asOf && tab !== "history") {
        return empty(
          `This ${kind.name} had not been seen at that moment`,
          h("a", { href: linkWith({ tab: "history" }) }, "Open its history"),
        );
      }
      if (!object) return empty(`There is no such ${kind.name}`, "It was never mirrored, or you may not see it.");
      if (tab === "history") return history(nodes);
      return [
        object.deletedAt &&
          notice("warn", h("span", {}, "Deleted at ", time(object.deletedAt), " UTC. This is its last state.")),
        openProblems(kind, data),
        tab === "yaml"
          ? copyable("YAML", yaml, { shown: highlighted(yaml) })
          : summary(kind, object, extras && clusterHealth(address, health)),
      ];
    },
  };
}
