/** The grants that cover an object, and what they add up to for someone. */

import { at, get } from "../core/api.js";
import { attributeOf } from "../core/objects.js";
import { go, href } from "../core/routes.js";
import { asFarAsSeen } from "../core/session.js";
import { div } from "../ui/dom.js";
import { note, problem } from "../ui/feedback.js";
import { titleOf } from "../ui/format.js";
import { badge, card, muted } from "../ui/layout.js";
import { pathLink } from "../ui/object-links.js";
import { picker } from "../ui/picker.js";
import { table } from "../ui/tables.js";
import { attributeRow, attributeValues } from "./attribute.js";
import { GRANTS } from "./controls.js";
import { expiryBadge, valueView } from "./values.js";

const INCOMPLETE =
  "They may hold more, through grants and groups that you cannot read. An admin of the root can tell.";

/** @param {Api.Explanation} explanation */
function explained({ right, active, grants, complete, moreRoutes }) {
  const rows = grants.map((grant) => [
    [grant.right, " ", grant.expiry && expiryBadge(grant.expiry)],
    pathLink(grant.on),
    grant.through.length
      ? grant.through.map((group) => div("", pathLink(group)))
      : muted("Directly"),
  ]);
  const atLeast = right === "none" ? "unknown" : `at least ${right}`;
  return [
    div(
      "padded actions",
      "Their right here:",
      badge(complete ? right : atLeast, "accent"),
      !active && badge("account inactive", "bad"),
    ),
    !complete && div("padded", note("info", INCOMPLETE)),
    table(
      ["Right", "Granted on", "Through"],
      rows,
      complete
        ? "No grant gives them anything here."
        : "None of their grants here is one that you can read.",
    ),
    moreRoutes && div("padded muted", "There are more routes to these grants than are listed."),
  ];
}

/** Who is being checked is in the address, so the answer is kept current with the page.
 * @param {string} id @param {string | null} principal */
async function checker(id, principal) {
  /** @type {Api.ObjectRef | undefined} */
  let initial;
  /** @param {Api.Explanation} explanation */
  function show(explanation) {
    initial = explanation.principal;
    return explained(explanation);
  }
  const answer =
    principal && (await get(at`objects/${id}/rights/${principal}`).then(show, problem));
  const who = picker({
    label: "Whose access",
    classes: ["user", "group"],
    required: false,
    initial,
    chosen: (who) => go(href(`objects/${id}/access`, { who })),
  });
  return card("Check someone’s access", [div("padded", who.element), div("", answer)]);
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

/** An orphan, or the object that breaks a loop, inherits from the root and not from LostAndFound.
 * @param {Api.ObjectPayload[]} lineage */
const grantingAncestors = (lineage) =>
  lineage
    .slice(0, -1)
    .filter((_, index) => !lineage[index + 1].orphaned && !lineage[index + 1].cycleBroken);

/** @param {import("./page.js").Subject} subject @param {import("../core/routes.js").Page} page */
export async function accessTab(subject, { query }) {
  const { object, lineage } = subject;
  const own = GRANTS.map((name) => attributeRow(name, attributeValues(subject, name, "Grant")));
  const inherited = grantingAncestors(lineage).flatMap(grantsOn);
  return [
    object.facets.includes("Std-grants") &&
      card("Granted here", own, muted("Covers everything beneath")),
    card(
      "Inherited",
      table(["Who", "Among", "Granted on"], inherited, asFarAsSeen("No grant is inherited")),
      !!lineage[0].parent && muted("Grants made higher up, where you cannot read, apply too"),
    ),
    await checker(object.id, query.get("who")),
  ];
}
