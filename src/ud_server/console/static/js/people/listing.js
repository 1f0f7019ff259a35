/** A searchable table of people or groups, whose rows can be ticked and acted on together. */

import { get } from "../core/api.js";
import { lookingFor } from "../core/filters.js";
import { leafOf, PAGE_SIZE } from "../core/objects.js";
import { button } from "../ui/buttons.js";
import { div, fill, h } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { checkbox, input } from "../ui/forms.js";
import { card, muted } from "../ui/layout.js";
import { pagedTable } from "../ui/tables.js";

/** @import {Child} from "../ui/dom.js" */
/** @typedef {[label: string, run: (ticked: Api.SearchHit[]) => unknown]} BulkAction */

// The server gives matches in the order of their GUIDs, so this many are read and sorted at once.
const SORTED_AT_ONCE = 1000;
const { compare } = new Intl.Collator(undefined, { numeric: true });

/** @param {string} filter @param {string} text @param {string[]} attributes */
async function findSorted(filter, text, attributes) {
  const typed = lookingFor(text);
  const query = { ...typed, filter: `(&${filter}${typed.filter ?? ""})`, limit: SORTED_AT_ONCE };
  /** @param {string | null} cursor */
  async function read(cursor) {
    /** @type {Api.SearchPage} */
    const page = await get("search", { ...query, cursor, attributes: attributes.join() });
    page.objects.sort((a, b) => compare(leafOf(a.path), leafOf(b.path)));
    return page;
  }
  let { objects, next } = await read(null);
  const total = next ? null : objects.length;
  async function load() {
    if (!objects.length && next) ({ objects, next } = await read(next));
    return { items: objects.splice(0, PAGE_SIZE), next: objects.length || next ? "more" : null };
  }
  return { total, load };
}

/** @param {BulkAction[]} actions */
function selection(actions) {
  /** @type {Map<HTMLInputElement, Api.SearchHit>} */
  const boxes = new Map();
  const ticked = () => [...boxes].filter(([box]) => box.checked).map(([, hit]) => hit);
  const [all, tools] = [input({ type: "checkbox" }), div("actions")];

  function draw() {
    const count = ticked().length;
    all.checked = count === boxes.size;
    all.indeterminate = count > 0 && !all.checked;
    // This keeps the page from being drawn again, which would lose the ticks.
    tools.classList.toggle("editor", count > 0);
    const buttons = actions.map(([label, run]) =>
      button(label, () => run(ticked()), { style: "small" }),
    );
    fill(tools, count > 0 && [h("strong", {}, `${count.toLocaleString()} selected`), ...buttons]);
  }
  all.addEventListener("change", () => {
    for (const box of boxes.keys()) box.checked = all.checked;
    draw();
  });

  /** @param {Api.SearchHit} hit */
  function boxFor(hit) {
    const box = input({ type: "checkbox", "aria-label": `Select ${hit.path}`, onchange: draw });
    boxes.set(box, hit);
    all.indeterminate ||= all.checked;
    all.checked = false;
    return box;
  }
  return { boxFor, bar: div("bulk-bar", checkbox("Select all shown", all), tools) };
}

/** @param {{filter: string, text: string, attributes: string[], headings: string[],
 *   cells: (hit: Api.SearchHit) => Child[], actions: BulkAction[], nothing: string}} list */
export async function listing({ filter, text, attributes, headings, cells, actions, nothing }) {
  const { total, load } = await findSorted(filter, text, attributes);
  const chosen = actions.length > 0 && total !== 0 ? selection(actions) : null;
  /** @param {Api.SearchHit} hit */
  function row(hit) {
    const [name, ...rest] = cells(hit);
    return [div("ticked-name", chosen?.boxFor(hit), div("", name)), ...rest];
  }
  const table = await pagedTable(headings, load, row, nothing);
  const size = SORTED_AT_ONCE.toLocaleString();
  const count =
    total === null
      ? `More than ${size} match, and they are sorted only ${size} at a time. Search to find one.`
      : total > 0 && `${counted(total, "result")}, by name`;
  return [muted(count), card(null, [chosen?.bar, table])];
}
