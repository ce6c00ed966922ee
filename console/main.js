// Starts the console, and opens the page that the URL names.

import { catalog, isCatalogOld, loadCatalog } from "./api/catalog.js";
import { messageOf, needsToken } from "./api/client.js";
import { byId, mount, redraw } from "./dom.js";
import { pageAt } from "./pages/index.js";
import { route } from "./route.js";
import { navigation } from "./shell/navigation.js";
import { arrive, leave } from "./shell/places.js";
import { askForToken } from "./shell/sign-in.js";
import { settleMoment, showTimeControl } from "./shell/time-control.js";
import { failure, show } from "./shell/view.js";
import { applyTheme } from "./theme.js";

let visit = new AbortController();

async function open() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  leave();
  document.querySelector("dialog")?.close();
  byId("menu").ariaExpanded = "false";
  try {
    if (catalog.kinds.length === 0) await loadCatalog(redraw);
    // A failure here fails the page's own query too, which shows it.
    else if (isCatalogOld()) loadCatalog(redraw).then(() => redraw(), console.warn);
    if (signal.aborted) return;
    const correction = settleMoment();
    mount("navigation", navigation);
    const page = await pageAt(route().segments);
    if (signal.aborted) return;
    const limits = showTimeControl(page, signal);
    await show(page, { ...arrive(page), correction, limits, retry, signal });
  } catch (error) {
    if (signal.aborted) return;
    visit.abort();
    if (needsToken(error)) return signIn();
    const message = messageOf(error);
    mount("page", () => failure(message, retry));
  }
}

/** The user may have been given rights since, or the gateway a kind. */
function retry() {
  loadCatalog(redraw).then(open, open);
}

function signIn() {
  const hasAnswered = catalog.kinds.length > 0;
  // The next user may see other sources.
  catalog.kinds = [];
  askForToken(open, hasAnswered);
}

addEventListener("hashchange", open);
addEventListener("keydown", (event) => {
  const search = document.getElementById("setting-search");
  if (event.key !== "/" || !search || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  search.focus();
});
addEventListener("pointerdown", ({ target }) => {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.contains(/** @type {Node} */ (target))) menu.removeAttribute("open");
  }
});
byId("skip").addEventListener("click", () => byId("page").focus());
byId("menu").addEventListener("click", () => {
  byId("menu").ariaExpanded = String(byId("menu").ariaExpanded !== "true");
});
applyTheme();
open();
