// The only place that makes elements. Strings become text nodes, so nothing from a cluster is ever parsed as markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | null | undefined | ((event: Json) => unknown)>} attributes
 *   A function is a listener for the event of that name.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @param {Child} child @returns {(Node | string)[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child === false || child == null) return [];
  return [typeof child === "number" ? String(child) : child];
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** What stands for an element from one drawing to the next. @param {Element} element */
function identity(element) {
  return element.id || element.getAttribute("data-key") || element.getAttribute("href") || element.textContent;
}

/**
 * Replaces an element's content, and keeps the focus, what was unfolded and how far tables were scrolled.
 * @param {Element} parent @param {Child[]} children
 */
export function redraw(parent, ...children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  const folds = new Map([...parent.querySelectorAll("details")].map((fold) => [identity(fold), fold.open]));
  const offsets = [...parent.querySelectorAll(".scroll")].map((area) => area.scrollLeft);
  parent.replaceChildren(...nodes(children));
  for (const fold of parent.querySelectorAll("details")) fold.open = folds.get(identity(fold)) ?? fold.open;
  parent.querySelectorAll(".scroll").forEach((area, index) => {
    if (offsets[index]) area.scrollLeft = offsets[index];
  });
  if (!focused || focused === parent) return;
  const heir = [...parent.querySelectorAll(focused.tagName)].find((other) => identity(other) === identity(focused));
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}
