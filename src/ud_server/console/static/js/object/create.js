/** The dialog that makes an object. */

import { at, get, send } from "../core/api.js";
import { nameOf, readObject } from "../core/objects.js";
import { go, objectHref } from "../core/routes.js";
import { ask } from "../ui/dialogs.js";
import { div, fill } from "../ui/dom.js";
import { titleOf } from "../ui/format.js";
import { field, input, select } from "../ui/forms.js";
import { defineInSchema, KINDS } from "../views/schema-forms.js";

const COMMON_CLASSES = ["user", "group", "organizationalUnit"];
const ASKED_AT_BIRTH = new Map([["user", ["Std-uid", "email"]]]);

/** @param {string} parentId */
export async function createObject(parentId) {
  /** @type {[Api.ObjectPayload, Api.SchemaSummary]} */
  const [parent, schema] = await Promise.all([readObject(parentId), get("schema")]);
  if (parent.path?.startsWith("/Configuration/Schema/"))
    return defineInSchema("attributes", parent.name);
  if (parent.path === "/Configuration/Schema") return defineInSchema("attributes");

  const listedApart = [
    ...COMMON_CLASSES,
    "schemaNamespace",
    ...[...KINDS.values()].map((kind) => kind.class),
  ];
  const others = schema.classes
    .filter((each) => each.instantiable && !listedApart.includes(each.name))
    .map((each) => each.name);
  const className = select([
    ...COMMON_CLASSES.map((name) => /** @type {[string, string]} */ ([name, titleOf(name)])),
    ...others,
  ]);
  const name = input({ required: true, autofocus: true });
  const extras = div("stack");
  /** @type {[string, HTMLInputElement][]} */
  let boxes = [];

  function drawExtras() {
    boxes = (ASKED_AT_BIRTH.get(className.value) ?? [])
      .filter((attribute) => schema.attributes.some((each) => each.name === attribute))
      .map((attribute) => [attribute, input({ placeholder: "Optional" })]);
    fill(
      extras,
      boxes.map(([attribute, box]) => field(titleOf(attribute), box)),
    );
  }
  className.addEventListener("change", drawExtras);
  drawExtras();

  ask({
    title: `New object in ${nameOf(parent)}`,
    body: [field("Class", className), field("Name", name), extras],
    action: "Create",
    submit: async () => {
      const given = boxes
        .filter(([, box]) => box.value.trim())
        .map(([attribute, box]) => [attribute, [{ value: box.value.trim() }]]);
      const { id } = await send("POST", at`objects/${parentId}/children`, {
        name: name.value.trim(),
        class: className.value,
        attributes: Object.fromEntries(given),
      });
      go(objectHref(id));
    },
  });
}
