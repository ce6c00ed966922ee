import { ApolloClient, ApolloLink, HttpLink } from "@apollo/client";
import { GraphQLWsLink } from "@apollo/client/link/subscriptions";
import { createClient } from "graphql-ws";
import { createCache } from "./cache.js";

const HEARTBEAT_MS = 15_000;

/** Sends queries over HTTP and subscriptions over a WebSocket, with the same token. */
export function connect(url: string, token?: string): ApolloClient {
  const headers: Record<string, string> = token ? { Authorization: `Bearer ${token}` } : {};
  let silence: ReturnType<typeof setTimeout> | undefined;
  const socket = createClient({
    url: url.replace(/^http/, "ws"),
    connectionParams: headers,
    // Its own retries would send the first cursor again, and so repeat changes. See `followHosts`.
    retryAttempts: 0,
    // A network can drop a connection without closing it.
    keepAlive: HEARTBEAT_MS,
    on: {
      ping: (received) => {
        if (!received) silence = setTimeout(() => socket.terminate(), HEARTBEAT_MS);
      },
      pong: () => clearTimeout(silence),
      closed: () => clearTimeout(silence),
    },
  });
  const link = ApolloLink.split(
    (operation) => operation.operationType === "subscription",
    new GraphQLWsLink(socket),
    new HttpLink({ uri: url, headers }),
  );
  return new ApolloClient({ link, cache: createCache() });
}
