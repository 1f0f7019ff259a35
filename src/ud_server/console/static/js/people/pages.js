/** The People and Groups pages. */

import { at, get, send } from "../core/api.js";
import { escaped } from "../core/filters.js";
import { folderOf, leafOf } from "../core/objects.js";
import { go, href, objectHref } from "../core/routes.js";
import { asFarAsSeen, readsAll, session, writesAnywhere } from "../core/session.js";
import { addAllToGroup } from "../object/membership.js";
import { accountStatus } from "../ui/account-status.js";
import { button } from "../ui/buttons.js";
import { ask } from "../ui/dialogs.js";
import { div, h } from "../ui/dom.js";
import { utcDay } from "../ui/format.js";
import { field, input, searchBox, select } from "../ui/forms.js";
import { link, muted, pageHeader } from "../ui/layout.js";
import { deleteAll, setAllDisabled } from "./bulk.js";
import { listing } from "./listing.js";
import { offboard } from "./offboard.js";
import { newcomersPlace, onboard } from "./onboard.js";
import { peopleFilter, STATUSES } from "./statuses.js";

/** @import {BulkAction} from "./listing.js" */
/** @import {Page} from "../core/routes.js" */

/** @type {BulkAction[]} */
const FOR_PEOPLE = [
  ["Add to a group", addAllToGroup],
  ["Disable", (hits) => setAllDisabled(hits, true)],
  ["Enable", (hits) => setAllDisabled(hits, false)],
  ["Delete", deleteAll],
];
/** @type {BulkAction[]} */
const FOR_GROUPS = [
  ["Add to a group", addAllToGroup],
  ["Delete", deleteAll],
];

/** @param {Api.SearchHit} hit */
const nameCell = ({ id, path }) => [
  link(objectHref(id), leafOf(path)),
  folderOf(path) !== "/" && div("", h("small", {}, folderOf(path))),
];

/** @param {string} noun */
const scope = (noun) =>
  readsAll() ? `All ${noun} in the domain.` : `The ${noun} that you can read.`;

/** @param {Page} page */
export async function peopleView({ query, watch }) {
  watch((change) => change.class === "user" || change.kind !== "changed");
  const [q, status] = [query.get("q") ?? "", query.get("status") ?? ""];
  const mayWrite = writesAnywhere();
  /** @type {Api.SchemaSummary} */
  const schema = await get("schema");

  const hidden = schema.attributes.filter((each) => each.withheld).map(({ name }) => name);
  if (hidden.some((name) => peopleFilter(status).includes(`(${name}`)))
    throw new Error("This list depends on an attribute that is hidden from you.");

  /** @param {Api.SearchHit} hit @param {string} name
   * @param {(value?: string) => import("../ui/dom.js").Leaf} show */
  const unlessHidden = (hit, name, show) =>
    hidden.includes(name) ? muted("Hidden") : show(hit.attributes[name]?.[0]);

  const choice = select(
    [["", "Everyone"], ...[...STATUSES].map(([key, { label }]) => option(key, label))],
    status,
  );
  choice.ariaLabel = "Status";
  choice.addEventListener("change", () => go(href("people", { q, status: choice.value })));
  const find = searchBox("Find a person", q, (text) => go(href("people", { q: text, status })));
  return [
    pageHeader(
      "People",
      scope("users"),
      mayWrite && button("Onboard a person", onboard, { style: "primary", icon: "add" }),
    ),
    div("actions", find, choice),
    ...(await listing({
      filter: peopleFilter(status),
      text: q,
      attributes: ["Std-uid", "email", "Std-lastSignIn"],
      headings: ["Name", "Login", "Email", "Status", "Last sign-in", ...(mayWrite ? [""] : [])],
      cells: (hit) => [
        nameCell(hit),
        hit.attributes["Std-uid"],
        unlessHidden(hit, "email", (address) => address && muted(address)),
        accountStatus(hit.id),
        unlessHidden(hit, "Std-lastSignIn", (day) => (day ? utcDay(day) : muted("None recorded"))),
        ...(mayWrite ? [offboardButton(hit)] : []),
      ],
      actions: mayWrite ? FOR_PEOPLE : [],
      nothing: asFarAsSeen(q || status ? "Nobody matches" : "There is nobody yet"),
    })),
  ];
}

/** @param {string} value @param {string} text @returns {[string, string]} */
const option = (value, text) => [value, text];

/** @param {Api.SearchHit} hit */
const offboardButton = ({ id, path }) =>
  id !== session.me.id &&
  button("Offboard", () => offboard(id, leafOf(path)), {
    style: "small quiet destructive",
    label: `Offboard ${path}`,
  });

export async function createGroup() {
  const [name, description] = [input({ required: true, autofocus: true }), input()];
  const place = await newcomersPlace();
  ask({
    title: "New group",
    body: [
      field("Name", name),
      field("Description (optional)", description),
      field("Place", place.element),
    ],
    action: "Create",
    submit: async () => {
      const text = description.value.trim();
      const { id } = await send("POST", at`objects/${place.read()}/children`, {
        name: name.value.trim(),
        class: "group",
        attributes: text ? { description: [{ value: text }] } : {},
      });
      go(objectHref(id));
    },
  });
}

/** @param {Page} page */
export async function groupsView({ query, watch }) {
  watch((change) => change.class === "group" || change.kind !== "changed");
  const [q, mayWrite] = [query.get("q") ?? "", writesAnywhere()];
  return [
    pageHeader(
      "Groups",
      scope("groups"),
      mayWrite && button("New group", createGroup, { style: "primary", icon: "add" }),
    ),
    searchBox("Find a group", q, (text) => go(href("groups", { q: text }))),
    ...(await listing({
      filter: "(objectClass=group)",
      text: q,
      attributes: ["description"],
      headings: ["Name", "Description", ""],
      cells: (hit) => [
        nameCell(hit),
        muted(hit.attributes.description?.join(" ")),
        link(href("people", { q: `(memberOf=${escaped(hit.path)})` }), "People listed in it"),
      ],
      actions: mayWrite ? FOR_GROUPS : [],
      nothing: asFarAsSeen(q ? "No group matches" : "There is no group yet"),
    })),
  ];
}
