// Learns of changes through a subscription over server-sent events.

import { post } from "./client.js";

const SUBSCRIPTION = `subscription ($kinds: [String!], $source: String, $namespace: String) {
  changes(kinds: $kinds, source: $source, namespace: $namespace) { cursor }
}`;

/** Ends early if the signal comes. @param {number} milliseconds @param {AbortSignal} signal */
export function pause(milliseconds, signal) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      resolve(undefined);
    };
    const timer = setTimeout(end, milliseconds);
    signal.addEventListener("abort", end);
  });
}

/** The data of each server-sent event in a reply. @param {Response} response */
export async function* events({ body }) {
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let part = await reader?.read(); part?.value; part = await reader?.read()) {
    const lines = part.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    // The gateway writes each result on one line. The other lines name the event, or keep the connection alive.
    for (const line of lines) if (/^data: *\S/.test(line)) yield line.slice("data:".length);
  }
}

/**
 * Calls `onChange` after changes, and on each connection for what may have come before it.
 * A hidden tab gives up its stream, as a browser has only six connections to a host.
 * @param {Record<string, unknown>} variables
 * @param {{onChange: () => void, onState: (connected: boolean) => void}} listener
 * @param {AbortSignal} signal
 */
export async function follow(variables, { onChange, onState }, signal) {
  let failures = 0;
  while (!signal.aborted) {
    if (document.hidden) {
      await pause(500, signal);
      continue;
    }
    const attempt = new AbortController();
    document.addEventListener("visibilitychange", () => attempt.abort(), { signal: attempt.signal });
    try {
      const ended = AbortSignal.any([signal, attempt.signal]);
      const response = await post({ query: SUBSCRIPTION, variables }, "text/event-stream", ended);
      onState(true);
      onChange();
      for await (const result of events(response)) {
        onChange();
        if (!result.includes('"errors"')) failures = 0;
      }
    } catch {
      // The page's own query fails for the same cause, and shows it.
    }
    if (signal.aborted || attempt.signal.aborted) continue;
    attempt.abort();
    onState(false);
    onChange();
    await pause(Math.min(1000 * 2 ** failures++, 15_000), signal);
  }
}
