// How fresh each source is.

import { kindNamed } from "../api/catalog.js";
import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { empty } from "../parts/layout.js";
import { table } from "../parts/table.js";
import { badge, cell, muted, toneOf } from "../parts/values.js";
import { linkTo } from "../route.js";
import { counted, heading, moment } from "../words.js";

const WORST_FIRST = ["STALE", "FORBIDDEN", "SYNCING", "LIVE", "IMPORTED", "NOT_INSTALLED"];
const SHOWN = 5;

/** @param {string} state */
function stateBadge(state) {
  return badge(heading(state), toneOf(state));
}

export function noSources() {
  return empty("No sources yet", [
    "Start the gateway with ",
    h("code", {}, "--kubeconfig FILE"),
    ", or load files with ",
    h("code", {}, "fleetgraph import"),
    ".",
  ]);
}

/** Each with its worst state and the kinds that are in it, the worst source first. @param {Json[]} sources */
function ranked(sources) {
  const judged = sources.map((/** @type {{name: string, imported: boolean, kinds: Json[]}} */ source) => {
    const worst = WORST_FIRST.find((state) => source.kinds.some((kind) => kind.state === state)) ?? "SYNCING";
    return { ...source, worst, inWorst: source.kinds.filter((kind) => kind.state === worst) };
  });
  return judged.sort((one, other) => WORST_FIRST.indexOf(one.worst) - WORST_FIRST.indexOf(other.worst));
}

/** A line for each of the worst sources, with its oldest confirmation. @param {Json[]} sources */
export function freshness(sources) {
  const lines = ranked(sources)
    .slice(0, SHOWN)
    .map(({ name, worst, inWorst }) => {
      const oldest = inWorst.flatMap((kind) => kind.confirmedAt ?? []).sort()[0];
      const words = oldest ? `${moment(oldest)} UTC` : counted(inWorst.length, "kind");
      const title = oldest && "Last confirmed";
      return h(
        "li",
        {},
        h("span", { class: "name" }, name),
        stateBadge(worst),
        h("span", { class: "muted", title }, words),
      );
    });
  const more = sources.length > SHOWN && h("li", {}, muted(`and ${sources.length - SHOWN} more`));
  return h("ul", { class: "freshness" }, lines, more);
}

/** @returns {Page} */
export function sourcesPage() {
  const columns = ["Kind", "State", "Version", "Objects", "Set aside", "Confirmed", "Error"].map((title) => ({
    title,
    numeric: ["Objects", "Set aside"].includes(title),
    isProse: title === "Error",
  }));
  /** @param {ReturnType<typeof ranked>[number]} source @param {number} index @param {unknown[]} sources */
  const sourceCard = ({ name, imported, kinds, worst }, index, sources) => {
    const rows = kinds.map((status) => ({
      key: status.kind,
      cells: [
        h("a", { href: linkTo([kindNamed(status.kind)?.plural ?? status.kind], { source: name }) }, status.kind),
        stateBadge(status.state),
        ...[status.version, status.objectCount, status.setAsideCount || null, status.confirmedAt, status.error].map(
          (value) => cell(value),
        ),
      ],
    }));
    const objects = counted(
      kinds.reduce((sum, kind) => sum + kind.objectCount, 0),
      "object",
    );
    const words = muted(`${objects}, ${imported ? "from files" : "watched"}`);
    return h(
      "details",
      { class: "card source", key: name, open: index === 0 || sources.length <= 3 },
      h("summary", {}, h("h2", {}, name), stateBadge(worst), words),
      table(columns, rows),
    );
  };
  return {
    title: "Sources",
    subtitle: "What is mirrored and how fresh it is. This is always the present.",
    rest: "sources",
    operation: operation(
      "Sources",
      {},
      "sources {\nname imported\nkinds { kind state version objectCount setAsideCount confirmedAt error }\n}",
    ),
    isAlwaysShown: true,
    draw: ({ data: { sources } }) => (sources.length ? ranked(sources).map(sourceCard) : noSources()),
  };
}
