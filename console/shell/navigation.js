// The menu: pages, kinds, the source and the theme.

import { catalog } from "../api/catalog.js";
import { token } from "../api/client.js";
import { byId, h, redraw } from "../dom.js";
import { choiceSetting } from "../parts/controls.js";
import { linkTo, route } from "../route.js";
import { heading } from "../words.js";

const THEME = "fleetgraph.theme";
const PAGES = {
  "": "Overview",
  problems: "Problems",
  fleet: "Clusters",
  changes: "Changes",
  reports: "Reports",
  sources: "Sources",
};

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "system";
}

function themeChoice() {
  const options = ["system", "light", "dark"].map((theme) =>
    h("option", { value: theme, selected: theme === localStorage.getItem(THEME) }, heading(theme)),
  );
  const change = () => {
    localStorage.setItem(THEME, select.value);
    applyTheme();
  };
  const select = h("select", { id: "theme", change }, options);
  return h("label", { class: "field" }, "Theme", select);
}

function sourceChoice() {
  const { sources } = catalog;
  const all =
    sources.some((source) => source.imported) && sources.some((source) => !source.imported)
      ? "All live sources"
      : "All sources";
  const named = sources.map(
    ({ name, imported }) => /** @type {[string, string]} */ ([name, imported ? `${name} (imported)` : name]),
  );
  return (
    (sources.length > 1 || route().settings.has("source")) && choiceSetting("source", "Source", [["", all], ...named])
  );
}

export function drawNavigation() {
  const current = route().segments[0] ?? "";
  const entry = (/** @type {string} */ segment, /** @type {string} */ label) =>
    h("a", { href: linkTo([segment]), "data-key": label, "aria-current": segment === current && "page" }, label);
  const signOut = () => {
    token.forget();
    location.reload();
  };
  byId("menu").ariaExpanded = "false";
  redraw(
    byId("navigation"),
    sourceChoice(),
    Object.entries(PAGES).map(([segment, label]) => entry(segment, label)),
    h("h2", {}, "Kinds"),
    catalog.kinds
      .toSorted((one, other) => one.name.localeCompare(other.name))
      .map((kind) => entry(kind.plural, kind.name)),
    h("h2", {}, "API"),
    h("a", { href: "graphiql" }, "GraphiQL"),
    h("a", { href: "docs" }, "REST reference"),
    themeChoice(),
    token.get() && h("button", { type: "button", click: signOut }, "Sign out"),
  );
}
