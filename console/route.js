// All that a view shows is in the URL's fragment, so that any view can be shared.

/** The settings that follow the user from page to page. */
const CARRIED = ["at", "source"];

export function route() {
  const [path = "", ...query] = location.hash.slice(1).split("?");
  return { segments: path.split("/").filter(Boolean).map(decode), settings: new URLSearchParams(query.join("?")) };
}

/** @param {string} segment */
function decode(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

/** @param {string} name */
export function setting(name) {
  return route().settings.get(name) || undefined;
}

/** All values of a setting that may repeat. @param {string} name */
export function settingList(name) {
  return route().settings.getAll(name).filter(Boolean);
}

/** @param {Settings} changes @param {URLSearchParams} settings */
export function queryString(changes, settings = new URLSearchParams()) {
  for (const [name, values] of Object.entries(changes)) {
    settings.delete(name);
    for (const value of [values].flat()) if (value) settings.append(name, value);
  }
  const text = settings.toString().replaceAll("%3A", ":");
  return text && `?${text}`;
}

/** @param {string[]} segments */
export function pathOf(segments) {
  return segments.map(encodeURIComponent).join("/");
}

/** A link to another page. @param {string[]} segments @param {Settings} settings */
export function linkTo(segments, settings = {}) {
  const carried = Object.fromEntries(CARRIED.map((name) => [name, setting(name)]));
  return `#/${pathOf(segments)}${queryString({ ...carried, ...settings })}`;
}

/**
 * A link to this page with other settings. A page number or a cursor belongs to the old ones, so it goes.
 * @param {Settings} changes
 */
export function linkWith(changes) {
  const { segments, settings } = route();
  return `#/${pathOf(segments)}${queryString({ page: null, after: null, ...changes }, settings)}`;
}

/**
 * Opens this page with other settings. It does so at once, where setting `location.hash` would wait: a click that
 * ends the typing in a box must act on what was typed.
 * @param {Settings} changes
 */
export function change(changes) {
  const link = linkWith(changes);
  if (link === location.hash) return;
  history.pushState(null, "", link);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** Corrects settings in the address bar, without opening the page again. @param {Settings} changes */
export function correct(changes) {
  const { segments, settings } = route();
  history.replaceState(history.state, "", `#/${pathOf(segments)}${queryString(changes, settings)}`);
}

/**
 * The props of a link to this page with other settings. While a page waits for an answer its old links are still
 * there, so a plain click starts from the URL as it is then.
 * @param {Settings} changes
 */
export function settingLink(changes) {
  const click = (/** @type {MouseEvent} */ event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    change(changes);
  };
  return { href: linkWith(changes), click };
}
