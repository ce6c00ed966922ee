// Questions about the past, which may reach back further than the history that is kept.

import { sourcesRead } from "./catalog.js";
import { ask, Problem } from "./client.js";
import { operation } from "./operation.js";

/**
 * If a window starts before the retention cut-off, asks again from there, and says so in the answer.
 * @param {Question} question @param {string[] | undefined} kinds @param {AbortSignal} signal @returns {Promise<Answer>}
 */
export async function askRetained({ operation: asked, fromCutoff }, kinds, signal) {
  let expiry;
  try {
    return await ask(asked, signal);
  } catch (error) {
    if (!isExpiry(error) || !fromCutoff) throw error;
    expiry = error;
  }
  // A question may also read other kinds than its own, whose history may be shorter still.
  const cutoffs = operation(
    "Cutoffs",
    { kinds: ["[String!]", kinds] },
    "own: historyCutoff(kinds: $kinds)\nall: historyCutoff",
  );
  const { own, all } = (await ask(cutoffs, signal)).data;
  for (const cutoff of new Set([own, all].filter(Boolean))) {
    try {
      const answer = await ask(fromCutoff(cutoff).operation, signal);
      return { ...answer, cutoff, isShortened: true };
    } catch (error) {
      // A bad request means that the whole window is before the cut-off.
      if (!isExpiry(error) && !(error instanceof Problem && error.code === "BAD_REQUEST")) throw error;
    }
  }
  throw expiry;
}

/** @param {unknown} error */
function isExpiry(error) {
  return error instanceof Problem && error.code === "HISTORY_EXPIRED";
}

/**
 * @param {{kinds?: string[], source?: string, since?: string}} scope @param {AbortSignal} signal
 * @returns {Promise<Limits>}
 */
export async function askForLimits({ kinds, source, since }, signal) {
  const limits = operation(
    "Limits",
    { kinds: ["[String!]", kinds], source: ["String", source], since: ["DateTime", since] },
    "gaps(kinds: $kinds, source: $source, since: $since) { source kind since until }\nhistoryCutoff(kinds: $kinds)",
  );
  return (await ask(limits, signal)).data;
}

/**
 * When the first of some kinds was first seen. Undefined if that was before all of the gaps.
 * @param {{kinds?: string[], source?: string}} scope @param {Gap[]} gaps
 */
export function historyStart({ kinds, source }, gaps) {
  const starts = sourcesRead(source).flatMap(({ name, kinds: mirrored }) =>
    mirrored
      .filter(({ kind, state }) => state !== "NOT_INSTALLED" && (kinds?.includes(kind) ?? true))
      .map(({ kind }) => gaps.find((gap) => gap.source === name && gap.kind === kind && !gap.since)),
  );
  if (starts.includes(undefined)) return undefined;
  return starts.flatMap((gap) => gap?.until ?? []).sort()[0];
}
