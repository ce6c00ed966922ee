// Requests to the gateway, with the user's token.

import { h } from "../dom.js";

const TOKEN = "fleetgraph.token";

export class Problem extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (/** @type {string} */ value) => sessionStorage.setItem(TOKEN, value),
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

/** Fails only if there is no data at all. @param {Operation} operation @param {AbortSignal} [signal] @returns {Promise<Answer>} */
export async function ask(operation, signal) {
  const { data, errors = [], extensions = {} } = await (await post(operation, "application/json", signal)).json();
  if (errors.length && Object.values(data ?? {}).every((field) => field === null)) {
    throw new Problem(errors[0].extensions?.code, errors[0].message);
  }
  const messages = new Set(errors.map((/** @type {Error} */ error) => error.message));
  const { gaps = [], stale = [], warnings = [], cutoff } = extensions;
  return { data, errors: [...messages], gaps, stale, warnings, cutoff };
}

/** Through fetch, as a plain link cannot carry the token. @param {string} path @param {string} fileName */
export async function download(path, fileName) {
  const url = URL.createObjectURL(await (await rest(path)).blob());
  h("a", { href: url, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
