/** The tree widget: drawing, selection, mouse and keyboard. */

import { go, objectHref } from "../core/routes.js";
import { deleteObject, openObjectMenu, renameObject } from "../object/actions.js";
import { fill, h } from "../ui/dom.js";
import { attempt, problem } from "../ui/feedback.js";
import { enableDragging } from "./dragging.js";
import { TreeModel } from "./model.js";
import { rowElement } from "./row.js";

/** @import {Row} from "./model.js" */

export class Tree {
  element = h("div", { class: "tree", role: "tree", "aria-label": "Directory" });
  #model = new TreeModel();
  /** @type {Row[]} */
  #rows = [];
  /** @type {Map<string, {drawn: string, element: HTMLElement}>} */
  #elements = new Map();
  #selected = "";
  #cursor = "";
  #reloading = Promise.resolve();
  #reloadWaits = false;

  constructor() {
    this.element.addEventListener("click", (event) => this.#click(event));
    this.element.addEventListener("keydown", (event) => this.#key(event));
    this.element.addEventListener("contextmenu", (event) => {
      const row = this.#rowAt(event);
      if (row?.kind !== "object") return;
      event.preventDefault();
      this.#menu(row);
    });
    enableDragging(this.element, (event) => this.#rowAt(event));
    this.reload();
  }

  /** However many changes arrive, one reload runs and at most one waits. */
  reload() {
    if (this.#reloadWaits) return;
    this.#reloadWaits = true;
    this.#reloading = this.#reloading.then(async () => {
      this.#reloadWaits = false;
      try {
        await this.#model.reload();
        this.#draw();
      } catch (error) {
        if (!this.#rows.length) fill(this.element, problem(error));
      }
    });
  }

  /** @param {Api.ObjectPayload[]} lineage */
  async reveal(lineage) {
    this.#selected = lineage.at(-1)?.id ?? "";
    await this.#reloading;
    await this.#change(this.#model.reveal(lineage));
    this.#elements.get(this.#selected)?.element.scrollIntoView({ block: "nearest" });
  }

  /** @param {Promise<void> | void} work */
  async #change(work) {
    await attempt(() => work);
    this.#draw();
  }

  /** Rows that have not changed keep their elements, and with them any focus or drag. */
  #draw() {
    const hadFocus = this.element.contains(document.activeElement);
    const before = this.#elements;
    this.#rows = this.#model.rows();
    this.#elements = new Map();
    for (const row of this.#rows) {
      const [drawn, old] = [JSON.stringify(row), before.get(row.key)];
      this.#elements.set(row.key, old?.drawn === drawn ? old : { drawn, element: rowElement(row) });
    }
    const wanted = new Set([...this.#elements.values()].map(({ element }) => element));
    for (const child of [...this.element.children]) {
      if (!wanted.has(/** @type {HTMLElement} */ (child))) child.remove();
    }
    const keys = [hadFocus ? this.#cursor : "", this.#selected, this.#rows[0]?.key];
    this.#cursor = keys.find((key) => this.#elements.has(key)) ?? "";
    let next = this.element.firstElementChild;
    for (const [key, { element }] of this.#elements) {
      if (element === next) next = next.nextElementSibling;
      else this.element.insertBefore(element, next);
      element.ariaSelected = String(key === this.#selected);
      element.tabIndex = key === this.#cursor ? 0 : -1;
    }
    if (hadFocus) this.#elements.get(this.#cursor)?.element.focus({ preventScroll: true });
  }

  /** @param {Event} event */
  #rowAt({ target }) {
    const key = target instanceof Element && target.closest("[data-key]")?.getAttribute("data-key");
    return this.#rows.find((row) => row.key === key);
  }

  /** @param {string | null | undefined} key */
  #focus(key) {
    const element = this.#elements.get(key ?? "")?.element;
    if (!key || !element) return;
    this.#elements.get(this.#cursor)?.element.setAttribute("tabindex", "-1");
    this.#cursor = key;
    element.tabIndex = 0;
    element.focus();
  }

  /** @param {Row} row */
  #toggle({ item, open }) {
    if (item.hasChildren)
      this.#change(open ? this.#model.close(item.id) : this.#model.open(item.id));
  }

  /** @param {Row} row */
  #activate(row) {
    if (row.kind === "more") {
      this.#focus(this.#rows[this.#rows.indexOf(row) - 1].key);
      this.#change(this.#model.extend(row.item.id));
      return;
    }
    if (!row.open) this.#toggle(row);
    go(objectHref(row.item.id));
    this.element.dispatchEvent(new Event("open"));
  }

  /** @param {Row} row */
  #menu({ key, item }) {
    this.#focus(key);
    attempt(() => openObjectMenu(() => this.#elements.get(key)?.element ?? this.element, item));
  }

  /** @param {MouseEvent} event */
  #click(event) {
    const row = this.#rowAt(event);
    if (!row || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    this.#focus(row.key);
    const hit = /** @type {Element} */ (event.target).closest("[data-action]");
    const action = hit?.getAttribute("data-action");
    if (action === "toggle") this.#toggle(row);
    else if (action === "menu") this.#menu(row);
    else this.#activate(row);
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const row = this.#rowAt(event);
    if (!row || event.ctrlKey || event.metaKey || event.altKey) return;
    const [rows, index, isObject] = [this.#rows, this.#rows.indexOf(row), row.kind === "object"];
    const isOpen = row.open && row.item.hasChildren;
    const act = {
      ArrowDown: () => this.#focus(rows[index + 1]?.key),
      ArrowUp: () => this.#focus(rows[index - 1]?.key),
      Home: () => this.#focus(rows[0].key),
      End: () => this.#focus(rows.at(-1)?.key),
      ArrowRight: () => (isOpen ? this.#focus(rows[index + 1]?.key) : this.#toggle(row)),
      ArrowLeft: () => (isOpen ? this.#toggle(row) : this.#focus(row.parent)),
      Enter: () => this.#activate(row),
      F2: () => isObject && attempt(() => renameObject(row.item.id)),
      Delete: () => isObject && attempt(() => deleteObject(row.item.id)),
      ".": () => isObject && this.#menu(row),
    }[event.key];
    if (!act) return;
    event.preventDefault();
    act();
  }
}
