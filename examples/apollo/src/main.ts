// Lists hosts, then follows their changes. All that it prints about a host is read back from the cache, as a screen's
// components would read it.

import { parseArgs } from "node:util";
import type { ApolloClient } from "@apollo/client";
import { connect } from "./client.js";
import { FailingHostsDocument, type HostFragment, type HostsQueryVariables } from "./generated.js";
import { cachedHosts, followHosts, hasCode, loadHosts } from "./hosts.js";
import { loadTablePage, type TablePage } from "./table.js";

const OPTIONS = {
  url: { type: "string", default: "http://127.0.0.1:8080/graphql" },
  namespace: { type: "string" },
  compare: { type: "string" },
  "page-size": { type: "string", default: "100" },
  page: { type: "string" },
  follow: { type: "boolean" },
} as const;

/** Text from a cluster must not steer the terminal. */
const print = (line: string) => console.log(line.replace(/\p{Cc}/gu, " "));
const address = (host: HostFragment) => `${host.metadata.namespace}/${host.metadata.name}`;
const state = (host?: HostFragment) => (host ? (host.status?.debugInfo?.state ?? "unknown") : "absent");

async function printFleet(client: ApolloClient, present: HostsQueryVariables, compare?: string): Promise<void> {
  const past = { ...present, asOf: compare };
  const failing = { query: FailingHostsDocument, variables: { namespace: present.namespace } };
  await loadHosts(client, present);
  await client.query({ ...failing, fetchPolicy: "network-only" });
  if (compare) await loadHosts(client, past);

  const before = new Map(cachedHosts(client, past).nodes.map((host) => [host.liveId, host]));
  for (const host of cachedHosts(client, present).nodes) {
    print(`${address(host)} is ${state(host)}${compare ? `, was ${state(before.get(host.id))}` : ""}`);
  }
  const hosts = client.readQuery(failing)?.agents;
  print(`Hosts that fail a validation: ${hosts?.totalCount}`);
  for (const { metadata, status } of hosts?.nodes ?? []) {
    for (const validation of status?.validationsInfo?.flatMap((category) => category.value) ?? []) {
      if (validation?.status === "failure") print(`${metadata.name} fails ${validation.id_}: ${validation.message}`);
    }
  }
}

async function printChanges(client: ApolloClient, list: HostsQueryVariables): Promise<void> {
  await followHosts(client, list).forEach(({ type, object }) => {
    const { nodes } = cachedHosts(client, list);
    const cached = nodes.find((host) => host.id === object.id);
    print(`${type} ${address(object)} is ${state(cached)}; hosts: ${nodes.length}`);
  });
}

function printTablePage(page: number, { hosts, pageCount, facets }: TablePage): void {
  print(facets.map(({ state, count }) => `${state} (${count})`).join(", "));
  for (const host of hosts) print(`${address(host)} is ${state(host)}`);
  print(`Page ${page} of ${pageCount}`);
}

function positive(option: string, text: string): number {
  const number = Number(text);
  if (!Number.isInteger(number) || number < 1) throw new Error(`--${option} must be a whole number above 0`);
  return number;
}

async function main(): Promise<void> {
  const { values } = parseArgs({ options: OPTIONS });
  const first = positive("page-size", values["page-size"]);
  const client = connect(values.url, process.env.FLEETGRAPH_TOKEN);
  if (values.page !== undefined) {
    const page = positive("page", values.page);
    return printTablePage(page, await loadTablePage(client, values.namespace, first, page));
  }
  const list = { namespace: values.namespace, first };
  for (;;) {
    await printFleet(client, list, values.compare);
    try {
      return values.follow ? await printChanges(client, list) : undefined;
    } catch (error) {
      if (!hasCode(error, "HISTORY_EXPIRED")) throw error;
      print("The missed changes have expired; reading the list again");
    }
  }
}

main().catch((error: Error) => {
  console.error(error.cause instanceof Error ? `${error.message}: ${error.cause.message}` : error.message);
  process.exitCode = 1;
});
