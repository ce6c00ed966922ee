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

/** A link to this page with other settings. A cursor belongs to the old ones, so it goes. @param {Settings} changes */
export function linkWith(changes) {
  const { segments, settings } = route();
  return `#/${pathOf(segments)}${queryString({ after: null, before: null, ...changes }, settings)}`;
}

/** @param {Settings} changes */
export function change(changes) {
  location.hash = linkWith(changes);
}
