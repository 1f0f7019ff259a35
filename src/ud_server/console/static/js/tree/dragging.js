/** Moving an object by dragging its row onto another. */

import { moveObject } from "../object/actions.js";
import { attempt } from "../ui/feedback.js";

/** @import {Row} from "./model.js" */

/** @param {HTMLElement} tree @param {(event: Event) => Row | undefined} rowAt */
export function enableDragging(tree, rowAt) {
  /** @type {Row | undefined} */
  let dragged;

  /** @param {DragEvent} event */
  function destination(event) {
    const row = rowAt(event);
    const isElsewhere = dragged && row && ![dragged.item.id, dragged.parent].includes(row.item.id);
    return isElsewhere && row.kind === "object" ? row.item.id : null;
  }

  /** @param {string | null} id */
  function highlight(id) {
    tree.querySelector(".drop-target")?.classList.remove("drop-target");
    if (id) tree.querySelector(`[data-key="${CSS.escape(id)}"]`)?.classList.add("drop-target");
  }

  tree.addEventListener("dragstart", (event) => {
    dragged = rowAt(event);
    event.dataTransfer?.setData("text/plain", dragged?.item.name ?? "");
  });
  tree.addEventListener("dragover", (event) => {
    highlight(destination(event));
    if (destination(event)) event.preventDefault();
  });
  tree.addEventListener("drop", (event) => {
    event.preventDefault();
    const [id, parent] = [dragged?.item.id, destination(event)];
    if (id && parent) attempt(() => moveObject(id, parent));
  });
  tree.addEventListener("dragend", () => {
    dragged = undefined;
    highlight(null);
  });
}
