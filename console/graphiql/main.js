const endpoint = new URL("graphql", location.href).href;

/**
 * Each subscription opens a socket of its own, since a socket takes its token only once and the headers may have been
 * edited since. It does not reconnect, as that would hide the changes that it missed.
 *
 * @type {Fetcher}
 */
const fetcher = (request, options) => {
  const url = endpoint.replace(/^http/, "ws");
  const client = graphqlWs.createClient({ url, connectionParams: options?.headers, retryAttempts: 0 });
  // A socket that cannot connect fails with a bare event, which GraphiQL would show as `{"isTrusted": true}`.
  const explained = (/** @type {unknown} */ error) =>
    error instanceof Event && error.type === "error" ? [{ message: `No WebSocket could be opened to ${url}.` }] : error;
  /** @type {typeof client} */
  const wsClient = {
    ...client,
    subscribe: (payload, sink) =>
      client.subscribe(payload, { ...sink, error: (error) => sink.error(explained(error)) }),
  };
  return GraphiQL.createFetcher({ url: endpoint, wsClient, enableIncrementalDelivery: false })(request, options);
};

const examples = await (await fetch(new URL("examples.graphql", import.meta.url))).text();
const tokenHint = `# If the gateway asks for a token, put this
# in the tab's Headers:
#   { "Authorization": "Bearer TOKEN" }
`;
const defaultTabs = (tokenHint + examples).split(/(?:\r?\n){2}/).map((query) => ({ query }));
// The console's links bring a query in the fragment. It opens in a tab of its own, and waits to be run.
const shared = new URLSearchParams(location.hash.slice(1));
const [query, variables] = ["query", "variables"].map((name) => shared.get(name) ?? undefined);
if (query) defaultTabs.unshift({ query });
const title = React.createElement(GraphiQL.Logo, null, React.createElement("a", { href: "." }, "fleetgraph"));
const options = { fetcher, defaultTabs, query, variables, defaultEditorToolsVisibility: true };
const editor = React.createElement(GraphiQL, options, title);
ReactDOM.createRoot(/** @type {HTMLElement} */ (document.getElementById("graphiql"))).render(editor);
