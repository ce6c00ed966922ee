// Prints an operation's first results, a line each, as one of the npm clients receives them.
// Usage: node follow.js graphql-ws|graphql-sse URL QUERY COUNT
import * as sse from "graphql-sse";
import * as ws from "graphql-ws";

const PATIENCE_MS = 90_000;
const [library, url, query, count] = process.argv.slice(2);

setTimeout(() => {
  console.error(`${library} got fewer than ${count} results`);
  process.exit(1);
}, PATIENCE_MS).unref();

const client =
  library === "graphql-ws"
    ? ws.createClient({ url: url.replace(/^http/, "ws"), retryAttempts: 0 })
    : sse.createClient({ url, retryAttempts: 0 });

let remaining = Number(count);
try {
  for await (const result of client.iterate({ query })) {
    console.log(JSON.stringify(result));
    remaining -= 1;
    if (remaining === 0) break;
  }
} catch (error) {
  // graphql-ws throws a refused operation's GraphQL errors. Anything else is a fault of the transport.
  if (!Array.isArray(error)) throw error;
  console.log(JSON.stringify({ errors: error }));
}
await client.dispose();
