// Keeps slow answers for a while, so that sorting a report or coming back to a page does not wait for them again.

import { token } from "./client.js";

const SLOW = 1000;
const LONGEST_REST = 120_000;
/** @type {Map<string, Answer>} */
const answers = new Map();

/** However busy the fleet, a query runs for at most a fifth of the time. @param {number} took In milliseconds. */
export function restAfter(took) {
  return Math.min(4 * took, LONGEST_REST);
}

/**
 * An answer is kept only for as long as an open page would have shown it.
 * @param {Operation} operation @param {() => Promise<Answer>} ask
 */
export async function askOrRecall(operation, ask) {
  const [key, began] = [JSON.stringify([token.get(), operation]), Date.now()];
  const answer = answers.get(key) ?? (await ask());
  if (Date.now() - began > SLOW) {
    answers.set(key, answer);
    setTimeout(() => answers.delete(key), restAfter(Date.now() - began));
  }
  return answer;
}
