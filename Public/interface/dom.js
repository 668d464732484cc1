// Pages describe themselves as a tree of views, and this file brings the DOM into line with it.
//
// Elements are matched by key and changed in place, which is what keeps focus, selection and
// scroll position. Strings only ever become text nodes: nothing here parses HTML.

/** @typedef {View | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | (Leaf | Leaf[])[]} Child */

/**
 * Attributes and listeners, and a few names with a meaning of their own.
 * @typedef {{
 *   key?: string,
 *   mounted?: (element: HTMLElement) => void,
 *   around?: (element: HTMLElement, update: () => void) => void,
 *   onclick?: (event: MouseEvent) => unknown,
 *   onkeydown?: (event: KeyboardEvent) => unknown,
 *   onsubmit?: (event: SubmitEvent) => unknown,
 *   oninput?: (event: {target: HTMLInputElement}) => unknown,
 *   onchange?: (event: {target: HTMLInputElement}) => unknown,
 *   [name: string]: unknown,
 * }} Props
 */

const svgTags = new Set(["svg", "path", "circle", "line"]);
const ownProps = new Set(["key", "mounted", "around"]);

export class View {
  /** @type {Map<string, View>} */
  children = new Map();
  /** @type {Node | null} */
  node = null;
  text = "";
  /** @type {{inputs: unknown[], build: () => View} | null} */
  recipe = null;

  /**
   * @param {string} tag
   * @param {Props} props
   */
  constructor(tag, props = {}) {
    this.tag = tag;
    this.props = props;
  }
}

/**
 * Describes an element: `h("a.button", { href }, "Open")`.
 * @param {string} selector a tag, then any classes
 * @param {...(Props | Child)} parts the props, if there are any, then the children
 */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const hasProps = parts[0]?.constructor === Object;
  const props = hasProps ? { .../** @type {Props} */ (parts.shift()) } : {};
  props.class = [...classes, props.class].filter(Boolean).join(" ") || null;
  const view = new View(tag, props);
  collect(/** @type {Child[]} */ (parts), "", view.children);
  return view;
}

/**
 * A view that is only built again when one of its inputs is another object than last time.
 * @param {string} key
 * @param {unknown[]} inputs
 * @param {() => View} build
 */
export function memo(key, inputs, build) {
  const view = new View("", { key });
  view.recipe = { inputs, build };
  return view;
}

/**
 * @param {HTMLElement} root
 * @returns {(view: View) => void}
 */
export function renderInto(root) {
  let shown = h("div");
  return (view) => {
    const next = h("div", view);
    updateChildren(root, shown.children, next.children);
    shown = next;
    for (const callback of mountCallbacks.splice(0)) callback();
  };
}

/** @type {(() => void)[]} */
const mountCallbacks = [];

/**
 * A child without a key is known by its place, which a hidden sibling does not shift.
 * @param {Child[]} children
 * @param {string} path
 * @param {Map<string, View>} views
 */
function collect(children, path, views) {
  children.forEach((child, index) => {
    const place = `${path}/${index}`;
    if (Array.isArray(child)) collect(child, place, views);
    else if (child instanceof View) views.set(child.props.key ?? place, child);
    else if (child || child === 0) {
      views.set(place, Object.assign(new View("#text"), { text: `${child}` }));
    }
  });
}

/**
 * @param {View | undefined} old
 * @param {View} view
 * @returns {View} the view that now stands for the node
 */
function update(old, view) {
  const { recipe } = view;
  if (recipe) {
    const previous = old?.recipe?.inputs;
    if (old && previous && recipe.inputs.every((input, at) => input === previous[at])) return old;
    return Object.assign(update(old, recipe.build()), { recipe });
  }
  const kept = old?.tag === view.tag ? old : undefined;
  view.node = kept?.node ?? create(view);
  if (view.tag === "#text") {
    if (kept?.text !== view.text) view.node.textContent = view.text;
    return view;
  }
  const element = /** @type {HTMLElement} */ (view.node);
  const updateInside = () => updateChildren(element, kept?.children ?? new Map(), view.children);
  if (kept && view.props.around) view.props.around(element, updateInside);
  else updateInside();
  updateProps(element, kept?.props ?? {}, view.props);
  return view;
}

/** @param {View} view */
function create({ tag, props: { mounted } }) {
  if (tag === "#text") return document.createTextNode("");
  if (svgTags.has(tag)) return document.createElementNS("http://www.w3.org/2000/svg", tag);
  const element = document.createElement(tag);
  if (mounted) mountCallbacks.push(() => mounted(element));
  return element;
}

/**
 * @param {HTMLElement} parent
 * @param {Map<string, View>} old
 * @param {Map<string, View>} views
 */
function updateChildren(parent, old, views) {
  for (const [key, view] of views) views.set(key, update(old.get(key), view));
  for (const [key, { node }] of old) {
    if (node && views.get(key)?.node !== node) parent.removeChild(node);
  }
  let cursor = parent.firstChild;
  /** @type {Node | null | undefined} */
  let inUse;
  for (const view of views.values()) {
    const node = /** @type {Node} */ (view.node);
    if (node !== cursor && node.parentNode) inUse ??= nodeInUse(parent);
    // Moving a node would take its focus and selection, so the others move around it.
    if (node === cursor || (inUse && node.contains(inUse))) cursor = node.nextSibling;
    else parent.insertBefore(node, cursor);
  }
}

/** @param {HTMLElement} parent */
function nodeInUse(parent) {
  const candidates = [document.activeElement, getSelection()?.anchorNode];
  return candidates.find((node) => node && node !== parent && parent.contains(node));
}

/**
 * @param {HTMLElement} element
 * @param {Props} old
 * @param {Props} props
 */
function updateProps(element, old, props) {
  for (const name in old) if (!(name in props)) setProp(element, name, null);
  for (const name in props) {
    const value = props[name];
    // People change these two themselves, so the element is asked rather than the last view.
    if (name === "value" || name === "checked") {
      if (Reflect.get(element, name) !== value) Reflect.set(element, name, value);
    } else if (value !== old[name]) setProp(element, name, value);
  }
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {unknown} value
 */
function setProp(element, name, value) {
  if (ownProps.has(name)) return;
  const isAbsent = value === null || value === undefined;
  if (name.startsWith("on")) Reflect.set(element, name, value);
  // The content security policy forbids style attributes, but not this.
  else if (name.startsWith("--")) element.style.setProperty(name, isAbsent ? "" : `${value}`);
  else if (isAbsent || (value === false && !name.startsWith("aria-")))
    element.removeAttribute(name);
  else element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : `${value}`);
}
