// A view's own query, ready to paste elsewhere.

import { token, urlOf } from "../api/client.js";
import { byId, h, mount } from "../dom.js";
import { copyable } from "../parts/controls.js";

/** @param {string} word */
function shellQuoted(word) {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/** The token stays out of what gets pasted into chats and tickets. @param {string} path */
function curl(path) {
  return `curl -sS ${shellQuoted(urlOf(path))}${token.get() ? ' -H "Authorization: Bearer $TOKEN"' : ""}`;
}

/** @param {Operation} operation */
function forms({ query, variables }) {
  const body = JSON.stringify({ query: query.replace(/\n */g, " "), variables });
  const values = JSON.stringify(variables, null, 2);
  const href = `graphiql#${new URLSearchParams({ query, variables: values })}`;
  return [
    copyable("GraphQL", query, { aside: h("a", { href, target: "_blank" }, "Open in the query editor") }),
    values !== "{}" && copyable("Variables", values),
    copyable("curl", `${curl("graphql")} \\\n  -H 'Content-Type: application/json' \\\n  -d ${shellQuoted(body)}`),
  ];
}

/** The question that got the answer. @param {Question} question @param {Outcome | undefined} outcome */
function asAsked(question, outcome) {
  const { isShortened, cutoff } = outcome?.answer ?? {};
  return (isShortened && cutoff && question.fromCutoff?.(cutoff)) || question;
}

/** @param {Page} page @param {Loaded} loaded */
export function showQuery(page, loaded) {
  const { operation, rest } = asAsked(page, loaded.main);
  const extras = Object.entries(page.extras ?? {}).map(([name, extra]) => [
    h("h2", {}, `And for its ${name}`),
    forms(asAsked(extra, loaded.extras[name]).operation),
  ]);
  const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));
  const close = h("button", { type: "button", click: () => dialog.close() }, "Close");
  const link = location.href;
  mount("dialog", () =>
    h(
      "div",
      { class: "stack" },
      h("header", { class: "title" }, h("h1", {}, "This view's query"), close),
      copyable("Link", link),
      forms(operation),
      rest && copyable("curl, with REST", curl(`api/v1/${rest}`)),
      extras,
    ),
  );
  dialog.addEventListener("close", () => dialog.open || mount("dialog", () => null), { once: true });
  dialog.showModal();
}
