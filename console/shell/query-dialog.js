// A view's own query, ready to paste elsewhere.

import { token, urlOf } from "../api/client.js";
import { h } from "../dom.js";
import { copyable } from "../parts/controls.js";

/** @param {string} word */
function shellQuoted(word) {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/** @param {Page} page */
export function showQuery({ operation: { query, variables }, rest }) {
  // The token stays out of what gets pasted into chats and tickets.
  const curl = (/** @type {string} */ path) =>
    `curl -sS ${shellQuoted(urlOf(path))}${token.get() ? ' -H "Authorization: Bearer $TOKEN"' : ""}`;
  const body = JSON.stringify({ query: query.replace(/\n */g, " "), variables });
  const values = JSON.stringify(variables, null, 2);
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { "aria-label": "This view's query", close: () => dialog.remove() },
    h(
      "div",
      { class: "stack" },
      h(
        "header",
        { class: "title" },
        h("h1", {}, "This view's query"),
        h("button", { type: "button", click: () => dialog.close() }, "Close"),
      ),
      copyable("Link", location.href),
      copyable("GraphQL", query),
      values !== "{}" && copyable("Variables", values),
      copyable("curl", `${curl("graphql")} \\\n  -H 'Content-Type: application/json' \\\n  -d ${shellQuoted(body)}`),
      rest && copyable("curl, with REST", curl(`api/v1/${rest}`)),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}
