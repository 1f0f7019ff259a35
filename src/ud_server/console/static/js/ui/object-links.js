/** How an object is named, and marked, wherever it is mentioned. */

import { folderOf, leafOf, nameOf } from "../core/objects.js";
import { objectHref } from "../core/routes.js";
import { readsAll } from "../core/session.js";
import { summaryOf, withSummary } from "../core/summaries.js";
import { statusMarks } from "./account-status.js";
import { fill, h, span } from "./dom.js";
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

/** To someone who cannot read everything, the server does not say whether such an object exists.
 * @param {string} id */
function unknown(id) {
  const [text, why] = readsAll()
    ? ["No longer exists", "It was deleted long ago, or has yet to reach this node."]
    : ["Hidden from you", "You may not read what this names. It may well be in use."];
  return h("em", { class: "muted", title: `${why} Its GUID is ${id}.` }, text);
}

/** @param {string} id @param {string} path */
function nameAndPlace(id, path) {
  const folder = folderOf(path);
  return [link(objectHref(id), leafOf(path)), folder !== "/" && h("small", {}, folder)];
}

/** @param {Api.ObjectSummary | null} summary */
const fateMarks = (summary) =>
  summary && summary.stage !== "alive" ? [badge(summary.stage, "warn")] : statusMarks(summary);

/** Any mention of an object: its name, more faintly where it is, and whether it is deleted or its
 * account is barred. Without `path` the name is looked up, and may prove hidden or gone.
 * @param {{id: string, path?: string | null}} object */
export function pathLink({ id, path }) {
  const element = span("path-link", path && nameAndPlace(id, path));

  /** @param {Api.ObjectSummary | null} summary */
  function complete(summary) {
    const known = path ?? summary?.path;
    if (known) fill(element, nameAndPlace(id, known), fateMarks(summary));
    else fill(element, summary ? link(objectHref(id), nameOf(summary)) : unknown(id));
  }
  withSummary(id, complete, () => element.append(path ? badge("status unknown") : shortId(id)));
  return element;
}

/** @param {{id: string, class: string}} object @param {string} name */
export const iconLink = (object, name) =>
  h(
    "a",
    { class: "icon-link", href: objectHref(object.id) },
    classIcon(object.class),
    span("", name),
  );

/** For a GUID in a sentence, which need not be an object's.
 * @param {string} id */
export async function lookUpLink(id) {
  const summary = await summaryOf(id).catch(() => null);
  if (!summary) return shortId(id);
  return span("path-link", iconLink(summary, nameOf(summary)), fateMarks(summary));
}
