/** The forms that make definitions. Others are chosen by name, and sent by GUID. */

import { get, nullIfAbsent, send } from "../core/api.js";
import { ask } from "../ui/dialogs.js";
import { div, h } from "../ui/dom.js";
import { checkbox, field, input, select } from "../ui/forms.js";
import { onClasses } from "./schema-batches.js";

/** @typedef {{fields: HTMLElement[], read: () => Record<string, Api.ValueInput[]>,
 *   classes?: () => Api.ClassSummary[]}} Form `classes` are those to put an attribute on */

const SCHEMA_PATH = "/Configuration/Schema";
const SYNTAXES = [
  "string",
  "integer",
  "boolean",
  "timestamp",
  "reference",
  "endpoint",
  "publicKey",
  "binary",
];

/** @param {unknown[]} values */
const given = (...values) => values.map((value) => ({ value: String(value) }));

/** A list to tick definitions in, with the user's own first.
 * @param {string} label @param {{id: string, name: string}[]} definitions @param {string} [flag]
 *   a boolean key of metadata that each choice may carry */
function checklist(label, definitions, flag) {
  const isOwn = (/** @type {string} */ name) => Number(/^(?!Std-).*-/.test(name));
  const choices = definitions
    .toSorted((a, b) => isOwn(b.name) - isOwn(a.name))
    .map(({ id, name }) => {
      const box = input({ type: "checkbox" });
      const flagged = input({ type: "checkbox", "aria-label": `${name} is ${flag}` });
      const row = div("choice", checkbox(name, box), flag && checkbox(flag, flagged));
      return { id, name, box, flagged, row };
    });
  const find = input({ type: "search", placeholder: "Filter", "aria-label": `Filter ${label}` });
  find.addEventListener("input", () => {
    for (const { name, row } of choices)
      row.hidden = !name.toLowerCase().includes(find.value.toLowerCase());
  });
  const rows = div(
    "choices",
    choices.map(({ row }) => row),
  );
  return {
    element: h("fieldset", {}, h("legend", { class: "label" }, label), find, rows),
    read: () =>
      choices
        .filter(({ box }) => box.checked)
        .map(({ id, flagged }) => ({
          value: id,
          meta: flag && flagged.checked ? { [flag]: ["true"] } : undefined,
        })),
  };
}

const COMMON_CLASSES = ["user", "group", "organizationalUnit", "computer"];

/** The classes that people make objects of, with `user` ticked. @param {Api.SchemaSummary} schema */
function classChoices({ classes }) {
  const common = COMMON_CLASSES.flatMap((name) => classes.filter((each) => each.name === name));
  const choices = [...common, ...classes.filter(({ name }) => name.includes("-"))].map((each) => ({
    each,
    box: input({ type: "checkbox", checked: each.name === "user" }),
  }));
  const boxes = choices.map(({ each, box }) => checkbox(each.name, box));
  return {
    element: h("fieldset", {}, h("legend", { class: "label" }, "Put it on"), div("actions", boxes)),
    read: () => choices.filter(({ box }) => box.checked).map(({ each }) => each),
  };
}

/** @param {Api.SchemaSummary} schema @returns {Form} */
function attributeForm(schema) {
  const classes = classChoices(schema);
  const syntax = select(SYNTAXES);
  const matching = select(["caseless", "exact"]);
  const many = input({ type: "checkbox" });
  const hidden = input({ type: "checkbox" });
  const aliases = input({ placeholder: "Optional, with commas between" });
  const meta = checklist("Metadata that a value may carry", schema.attributes);
  syntax.addEventListener("change", () => {
    matching.value = ["string", "endpoint"].includes(syntax.value) ? "caseless" : "exact";
  });
  return {
    fields: [
      div("side-by-side", field("Syntax", syntax), field("Matching", matching)),
      classes.element,
      checkbox("Holds many values", many),
      checkbox("Hidden from all but admins", hidden),
      field("Aliases", aliases),
      h("details", {}, h("summary", {}, "Metadata"), meta.element),
    ],
    classes: classes.read,
    read: () => ({
      syntax: given(syntax.value === "binary" ? "string" : syntax.value),
      "Std-binary": syntax.value === "binary" ? given(true) : [],
      matching: given(matching.value),
      singleValued: given(!many.checked),
      aliases: given(...aliases.value.split(/[\s,]+/).filter(Boolean)),
      legalMeta: meta.read(),
      "Std-hidden": hidden.checked ? given(true) : [],
    }),
  };
}

/** @param {Api.SchemaSummary} schema @returns {Form} */
function facetForm(schema) {
  const attributes = checklist("Attributes", schema.attributes, "required");
  return { fields: [attributes.element], read: () => ({ attributes: attributes.read() }) };
}

/** @param {Api.SchemaSummary} schema @returns {Form} */
function classForm(schema) {
  const prefix = input({ value: "CN", required: true });
  const instantiable = input({ type: "checkbox", checked: true });
  const facets = checklist("Facets", schema.facets);
  return {
    fields: [
      field("DN prefix", prefix),
      checkbox("Objects can be made of it", instantiable),
      facets.element,
    ],
    read: () => ({
      dnPrefix: given(prefix.value.trim()),
      instantiable: given(instantiable.checked),
      facets: facets.read(),
    }),
  };
}

/** @param {Api.SchemaSummary} schema @returns {Form} */
function extensionForm(schema) {
  const user = schema.classes.find((each) => each.name === "user");
  const target = select(
    schema.classes.map((each) => [each.id, each.name]),
    user?.id,
  );
  const facets = checklist("Facets", schema.facets);
  return {
    fields: [field("Class to extend", target), facets.element],
    read: () => ({ targetClass: given(target.value), facets: facets.read() }),
  };
}

export const KINDS = new Map([
  ["attributes", { noun: "attribute", class: "attributeDefinition", form: attributeForm }],
  ["facets", { noun: "facet", class: "facetDefinition", form: facetForm }],
  ["classes", { noun: "class", class: "classDefinition", form: classForm }],
  ["extensions", { noun: "extension", class: "classExtension", form: extensionForm }],
]);

/** @param {string} kindName a key of KINDS @param {string} [suggested] a namespace */
export async function defineInSchema(kindName, suggested) {
  const kind = KINDS.get(kindName);
  if (!kind) return;
  /** @type {[Api.SchemaSummary, Api.SearchPage]} */
  const [schema, { objects }] = await Promise.all([
    get("schema"),
    get("search", { base: SCHEMA_PATH, scope: "one", filter: "(objectClass=schemaNamespace)" }),
  ]);
  const known = objects
    .map(({ path }) => path.slice(SCHEMA_PATH.length + 1))
    .filter((each) => each !== "Std");
  const namespace = input({
    required: true,
    list: "namespaces",
    placeholder: "Acme",
    value: suggested ?? known[0],
  });
  const name = input({ required: true, placeholder: "camelCase" });
  const { fields, read, classes } = kind.form(schema);
  ask({
    title: `New ${kind.noun}`,
    body: [
      div(
        "side-by-side",
        field("Namespace", namespace, "A new one is made for you."),
        field("Name", name),
      ),
      h(
        "datalist",
        { id: "namespaces" },
        known.map((value) => h("option", { value })),
      ),
      ...fields,
    ],
    action: "Define",
    submit: async () => {
      const [space, bare] = [namespace.value.trim(), name.value.trim()];
      const parent = `${SCHEMA_PATH}/${space}`;
      const exists = await get("search", { base: parent, scope: "base" }).catch(nullIfAbsent);
      const attributes = Object.fromEntries(
        Object.entries(read()).filter(([, values]) => values.length),
      );
      const home = { op: "create", parent: SCHEMA_PATH, name: space, class: "schemaNamespace" };
      const definition = { op: "create", parent, name: bare, class: kind.class, attributes };
      const first = exists ? [definition] : [home, definition];
      const rest = onClasses(parent, bare, first.length - 1, classes?.() ?? []);
      await send("POST", "batch", { operations: [...first, ...rest] });
      return `Defined ${space}-${bare}`;
    },
  });
}
