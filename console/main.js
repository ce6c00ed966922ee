// Starts the console, and opens the page that the URL names.

import { catalog, loadCatalog } from "./api/catalog.js";
import { byId, redraw } from "./dom.js";
import { pageAt } from "./pages/index.js";
import { pathOf, route } from "./route.js";
import { applyTheme, drawNavigation } from "./shell/navigation.js";
import { askForToken } from "./shell/sign-in.js";
import { drawTimeControl } from "./shell/time-control.js";
import { failure, needsToken, show } from "./shell/view.js";

let visit = new AbortController();
let lastPath = pathOf(route().segments);

async function open() {
  visit.abort();
  visit = new AbortController();
  const [{ signal }, { segments }] = [visit, route()];
  document.querySelector("dialog")?.close();
  try {
    if (catalog.kinds.length === 0) await loadCatalog();
    if (signal.aborted) return;
    drawNavigation();
    const isSamePage = pathOf(segments) === lastPath;
    lastPath = pathOf(segments);
    if (!isSamePage) {
      byId("page").focus({ preventScroll: true });
      scrollTo(0, 0);
    }
    const page = pageAt(segments);
    drawTimeControl(page, signal);
    await show(page, open, signal, isSamePage);
  } catch (error) {
    if (signal.aborted) return;
    visit.abort();
    if (!needsToken(error)) return redraw(byId("page"), failure(error, open));
    const hasAnswered = catalog.kinds.length > 0;
    // The next user may see other sources.
    catalog.kinds = [];
    askForToken(open, hasAnswered);
  }
}

addEventListener("hashchange", open);
addEventListener("keydown", (event) => {
  const search = document.getElementById("setting-search");
  if (event.key !== "/" || !search || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  search.focus();
});
byId("skip").addEventListener("click", () => byId("page").focus());
byId("menu").addEventListener("click", () => {
  byId("menu").ariaExpanded = String(byId("menu").ariaExpanded !== "true");
});
applyTheme();
open();
