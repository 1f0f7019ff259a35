/** Puts the header, the tree and the current page together. */

import { poll } from "../core/api.js";
import { followChanges, repeat } from "../core/polling.js";
import { currentRoute, go, href, refresh } from "../core/routes.js";
import { session } from "../core/session.js";
import { Tree } from "../tree/tree.js";
import { changesMarks } from "../ui/account-status.js";
import { button } from "../ui/buttons.js";
import { div, fill, h } from "../ui/dom.js";
import { toasts } from "../ui/feedback.js";
import { searchBox } from "../ui/forms.js";
import { alarmBar } from "./alarm-bar.js";
import { createHeader } from "./header.js";
import { SECTIONS } from "./sections.js";
import { Stage } from "./stage.js";

const PULSE_MS = 4000;
// An account can expire, or a lockout end, with no write to tell of it.
const TREE_RELOAD_MS = 30_000;

/** @param {AbortSignal} signal aborted when the session ends */
export function showShell(signal) {
  let header = createHeader();
  const alarms = alarmBar();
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

  function markSection() {
    const { section } = currentRoute();
    sidebar.hidden = !SECTIONS.get(section)?.tree?.(session.me);
    header.markCurrent(SECTIONS.get(section)?.under ?? section);
  }

  /** The feed does not tell of a grant on something that its holder cannot read. */
  async function followRights() {
    /** @type {Api.Identity} */
    const me = await poll("whoami");
    if (signal.aborted || JSON.stringify(me) === JSON.stringify(session.me)) return;
    if (me.mustFirst) return location.reload();
    session.me = me;
    const old = header.element;
    header = createHeader();
    old.replaceWith(header.element);
    markSection();
    stage.notice(null);
    tree.reload();
  }

  const pulse = () => followRights().then(alarms.check).catch(alarms.failed);

  /** A link to the page that is showing reads it again. @param {MouseEvent} event */
  function followSameLink({ target, defaultPrevented }) {
    const link = target instanceof Element && target.closest("a");
    if (link && !defaultPrevented && link.hash === location.hash) refresh();
  }

  function navigate() {
    if (location.hash.startsWith("#link=")) return;
    markSection();
    setTreeOpen(false);
    stage.draw("navigation");
  }

  function redraw() {
    stage.draw("write");
    tree.reload();
    pulse();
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
    h("header", {}, header.element, alarms.element),
    div("workspace", sidebar, stage.element),
    toasts,
  );
  addEventListener("hashchange", navigate, { signal });
  addEventListener("refresh", redraw, { signal });
  addEventListener("keydown", focusSearch, { signal });
  addEventListener("click", followSameLink, { signal });
  tree.element.addEventListener("open", () => setTreeOpen(false));
  followChanges(signal, (changes) => {
    stage.notice(changes);
    if (!changes || changes.some((change) => change.kind !== "changed" || changesMarks(change)))
      tree.reload();
  });
  repeat(PULSE_MS, signal, pulse);
  repeat(TREE_RELOAD_MS, signal, async () => tree.reload());
  navigate();
}
