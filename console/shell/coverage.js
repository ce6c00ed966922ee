// What an answer admits: errors in its parts, warnings, stale kinds, gaps and pruned history.

import { h } from "../dom.js";
import { notice } from "../parts/layout.js";
import { prose } from "../parts/values.js";
import { linkTo } from "../route.js";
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

/** @param {Gap} gap @param {string} time */
function gapCovers({ since, until }, time) {
  return (!since || Date.parse(since) <= Date.parse(time)) && (!until || Date.parse(time) < Date.parse(until));
}

/** @param {Answer} answer @param {Page} page */
function pruning({ cutoff, isShortened }, { kinds }) {
  if (!cutoff) return null;
  // Kinds may be kept for different times, and a list of several then has the older changes of some.
  const words =
    isShortened || kinds?.length === 1
      ? `History begins at ${moment(cutoff)} UTC, and nothing before that is shown or counted.`
      : `Changes before ${moment(cutoff)} UTC may be missing.`;
  return warning("Older history has been pruned.", [words]);
}

/** @param {Page} page @param {Answer} main @param {Answer[]} extras */
export function coverage(page, main, extras) {
  const answers = [main, ...extras];
  const instant = page.instantOf?.(main.data);
  const faults = (page.excuses?.(main) ? extras : answers).flatMap((answer) => answer.errors);
  const errors = [...new Set(faults.map(({ message }) => message))];
  const warnings = [...new Set(answers.flatMap((answer) => answer.warnings))];
  const gaps = answers.flatMap((answer) => answer.gaps).filter((gap) => !instant || gapCovers(gap, instant));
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
    pruning(main, page),
  ];
}
