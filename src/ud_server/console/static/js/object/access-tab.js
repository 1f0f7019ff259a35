/** The grants that cover an object, and what they add up to for someone. */

import { at, get } from "../core/api.js";
import { attributeOf } from "../core/objects.js";
import { div, fill } from "../ui/dom.js";
import { problem } from "../ui/feedback.js";
import { titleOf } from "../ui/format.js";
import { badge, card, muted } from "../ui/layout.js";
import { pathLink } from "../ui/object-links.js";
import { picker } from "../ui/picker.js";
import { table } from "../ui/tables.js";
import { attributeRow, attributeValues } from "./attribute.js";
import { GRANTS } from "./controls.js";
import { expiryBadge, valueView } from "./values.js";

/** @param {Api.Explanation} explanation */
function explained({ right, active, grants }) {
  const rows = grants.map((grant) => [
    [grant.right, " ", grant.expiry && expiryBadge(grant.expiry)],
    pathLink(grant.on),
    grant.through.length
      ? grant.through.map((group) => div("", pathLink(group)))
      : muted("Directly"),
  ]);
  return [
    div(
      "padded actions",
      "Their right here:",
      badge(right, "accent"),
      !active && badge("account inactive", "bad"),
    ),
    table(["Right", "Granted on", "Through"], rows, "No grant gives them anything here."),
  ];
}

/** @param {string} id */
function checker(id) {
  const answer = div("");
  /** @param {string} principal */
  const chosen = async (principal) =>
    fill(answer, await get(at`objects/${id}/rights/${principal}`).then(explained, problem));
  const who = picker({
    label: "Whose access",
    classes: ["user", "group"],
    required: false,
    chosen,
  });
  return card("Check someone’s access", [div("padded", who.element), answer]);
}

/** @param {Api.ObjectPayload} ancestor */
const grantsOn = (ancestor) =>
  GRANTS.flatMap((name) => {
    const { values, next } = attributeOf(ancestor, name);
    const whom = values.map((held) => valueView("reference", held));
    return [...whom, ...(next ? [muted("and more")] : [])].map((who) => [
      who,
      titleOf(name),
      pathLink(ancestor),
    ]);
  });

/** @param {import("./page.js").Subject} subject */
export function accessTab(subject) {
  const { object, lineage } = subject;
  const own = GRANTS.map((name) => attributeRow(name, attributeValues(subject, name, "Grant")));
  const inherited = lineage.slice(0, -1).flatMap(grantsOn);
  return [
    object.facets.includes("Std-grants") &&
      card("Granted here", own, muted("Covers everything beneath")),
    card("Inherited", table(["Who", "Among", "Granted on"], inherited, "No grant is inherited.")),
    checker(object.id),
  ];
}
