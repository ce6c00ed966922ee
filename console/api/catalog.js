// What the gateway has: its kinds, sources and reports, and who it takes the user for.

import { setting } from "../route.js";
import { ask, rest } from "./client.js";

const QUERY = `{
  sources { name imported kinds { kind state } }
  reports { name description kind hasWindow request tz step }
  viewer { name }
}`;
const RIGHTS = "{ viewerRights { source kind canList canWatch } }";
/** On a hub with thousands of namespaces, a tenant's rights take long to find. Pages do not wait longer than this. */
const WAIT_FOR_RIGHTS = 3000;
/** Rights and CRDs change while a tab stays open. */
const FRESH_FOR = 60_000;

export const catalog = {
  /** @type {Kind[]} */
  kinds: [],
  /** @type {Source[]} */
  sources: [],
  /** @type {ReportInfo[]} */
  reports: [],
  /** @type {{name: string | null}} */
  viewer: { name: null },
  /** Null until they are known. @type {{source: string, kind: string, canList: boolean, canWatch: boolean}[] | null} */
  rights: null,
};
let loadedAt = 0;

/** @param {() => void} onRights Called when the rights have come, which may be after this has returned. */
export async function loadCatalog(onRights) {
  const { items } = await (await rest("kinds")).json();
  const { data } = await ask({ query: QUERY, variables: {} });
  if (data.viewer.name !== catalog.viewer.name) catalog.rights = null;
  Object.assign(catalog, { kinds: items, ...data });
  loadedAt = Date.now();
  // Without a viewer, the gateway lets everybody read everything.
  if (!data.viewer.name) return;
  const rights = loadRights(data.viewer.name).then(() => onRights());
  await Promise.race([rights, new Promise((resolve) => setTimeout(resolve, WAIT_FOR_RIGHTS))]);
}

/** The pages work without them, and show a failure of the cluster themselves. @param {string} viewer */
async function loadRights(viewer) {
  const answer = await ask({ query: RIGHTS, variables: {} }).catch(() => null);
  if (answer && catalog.viewer.name === viewer) catalog.rights = answer.data.viewerRights;
}

export function isCatalogOld() {
  return Date.now() - loadedAt > FRESH_FOR;
}

/** @param {string | null | undefined} name */
export function kindNamed(name) {
  return catalog.kinds.find((kind) => kind.name === name);
}

/** The sources that a page reads: the chosen one, or else the live ones, or else the imports. @param {string} [chosen] */
export function sourcesRead(chosen = setting("source")) {
  if (chosen) return catalog.sources.filter((source) => source.name === chosen);
  const live = catalog.sources.filter((source) => !source.imported);
  return live.length > 0 ? live : catalog.sources;
}

/** The user's rights to some kinds, or to all. @param {{kinds?: string[], source?: string}} scope */
function rightsTo({ kinds, source }) {
  const sources = sourcesRead(source).map(({ name }) => name);
  return (catalog.rights ?? []).filter(
    (right) => sources.includes(right.source) && (kinds?.includes(right.kind) ?? true),
  );
}

/** Whether the user may list none of the kinds. @param {{kinds?: string[], source?: string}} scope */
export function isForbidden(scope) {
  const rights = rightsTo(scope);
  return rights.length > 0 && !rights.some((right) => right.canList);
}

/** Whether a subscription would miss changes that the user may see. @param {{kinds?: string[], source?: string}} scope */
export function mustPoll(scope) {
  return rightsTo(scope).some((right) => right.canList && !right.canWatch);
}
