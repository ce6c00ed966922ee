// The latest changes of the whole fleet.

import { ADDRESS, catalog } from "../api/catalog.js";
import { operation } from "../api/operation.js";
import { h } from "../dom.js";
import { choiceSetting, textSetting } from "../parts/controls.js";
import { empty, pager } from "../parts/layout.js";
import { CHANGE, timeline } from "../parts/timeline.js";
import { queryString, setting } from "../route.js";

/** @returns {Page} */
export function changesPage() {
  const [source, until, namespace, kind, before] = ["source", "at", "namespace", "kind", "before"].map(setting);
  const [kinds, choices] = [
    kind ? [kind] : undefined,
    catalog.kinds.map(({ name }) => /** @type {[string, string]} */ ([name, name])),
  ];
  return {
    title: "Changes",
    subtitle: "What changed in the fleet, newest first.",
    kinds,
    namespace,
    controls: h(
      "div",
      { class: "controls" },
      choiceSetting("kind", "Kind", [["", "All"], ...choices]),
      textSetting("namespace", "Namespace", "All"),
    ),
    rest: `changes${queryString({ source, until, namespace, kinds, before, last: "25" })}`,
    operation: operation(
      "Changes",
      {
        source: ["String", source],
        until: ["DateTime", until],
        namespace: ["String", namespace],
        kinds: ["[String!]", kinds],
        before: ["String", before],
      },
      `changes(source: $source, until: $until, namespace: $namespace, kinds: $kinds, last: 25, before: $before) {
        pageInfo { hasPreviousPage startCursor }
        nodes {
          ${CHANGE}
          object { ${ADDRESS} }
        }
      }`,
    ),
    draw: ({ changes: { nodes, pageInfo } }) =>
      h(
        "section",
        { class: "card" },
        nodes.length ? timeline(nodes.toReversed()) : empty("No changes are recorded"),
        pager("Times are in UTC", Boolean(before) && {}, pageInfo.hasPreviousPage && { before: pageInfo.startCursor }, [
          "Newest",
          "Older",
        ]),
      ),
  };
}
