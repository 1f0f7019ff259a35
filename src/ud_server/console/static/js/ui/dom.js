/** Builds elements. A string given here only ever becomes text. */

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | (Leaf | Leaf[])[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Props */

/** @param {Child[]} children */
const nodes = (children) =>
  children
    .flat(2)
    .filter((child) => child !== false && child != null && child !== "")
    .map((child) => (child instanceof Node ? child : String(child)));

/** @template {Element} T @param {T} element @param {Props} props @param {Child[]} children */
function build(element, props, children) {
  for (const [name, value] of Object.entries(props)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, String(value));
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag @param {Props} props @param {Child[]} children */
export const h = (tag, props = {}, ...children) =>
  build(document.createElement(tag), props, children);

/** @param {keyof SVGElementTagNameMap} tag @param {Props} props @param {Child[]} children */
export const svg = (tag, props = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), props, children);

/** @param {string} classes @param {Child[]} children */
export const div = (classes, ...children) => h("div", { class: classes || null }, ...children);

/** @param {string} classes @param {Child[]} children */
export const span = (classes, ...children) => h("span", { class: classes || null }, ...children);

/** @param {Element} parent @param {Child[]} children */
export const fill = (parent, ...children) => parent.replaceChildren(...nodes(children));

/** Like `fill`, but leaves alone whatever looks the same, so a redraw keeps focus and selection.
 * A control that is kept keeps its listeners, so its markup must tell what it acts on.
 * @param {Element} parent @param {Child[]} children */
export const update = (parent, ...children) => merge(parent, div("", ...children));

/** @param {Element} shown @param {Element} wanted */
function merge(shown, wanted) {
  const [old, fresh] = [[...shown.childNodes], [...wanted.childNodes]];
  for (const surplus of old.slice(fresh.length)) surplus.remove();
  fresh.forEach((node, index) => {
    const twin = old[index];
    if (!twin) shown.append(node);
    else if (twin.isEqualNode(node)) return;
    else if (
      twin instanceof Element &&
      node instanceof Element &&
      twin.cloneNode().isEqualNode(node.cloneNode())
    ) {
      merge(twin, node);
    } else twin.replaceWith(node);
  });
}
