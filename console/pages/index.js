// Which page a route stands for.

import { catalog } from "../api/catalog.js";
import { Problem } from "../api/client.js";
import { changesPage } from "./changes.js";
import { clusterPage } from "./cluster.js";
import { clustersPage } from "./clusters.js";
import { listPage } from "./list.js";
import { objectPage } from "./object.js";
import { overviewPage } from "./overview.js";
import { problemsPage } from "./problems.js";
import { reportPage } from "./report.js";
import { reportsPage } from "./reports.js";
import { sourcesPage } from "./sources.js";

/** @param {string[]} segments @returns {Promise<Page>} */
export async function pageAt([first, second, ...rest]) {
  if (!first) return overviewPage();
  if (first === "problems") return problemsPage();
  if (first === "changes") return changesPage();
  if (first === "sources") return sourcesPage();
  if (first === "reports") return second ? reportPage(second) : reportsPage();
  if (first === "fleet" && !second) return clustersPage();

  const [namespace, name] = [rest.at(-2), rest.at(-1)];
  if (first === "fleet" && second && name && rest.length <= 2) return clusterPage({ source: second, namespace, name });
  const kind = catalog.kinds.find(({ plural }) => plural === first);
  if (kind && !second) return listPage(kind);
  // An object of an added kind may have been imported before the kind was known to have namespaces.
  if (kind && second && name && rest.length <= (kind.namespaced ? 2 : 1)) {
    return objectPage(kind, { kind: kind.name, source: second, namespace, name });
  }
  throw new Problem("NOT_FOUND", "There is no such page. Check the address, or choose a page from the menu.");
}
