// What the page's script tags define.

declare const graphqlWs: typeof import("graphql-ws");
declare const GraphiQL: typeof import("graphiql").GraphiQL & {
  createFetcher: typeof import("@graphiql/toolkit").createGraphiQLFetcher;
};
declare const React: typeof import("react");
declare const ReactDOM: typeof import("react-dom/client");
type Fetcher = import("@graphiql/toolkit").Fetcher;
