// The only place that makes or changes elements. Pages describe what they show with `h`, and `redraw` brings the
// document into line with that description in place, so focus, caret, selection, folds and scrolling all survive.
// Strings become text nodes, so nothing from a cluster is ever parsed as markup.

/** What each part of the document shows. @type {Map<Element, () => Child>} */
const roots = new Map();
/** The place in its parent's description that each node was made for. @type {WeakMap<Node, string>} */
const places = new WeakMap();
/** @type {WeakMap<Element, Props>} */
const drawnProps = new WeakMap();

/**
 * Describes an element. A prop is an attribute, except that a function listens to the event of its name, `style` is an
 * object, and `key` tells the element from its siblings in a list that may change its order.
 * @param {keyof HTMLElementTagNameMap} tag @param {Props} props @param {Child[]} children @returns {View}
 */
export function h(tag, props = {}, ...children) {
  return { tag, props, children };
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** From now on, the element with this id shows what `draw` describes. @param {string} id @param {() => Child} draw */
export function mount(id, draw) {
  roots.set(byId(id), draw);
  redraw(id);
}

/** Call it after changing any state that a description reads. @param {string} [id] Only this part. */
export function redraw(id) {
  for (const [root, draw] of roots) {
    if (id === undefined || root.id === id) updateChildren(root, [draw()]);
  }
}

/**
 * Flattens nested lists. A child's place is its key, or else its position, in which absent siblings count too.
 * @param {Child[]} children @returns {{place: string, child: View | string}[]}
 */
function placed(children, list = "") {
  return children.flatMap((child, index) => {
    if (Array.isArray(child)) return placed(child, `${list}${index}.`);
    if (child === false || child == null || child === "") return [];
    if (typeof child !== "object") return { place: `${list}${index}`, child: String(child) };
    return { place: `${list}${child.tag} ${child.props.key ?? index}`, child };
  });
}

/** @param {Element} parent @param {Child[]} children */
function updateChildren(parent, children) {
  const unused = new Map([...parent.childNodes].map((node) => [places.get(node), node]));
  const nodes = placed(children).map(({ place, child }) => {
    const node = updated(unused.get(place), child);
    unused.delete(place);
    places.set(node, place);
    return node;
  });
  arrange(parent, nodes);
}

/** @param {ChildNode | undefined} node @param {View | string} child */
function updated(node, child) {
  if (typeof child === "string") {
    if (node && node.nodeValue !== child) node.nodeValue = child;
    return node ?? document.createTextNode(child);
  }
  const element = /** @type {HTMLElement} */ (node ?? document.createElement(child.tag));
  // The children come first, as a select's value must be one of its options.
  updateChildren(element, child.children);
  updateProps(element, child.props);
  return element;
}

/** @param {Element} parent @param {ChildNode[]} nodes */
function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!wanted.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    // Moving a node would end the focus or the selection in it, so the nodes before it make way instead.
    if (node !== next && isInUse(node)) {
      while (next && next !== node) {
        const inTheWay = next;
        next = inTheWay.nextSibling;
        parent.append(inTheWay);
      }
    }
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {Node} node */
function isInUse(node) {
  const selection = getSelection();
  return [document.activeElement, selection?.anchorNode, selection?.focusNode].some((used) =>
    node.contains(used ?? null),
  );
}

/**
 * Writes only the props that differ from the last description, so what the user typed or unfolded since then stays.
 * @param {HTMLElement} element @param {Props} props
 */
function updateProps(element, props) {
  const before = drawnProps.get(element) ?? {};
  drawnProps.set(element, props);
  for (const name of new Set([...Object.keys(before), ...Object.keys(props)])) {
    const value = props[name];
    if (name === "key" || value === before[name]) continue;
    if (typeof value === "function") element.addEventListener(name, dispatch);
    else if (name === "style") updateStyle(element, value ?? {}, before.style ?? {});
    else if (name === "checked") Object.assign(element, { checked: Boolean(value) });
    else if (name === "value" && element.tagName !== "OPTION") updateValue(element, String(value ?? ""));
    else if (value === false || value == null) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
}

/** Through the style object, as the page's security policy forbids style attributes. @param {HTMLElement} element @param {object} style @param {object} before */
function updateStyle(element, style, before) {
  for (const name of Object.keys(before)) if (!(name in style)) element.style.removeProperty(name);
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, String(value));
}

/** Setting a value moves the caret, so one that the user has just typed is left alone. @param {Json} input @param {string} value */
function updateValue(input, value) {
  if (input.value.trim() !== value) input.value = value;
}

/** One listener serves all events, so that a new description needs no new listener. @param {Event} event */
function dispatch(event) {
  const listener = drawnProps.get(/** @type {Element} */ (event.currentTarget))?.[event.type];
  if (typeof listener === "function") listener(event);
}
