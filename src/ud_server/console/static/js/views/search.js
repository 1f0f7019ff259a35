/** Finding objects by words or by filter. */

import { get, nullIfAbsent } from "../core/api.js";
import { filterIn, NO_DEFINITIONS, named } from "../core/filters.js";
import { folderOf, leafOf, PAGE_SIZE } from "../core/objects.js";
import { asFarAsSeen } from "../core/session.js";
import { collectionsTable } from "../records/page.js";
import { accountStatus } from "../ui/account-status.js";
import { h } from "../ui/dom.js";
import { card, empty, muted, pageHeader } from "../ui/layout.js";
import { iconLink } from "../ui/object-links.js";
import { pagedTable } from "../ui/tables.js";

/** The answer of any endpoint that is shaped like search.
 * @param {string} path @param {import("../core/api.js").Query} query @param {string} nothing */
export const hitsTable = (path, query, nothing) =>
  pagedTable(
    ["Name", "In", "Login", "Status"],
    async (cursor) => {
      /** @type {Api.SearchPage} */
      const page = await get(path, { ...query, cursor, limit: PAGE_SIZE, attributes: "Std-uid" });
      return { items: page.objects.sort((a, b) => a.path.localeCompare(b.path)), next: page.next };
    },
    (hit) => [
      iconLink(hit, leafOf(hit.path)),
      muted(folderOf(hit.path)),
      hit.attributes["Std-uid"],
      accountStatus(hit.id),
    ],
    nothing,
  );

/** Hits come in no useful order, so whatever has the very name gets a table of its own.
 * @param {string} text @returns {Promise<[title: string | null, table: HTMLElement][]>} */
async function results(text) {
  /** @param {import("../core/api.js").Query} query */
  const hits = (query) => hitsTable("search", query, "");
  const filter = filterIn(text);
  if (text.startsWith("/")) {
    const found = await hits({ base: text.replace(/(.)\/$/, "$1"), scope: "base" }).catch(
      nullIfAbsent,
    );
    return found ? [[null, found]] : [];
  }
  if (filter || !text) return [[null, await hits({ filter: filter ?? NO_DEFINITIONS })]];
  const [exact, others, own, open] = await Promise.all([
    hits({ filter: `(&${named(text)}${NO_DEFINITIONS})` }),
    hits({ text, filter: `(&(!${named(text)})${NO_DEFINITIONS})` }),
    ...[true, false].map((mine) =>
      text.includes("/") ? collectionsTable(text, mine, "") : empty(""),
    ),
  ]);
  return [
    ["With this name or login", exact],
    ["With these words", others],
    ["Collections in your organisations", own],
    ["Public collections", open],
  ];
}

/** @param {import("../core/routes.js").Page} page */
export async function searchView({ query, reveal, watch }) {
  const text = query.get("q") ?? "";
  reveal([]);
  watch(() => true);
  const hint = [
    "Words or a number in any value, a path, a DN, a GUID, a collection’s owner/slug, or a filter such as ",
    h("code", {}, "mail=*@example.org"),
  ];
  const found = (await results(text)).filter(([, table]) => table.querySelector("table"));
  return [
    pageHeader(text ? `Results for ${text}` : "Everything", hint),
    found.length
      ? found.map(([title, table]) => card(title, table))
      : card(null, empty(asFarAsSeen("Nothing matches"))),
  ];
}
