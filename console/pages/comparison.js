// What differs between two moments, in the fleet or in one cluster.

import { addressFields, addressOf } from "../api/addresses.js";
import { operation } from "../api/operation.js";
import { DAY, justBefore, now, timestamp } from "../clock.js";
import { h } from "../dom.js";
import { textSetting, timeSetting } from "../parts/controls.js";
import { diff } from "../parts/diff.js";
import { card, empty } from "../parts/layout.js";
import { cursorPager } from "../parts/paging.js";
import { objectWords } from "../parts/timeline.js";
import { badge, toneOf } from "../parts/values.js";
import { queryString, setting, settingLink } from "../route.js";
import { counted, heading, moment } from "../words.js";

const OBJECTS = 25;

export function comparisonInputs() {
  return [
    textSetting("from", "From", "A day earlier"),
    textSetting("to", "To", setting("at") ? "The chosen moment" : "Now"),
  ];
}

/** Leads to all that has happened from a change on. @param {Change} change */
export function compareLink({ observedAt }) {
  return h("a", settingLink({ tab: "compare", from: justBefore(observedAt), to: null }), "Compare from here");
}

/** @param {Json[]} differences @param {string} from @param {string | undefined} to */
function differenceList(differences, from, to) {
  const entries = differences.map(({ type, object, diff: leaves }) => {
    const address = addressOf(object);
    const words = objectWords(address, { at: type === "DELETED" ? from : to });
    const key = [type, address.source, address.kind, address.namespace, address.name].join("/");
    return h("li", { key, class: toneOf(type) }, h("header", {}, badge(heading(type)), words), diff(leaves));
  });
  return h("ol", { class: "timeline" }, entries);
}

/** @typedef {{source?: string, cluster?: string, namespace?: string, kinds?: string[]}} Scope */

/** @param {Scope} scope @param {string} from @param {string | undefined} to @returns {Question} */
function question(scope, from, to) {
  const after = setting("after");
  return {
    rest: `diff${queryString({ ...scope, from, to, limit: String(OBJECTS), continue: after })}`,
    operation: operation(
      "Comparison",
      {
        source: ["String", scope.source],
        cluster: ["String", scope.cluster],
        namespace: ["String", scope.namespace],
        kinds: ["[String!]", scope.kinds],
        from: ["DateTime!", from],
        to: ["DateTime", to],
        after: ["String", after],
      },
      `diff(source: $source, cluster: $cluster, namespace: $namespace, kinds: $kinds, from: $from, to: $to, first: ${OBJECTS}, after: $after) {
        totalCount
        pageInfo { hasNextPage endCursor }
        nodes {
          type
          object { ${addressFields()} }
          diff { path before after }
        }
      }`,
    ),
    fromCutoff: (cutoff) => question(scope, cutoff, to),
  };
}

/** @param {Scope} scope @returns {Question & Pick<Page, "refusal" | "draw">} */
export function comparison(scope) {
  const [start, end] = [timeSetting("from"), timeSetting("to")];
  const to = end.time ?? setting("at");
  const later = to ? Date.parse(to) : now();
  const from = start.time ?? String(timestamp(Math.floor(later / 1000) * 1000 - DAY));
  const backwards = Date.parse(from) > later ? "“From” must be earlier than “To”" : undefined;
  return {
    ...question(scope, from, to),
    refusal: start.refusal ?? end.refusal ?? backwards,
    draw({ data, cutoff }) {
      const { nodes, totalCount, pageInfo } = data.diff;
      const earlier = cutoff ?? from;
      const title = `From ${moment(earlier)} UTC to ${to ? `${moment(to)} UTC` : "now"}`;
      if (totalCount === 0) {
        return card(title, empty("Nothing differs", "What changed and then changed back is left out."));
      }
      const summary = `${counted(totalCount, "object")} ${totalCount === 1 ? "differs" : "differ"}`;
      return card(title, [differenceList(nodes, earlier, to), cursorPager(summary, pageInfo, ["First", "Next"])]);
    },
  };
}
