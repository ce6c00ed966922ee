// Which page a route stands for.

import { catalog } from "../api/catalog.js";
import { Problem } from "../api/client.js";
import { changesPage } from "./changes.js";
import { clustersPage } from "./clusters.js";
import { listPage } from "./list.js";
import { objectPage } from "./object.js";
import { overviewPage } from "./overview.js";
import { problemsPage } from "./problems.js";
import { reportPage, reportsPage } from "./reports.js";
import { sourcesPage } from "./sources.js";

/** @param {string[]} segments @returns {Page} */
export function pageAt([first, second, ...rest]) {
  if (!first) return overviewPage();
  if (first === "problems") return problemsPage();
  if (first === "fleet") return clustersPage();
  if (first === "changes") return changesPage();
  if (first === "sources") return sourcesPage();
  if (first === "reports") return second ? reportPage(second) : reportsPage();
  const [kind, name] = [catalog.kinds.find(({ plural }) => plural === first), rest.at(-1)];
  if (kind && !second) return listPage(kind);
  if (kind && second && name && rest.length === (kind.namespaced ? 2 : 1)) {
    return objectPage(kind, { kind: kind.name, source: second, namespace: rest.at(-2), name });
  }
  throw new Problem("NOT_FOUND", "There is no such page. Check the address, or choose a page from the menu.");
}
