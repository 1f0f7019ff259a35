/** Who signed in, or failed to, on any node. */

import { get } from "../core/api.js";
import { PAGE_SIZE } from "../core/objects.js";
import { href } from "../core/routes.js";
import { div, h } from "../ui/dom.js";
import { moment } from "../ui/format.js";
import { badge, card, link, muted, pageHeader } from "../ui/layout.js";
import { pathLink } from "../ui/object-links.js";
import { pagedTable } from "../ui/tables.js";

/** @param {Api.SignInEntry} entry */
const cells = ({ at, account, address, succeeded, reason, count, firstAt, node, ...entry }) => [
  moment(at),
  account ? pathLink(account) : muted("Unknown, or several"),
  div(
    "actions",
    badge(succeeded ? "signed in" : "failed", succeeded ? "good" : "bad"),
    h("code", {}, reason),
    count > 1 && muted(`${count.toLocaleString()} times since `, moment(firstAt)),
  ),
  [address ?? muted("Not kept"), muted(` over ${entry.interface.toUpperCase()}`)],
  muted((node.path ?? node.id).replace(/.*\//, "")),
];

/** @param {import("../core/routes.js").Page} page */
export async function signInsView({ query, watch }) {
  watch(() => false); // the feed does not tell of sign-ins
  const [account, failed] = [query.get("account"), query.get("failed")];
  const table = await pagedTable(
    ["When", "Account", "Result", "From", "Node"],
    async (cursor) => {
      /** @type {Api.SignInPage} */
      const page = await get("sign-ins", { account, failed, cursor, limit: PAGE_SIZE });
      return { items: page.entries, next: page.next };
    },
    cells,
    "The history holds none that you may see.",
  );
  return [
    pageHeader(
      "Sign-ins",
      "On any node, the latest first. Attempts that repeat are counted together.",
      !failed && link(href("sign-ins", { account, failed: "true" }), "Only failures"),
      (account || failed) && link("#/sign-ins", "Show all"),
    ),
    card(null, table),
  ];
}
