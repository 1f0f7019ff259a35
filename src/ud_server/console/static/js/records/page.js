/** The pages under Records. The first lists the collections. */

import { get } from "../core/api.js";
import { go, href } from "../core/routes.js";
import { div } from "../ui/dom.js";
import { bytes, moment } from "../ui/format.js";
import { searchBox } from "../ui/forms.js";
import { badge, card, link, muted } from "../ui/layout.js";
import { byOffset, pagedTable } from "../ui/tables.js";
import { collectionView } from "./collection.js";
import { collectionHref, PAGE_SIZE, recordHref, recordsHeader } from "./common.js";
import { recordView } from "./record.js";
import { schemasView, schemaView } from "./schemas.js";

/**
 * @typedef {{ownerSlug: string, slug: string, description: string | null, public: boolean,
 *   latestVersion: string | null, recordCount: number, totalBytes: number,
 *   lastPushAt: string | null}} Listed
 */

const HASH = /^(sha256:)?[0-9a-f]{64}$/;

/** @param {Listed} collection */
function cells(collection) {
  const name = `${collection.ownerSlug}/${collection.slug}`;
  return [
    [link(collectionHref(name), name), div("muted", collection.description)],
    collection.public ? badge("public", "good") : badge("private"),
    collection.latestVersion ?? muted("None"),
    collection.recordCount.toLocaleString(),
    bytes(collection.totalBytes),
    collection.lastPushAt && moment(collection.lastPushAt),
  ];
}

/** @param {string} q @param {boolean} mine @param {string} nothing */
export const collectionsTable = (q, mine, nothing) =>
  pagedTable(
    ["Collection", "Visibility", "Latest", "Records", "Size", "Pushed"],
    byOffset(
      PAGE_SIZE,
      async (offset, limit) => (await get("collections", { q, mine, offset, limit })).collections,
    ),
    cells,
    q ? "No collection matches." : nothing,
  );

/** @param {URLSearchParams} query */
async function collectionsView(query) {
  const q = query.get("q") ?? "";
  const [own, open] = await Promise.all([
    collectionsTable(q, true, "None yet. The command “ud records push” makes one."),
    collectionsTable(q, false, "Nothing has been published."),
  ]);
  const find = searchBox("A collection, or a record’s hash", q, (text) =>
    go(HASH.test(text) ? recordHref(text) : href("records", { q: text })),
  );
  return [
    ...recordsHeader("collections", find),
    card("In your organisations", own),
    card("Public", open),
  ];
}

/** @type {Map<string, (query: URLSearchParams) => Promise<import("../ui/dom.js").Child>>} */
const PAGES = new Map();
PAGES.set("collection", collectionView).set("record", recordView);
PAGES.set("schemas", schemasView).set("schema", schemaView);

/** @param {import("../core/routes.js").Page} page */
export const recordsView = ({ parts, query }) => (PAGES.get(parts[0]) ?? collectionsView)(query);
