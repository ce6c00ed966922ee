// The light or dark theme, which the browser remembers.

const THEME = "fleetgraph.theme";

export function chosenTheme() {
  return localStorage.getItem(THEME) ?? "system";
}

/** @param {string} [theme] A new choice. */
export function applyTheme(theme) {
  if (theme) localStorage.setItem(THEME, theme);
  document.documentElement.dataset.theme = chosenTheme();
}
