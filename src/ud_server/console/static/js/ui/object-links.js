/** How an object is named, and marked, wherever it is mentioned. */

import { at, get } from "../core/api.js";
import { folderOf, leafOf, nameOf } from "../core/objects.js";
import { objectHref } from "../core/routes.js";
import { h, span } from "./dom.js";
import { shortId } from "./format.js";
import { classIcon } from "./icons.js";
import { badge, link } from "./layout.js";

export const MARKS = /** @type {const} */ ([
  ["conflicted", "conflict", "A sibling had this name first. Rename or delete either of them."],
  ["orphaned", "orphan", "Its parent was deleted on another node. Restore that, or move this."],
  ["cycleBroken", "broken cycle", "Moves on two nodes made a loop. Move this, or another of it."],
  ["ghost", "ghost", "Its class is not in this node’s schema, so it cannot be changed here."],
]);

/** @param {Partial<Record<typeof MARKS[number][0], boolean>>} object */
export const marks = (object) =>
  MARKS.filter(([flag]) => object[flag]).map(([, text, title]) =>
    h("span", { class: "badge warn", title }, text),
  );

/** Its name, and more faintly where it is.
 * @param {{id: string, path: string | null}} object */
export function pathLink({ id, path }) {
  if (!path) return link(objectHref(id), shortId(id));
  const folder = folderOf(path);
  const place = folder !== "/" && h("small", {}, folder);
  return span("path-link", link(objectHref(id), leafOf(path)), place);
}

/** @param {{id: string, class: string}} object @param {string} name */
export const iconLink = (object, name) =>
  h(
    "a",
    { class: "icon-link", href: objectHref(object.id) },
    classIcon(object.class),
    span("", name),
  );

/** For an object that is known only by its GUID.
 * @param {string} id */
export async function lookUpLink(id) {
  /** @type {Api.ObjectPayload | null} */
  const object = await get(at`objects/${id}`, { limit: 1 }).catch(() => null);
  if (!object) return shortId(id);
  const fate = object.stage !== "alive" && badge(object.stage);
  return span("path-link", iconLink(object, nameOf(object)), fate);
}
