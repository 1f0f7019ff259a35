/** Who is in a group, and which groups an object is in. */

import { at, getPage, nullIfAbsent } from "../core/api.js";
import { attributeOf, leafOf, PAGE_SIZE } from "../core/objects.js";
import { go, href } from "../core/routes.js";
import { asFarAsSeen, readsAll, rightsOn, session, writesAnywhere } from "../core/session.js";
import { button } from "../ui/buttons.js";
import { div } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { searchBox } from "../ui/forms.js";
import { card, muted } from "../ui/layout.js";
import { pathLink } from "../ui/object-links.js";
import { pagedTable } from "../ui/tables.js";
import { hitsTable } from "../views/search.js";
import { attributeValues, valuePages } from "./attribute.js";
import { addToGroup, changeMembershipEnd, removeFromGroup } from "./membership.js";
import { expiryBadge } from "./values.js";

/** @import {Subject} from "./page.js" */

const NESTED = "Through nesting, without memberships that have ended";
const PARTIAL = "Only those that you can read";

/** @param {Subject} subject @param {import("../core/routes.js").Page} page */
export async function membersTab(subject, { query }) {
  const { id } = subject.object;
  const text = query.get("q") ?? "";
  const { values, total } = attributeOf(subject.object, "member");
  const found = text ? { text, ...(await valuePages(id, "member", text)(null)) } : undefined;
  const nobody = asFarAsSeen(text ? "Nobody matches" : "Nobody");
  const direct = div(
    "padded",
    found?.items.length === 0 && div("value", muted(nobody)),
    attributeValues(subject, "member", "Add a member", found),
  );
  return [
    card(
      "Direct members",
      direct,
      muted(counted(total ?? values.length, "member")),
      searchBox("Find a member", text, (q) => go(href(`objects/${id}/members`, { q }))),
    ),
    card(
      "Effective members",
      await hitsTable(at`objects/${id}/members`, { text }, nobody),
      muted(NESTED, !readsAll() && `. ${PARTIAL}`),
    ),
  ];
}

/** @param {Api.ObjectPayload} member @param {Api.Membership & {mayWrite: boolean}} group */
function membershipCells(member, group) {
  const name = leafOf(group.path);
  return [
    pathLink(group),
    group.expiry ? expiryBadge(group.expiry) : muted("No end"),
    group.mayWrite &&
      div(
        "actions",
        button("Change end", () => changeMembershipEnd(member, group), {
          style: "small",
          label: `Change end in ${name}`,
        }),
        button("Remove", () => removeFromGroup(member, group), {
          style: "small destructive",
          label: `Remove from ${name}`,
        }),
      ),
  ];
}

/** @param {Api.Membership} group */
async function withRight(group) {
  const rights = writesAnywhere() && (await rightsOn(group.id).catch(nullIfAbsent));
  return { ...group, mayWrite: !!rights && rights.write };
}

/** @param {Subject} subject */
export async function groupsTab({ object }) {
  const none = asFarAsSeen("It is in no group");
  const [direct, effective] = await Promise.all([
    pagedTable(
      ["Group", "Ends", ""],
      async (cursor) => {
        const query = { cursor, limit: PAGE_SIZE };
        const { items, next } = await getPage(at`objects/${object.id}/memberships`, query);
        items.sort((a, b) => a.path.localeCompare(b.path));
        return { items: await Promise.all(items.map(withRight)), next };
      },
      (group) => membershipCells(object, group),
      none,
    ),
    hitsTable(at`objects/${object.id}/groups`, {}, none),
  ]);
  const add = button("Add to a group", () => addToGroup(object.id), {
    style: "small",
    icon: "add",
  });
  const isPartial = !readsAll() && object.id !== session.me.id;
  return [
    card("Direct groups", direct, isPartial && muted(PARTIAL), writesAnywhere() && add),
    card("Effective groups", effective, muted(NESTED, isPartial && `. ${PARTIAL}`)),
  ];
}
