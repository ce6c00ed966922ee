const endpoint = new URL("graphql", location.href).href;

/**
 * Each subscription opens a socket of its own, since a socket takes its token only once and the headers may have been
 * edited since. It does not reconnect, as that would hide the changes that it missed.
 *
 * @type {Fetcher}
 */
const fetcher = (request, options) => {
  const url = endpoint.replace(/^http/, "ws");
  const wsClient = graphqlWs.createClient({ url, connectionParams: options?.headers, retryAttempts: 0 });
  return GraphiQL.createFetcher({ url: endpoint, wsClient, enableIncrementalDelivery: false })(request, options);
};

const examples = await (await fetch(new URL("examples.graphql", import.meta.url))).text();
const defaultTabs = examples.split(/(?:\r?\n){2}/).map((query) => ({ query }));
const title = React.createElement(GraphiQL.Logo, null, React.createElement("a", { href: "." }, "fleetgraph"));
const editor = React.createElement(GraphiQL, { fetcher, defaultTabs, defaultEditorToolsVisibility: true }, title);
ReactDOM.createRoot(/** @type {HTMLElement} */ (document.getElementById("graphiql"))).render(editor);
