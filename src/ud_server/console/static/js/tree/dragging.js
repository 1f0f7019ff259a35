/** Dragging a row onto a container to move it there, or onto a group to make it a member. */

import { moveObject } from "../object/actions.js";
import { addToGroup, isMember } from "../object/membership.js";
import { attempt } from "../ui/feedback.js";

/** @import {Row} from "./model.js" */

/** @param {HTMLElement} tree @param {(event: Event) => Row | undefined} rowAt */
export function enableDragging(tree, rowAt) {
  /** @type {Row | undefined} */
  let dragged;

  /** @param {DragEvent} event */
  function destination(event) {
    const row = rowAt(event);
    if (!dragged || row?.kind !== "object") return null;
    if ([dragged.item.id, dragged.parent].includes(row.item.id)) return null;
    const accepts =
      row.item.class === "group" ? isMember(dragged.item.class) : !isMember(row.item.class);
    return accepts ? row.item : null;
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
    highlight(destination(event)?.id ?? null);
    if (destination(event)) event.preventDefault();
  });
  tree.addEventListener("drop", (event) => {
    event.preventDefault();
    const [id, target] = [dragged?.item.id, destination(event)];
    if (id && target)
      attempt(() => (target.class === "group" ? addToGroup : moveObject)(id, target.id));
  });
  tree.addEventListener("dragend", () => {
    dragged = undefined;
    highlight(null);
  });
}
