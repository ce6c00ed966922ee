// What the gateway has: its kinds, sources and reports, and who it takes the user for.

import { setting } from "../route.js";
import { ask, rest } from "./client.js";

const QUERY = `{
  sources { name imported kinds { kind state } }
  reports { name description kind hasWindow request }
  viewer { name }
  rights: viewerRights { source kind canList canWatch }
}`;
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
  /** Null if the cluster could not be asked. @type {{source: string, kind: string, canList: boolean, canWatch: boolean}[] | null} */
  rights: null,
};
let loadedAt = 0;

export async function loadCatalog() {
  const { items } = await (await rest("kinds")).json();
  const { data } = await ask({ query: QUERY, variables: {} });
  Object.assign(catalog, { kinds: items, ...data });
  loadedAt = Date.now();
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
