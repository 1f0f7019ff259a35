/** Who is in a group, and which groups an object is in. */

import { at } from "../core/api.js";
import { attributeOf } from "../core/objects.js";
import { div } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { card, muted } from "../ui/layout.js";
import { hitsTable } from "../views/search.js";
import { attributeValues } from "./attribute.js";

/** @import {Subject} from "./page.js" */

/** @param {Subject} subject */
export async function membersTab(subject) {
  const { values, total } = attributeOf(subject.object, "member");
  const direct = div("padded", attributeValues(subject, "member", "Add a member"));
  const path = at`objects/${subject.object.id}/members`;
  return [
    card("Direct members", direct, muted(counted(total ?? values.length, "member"))),
    card(
      "Effective members",
      await hitsTable(path, {}, "Nobody."),
      muted("Through nesting, without the expired"),
    ),
  ];
}

/** @param {Subject} subject */
export async function groupsTab({ object }) {
  const groups = await hitsTable(at`objects/${object.id}/groups`, {}, "It is in no group.");
  return card("Effective groups", groups, muted("Through nesting, without the expired"));
}
