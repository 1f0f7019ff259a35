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

/** @param {Versioned} object @param {Api.AttributeSummary} definition @param {string} value */
async function holds(object, { name, syntax }, value) {
  const { values, next } = attributeOf(object, name);
  const isShown = values.some((held) => held.value === value);
  if (isShown || !next) return isShown;
  if (syntax === "reference") {
    // A filter would not match a reference that has expired.
    /** @type {Api.BackReference[]} */
    const holders = await get(at`objects/${value}/referencedBy`);
    return holders.some(({ id, attribute }) => id === object.id && attribute === name);
  }
  const query = { base: object.id, scope: "base", filter: `(${name}=${escaped(value)})` };
  return (await get("search", { ...query, attributes: "name" })).objects.length > 0;
}

/** Put `value` in the place of `old`. Either may be missing.
 * @param {Versioned} object as the user saw it @param {Api.AttributeSummary} definition
 * @param {Api.ValuePayload | undefined} old @param {Api.ValueInput | undefined} value */
export async function replaceValue(object, definition, old, value) {
  const { name, singleValued } = definition;
  const path = at`objects/${object.id}/attributes/${name}`;
  const add = value ? [value] : [];
  const isNew = value && !singleValued && value.value !== old?.value;
  // Adding a value again would replace its metadata, and so could drop a member's expiry.
  if (isNew && (await holds(object, definition, value.value))) {
    throw new Error("This is there already. Edit it, or remove it first.");
  }
  // To take one value from a set overwrites nothing, whatever else has happened to the set.
  if (old && !value && !singleValued)
    return void (await send("PATCH", path, { remove: [old.value] }));
  await writeUnlessChanged(
    object,
    (version) => stateOf(version, name),
    (etag) =>
      singleValued
        ? send("PUT", path, { values: add }, etag)
        : send("PATCH", path, { add, remove: old ? [old.value] : [] }, etag),
  );
}
