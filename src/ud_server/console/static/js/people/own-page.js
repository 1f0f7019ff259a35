/** A user's own page: how they sign in, their keys and details, and where they have signed in. */

import { nameOf } from "../core/objects.js";
import { href, objectHref } from "../core/routes.js";
import { session } from "../core/session.js";
import { attributeRow, attributeValues } from "../object/attribute.js";
import { credentialCards } from "../object/credentials-tab.js";
import { readSubject } from "../object/page.js";
import { h } from "../ui/dom.js";
import { note, problem } from "../ui/feedback.js";
import { card, link, pageHeader } from "../ui/layout.js";
import { recentSignIns } from "../views/sign-ins.js";

const ALWAYS_SHOWN = ["Std-uid", "email"];

/** @param {import("../object/page.js").Subject} subject */
function detailsCard(subject) {
  const { object, schema } = subject;
  const surface = schema.facets
    .filter((facet) => object.facets.includes(facet.name))
    .flatMap((facet) => facet.attributes.map(({ name }) => name));
  const own = schema.attributes.filter((each) => each.selfService).map(({ name }) => name);
  const names = [...new Set([...ALWAYS_SHOWN, ...own])].filter(
    (name) => surface.includes(name) && name !== "Std-sshPublicKey",
  );
  return card(
    "Your details",
    names.map((name) => attributeRow(name, attributeValues(subject, name))),
    link(objectHref(object.id, "groups"), "Your groups"),
    link(objectHref(object.id, "attributes"), "All attributes"),
  );
}

/** @param {import("../core/routes.js").Page} page */
export async function ownView(page) {
  const { id } = session.me;
  if (!id) return [pageHeader("Your account", ""), note("info", "The admin token has no account.")];
  page.watch((change) => change.id === id);
  const subject = await readSubject(id);
  const [cards, signIns] = await Promise.all([
    credentialCards(subject),
    // The password must stay within reach when the history does not answer.
    recentSignIns(id).catch(problem),
  ]);
  const advice = h("footer", { class: "muted" }, "If one was not you, change your password.");
  return [
    pageHeader(nameOf(subject.object), "Your account"),
    cards.password,
    cards.secondFactors,
    cards.sshKeys,
    card("Recent sign-ins", [signIns, advice], link(href("sign-ins", { account: id }), "Show all")),
    detailsCard(subject),
    cards.apiKeys,
  ];
}
