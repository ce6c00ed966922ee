// Questions about a window of time, which may reach back further than the history that is kept.

import { catalog, kindNamed } from "./catalog.js";
import { ask, Problem } from "./client.js";
import { operation } from "./operation.js";

/**
 * If the variable `since` is before the retention cut-off, asks again from the oldest change that is kept.
 * @param {Operation} question @param {AbortSignal} signal @returns {Promise<Answer>}
 */
export async function askRetained(question, signal) {
  try {
    return await ask(question, signal);
  } catch (error) {
    if (!(error instanceof Problem && error.code === "HISTORY_EXPIRED" && question.variables.since)) throw error;
    const { data } = await ask(operation("Oldest", {}, "changes(first: 1) { nodes { observedAt } }"), signal);
    const since = data.changes.nodes[0]?.observedAt ?? "-1s";
    const keptSince = data.changes.nodes.length ? since : new Date().toISOString();
    return { ...(await ask({ ...question, variables: { ...question.variables, since } }, signal)), keptSince };
  }
}

/**
 * Timelines that match nothing are cheap, and still name their gaps.
 * @param {{kinds?: string[], source?: string, since: number}} scope @param {AbortSignal} signal
 */
export function askForGaps({ kinds, source, since }, signal) {
  const fields = (kinds?.flatMap((name) => kindNamed(name) ?? []) ?? catalog.kinds).map(
    (kind) => `${kind.fetchField}Timeline(source: $source, since: $since, step: "400d", where: {_or: []}) { count }`,
  );
  const start = new Date(since).toISOString();
  return askRetained(
    operation("Gaps", { source: ["String", source], since: ["DateTime!", start] }, fields.join("\n")),
    signal,
  );
}
