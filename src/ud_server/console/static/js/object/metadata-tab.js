/** An object's identity, the stamps that decide its merges, and who refers to it. */

import { at, get, getPage } from "../core/api.js";
import { PAGE_SIZE } from "../core/objects.js";
import { asFarAsSeen } from "../core/session.js";
import { copyable } from "../ui/buttons.js";
import { div, h, span } from "../ui/dom.js";
import { moment, shortId } from "../ui/format.js";
import { badge, card, facts, muted } from "../ui/layout.js";
import { pathLink } from "../ui/object-links.js";
import { pagedTable } from "../ui/tables.js";
import { valueView } from "./values.js";

/** @import {Child} from "../ui/dom.js" */
/** @import {Subject} from "./page.js" */

const HEADINGS = ["Atom", "Value", "Version", "Written", "Origin", "Local USN"];

/** @param {string} atom @param {Child} value @param {Api.StampPayload} stamp @returns {Child[]} */
const stampCells = (atom, value, { version, at: when, origin, cert, localUsn }) => [
  h("code", {}, atom),
  value,
  version,
  moment(when),
  div(
    "clipped",
    shortId(origin),
    h("small", { title: `Certified by ${cert.invocation}` }, ` #${cert.usn}`),
  ),
  localUsn,
];

/** @param {Api.SchemaSummary} schema @param {Api.AttributePayload} attribute */
function attributeAtoms(schema, { name, values, absent }) {
  const syntax = schema.attributes.find((each) => each.name === name)?.syntax;
  return [
    ...values.map((held) => stampCells(name, valueView(syntax, held), held.stamp)),
    ...(absent ?? []).map(({ key, stamp }) =>
      stampCells(name, span("value-view", badge("absent"), key && muted(key)), stamp),
    ),
  ];
}

/** The first page of every attribute, and then the rest of each long one in turn.
 * @param {Subject} subject @returns {import("../ui/tables.js").Loader<Child[]>} */
function atomPages({ object, schema }) {
  const unfinished = object.attributes.filter((attribute) => attribute.next);
  return async (cursor) => {
    let [attributes, items] = [object.attributes, /** @type {Child[][]} */ ([])];
    if (cursor) {
      const path = at`objects/${object.id}/attributes/${unfinished[0].name}`;
      attributes = [await get(path, { cursor, limit: PAGE_SIZE })];
      unfinished.splice(0, 1, ...attributes.filter((attribute) => attribute.next));
    } else {
      items = [
        stampCells("existence", object.stage, object.existence),
        stampCells("placement", object.name, object.placement),
      ];
    }
    items.push(...attributes.flatMap((attribute) => attributeAtoms(schema, attribute)));
    return { items, next: unfinished[0]?.next ?? null };
  };
}

/** @param {Subject} subject */
export async function metadataTab(subject) {
  const { object } = subject;
  const referrers = await pagedTable(
    ["Object", "Attribute"],
    (cursor) => getPage(at`objects/${object.id}/referencedBy`, { cursor, limit: PAGE_SIZE }),
    (/** @type {Api.BackReference} */ holder) => [
      pathLink(holder),
      h("code", {}, holder.attribute),
    ],
    asFarAsSeen("Nothing refers to it"),
  );
  const identity = facts([
    ["GUID", copyable("the GUID", object.id)],
    ["Path", object.path ? copyable("the path", object.path) : muted("None")],
    ["DN", object.dn ? copyable("the DN", object.dn) : muted("None")],
    ["Class", h("code", {}, object.class)],
    ["Stage", object.effectiveStage],
    ["Last change here", `USN ${object.usnChanged}`],
  ]);
  const stamps = await pagedTable(HEADINGS, atomPages(subject), (cells) => cells, "");
  return [
    card("Identity", identity),
    card("Referred to by", referrers),
    card(
      "Stamps",
      stamps,
      muted("A removed value stays as an absence, so that it can win a merge"),
    ),
  ];
}
