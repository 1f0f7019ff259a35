/** The form that edits one value in place. */

import { ChangedMeanwhile } from "../core/objects.js";
import { refresh } from "../core/routes.js";
import { button } from "../ui/buttons.js";
import { div, fill, h } from "../ui/dom.js";
import { titleOf } from "../ui/format.js";
import { field, form, submitButton } from "../ui/forms.js";
import { collisionNote } from "./collisions.js";
import { valueControl } from "./controls.js";
import { replaceValue } from "./value-writes.js";
import { presentValues } from "./values.js";

/** @import {Subject} from "./page.js" */

/** A control for each key of metadata. A key that holds several values gets one for each.
 * @param {Api.SchemaSummary} schema @param {Api.AttributeSummary} definition
 * @param {Api.ValuePayload} [old] */
const metaControls = (schema, definition, old) =>
  schema.attributes
    .filter((key) => definition.legalMeta.includes(key.name))
    .flatMap((key) => {
      const held = old?.meta?.[key.name] ?? [];
      const values = key.singleValued && held.length ? held : [...held, ""];
      const label = titleOf(key.name);
      return values.map((value) => ({
        key: key.name,
        label,
        ...valueControl(key, { label, value }),
      }));
    });

/** @param {Subject} subject @param {Api.AttributeSummary} definition
 * @param {Api.ValuePayload | undefined} old @param {() => void} cancel */
export function valueEditor({ object, schema }, definition, old, cancel) {
  const label = titleOf(definition.name);
  const control = valueControl(definition, {
    label,
    value: old?.value,
    path: old?.refPath,
    required: true,
  });
  const metas = metaControls(schema, definition, old);
  const conflict = h("div", { class: "outcome", role: "alert" });
  const save = submitButton("Save");
  let seen = object;

  async function submit() {
    /** @type {Record<string, string[]>} */
    const meta = Object.create(null);
    for (const { key, read } of metas) if (read()) meta[key] = [...(meta[key] ?? []), read()];
    try {
      await replaceValue(seen, definition, old, { value: control.read(), meta });
      refresh();
    } catch (error) {
      if (!(error instanceof ChangedMeanwhile)) throw error;
      seen = error.current;
      fill(conflict, collisionNote(presentValues(definition, seen)));
      fill(save, "Save mine anyway");
    }
  }

  const fields = div(
    "editor-fields",
    metas.length ? field(label, control.element) : control.element,
    metas.map((each) => field(`${each.label} (optional)`, each.element)),
  );
  const editor = form(
    "editor",
    submit,
    [fields, conflict],
    div("actions", save, button("Cancel", cancel)),
  );
  editor.addEventListener(
    "keydown",
    (event) => event.key === "Escape" && !editor.ariaBusy && cancel(),
  );
  return editor;
}
