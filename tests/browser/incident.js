// The incident that tests/integration/console stages: a live fleet in which one host has failed.

import { execFileSync } from "node:child_process";
import { setTimeout } from "node:timers/promises";

export const incident = JSON.parse(process.env.INCIDENT);
export const host = `/#/agents/demo/${incident.namespace}/${incident.name}`;

/** Changes the failed host's hostname, and waits until the gateway has that. */
export async function rename(hostname) {
  const patch = JSON.stringify({ spec: { hostname } });
  execFileSync(process.env.KUBECTL, [
    "patch",
    "agents",
    incident.name,
    "-n",
    incident.namespace,
    "--type=merge",
    "-p",
    patch,
  ]);
  const url = `${process.env.GATEWAY}/api/v1/namespaces/${incident.namespace}/agents/${incident.name}`;
  for (let attempt = 0; attempt < 600; attempt++) {
    if ((await (await fetch(url)).json()).spec.hostname === hostname) return;
    await setTimeout(100);
  }
  throw new Error(`the gateway has not seen ${hostname}`);
}

/** Gives the host its own name back after a scene that renames it. */
export function renaming(play) {
  return (page) => play(page).finally(() => rename(incident.hostname));
}
