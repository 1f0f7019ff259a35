/** Tables. On a narrow screen each row becomes a block, labelled from the headings. */

import { button } from "./buttons.js";
import { div, h } from "./dom.js";
import { empty } from "./layout.js";

/** @import {Child} from "./dom.js" */
/** @template T @typedef {(cursor: string | null) => Promise<{items: T[], next: string | null}>} Loader */

/** @param {string[]} headings @param {Child[]} cells */
const row = (headings, cells) =>
  h(
    "tr",
    {},
    cells.map((cell, index) => h("td", { "data-label": headings[index] }, div("cell", cell))),
  );

/** A column with no heading holds the row's actions.
 * @param {string[]} headings @param {Child[][]} rows @param {string} nothing */
export function table(headings, rows, nothing) {
  if (!rows.length) return empty(nothing);
  const head = headings.map((text) => h("th", { "aria-label": text ? null : "Actions" }, text));
  const body = rows.map((cells) => row(headings, cells));
  return h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
}

/** A button that appends page after page, and leaves with the last.
 * @template T
 * @param {string | null | undefined} cursor @param {Loader<T>} load @param {(items: T[]) => void} append */
export function showMore(cursor, load, append) {
  let next = cursor ?? null;
  const more = button("Show more", async () => {
    // At once, or the page could be drawn again while the rows are on their way.
    footer.dataset.extended = "";
    const page = await load(next);
    append(page.items);
    next = page.next;
    footer.hidden = !next;
  });
  const footer = div("show-more", more);
  return next ? footer : null;
}

/** @template T
 * @param {string[]} headings @param {Loader<T>} load @param {(item: T) => Child[]} cells
 * @param {string} nothing */
export async function pagedTable(headings, load, cells, nothing) {
  const first = await load(null);
  const shown = table(headings, first.items.map(cells), nothing);
  const more = showMore(first.next, load, (items) =>
    shown.querySelector("tbody")?.append(...items.map((item) => row(headings, cells(item)))),
  );
  return div("", shown, more);
}

/** Pages for a list that is read by position.
 * @template T
 * @param {number} size @param {(offset: number, limit: number) => T[] | Promise<T[]>} read
 * @returns {Loader<T>} */
export const byOffset = (size, read) => async (cursor) => {
  const items = await read(Number(cursor), size + 1);
  const next = items.length > size ? String(Number(cursor) + size) : null;
  return { items: items.slice(0, size), next };
};
