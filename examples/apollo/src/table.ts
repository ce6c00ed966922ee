import type { ApolloClient } from "@apollo/client";
import { type HostFragment, HostTableDocument } from "./generated.js";

export interface TablePage {
  hosts: HostFragment[];
  pageCount: number;
  /** How many hosts are in each state, on all pages together. The commonest state comes first. */
  facets: { state: string; count: number }[];
}

/** One request gives a numbered page of a table, its number of pages, and the counts for its facets. */
export async function loadTablePage(
  client: ApolloClient,
  namespace: string | undefined,
  size: number,
  page: number,
): Promise<TablePage> {
  const variables = { namespace, first: size, offset: (page - 1) * size };
  const { data } = await client.query({ query: HostTableDocument, variables, fetchPolicy: "network-only" });
  if (!data?.agents) throw new Error("the reply has no hosts");
  const { nodes, totalCount, groups } = data.agents;
  return {
    hosts: nodes,
    pageCount: Math.max(1, Math.ceil(totalCount / size)),
    facets: groups.map(({ key, count }) => ({ state: String(key[0] ?? "unknown"), count })),
  };
}
