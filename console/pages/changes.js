// The changes of the whole fleet, or of a part of it.

import { catalog } from "../api/catalog.js";
import { operation } from "../api/operation.js";
import { justAfter } from "../clock.js";
import { h } from "../dom.js";
import { choiceSetting, tabs, textSetting, timeSetting } from "../parts/controls.js";
import { empty } from "../parts/layout.js";
import { cursorPager } from "../parts/paging.js";
import { changeWithObject, noChanges, timeline } from "../parts/timeline.js";
import { linkTo, linkWith, queryString, setting } from "../route.js";
import { compareLink, comparison, comparisonInputs } from "./comparison.js";

const CHANGES = 25;

/**
 * The page of changes that the URL asks for, newest first, up to the chosen moment.
 * @param {{source?: string, cluster?: string, namespace?: string, kinds?: string[], manager?: string, since?: string}} filters
 */
export function changeFeed(filters) {
  const { source, cluster, namespace, kinds, manager, since } = filters;
  const [at, after] = [setting("at"), setting("after")];
  // `until` leaves out its own moment, and the page shows the state that a change at that moment led to.
  const until = at && justAfter(at);
  return {
    /** @type {Variables} */
    variables: {
      source: ["String", source],
      cluster: ["String", cluster],
      namespace: ["String", namespace],
      kinds: ["[String!]", kinds],
      manager: ["String", manager],
      since: ["DateTime", since],
      until: ["DateTime", until],
      after: ["String", after],
    },
    field: `changes(source: $source, cluster: $cluster, namespace: $namespace, kinds: $kinds, manager: $manager, since: $since, until: $until, order: NEWEST, first: ${CHANGES}, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes {
        ${changeWithObject()}
      }
    }`,
    rest: `changes${queryString({ ...filters, until, order: "newest", limit: String(CHANGES), after })}`,
  };
}

/** @param {Json} changes What `changeFeed` selects. */
export function feedTimeline({ nodes, pageInfo }) {
  return [timeline(nodes, compareLink), cursorPager("Times are in UTC", pageInfo, ["Newest", "Older"])];
}

/** @param {Parameters<typeof changeFeed>[0]} filters @returns {Question} */
function question(filters) {
  const { variables, field, rest } = changeFeed(filters);
  const fromCutoff = (/** @type {string} */ since) => question({ ...filters, since });
  return { operation: operation("Changes", variables, field), rest, fromCutoff };
}

/** @returns {Page} */
export function changesPage() {
  const [source, cluster, namespace, kind, manager] = ["source", "cluster", "namespace", "kind", "manager"].map(
    setting,
  );
  const kinds = kind ? [kind] : undefined;
  const isComparing = setting("tab") === "compare";
  const controls = () => [
    tabs("Views of the changes", [
      { label: "Timeline", href: linkWith({ tab: null, from: null, to: null }), isCurrent: !isComparing },
      { label: "Compare", href: linkWith({ tab: "compare" }), isCurrent: isComparing },
    ]),
    h(
      "div",
      { class: "controls" },
      textSetting("cluster", "Cluster", "All"),
      isComparing ? comparisonInputs() : textSetting("since", "Since", "-36h or 2026-12-01 03:10"),
      choiceSetting("kind", "Kind", [["", "All"], ...catalog.kinds.map(({ name }) => [name, name]).sort()]),
      textSetting("namespace", "Namespace", "All"),
      !isComparing && textSetting("manager", "Manager", "kubectl-edit"),
    ),
  ];
  const page = { title: "Changes", kinds, namespace, controls };
  if (isComparing) {
    const subtitle = "What differs in the fleet between two moments.";
    return { ...page, subtitle, ...comparison({ source, cluster, namespace, kinds }) };
  }

  const { time: since, refusal } = timeSetting("since");
  const nothing = (/** @type {string | undefined} */ cutoff) =>
    cluster || namespace || kind || since || manager
      ? empty("Nothing matches", h("a", { href: linkTo(["changes"]) }, "Clear the filters"))
      : noChanges(cutoff);
  return {
    ...page,
    subtitle: "What changed in the fleet, newest first.",
    refusal,
    ...question({ source, cluster, namespace, kinds, manager, since }),
    draw: ({ data: { changes }, cutoff }) =>
      h("section", { class: "card" }, changes.nodes.length > 0 ? feedTimeline(changes) : nothing(cutoff)),
  };
}
