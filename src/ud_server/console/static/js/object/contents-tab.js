/** The children of an object, a page at a time or by search. */

import { at, getPage } from "../core/api.js";
import { lookingFor } from "../core/filters.js";
import { PAGE_SIZE } from "../core/objects.js";
import { go, href } from "../core/routes.js";
import { accountStatus } from "../ui/account-status.js";
import { span } from "../ui/dom.js";
import { titleOf } from "../ui/format.js";
import { searchBox } from "../ui/forms.js";
import { card, muted } from "../ui/layout.js";
import { iconLink, marks } from "../ui/object-links.js";
import { pagedTable } from "../ui/tables.js";
import { hitsTable } from "../views/search.js";

/** @param {string} id */
const children = (id) =>
  pagedTable(
    ["Name", "Class", "Status"],
    (cursor) => getPage(at`objects/${id}/children`, { cursor, limit: PAGE_SIZE }),
    (/** @type {Api.ChildSummary} */ child) => [
      span("path-link", iconLink(child, child.name), marks(child)),
      muted(child.ghost ? "Unknown" : titleOf(child.class)),
      accountStatus(child.id),
    ],
    "Nothing is in here yet.",
  );

/** @param {import("./page.js").Subject} subject @param {import("../core/routes.js").Page} page */
export async function contentsTab({ object }, { query }) {
  const text = query.get("q") ?? "";
  const search = { base: object.id, scope: "one", ...lookingFor(text) };
  const list = await (text
    ? hitsTable("search", search, "Nothing in here matches.")
    : children(object.id));
  const find = searchBox("Find in here", text, (q) =>
    go(href(`objects/${object.id}/contents`, { q })),
  );
  return card("Contents", list, object.hasChildren && find);
}
