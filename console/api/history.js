// Questions about a window of time, which may reach back further than the history that is kept.

import { ask, Problem } from "./client.js";
import { operation } from "./operation.js";

/**
 * If the variable `since` is before the retention cut-off, asks again from there.
 * @param {Operation} question @param {AbortSignal} signal @returns {Promise<Answer>}
 */
export async function askRetained(question, signal) {
  try {
    return await ask(question, signal);
  } catch (error) {
    if (!(error instanceof Problem && error.code === "HISTORY_EXPIRED" && question.variables.since)) throw error;
    const { data } = await ask(operation("Cutoff", {}, "historyCutoff"), signal);
    return ask({ ...question, variables: { ...question.variables, since: data.historyCutoff } }, signal);
  }
}

/**
 * @param {{kinds?: string[], source?: string, since: number}} scope @param {AbortSignal} signal
 * @returns {Promise<{gaps: Gap[], historyCutoff: string | null}>}
 */
export async function askForGaps({ kinds, source, since }, signal) {
  const gaps = operation(
    "Gaps",
    { kinds: ["[String!]", kinds], source: ["String", source], since: ["DateTime", new Date(since).toISOString()] },
    "historyCutoff\ngaps(kinds: $kinds, source: $source, since: $since) { source kind since until }",
  );
  const { data, errors } = await ask(gaps, signal);
  if (!data.gaps) throw new Problem("UNAVAILABLE", errors.join(" "));
  return data;
}
