/** Writing one value of an attribute. */

import { at, get, send } from "../core/api.js";
import { escaped } from "../core/filters.js";
import { attributeOf, writeUnlessChanged } from "../core/objects.js";

/** @import {Versioned} from "../core/objects.js" */

/** Of a set that was cut short nothing can be compared, so any change to the object counts.
 * @param {Versioned} object @param {string} name */
function stateOf(object, name) {
  const { values, next } = attributeOf(object, name);
  return next ? object.etag : values.map(({ value, meta }) => [value, meta]);
}

/** Adding a value again would replace its metadata, and so could drop a member's expiry.
 * @param {Versioned} object @param {string} name @param {string} value */
async function refuseRepeat(object, name, value) {
  const { values, next } = attributeOf(object, name);
  const query = { base: object.id, scope: "base", filter: `(${name}=${escaped(value)})` };
  const isHeld =
    values.some((held) => held.value === value) ||
    (next && (await get("search", { ...query, attributes: "name" })).objects.length);
  if (isHeld) throw new Error("This is there already.");
}

/** Put `value` in the place of `old`. Either may be missing.
 * @param {Versioned} object as the user saw it @param {Api.AttributeSummary} definition
 * @param {Api.ValuePayload | undefined} old @param {Api.ValueInput | undefined} value */
export async function replaceValue(object, { name, singleValued }, old, value) {
  const path = at`objects/${object.id}/attributes/${name}`;
  const add = value ? [value] : [];
  if (value && !singleValued && value.value !== old?.value) {
    await refuseRepeat(object, name, value.value);
  }
  await writeUnlessChanged(
    object,
    (version) => stateOf(version, name),
    (etag) =>
      singleValued
        ? send("PUT", path, { values: add }, etag)
        : send("PATCH", path, { add, remove: old ? [old.value] : [] }, etag),
  );
}
