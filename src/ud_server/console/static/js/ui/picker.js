/** A combobox that finds an object by name, path or GUID. */

import { get, nullIfAbsent } from "../core/api.js";
import { NO_DEFINITIONS, named, ofClasses, resembling } from "../core/filters.js";
import { folderOf, leafOf } from "../core/objects.js";
import { div, fill, h, span } from "./dom.js";
import { problem } from "./feedback.js";
import { input } from "./forms.js";
import { classIcon } from "./icons.js";

const TYPING_PAUSE_MS = 150;
const SUGGESTIONS = 8;

let made = 0;

/** The exact match at once, and then with it those that are similar.
 * @param {string} text @param {string[]} classes @param {AbortSignal} signal
 * @returns {AsyncGenerator<Api.SearchHit[]>} */
async function* suggest(text, classes, signal) {
  /** @param {import("../core/api.js").Query} query @returns {Promise<Api.SearchHit[]>} */
  const find = async (query) => {
    const asked = { attributes: "name", limit: SUGGESTIONS, ...query };
    return (await get("search", asked, signal).catch(nullIfAbsent))?.objects ?? [];
  };
  /** @param {string} test */
  const filter = (test) => `(&${test}${ofClasses(classes) || NO_DEFINITIONS})`;
  const leaf = text.slice(text.lastIndexOf("/") + 1);

  const [exactly, similarly] = text.startsWith("/")
    ? [
        { base: text.replace(/(.)\/$/, "$1"), scope: "base", filter: ofClasses(classes) },
        { base: folderOf(text), scope: "one", filter: filter(resembling(leaf)) },
      ]
    : [{ filter: filter(named(text)) }, { filter: filter(resembling(text)) }];
  const exact = await find(exactly);
  if (exact.length) yield exact;
  /** Enter takes the first, so names that begin as typed go ahead. @param {Api.SearchHit} hit */
  const rank = ({ path }) => Number(!leafOf(path).toLowerCase().startsWith(leaf.toLowerCase()));
  const hits = [...exact, ...(await find(similarly)).toSorted((a, b) => rank(a) - rank(b))];
  // Words in any value find more, such as a name without its accents, but less to the point.
  if (!hits.length && !text.startsWith("/"))
    hits.push(...(await find({ text, filter: filter("") })));
  yield [...new Map(hits.map((hit) => [hit.id, hit])).values()];
}

/** @param {{label: string, classes?: string[], initial?: {id: string, path: string},
 *   required?: boolean, chosen?: (id: string) => void}} options */
export function picker({ label, classes = [], initial, required = true, chosen }) {
  const listId = `picker-${made++}`;
  const list = h("div", { class: "options", role: "listbox", id: listId, hidden: true });
  const box = input({
    role: "combobox",
    required,
    placeholder: "Search by name, or type a /path",
    value: initial?.path,
    "aria-label": label,
    "aria-controls": listId,
    "aria-expanded": false,
  });
  let id = initial?.id ?? "";
  let active = 0;
  let asking = new AbortController();
  /** @type {Api.SearchHit[]} */
  let hits = [];

  /** @param {boolean} open */
  function setOpen(open) {
    if (!open) asking.abort();
    list.hidden = !open;
    box.ariaExpanded = String(open);
  }

  /** @param {Api.SearchHit} hit */
  function choose(hit) {
    id = hit.id;
    box.value = hit.path;
    box.setCustomValidity("");
    setOpen(false);
    chosen?.(id);
  }

  function draw() {
    const options = hits.map((hit, index) =>
      h(
        "div",
        {
          role: "option",
          id: `${listId}-${index}`,
          "aria-selected": index === active,
          onclick: (/** @type {Event} */ event) => {
            event.preventDefault(); // or an enclosing label would click the box
            choose(hit);
          },
        },
        classIcon(hit.class),
        span("", leafOf(hit.path)),
        h("small", {}, folderOf(hit.path)),
      ),
    );
    fill(list, options.length ? options : div("muted", "Nothing matches"));
    box.setAttribute("aria-activedescendant", `${listId}-${active}`);
    setOpen(true);
    options[active]?.scrollIntoView({ block: "nearest" });
  }

  async function search() {
    setOpen(false);
    asking = new AbortController();
    const { signal } = asking;
    await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS));
    try {
      active = 0;
      for await (const found of suggest(box.value.trim(), classes, signal)) {
        if (signal.aborted) return;
        hits = found;
        draw();
      }
    } catch (error) {
      if (signal.aborted) return;
      hits = [];
      fill(list, problem(error));
      setOpen(true);
    }
  }

  box.addEventListener("input", () => {
    id = "";
    box.setCustomValidity(box.value && "Choose one from the list.");
    search();
  });
  box.addEventListener("click", search);
  box.addEventListener("blur", () => setOpen(false));
  list.addEventListener("mousedown", (event) => event.preventDefault());
  box.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && list.hidden) search();
    else if (list.hidden) return;
    else if (step && hits.length) {
      active = (active + step + hits.length) % hits.length;
      draw();
    } else if (event.key === "Enter" && hits[active]) choose(hits[active]);
    else if (event.key === "Escape") setOpen(false);
    else return;
    event.preventDefault();
    event.stopPropagation();
  });
  return { element: div("picker", box, list), read: () => id };
}

/** For somewhere to put an object: the root, a unit, or an object of a class of the domain's own.
 * @param {string} label @param {{id: string, path: string}} [initial] */
export async function placePicker(label, initial) {
  /** @type {Api.SchemaSummary} */
  const { classes } = await get("schema");
  const own = classes.map(({ name }) => name).filter((name) => name.includes("-"));
  return picker({ label, classes: ["domainRoot", "organizationalUnit", ...own], initial });
}
