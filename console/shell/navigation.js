// The menu: who is signed in, the source, the pages, the kinds and the theme.

import { catalog, isForbidden, sourcesRead } from "../api/catalog.js";
import { token } from "../api/client.js";
import { h } from "../dom.js";
import { choice, choiceSetting } from "../parts/controls.js";
import { linkTo, route } from "../route.js";
import { applyTheme, chosenTheme } from "../theme.js";
import { heading } from "../words.js";

const PAGES = {
  "": "Overview",
  problems: "Problems",
  fleet: "Clusters",
  changes: "Changes",
  reports: "Reports",
  sources: "Sources",
};
/** The API groups of each area. A kind of any other group is listed under that group. */
const AREAS = {
  "Bare-metal installs": /^(agent-install\.openshift\.io|metal3\.io|siteconfig\..*)$|hive\.openshift\.io$/,
  "Cluster API": /cluster\.x-k8s\.io$/,
  "Hosted control planes": /^(hypershift|capi-provider\.agent-install)\.openshift\.io$/,
  Governance: /^((policy|cluster)\.open-cluster-management\.io|ran\.openshift\.io|tower\.ansible\.com)$/,
  Operators: /^devops\.turbonomic\.io$/,
  Kubernetes: /^[^.]*$|\.k8s\.io$/,
};
/** The kinds that have nothing to show come last, folded away. */
const [NO_ACCESS, NOT_MIRRORED] = ["No access", "Not in the sources"];

function themeChoice() {
  const themes = ["system", "light", "dark"].map((theme) => [theme, heading(theme)]);
  return choice("Theme", themes, { id: "theme", value: chosenTheme(), choose: applyTheme });
}

function sourceChoice() {
  const { sources } = catalog;
  if (sources.length < 2 && !route().settings.has("source")) return null;
  const all = sourcesRead("").length < sources.length ? "All live sources" : "All sources";
  const named = sources.map(({ name, imported }) => [name, imported ? `${name} (imported)` : name]);
  return choiceSetting("source", "Source", [["", all], ...named]);
}

/** Behind a sign-on proxy the console has no token, and signing out is the proxy's business. */
function viewer() {
  const signOut = () => {
    token.forget();
    location.reload();
  };
  const { name } = catalog.viewer;
  return (
    name &&
    h(
      "div",
      { class: "viewer" },
      h("span", { class: "muted" }, "Signed in as"),
      " ",
      h("strong", {}, name),
      token.get() && h("button", { type: "button", click: signOut }, "Sign out"),
    )
  );
}

/** @param {Kind} kind */
function areaOf({ name, group }) {
  const statuses = sourcesRead().flatMap((source) => source.kinds);
  const isMirrored = statuses.some(({ kind, state }) => kind === name && state !== "NOT_INSTALLED");
  if (statuses.length > 0 && !isMirrored) return NOT_MIRRORED;
  if (isForbidden({ kinds: [name] })) return NO_ACCESS;
  return Object.entries(AREAS).find(([, groups]) => groups.test(group))?.[0] ?? group;
}

/** @param {string} segment @param {string} label */
function entry(segment, label) {
  const isCurrent = segment === (route().segments[0] ?? "");
  return h("a", { href: linkTo([segment]), key: segment, "aria-current": isCurrent && "page" }, label);
}

function kindGroups() {
  const groups = Map.groupBy(
    catalog.kinds.toSorted((one, other) => one.name.localeCompare(other.name)),
    areaOf,
  );
  const folded = [NO_ACCESS, NOT_MIRRORED];
  const others = [...groups.keys()].filter((area) => !folded.includes(area)).sort();
  return [...new Set([...Object.keys(AREAS), ...others, ...folded])].map((area) => {
    const kinds = groups.get(area) ?? [];
    const open = !folded.includes(area) || kinds.some((kind) => kind.plural === route().segments[0]);
    const entries = kinds.map((kind) => entry(kind.plural, kind.name));
    return kinds.length > 0 && h("details", { key: area, open }, h("summary", {}, area), entries);
  });
}

export function navigation() {
  return [
    viewer(),
    sourceChoice(),
    Object.entries(PAGES).map(([segment, label]) => entry(segment, label)),
    kindGroups(),
    h("h2", {}, "API"),
    h("a", { href: "graphiql" }, "Query editor"),
    h("a", { href: "docs" }, "REST reference"),
    themeChoice(),
  ];
}
