/** An attribute's values, each of which can be edited or removed where it stands. */

import { at, get } from "../core/api.js";
import { attributeOf, nameOf, PAGE_SIZE } from "../core/objects.js";
import { session } from "../core/session.js";
import { button, iconButton } from "../ui/buttons.js";
import { div, h, span } from "../ui/dom.js";
import { note } from "../ui/feedback.js";
import { titleOf, utcDay } from "../ui/format.js";
import { muted } from "../ui/layout.js";
import { showMore } from "../ui/tables.js";
import { askAbout } from "./collisions.js";
import { GRANTS } from "./controls.js";
import { valueEditor } from "./editor.js";
import { replaceValue } from "./value-writes.js";
import { presentValues, valueView } from "./values.js";

/** @import {Subject} from "./page.js" */

const HIDDEN_WARNING =
  "You may not read what this names, but it may well be a live account or group. You could not put it back.";

/** @param {string} id @param {string} name @param {string} [text] only references called this
 * @returns {import("../ui/tables.js").Loader<Api.ValuePayload>} */
export const valuePages = (id, name, text) => async (cursor) => {
  const query = { text, cursor, limit: PAGE_SIZE };
  const page = await get(at`objects/${id}/attributes/${name}`, query);
  return { items: page.values, next: page.next };
};

/** Sets come in the order of their keys, which for references is that of the GUIDs.
 * @param {Api.ValuePayload[]} values */
const byPath = (values) =>
  values.toSorted((a, b) => (a.refPath ?? "").localeCompare(b.refPath ?? ""));

/** @param {Subject} subject @param {Api.AttributeSummary} definition @param {Api.ValuePayload} held */
function askToRemove({ object }, definition, held) {
  askAbout(object, (current) => presentValues(definition, current), {
    title: `Remove this from ${nameOf(object)}?`,
    body: [
      h("p", {}, `${titleOf(definition.name)}: `, valueView(definition.syntax, held)),
      held.refState === "hidden" && note("warn", HIDDEN_WARNING),
    ],
    action: "Remove",
    danger: true,
    submit: (seen) => replaceValue(seen, definition, held, undefined),
  });
}

/** @param {Subject} subject @param {string} name @param {string} [addText]
 * @param {{text: string, items: Api.ValuePayload[], next: string | null}} [found] the first page
 *   of a search among the values, to show in their place */
export function attributeValues(subject, name, addText = "Add", found = undefined) {
  const { object, schema, rights, isWritable } = subject;
  const definition = schema.attributes.find((each) => each.name === name);
  const { values, next } = found ? { ...found, values: found.items } : attributeOf(object, name);
  const servesSelf = definition?.selfService && object.id === session.me.id;
  if (definition?.withheld && !servesSelf) return div("value", muted("Hidden"));
  const mayWrite = servesSelf || (GRANTS.includes(name) ? rights.admin : rights.write);
  const editable = isWritable && mayWrite && definition;
  const title = titleOf(name);

  /** @param {HTMLElement} row @param {HTMLElement} opener @param {Api.ValuePayload} [old] */
  function edit(row, opener, old) {
    if (!editable) return;
    const editor = valueEditor(subject, editable, old, () => {
      editor.replaceWith(row);
      opener.focus();
    });
    editor.dataset.returnsTo = editable.singleValued ? `Edit ${title}` : `Add to ${title}`;
    row.replaceWith(editor);
    const first = editor.querySelector("input, select, textarea");
    if (first instanceof HTMLElement) first.focus();
    if (first instanceof HTMLInputElement) first.select();
  }

  /** @param {Api.ValuePayload} held */
  function valueRow(held) {
    const isDay = name === "Std-lastSignIn";
    const row = div("value", isDay ? utcDay(held.value) : valueView(definition?.syntax, held));
    if (!editable) return row;
    const which = editable.singleValued
      ? title
      : `${title} ${held.refPath ?? held.value.slice(0, 80)}`;
    const pencil = iconButton("edit", `Edit ${which}`, () => edit(row, pencil, held));
    const cross = iconButton("close", `Remove ${which}`, () =>
      askToRemove(subject, editable, held),
    );
    row.append(span("value-actions", pencil, cross));
    return row;
  }

  function addRow() {
    if (!editable) return !values.length && !found && div("value", muted("Not set"));
    if (editable.singleValued && values.length) return null;
    const label = editable.singleValued ? `Edit ${title}` : `Add to ${title}`;
    const text = editable.singleValued ? "Set" : addText;
    const add = button(text, () => edit(row, add), { style: "quiet add", icon: "add", label });
    const row = div("value", span("value-actions always", add));
    return row;
  }

  const list = div("", byPath(values).map(valueRow));
  const more = showMore(next, valuePages(object.id, name, found?.text), (items) =>
    list.append(...byPath(items).map(valueRow)),
  );
  return div("values", next ? [addRow(), list, more] : [list, addRow()]);
}

/** @param {string} name @param {import("../ui/dom.js").Child} content @param {boolean} [required] */
export const attributeRow = (name, content, required) =>
  h(
    "div",
    { class: "attribute", role: "group", "aria-label": name },
    h(
      "div",
      { class: "attribute-name", title: name },
      titleOf(name),
      required && h("small", {}, "required"),
    ),
    content,
  );
