/** Shows the view that the address names, and keeps it current. */

import { nowMs } from "../core/clock.js";
import { currentRoute } from "../core/routes.js";
import { summariesShown } from "../core/summaries.js";
import { button } from "../ui/buttons.js";
import { div, fill, h } from "../ui/dom.js";
import { problem } from "../ui/feedback.js";
import { link, pageHeader } from "../ui/layout.js";
import { SECTIONS } from "./sections.js";

/** @import {Page} from "../core/routes.js" */

const RETRY_MS = 500;
// Time changes what is true, and the feed does not tell of that.
const REDRAW_MS = 30_000;
const CONTROLS = "a, button, input, select";

/** @param {Element} control */
const identity = (control) =>
  control.ariaLabel ?? control.getAttribute("href") ?? control.textContent;

/** Until the first time on the page that is yet to come, such as a member's expiry.
 * @param {HTMLElement} main */
function freshForMs(main) {
  const times = [...main.querySelectorAll("time")].map((time) => Date.parse(time.dateTime));
  const waits = times.map((time) => time - nowMs()).filter((wait) => wait > 0);
  return Math.min(REDRAW_MS, ...waits) + RETRY_MS;
}

/** @param {Page} page @param {string} section */
async function render(page, section) {
  try {
    const found = SECTIONS.get(section);
    if (!found) throw new Error("There is no page at this address.");
    const view = await found.view(page);
    await summariesShown();
    return view;
  } catch (error) {
    page.watch(() => true);
    const home = link("#/", "Go to the home page");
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
  /** Whether something changed while the page was being read. */
  #missedChange = false;
  #retry = 0;
  /** The address that is showing, less its query. */
  #place = "";
  #outOfDate = div(
    "out-of-date actions",
    "This page may be out of date.",
    button("Refresh", () => this.draw("write"), { style: "small" }),
  );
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
    if (this.element.ariaBusy) this.#missedChange = true;
    else if (matters) this.#catchUp();
  }

  /** Draw again as soon as that disturbs nothing. */
  #catchUp() {
    clearTimeout(this.#retry);
    if (this.#signal.aborted) return;
    if (this.element.ariaBusy || document.hidden) return this.#catchUpIn(RETRY_MS);
    if (!this.#watching) return;
    if (this.element.querySelector("[data-extended]")) this.element.prepend(this.#outOfDate);
    else if (this.#inUse()) this.#catchUpIn(RETRY_MS);
    else this.draw("change");
  }

  /** @param {number} waitMs */
  #catchUpIn(waitMs) {
    clearTimeout(this.#retry);
    this.#retry = setTimeout(() => this.#catchUp(), waitMs);
  }

  /** @param {"navigation" | "write" | "change"} cause */
  async draw(cause) {
    if (this.#coming !== this.#shown) this.#coming.abort();
    const coming = new AbortController();
    const signal = AbortSignal.any([coming.signal, this.#signal]);
    this.#coming = coming;
    this.#missedChange = false;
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
      this.#catchUpIn(this.#inUse() ? RETRY_MS : freshForMs(this.element));
      return;
    }
    this.#shown.abort();
    this.#shown = coming;
    this.#matters = matters ?? (() => false);
    this.#watching = !!matters;
    this.#swap(view);
    this.#catchUpIn(this.#missedChange ? 0 : freshForMs(this.element));
    const place = [section, ...parts].join("/");
    if (place !== this.#place) this.element.scrollTop = 0;
    this.#place = place;
  }

  /** Someone else's change must not wipe what is being typed, or fold up a long list. */
  #inUse() {
    const box = this.element.querySelector("input:focus");
    const isTyping = box instanceof HTMLInputElement && box.value !== box.defaultValue;
    return (
      isTyping || !!this.element.querySelector(".editor, [data-extended], .options:not([hidden])")
    );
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
