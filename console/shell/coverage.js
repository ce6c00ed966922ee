// What an answer admits: errors in its parts, warnings, stale kinds, gaps and pruned history.

import { h } from "../dom.js";
import { notice } from "../parts/layout.js";
import { prose } from "../parts/values.js";
import { linkTo, setting } from "../route.js";
import { duration, moment } from "../words.js";

/**
 * One sentence for all the kinds of which the same is true.
 * @template {{kind: string}} Entry @param {Entry[]} entries @param {(entry: Entry) => string} say
 */
function byKinds(entries, say) {
  /** @type {Map<string, Set<string>>} */
  const kinds = new Map();
  for (const entry of entries) kinds.set(say(entry), (kinds.get(say(entry)) ?? new Set()).add(entry.kind));
  return [...kinds].map(
    ([words, names]) => `${names.size > 3 ? `${names.size} kinds` : [...names].join(", ")} ${words}.`,
  );
}

/** @param {Gap[]} gaps */
export function gapWords(gaps) {
  return byKinds(gaps, ({ source, since, until }) => {
    const lasted = since && until && duration((Date.parse(until) - Date.parse(since)) / 1000);
    if (lasted) return `in ${source}: not observed for ${lasted} from ${moment(since)} UTC`;
    const ends = [since && `from ${moment(since)}`, until && `until ${moment(until)}`].filter(Boolean).join(" ");
    return `in ${source}: not observed ${ends ? `${ends} UTC` : "at all"}`;
  });
}

/** @param {string} title @param {string[]} lines @param {Child} [more] */
function warning(title, [first, ...others], more) {
  if (!first) return null;
  const fold = h(
    "details",
    {},
    h("summary", {}, `${others.length} more`),
    others.map((line) => h("div", {}, line)),
  );
  return notice("warn", h("span", {}, h("strong", {}, title), " ", first, " ", more), others.length > 0 && fold);
}

/** @param {Answer[]} answers @param {Page} page */
export function coverage(answers, { isInstant, excused }) {
  const at = Date.parse(setting("at") ?? "");
  const covers = (/** @type {Gap} */ { since, until }) =>
    !until || (at < Date.parse(until) && (!since || Date.parse(since) <= at));
  const faults = answers.flatMap((answer) => answer.errors).filter(({ code }) => !excused || code !== excused);
  const errors = [...new Set(faults.map(({ message }) => message))];
  const warnings = [...new Set(answers.flatMap((answer) => answer.warnings))];
  const cutoff = answers.find((answer) => answer.cutoff)?.cutoff;
  const gaps = answers.flatMap((answer) => answer.gaps).filter((gap) => !isInstant || covers(gap));
  const staleWords = byKinds(
    answers.flatMap((answer) => answer.stale),
    ({ source, state, confirmedAt }) =>
      `in ${source}: ${state.toLowerCase()}${confirmedAt ? `, last confirmed at ${moment(confirmedAt)} UTC` : ""}`,
  );
  return [
    errors.map((message) => notice("bad", h("span", {}, h("strong", {}, "Part of this page failed."), " ", message))),
    warnings.map((message) => notice("warn", h("span", {}, h("strong", {}, "Check the query."), " ", prose(message)))),
    warning("This may be out of date.", staleWords, h("a", { href: linkTo(["sources"]) }, "See the sources")),
    warning("History has gaps here.", gapWords(gaps)),
    cutoff &&
      warning("Older history has been pruned.", [
        `History begins at ${moment(cutoff)} UTC, and nothing before that is shown or counted.`,
      ]),
  ];
}
