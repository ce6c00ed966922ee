// A small query editor, which `/graphiql` serves in a build without GraphiQL's files.

import { messageOf, needsToken, post, token } from "../api/client.js";
import { events } from "../api/live.js";
import { h, mount, redraw } from "../dom.js";
import { card, notice } from "../parts/layout.js";
import { tokenField } from "../parts/token-field.js";
import { applyTheme } from "../theme.js";

/** A subscription shows only its latest results. */
const KEPT = 20;

const examples = (await (await fetch(new URL("../graphiql/examples.graphql", import.meta.url))).text()).split(
  /(?:\r?\n){2}/,
);
// The console's links bring a query in the fragment. It waits to be run.
const shared = new URLSearchParams(location.hash.slice(1));
const state = {
  query: shared.get("query") ?? examples[0] ?? "",
  variables: shared.get("variables") ?? "",
  /** Newest first. @type {string[]} */
  results: [],
  fault: "",
  wantsToken: false,
  /** @type {AbortController | undefined} */
  running: undefined,
};

/** @param {Partial<typeof state>} changes */
function update(changes) {
  Object.assign(state, changes);
  redraw();
}

async function run() {
  state.running?.abort();
  let variables;
  try {
    variables = JSON.parse(state.variables.trim() || "{}");
  } catch (error) {
    return update({ fault: `The variables are not JSON. ${/** @type {Error} */ (error).message}` });
  }
  const running = new AbortController();
  update({ running, results: [], fault: "" });
  try {
    // Queries can come as a stream too, so the page need not tell them from subscriptions.
    const response = await post({ query: state.query, variables }, "text/event-stream", running.signal);
    update({ wantsToken: false });
    for await (const result of events(response)) {
      update({ results: [JSON.stringify(JSON.parse(result), null, 2), ...state.results].slice(0, KEPT) });
    }
  } catch (error) {
    if (!running.signal.aborted) update({ fault: messageOf(error), wantsToken: needsToken(error) });
  }
  if (state.running === running) update({ running: undefined });
}

/** @param {"query" | "variables"} name @param {string} label @param {number} rows */
function textArea(name, label, rows) {
  const input = (/** @type {Json} */ { target }) => update({ [name]: target.value.trim() });
  const area = h("textarea", { id: name, rows, spellcheck: "false", value: state[name], input });
  return h("label", { class: "field" }, label, area);
}

function header() {
  const options = examples.map((text, index) =>
    h("option", { value: index }, /^(?:query|subscription) (\w+)/m.exec(text)?.[1]),
  );
  const choose = (/** @type {Json} */ { target }) => update({ query: examples[target.value]?.trim(), variables: "" });
  return h(
    "header",
    { class: "title" },
    h("h1", {}, h("a", { href: "." }, "fleetgraph"), " query"),
    h("a", { href: "schema.graphql", target: "_blank" }, "Schema"),
    h("select", { "aria-label": "Example", change: choose }, h("option", { hidden: true }, "Examples"), options),
    h("button", { type: "button", disabled: !state.running, click: () => state.running?.abort() }, "Stop"),
    h("button", { class: "primary", title: "Ctrl+Enter" }, "Run"),
  );
}

function editor() {
  const submit = (/** @type {Json} */ event) => {
    event.preventDefault();
    if (state.wantsToken) token.set(event.target.elements.token.value);
    run();
  };
  const keydown = (/** @type {Json} */ { key, ctrlKey, metaKey, currentTarget }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) currentTarget.requestSubmit();
  };
  const waiting = h("p", { class: "muted" }, state.running ? "Waiting…" : "Run the query to see its result.");
  const results = state.results.length > 0 ? state.results.map((result) => h("pre", {}, result)) : waiting;
  return h(
    "form",
    { submit, keydown },
    header(),
    h(
      "div",
      { class: "stack" },
      textArea("query", "Query", 12),
      textArea("variables", "Variables, as JSON", 5),
      state.wantsToken && tokenField(),
    ),
    h(
      "div",
      { class: "stack result" },
      state.fault ? notice("bad", h("span", {}, state.fault)) : card("Result", results),
    ),
  );
}

applyTheme();
mount("editor", editor);
