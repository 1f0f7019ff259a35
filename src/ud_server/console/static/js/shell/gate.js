/** The frame of the pages that come before the console itself. */

import { fill, h } from "../ui/dom.js";

/** @param {string} title @param {import("../ui/dom.js").Child[]} content */
export function showGate(title, ...content) {
  document.title = `${title} · Universal Directory`;
  const logo = h("img", { src: "/console/icon.svg", alt: "", width: 44, height: 44 });
  const page = h(
    "main",
    { class: "sign-in" },
    logo,
    h("h1", {}, "Universal Directory"),
    ...content,
  );
  fill(document.body, page);
  page.querySelector("input")?.focus();
}
