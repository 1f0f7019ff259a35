/** The compiled schema, one table for each kind of definition. */

import { get } from "../core/api.js";
import { go, href, objectHref } from "../core/routes.js";
import { session } from "../core/session.js";
import { button } from "../ui/buttons.js";
import { div, h } from "../ui/dom.js";
import { searchBox } from "../ui/forms.js";
import { badge, card, link, muted, pageHeader, tabs } from "../ui/layout.js";
import { table } from "../ui/tables.js";
import { accessCell } from "./attribute-rights.js";
import { deleteDefinition } from "./schema-batches.js";
import { defineInSchema, KINDS } from "./schema-forms.js";

/** @import {Child} from "../ui/dom.js" */
/** @typedef {{id: string, name: string}} Definition */
/** @typedef {{label: string, headings: string[], rows: [Definition, ...Child[]][]}} Listing */

/** @param {string[]} names */
const chips = (names) =>
  names.length > 0 &&
  div(
    "chips",
    names.map((name) => badge(name)),
  );

/** @param {string} name */
const isBuiltIn = (name) => !name.includes("-") || name.startsWith("Std-");

/** @param {Api.SchemaSummary} schema @returns {Record<string, Listing>} */
const listings = (schema) => ({
  attributes: {
    label: "Attributes",
    headings: ["Syntax", "Values", "Matching", "Aliases", "Metadata", "Access"],
    rows: schema.attributes.map((each) => [
      each,
      each.syntax,
      each.singleValued ? "one" : "many",
      each.matching,
      chips(each.aliases),
      chips(each.legalMeta),
      accessCell(each),
    ]),
  },
  facets: {
    label: "Facets",
    headings: ["Attributes"],
    rows: schema.facets.map((each) => [
      each,
      chips(each.attributes.map(({ name, required }) => (required ? `${name} (required)` : name))),
    ]),
  },
  classes: {
    label: "Classes",
    headings: ["DN prefix", "Instantiable", "Facets"],
    rows: schema.classes.map((each) => [
      each,
      each.dnPrefix,
      each.instantiable ? "yes" : "no",
      chips(each.facets),
    ]),
  },
  extensions: {
    label: "Extensions",
    headings: ["Extends", "With facets"],
    rows: schema.extensions.map((each) => [each, each.targetClass, chips(each.facets)]),
  },
  quarantine: {
    label: "Quarantine",
    headings: ["Reason"],
    rows: schema.quarantined.map((each) => [each, each.reason]),
  },
});

/** @param {Listing["rows"][number]} row */
const cells = ([{ id, name }, ...rest]) => [
  link(objectHref(id), h("code", {}, name)),
  ...rest,
  isBuiltIn(name)
    ? muted("built in")
    : session.me.rootAdmin &&
      button("Delete", () => deleteDefinition({ id, name }), {
        style: "small destructive",
        label: `Delete ${name}`,
      }),
];

/** @param {import("../core/routes.js").Page} page */
export async function schemaView({ parts, query, watch }) {
  watch((change) => change.path?.startsWith("/Configuration/Schema") ?? true);
  const schema = /** @type {Api.SchemaSummary} */ (await get("schema"));
  const all = listings(schema);
  // The standard LDAP attributes outnumber the rest, so they show only when searched for.
  const standard = schema.facets.find(({ name }) => name === "Std-ldapSchemas");
  const unlisted = new Set(standard?.attributes.map(({ name }) => name));
  for (const facet of schema.facets.filter((one) => one !== standard && isBuiltIn(one.name)))
    for (const { name } of facet.attributes) unlisted.delete(name);
  const kind = Object.hasOwn(all, parts[0]) ? parts[0] : "attributes";
  const text = query.get("q") ?? "";
  const { label, headings, rows } = all[kind];
  const found = rows
    .filter(([{ name }]) => text || !unlisted.has(name))
    .filter(([{ name }]) => name.toLowerCase().includes(text.toLowerCase()))
    .sort(([a], [b]) => Number(isBuiltIn(a.name)) - Number(isBuiltIn(b.name)));
  const noun = KINDS.get(kind)?.noun;
  const nothing =
    noun || text
      ? "Nothing matches."
      : "Every definition compiles. One that cannot waits here, with the reason.";
  return [
    pageHeader(
      "Schema",
      "Facets group attributes, and classes are made of facets. A definition never changes.",
      noun &&
        session.me.rootAdmin &&
        button(`New ${noun}`, () => defineInSchema(kind), { style: "primary", icon: "add" }),
    ),
    tabs(
      Object.entries(all).map(([name, listing]) => ({
        label: listing.label,
        href: `#/schema/${name}`,
        current: name === kind,
        count: listing.rows.length,
      })),
    ),
    card(
      label,
      table(["Name", ...headings, ""], found.map(cells), nothing),
      searchBox("Find by name", text, (q) => go(href(`schema/${kind}`, { q }))),
    ),
  ];
}
