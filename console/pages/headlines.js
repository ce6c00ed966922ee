// The rules that the overview counts. A badge, its trend and the list behind both take their filter from here.

import { isForbidden, kindNamed } from "../api/catalog.js";
import { linkTo } from "../route.js";

/** @typedef {{kind: string, field: string, rule: string, label: string, word: string, rootsOnly?: boolean}} Headline */

/** @type {Headline[]} */
const HEADLINES = [
  { kind: "Agent", field: "agent", rule: "host-failed", label: "Failed hosts", word: "failed" },
  { kind: "AzureMachine", field: "azureMachine", rule: "vm-failed", label: "Failed VMs", word: "failed" },
  // A violation matches the root policy and its replica alike, and would count twice.
  {
    kind: "Policy",
    field: "policy",
    rule: "policy-violated",
    label: "Violated policies",
    word: "violated",
    rootsOnly: true,
  },
];

/** Those that the user may see, and whose rule the gateway has, as it refuses a filter with any other. */
export function headlines() {
  const known = HEADLINES.filter(({ kind, rule }) => kindNamed(kind)?.problems.some(({ name }) => name === rule));
  return known.filter(({ kind }) => !isForbidden({ kinds: [kind] }));
}

/** As GraphQL. @param {Headline} headline */
export function headlineWhere({ rule, rootsOnly }) {
  return `{hasProblem: ["${rule}"]${rootsOnly ? ", isRoot: {eq: true}" : ""}}`;
}

/** @param {Headline} headline @param {Settings} settings */
export function headlineLink({ kind, rule, rootsOnly }, settings = {}) {
  const filter = [`hasProblem=${rule}`, rootsOnly ? "isRoot=true" : ""];
  return linkTo([kindNamed(kind)?.plural ?? kind], { ...settings, filter });
}
