/** A pop-up list of actions. */

import { h } from "./dom.js";
import { attempt } from "./feedback.js";

/** @typedef {{label: string, run: () => unknown, danger?: boolean}} MenuItem */

const MARGIN_PX = 8;

/** @param {Element} anchor @param {(MenuItem | false)[]} offered */
export function openMenu(anchor, offered) {
  const opener = document.activeElement;
  const menu = h("div", { class: "menu", role: "menu", popover: "manual" });
  const open = new AbortController();

  function close() {
    open.abort();
    menu.remove();
    if (opener instanceof HTMLElement) opener.focus();
  }

  const items = offered
    .filter((item) => item !== false)
    .map(({ label, run, danger }) => {
      const onclick = () => {
        close();
        attempt(run);
      };
      return h("button", { role: "menuitem", class: danger && "destructive", onclick }, label);
    });

  // A popover that dismisses itself would do so on the release of the right click that opened it.
  const dismiss = (/** @type {Event} */ event) => event.composedPath().includes(menu) || close();
  for (const type of ["pointerdown", "wheel", "hashchange"])
    addEventListener(type, dismiss, { signal: open.signal });
  menu.addEventListener("keydown", (event) => {
    const index = items.indexOf(/** @type {HTMLButtonElement} */ (event.target));
    const next = { ArrowDown: index + 1, ArrowUp: index - 1, Home: 0, End: -1 }[event.key];
    if (next !== undefined) items.at(next % items.length)?.focus();
    else if (event.key === "Escape" || event.key === "Tab") close();
    else return;
    event.preventDefault();
  });
  menu.append(...items);
  document.body.append(menu);
  menu.showPopover();

  const { right, bottom } = anchor.getBoundingClientRect();
  const lowest = innerHeight - menu.offsetHeight - MARGIN_PX;
  menu.style.left = `${Math.max(MARGIN_PX, right - menu.offsetWidth)}px`;
  menu.style.top = `${Math.max(MARGIN_PX, Math.min(bottom + 4, lowest))}px`;
  items[0]?.focus();
}
