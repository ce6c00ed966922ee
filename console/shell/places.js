// Remembers where the user was on recent pages, so that Back leads to the same rows at the same height.

import { byId } from "../dom.js";
import { pathOf, route } from "../route.js";

/** @typedef {{loaded: Loaded, top: number, lefts: number[]}} Place */

const REMEMBERED = 20;
/** By the id of their entry in the browser's history. @type {Map<number, Place>} */
const places = new Map();
/** @type {{entry: number, path: string, loaded: Loaded} | undefined} */
let current;
/** @type {typeof current} */
let previous;

history.scrollRestoration = "manual";

function scrollAreas() {
  return [...byId("page").querySelectorAll(".scroll")];
}

/** Call it while the old page is still drawn. */
export function leave() {
  if (!current) return;
  places.delete(current.entry);
  places.set(current.entry, {
    loaded: current.loaded,
    top: scrollY,
    lefts: scrollAreas().map((area) => area.scrollLeft),
  });
  for (const entry of [...places.keys()].slice(0, -REMEMBERED)) places.delete(entry);
  [previous, current] = [current, undefined];
}

/** What one user was shown is not for the next. */
export function forgetPlaces() {
  places.clear();
  [previous, current] = [undefined, undefined];
}

/** What the page at the present URL starts with. Call `takePlace` once that is drawn. @param {Page} page */
export function arrive(page) {
  const entry = history.state?.entry ?? Math.random();
  history.replaceState({ entry }, "");
  const path = pathOf(route().segments);
  const place = places.get(entry);
  const isSamePage = path === previous?.path;
  // A pause lasts through paging, sorting and searching.
  const isPaused = isSamePage ? Boolean(previous?.loaded.isPaused) : Boolean(place?.loaded.isPaused);
  // Sorting or paging a report asks nothing new, and must not change the numbers of one that is paused.
  const asked = JSON.stringify(page.operation);
  const isSameQuestion = isSamePage && previous?.loaded.asked === asked && !page.complete;
  const known = isSameQuestion ? previous?.loaded : place?.loaded;
  /** @type {Loaded} */
  const loaded = { main: {}, extras: {}, ...known, asked, isPaused };
  current = { entry, path, loaded };
  const takePlace = () => {
    if (!isSamePage && previous) byId("page").focus({ preventScroll: true });
    if (place || !isSamePage) scrollTo(0, place?.top ?? 0);
    for (const [index, left] of place?.lefts.entries() ?? []) scrollAreas()[index]?.scrollTo({ left });
  };
  return { loaded, isSamePage, takePlace };
}
