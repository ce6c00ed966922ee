// Requests to the gateway, with the user's token.

import { noteGatewayTime, now } from "../clock.js";
import { sentence } from "../words.js";

const TOKEN = "fleetgraph.token";

export class Problem extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @param {unknown} error */
export function needsToken(error) {
  return error instanceof Problem && error.code === "UNAUTHENTICATED";
}

/** @param {unknown} error */
export function messageOf(error) {
  if (!(error instanceof Problem)) console.error(error);
  return sentence(error instanceof Error ? error.message : String(error));
}

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (/** @type {string} */ pasted) => sessionStorage.setItem(TOKEN, pasted.trim().replace(/^Bearer /i, "")),
  forget: () => sessionStorage.removeItem(TOKEN),
};

/** Relative to the page, so that the gateway may sit under any prefix. @param {string} path */
export function urlOf(path) {
  return new URL(path, document.baseURI).href;
}

/** @param {string} path @param {RequestInit} options */
async function send(path, options) {
  const headers = new Headers(options.headers);
  if (token.get()) headers.set("Authorization", `Bearer ${token.get()}`);
  const response = await fetch(urlOf(path), { ...options, headers }).catch((error) => {
    throw options.signal?.aborted ? error : new Problem("UNAVAILABLE", "The gateway cannot be reached.");
  });
  noteGatewayTime(response.headers.get("Date"));
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  const code = response.status === 401 ? "UNAUTHENTICATED" : (body.code ?? body.errors?.[0]?.extensions?.code);
  const message = body.detail ?? body.errors?.[0]?.message ?? `The gateway answered with status ${response.status}.`;
  throw new Problem(code ?? "UNAVAILABLE", message);
}

/** @param {string} path @param {AbortSignal} [signal] */
export function rest(path, signal) {
  return send(`api/v1/${path}`, { signal });
}

/** @param {Operation} operation @param {string} accept @param {AbortSignal} [signal] */
export function post(operation, accept, signal) {
  const headers = { "Content-Type": "application/json", Accept: accept };
  return send("graphql", { method: "POST", headers, body: JSON.stringify(operation), signal });
}

/**
 * An operation's first field is the one that it cannot do without. Errors in the others come with the answer.
 * @param {Operation} operation @param {AbortSignal} [signal] @returns {Promise<Answer>}
 */
export async function ask(operation, signal) {
  const { data, errors = [], extensions = {} } = await (await post(operation, "application/json", signal)).json();
  const [name, value] = Object.entries(data ?? {})[0] ?? [];
  const fatal = errors.find((/** @type {Json} */ { path }) => !data || (value === null && path?.[0] === name));
  if (fatal) throw new Problem(fatal.extensions?.code, fatal.message);
  const faults = errors.map((/** @type {Json} */ { message, extensions }) => ({ code: extensions?.code, message }));
  const { gaps = [], stale = [], warnings = [], cutoff } = extensions;
  return { data, receivedAt: now(), errors: faults, gaps, stale, warnings, cutoff };
}
