/** An object's whole surface, facet by facet. */

import { objectHref } from "../core/routes.js";
import { div, h } from "../ui/dom.js";
import { titleOf } from "../ui/format.js";
import { card, link, muted } from "../ui/layout.js";
import { attributeRow, attributeValues } from "./attribute.js";

const SECRETS = ["Std-password", "Std-apiKey"];
// More secrets, which the Credentials tab sums up.
const LEFT_OUT = ["oldPasswords", "invitation", "totp", "totpUsed", "recoveryCode", "passkey"];
// What people look for first comes first, and what only shapes the LDAP view comes last.
const FIRST = ["person", "described", "membership", "Std-account", "Std-employee"];
const LAST = ["securityPrincipal", "Std-ldapView", "Std-ldapSchemas"];

// Within a facet too, for a name before an address, and a login before the rest of an account.
const LEADING = ["Std-uid", "Std-title", "displayName", "givenName", "surname"];

/** LDAP's schemas have far more attributes than any one object uses. @param {string} name */
const isLdapSchema = (name) => name === "Std-ldapSchemas" || name.endsWith("ObjectClass");

/** @param {Api.FacetMember} member */
const leads = ({ name }) => Number(LEADING.includes(name));

/** @param {string} name */
const rank = (name) =>
  FIRST.includes(name) ? FIRST.indexOf(name) - FIRST.length : LAST.indexOf(name) + 1;

/** @param {import("./page.js").Subject} subject */
export function attributesTab(subject) {
  const { object, schema } = subject;
  const shown = new Set([...LEFT_OUT.map((name) => `Std-${name}`), "attachedFacets"]);

  /** @param {Api.FacetMember} member */
  function row({ name, required }) {
    shown.add(name);
    const manage = link(objectHref(object.id, "credentials"), "Manage");
    const secret = SECRETS.includes(name) && div("value", muted("Never shown. ", manage));
    return attributeRow(name, secret || attributeValues(subject, name), required);
  }

  /** @param {Api.FacetMember} member */
  const isHeld = ({ name }) =>
    object.attributes.some((held) => held.name === name && held.values.length > 0);

  const facets = schema.facets
    .filter((facet) => object.facets.includes(facet.name))
    .sort((a, b) => rank(a.name) - rank(b.name))
    .map((facet) => {
      const rows = facet.attributes
        .filter(({ name }) => !shown.has(name))
        .filter((member) => !isLdapSchema(facet.name) || isHeld(member))
        .sort((a, b) => leads(b) - leads(a))
        .map(row);
      return (
        rows.length > 0 &&
        card(titleOf(facet.name), rows, h("code", { class: "muted" }, facet.name))
      );
    });
  const strays = object.attributes
    .filter(({ name, values }) => values.length && !shown.has(name))
    .map(({ name }) => row({ name, required: false }));
  return [
    ...facets,
    strays.length > 0 && card("Outside its facets", strays),
    card(
      "This object alone",
      attributeRow("attachedFacets", attributeValues(subject, "attachedFacets")),
    ),
  ];
}
