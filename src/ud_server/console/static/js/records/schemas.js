/** Finding the schemas of records, and labelling them. */

import { at, get, send } from "../core/api.js";
import { go, href, refresh } from "../core/routes.js";
import { session } from "../core/session.js";
import { button, iconButton } from "../ui/buttons.js";
import { ask } from "../ui/dialogs.js";
import { div, h, span } from "../ui/dom.js";
import { moment, shortId } from "../ui/format.js";
import { field, input, searchBox } from "../ui/forms.js";
import { card, link, muted, pageHeader } from "../ui/layout.js";
import { byOffset, pagedTable, table } from "../ui/tables.js";
import { backTo, collectionHref, json, PAGE_SIZE, recordsHeader, schemaHref } from "./common.js";

/** @typedef {{title?: unknown, properties?: object}} JsonSchema */
/** @typedef {{schemaHash: string, schema: JsonSchema, labels: string[], createdAt: string}} Found */

/** @param {string} label @param {import("../ui/dom.js").Child} [action] */
const labelChip = (label, action) =>
  span("badge accent", link(href("records/schemas", { label }), label), action);

/** @param {Found} found */
const cells = ({ schemaHash, schema, labels, createdAt }) => [
  link(
    schemaHref(schemaHash),
    typeof schema.title === "string" ? schema.title : shortId(schemaHash),
  ),
  muted(
    Object.keys(schema.properties ?? {})
      .slice(0, 12)
      .join(", "),
  ),
  labels.length > 0 &&
    div(
      "chips",
      labels.map((label) => labelChip(label)),
    ),
  moment(createdAt),
];

/** @param {URLSearchParams} query */
export async function schemasView(query) {
  const asked = { q: query.get("q") ?? "", label: query.get("label") ?? "" };
  const list = await pagedTable(
    ["Schema", "Fields", "Labels", "First used"],
    byOffset(PAGE_SIZE, (offset, limit) => get("schemas", { ...asked, offset, limit })),
    cells,
    "No schema matches.",
  );
  const boxes = [
    searchBox("Search schemas", asked.q, (q) => go(href("records/schemas", { ...asked, q }))),
    searchBox("With the label", asked.label, (label) =>
      go(href("records/schemas", { ...asked, label })),
    ),
  ];
  return [...recordsHeader("schemas", boxes), card(null, list)];
}

/** @param {string} hash */
function addLabel(hash) {
  const label = input({ required: true });
  ask({
    title: "Label this schema",
    body: field("Label", label, "Only an admin of the root can remove it again."),
    action: "Add",
    submit: async () => {
      await send("POST", at`schemas/${hash}/labels`, { label: label.value });
    },
  });
}

/** @param {URLSearchParams} query */
export async function schemaView(query) {
  const hash = query.get("hash") ?? "";
  /** @type {{schema: JsonSchema, labels: {label: string}[],
   *   usage: {slug: string, semver: string, collection: string}[]}} */
  const { schema, labels, usage } = await get(at`schemas/${hash}`);
  const chips = labels.map(({ label }) => {
    const remove = () => send("DELETE", at`schemas/${hash}/labels/${label}`).then(refresh);
    return labelChip(
      label,
      session.me.rootAdmin && iconButton("close", `Remove the label ${label}`, remove),
    );
  });
  const uses = usage.map(({ slug, semver, collection }) => [
    link(collectionHref(collection, { version: semver }), collection),
    semver,
    slug,
  ]);
  return [
    backTo("#/records/schemas", "Schemas"),
    pageHeader(usage[0]?.slug ?? "Schema", h("code", {}, hash)),
    card(
      "Labels",
      div("padded chips", chips.length ? chips : muted("None yet")),
      button("Add a label", () => addLabel(hash), { style: "small", icon: "add" }),
    ),
    card("Definition", json(schema)),
    card("Used by", table(["Collection", "Version", "Type"], uses, "No version uses it.")),
  ];
}
