// How fresh each source is.

import { kindNamed } from "../api/catalog.js";
import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { card, empty, table } from "../parts/layout.js";
import { badge, cell, muted, toneOf } from "../parts/values.js";
import { linkTo } from "../route.js";
import { heading } from "../words.js";

const WORST_FIRST = ["STALE", "FORBIDDEN", "SYNCING", "LIVE", "IMPORTED", "NOT_INSTALLED"];

/** @param {string} state */
function stateBadge(state) {
  return badge(heading(state.replace("_", " ")), toneOf(state));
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

/** A line for each source, with its worst state and its oldest confirmation. @param {Json[]} sources */
export function freshness(sources) {
  const rows = sources.map((/** @type {{name: string, kinds: Json[]}} */ { name, kinds }) => {
    const worst = WORST_FIRST.find((state) => kinds.some((kind) => kind.state === state)) ?? "SYNCING";
    const inWorst = kinds.filter((kind) => kind.state === worst);
    return [
      h("a", { href: linkTo(["sources"]) }, name),
      stateBadge(worst),
      `${inWorst.length} of ${kinds.length}`,
      cell(inWorst.flatMap((kind) => kind.confirmedAt ?? []).sort()[0]),
    ];
  });
  return table(
    ["Source", "State", "Kinds", "Confirmed (UTC)"].map((title) => ({ title })),
    rows,
  );
}

/** @returns {Page} */
export function sourcesPage() {
  const columns = ["Kind", "State", "Version", "Objects", "Confirmed (UTC)", "Error"].map((title) => ({
    title,
    numeric: title === "Objects",
  }));
  const sourceCard = (/** @type {{name: string, imported: boolean, kinds: Json[]}} */ { name, imported, kinds }) => {
    const rows = kinds.map((status) => [
      h("a", { href: linkTo([kindNamed(status.kind)?.plural ?? status.kind], { source: name }) }, status.kind),
      stateBadge(status.state),
      ...[status.version, status.objectCount, status.confirmedAt, status.error].map((value) => cell(value)),
    ]);
    return card(name, table(columns, rows), muted(imported ? "Imported from files" : "Watched"));
  };
  return {
    title: "Sources",
    subtitle: "What is mirrored and how fresh it is. This is always the present.",
    rest: "sources",
    operation: operation(
      "Sources",
      {},
      "sources {\nname imported\nkinds { kind state version objectCount confirmedAt error }\n}",
    ),
    draw: ({ sources }) => (sources.length ? sources.map(sourceCard) : noSources()),
  };
}
