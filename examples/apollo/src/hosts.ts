import { type ApolloClient, CombinedGraphQLErrors } from "@apollo/client";
import { CloseCode } from "graphql-ws";
import { defer, map, type Observable, retry, throwError, timer } from "rxjs";
import {
  HostChangesDocument,
  type HostChangesSubscription,
  type HostFragment,
  HostsDocument,
  type HostsQueryVariables,
} from "./generated.js";

export type HostChange = HostChangesSubscription["agentChanges"];

/** Reads every page of a list into the cache. A screen would call `fetchMore` as its user scrolls. */
export async function loadHosts(client: ApolloClient, list: HostsQueryVariables): Promise<void> {
  let after: string | null | undefined;
  do {
    const variables = { ...list, after };
    const { data } = await client.query({ query: HostsDocument, variables, fetchPolicy: "network-only" });
    after = data?.agents?.pageInfo.hasNextPage ? data.agents.pageInfo.endCursor : null;
  } while (after);
}

export function cachedHosts(client: ApolloClient, list: HostsQueryVariables) {
  const hosts = client.readQuery({ query: HostsDocument, variables: list })?.agents;
  if (!hosts) throw new Error("the cache lacks this list of hosts; call loadHosts first");
  return hosts;
}

/** Keeps a loaded list current, and emits each change once, however often the connection breaks. */
export function followHosts(client: ApolloClient, list: HostsQueryVariables): Observable<HostChange> {
  let after = cachedHosts(client, list).changeCursor;
  return defer(() =>
    client.subscribe({ query: HostChangesDocument, variables: { namespace: list.namespace, after } }),
  ).pipe(
    map(({ data, error }) => {
      if (!data) throw error;
      return data.agentChanges;
    }),
    retry({
      delay: (error, attempt) => (isPassing(error) ? timer(backoffMs(attempt)) : throwError(() => error)),
      resetOnSuccess: true,
    }),
    map((change) => {
      after = change.cursor;
      updateMembers(client, list, change);
      return change;
    }),
  );
}

/** The cache updates a host's fields by its id, but cannot know which lists it has joined or left. */
function updateMembers(client: ApolloClient, list: HostsQueryVariables, { type, object }: HostChange): void {
  if (type === "MODIFIED") return;
  const hosts = cachedHosts(client, list);
  const others: HostFragment[] = hosts.nodes.filter((host) => host.id !== object.id);
  const nodes = type === "ADDED" ? [...others, object] : others;
  client.writeQuery({ query: HostsDocument, variables: list, data: { agents: { ...hosts, nodes } } });
}

export function hasCode(error: unknown, code: string): boolean {
  return CombinedGraphQLErrors.is(error) && error.errors.some(({ extensions }) => extensions?.code === code);
}

/** A lost connection or database comes back. A refused token or request does not mend itself. */
function isPassing(error: unknown): boolean {
  if (CombinedGraphQLErrors.is(error)) return hasCode(error, "UNAVAILABLE");
  // Apollo passes on the close code only inside its message.
  return !String(error).includes(`event ${CloseCode.Forbidden}`);
}

/** Random, so that the clients of a restarted gateway do not all return at once. */
function backoffMs(attempt: number): number {
  return Math.min(250 * 2 ** attempt, 10_000) * (0.5 + Math.random() / 2);
}
