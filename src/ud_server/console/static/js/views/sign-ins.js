/** Who signed in, or failed to, on any node. */

import { get } from "../core/api.js";
import { href } from "../core/routes.js";
import { div, h } from "../ui/dom.js";
import { moment } from "../ui/format.js";
import { badge, card, link, muted, pageHeader } from "../ui/layout.js";
import { pathLink } from "../ui/object-links.js";
import { table } from "../ui/tables.js";
import { historyTable, nodeName } from "./audit.js";

const RECENT = 8;
const NONE = "The history holds none that you may see.";

/** The console asks for a code only once it is told to, so this precedes a good sign-in too.
 * @param {Api.SignInEntry} entry */
const outcome = ({ succeeded, reason }) => {
  if (succeeded) return badge("signed in", "good");
  return reason === "second-factor-missing"
    ? badge("password only, not let in")
    : badge("failed", "bad");
};

/** @param {Api.SignInEntry} entry */
const result = (entry) =>
  div(
    "actions",
    outcome(entry),
    h("code", {}, entry.reason),
    entry.count > 1 && muted(`${entry.count.toLocaleString()} times since `, moment(entry.firstAt)),
  );

/** @param {Api.SignInEntry} entry */
const source = (entry) => [
  entry.address ?? muted("Not kept"),
  muted(` over ${entry.interface.toUpperCase()}`),
];

/** @param {string} account */
export async function recentSignIns(account) {
  /** @type {Api.SignInPage} */
  const { entries } = await get("sign-ins", { account, limit: RECENT });
  const rows = entries.map((entry) => [moment(entry.at), result(entry), source(entry)]);
  return table(["When", "Result", "From"], rows, NONE);
}

/** @param {Api.SignInEntry} entry */
const cells = (entry) => [
  moment(entry.at),
  entry.account ? pathLink(entry.account) : muted("Unknown, or several"),
  result(entry),
  source(entry),
  muted(nodeName(entry.node)),
];

/** @param {import("../core/routes.js").Page} page */
export async function signInsView({ query, watch }) {
  watch(() => false); // the feed does not tell of sign-ins
  const [account, failed] = [query.get("account"), query.get("failed")];
  const headings = ["When", "Account", "Result", "From", "Node"];
  const list = await historyTable("sign-ins", { account, failed }, headings, cells, NONE);
  return [
    pageHeader(
      "Sign-ins",
      "On any node, the latest first. Attempts that repeat are counted together.",
      !failed && link(href("sign-ins", { account, failed: "true" }), "Only failures"),
      (account || failed) && link("#/sign-ins", "Show all"),
    ),
    card(null, list),
  ];
}
