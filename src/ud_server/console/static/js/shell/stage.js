/** Shows the view that the address names, and keeps it current. */

import { currentRoute } from "../core/routes.js";
import { div, fill, h } from "../ui/dom.js";
import { problem } from "../ui/feedback.js";
import { link, pageHeader } from "../ui/layout.js";
import { SECTIONS } from "./sections.js";

/** @import {Page} from "../core/routes.js" */

const RETRY_MS = 500;
const CONTROLS = "a, button, input, select";

/** @param {Element} control */
const identity = (control) =>
  control.ariaLabel ?? control.getAttribute("href") ?? control.textContent;

/** @param {Page} page @param {string} section */
async function render(page, section) {
  try {
    const found = SECTIONS.get(section);
    if (!found) throw new Error("There is no page at this address.");
    return await found.view(page);
  } catch (error) {
    const home = link("#/", "Go to the directory");
    return [pageHeader("This page cannot be shown", home), problem(error)];
  }
}

export class Stage {
  element = h("main", { tabindex: -1 });
  #shown = new AbortController();
  #coming = new AbortController();
  /** @type {(change: Api.ChangeEvent) => boolean} */
  #matters = () => false;
  #watching = false;
  #retry = 0;
  #reveal;
  #signal;

  /** @param {Page["reveal"]} reveal @param {AbortSignal} signal */
  constructor(reveal, signal) {
    this.#reveal = reveal;
    this.#signal = signal;
  }

  /** @param {Api.ChangeEvent[] | null} changes */
  notice(changes) {
    const matters = changes ? changes.some(this.#matters) : this.#watching;
    if (matters || this.element.ariaBusy) this.#catchUp();
  }

  /** Draw again as soon as that disturbs nothing. */
  #catchUp() {
    clearTimeout(this.#retry);
    if (this.#signal.aborted) return;
    if (this.element.ariaBusy || this.#inUse())
      this.#retry = setTimeout(() => this.#catchUp(), RETRY_MS);
    else if (this.#watching) this.draw("change");
  }

  /** @param {"navigation" | "write" | "change"} cause */
  async draw(cause) {
    if (this.#coming !== this.#shown) this.#coming.abort();
    const coming = new AbortController();
    const signal = AbortSignal.any([coming.signal, this.#signal]);
    this.#coming = coming;
    if (cause !== "change") this.element.ariaBusy = "true";

    const { section, parts, query } = currentRoute();
    /** @type {((change: Api.ChangeEvent) => boolean) | undefined} */
    let matters;
    /** @type {Page} */
    const page = {
      parts,
      query,
      signal,
      watch: (test) => {
        matters = test;
      },
      reveal: (lineage) => signal.aborted || cause === "change" || this.#reveal(lineage),
    };
    const view = div("page", await render(page, section));
    if (signal.aborted) return;
    if (cause === "change" && (this.#inUse() || view.isEqualNode(this.element.firstChild))) {
      coming.abort();
      if (this.#inUse()) this.#catchUp();
      return;
    }
    this.#shown.abort();
    this.#shown = coming;
    this.#matters = matters ?? (() => false);
    this.#watching = !!matters;
    this.#swap(view);
    if (cause === "navigation") this.element.scrollTop = 0;
  }

  /** Someone else's change must not wipe what is being typed, or fold up a long list. */
  #inUse() {
    return this.element.querySelector(".editor, input:focus, [data-extended]") !== null;
  }

  /** @param {HTMLElement} view */
  #swap(view) {
    const main = this.element;
    const focused = main.contains(document.activeElement) ? document.activeElement : null;
    const wanted = focused?.closest("[data-returns-to]")?.getAttribute("data-returns-to");
    fill(main, view);
    main.ariaBusy = null;
    document.title = `${main.querySelector("h1")?.textContent} · Universal Directory`;
    const tab = main.querySelector(".tabs [aria-current]");
    if (tab instanceof HTMLElement) tab.parentElement?.scrollTo(tab.offsetLeft - innerWidth / 3, 0);
    if (!focused) return;
    const controls = /** @type {HTMLElement[]} */ ([...main.querySelectorAll(CONTROLS)]);
    const twin = controls.find((control) => identity(control) === (wanted ?? identity(focused)));
    (twin ?? main).focus({ preventScroll: true });
  }
}
