/** Puts the header, the tree and the current page together. */

import { followChanges } from "../core/polling.js";
import { currentRoute, go, href } from "../core/routes.js";
import { session } from "../core/session.js";
import { Tree } from "../tree/tree.js";
import { button } from "../ui/buttons.js";
import { div, fill, h } from "../ui/dom.js";
import { toasts } from "../ui/feedback.js";
import { searchBox } from "../ui/forms.js";
import { alarmBar } from "./alarm-bar.js";
import { createHeader } from "./header.js";
import { SECTIONS } from "./sections.js";
import { Stage } from "./stage.js";

/** @param {AbortSignal} signal aborted when the session ends */
export function showShell(signal) {
  const header = createHeader();
  const tree = new Tree();
  const stage = new Stage((lineage) => tree.reveal(lineage), signal);
  const search = searchBox("Search the directory", "", (q) => go(href("search", { q })));
  const toggle = button("Tree", () => setTreeOpen(toggle.ariaExpanded !== "true"), {
    style: "tree-toggle",
    icon: "tree",
  });
  const sidebar = h(
    "aside",
    { class: "sidebar" },
    div("sidebar-tools", toggle, search),
    tree.element,
  );

  /** A narrow screen shows either the tree or the page. @param {boolean} open */
  function setTreeOpen(open) {
    toggle.ariaExpanded = String(open);
  }

  function navigate() {
    if (location.hash.startsWith("#link=")) return;
    const { section } = currentRoute();
    sidebar.hidden = !SECTIONS.get(section)?.tree;
    header.markCurrent(sidebar.hidden ? section : "");
    setTreeOpen(false);
    stage.draw("navigation");
  }

  function redraw() {
    stage.draw("write");
    tree.reload();
  }

  /** @param {KeyboardEvent} event */
  function focusSearch(event) {
    const typing = document.activeElement?.closest("input, textarea, select, dialog");
    if (event.key !== "/" || typing) return;
    event.preventDefault();
    (sidebar.hidden ? stage.element : search).querySelector("input")?.focus();
  }

  fill(
    document.body,
    button("Skip to the page", () => stage.element.focus(), { style: "skip" }),
    h("header", {}, header.element, session.me.rootAdmin && alarmBar(signal)),
    div("workspace", sidebar, stage.element),
    toasts,
  );
  addEventListener("hashchange", navigate, { signal });
  addEventListener("refresh", redraw, { signal });
  addEventListener("keydown", focusSearch, { signal });
  tree.element.addEventListener("open", () => setTreeOpen(false));
  followChanges(signal, (changes) => {
    stage.notice(changes);
    if (!changes || changes.some((change) => change.kind !== "changed")) tree.reload();
  });
  navigate();
}
