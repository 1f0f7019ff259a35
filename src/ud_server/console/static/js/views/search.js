/** Finding objects by name or by filter. */

import { get } from "../core/api.js";
import { NO_DEFINITIONS, resembling } from "../core/filters.js";
import { folderOf, leafOf, PAGE_SIZE } from "../core/objects.js";
import { accountStatus } from "../ui/account-status.js";
import { h } from "../ui/dom.js";
import { card, muted, pageHeader } from "../ui/layout.js";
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

/** @param {import("../core/routes.js").Page} page */
export async function searchView({ query, reveal, watch }) {
  const text = query.get("q") ?? "";
  const isFilter = /^\(.*=.*\)$/.test(text);
  const asked = text.startsWith("/")
    ? { base: text, scope: "base" }
    : { filter: isFilter ? text : `(&${resembling(text)}${NO_DEFINITIONS})` };
  reveal([]);
  watch(() => true);
  const hint = [
    "A name, login, address, path or GUID, or a filter such as ",
    h("code", {}, "(mail=*@example.org)"),
  ];
  return [
    pageHeader(text ? `Results for ${text}` : "Everything", hint),
    card(null, await hitsTable("search", asked, "Nothing matches.")),
  ];
}
