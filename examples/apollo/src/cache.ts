import { type FieldPolicy, InMemoryCache, type Reference } from "@apollo/client";

const PAGING_ARGUMENTS = ["first", "after", "last", "before"];

interface Page {
  nodes: readonly Reference[];
  changeCursor?: string;
}

/** Joins the pages of a connection, and keeps a list for each filter, order, `asOf` and `offset`. */
const forwardPaging: FieldPolicy<Page | null> = {
  keyArgs: (args) =>
    Object.keys(args ?? {})
      .filter((name) => !PAGING_ARGUMENTS.includes(name))
      .sort(),
  merge(existing, incoming, { args }) {
    if (!existing || !incoming || !args?.after) return incoming;
    const known = new Set(existing.nodes.map((node) => node.__ref));
    return {
      ...incoming,
      nodes: [...existing.nodes, ...incoming.nodes.filter((node) => !known.has(node.__ref))],
      // A later page's cursor would skip what has happened to the earlier pages since they were read.
      changeCursor: existing.changeCursor,
    };
  },
};

/** Resources need no `keyFields`: `id` tells apart sources, lives of one name, and moments. */
export function createCache(): InMemoryCache {
  return new InMemoryCache({
    // The parts of a resource have no id. Unless they merge, a query for some of `status` evicts the rest of it.
    possibleTypes: { ResourcePart: ["ObjectMeta", "\\w+(Spec|Status)\\w*"] },
    typePolicies: {
      ResourcePart: { merge: true },
      Query: { fields: { agents: forwardPaging } },
    },
  });
}
