/** The definitions that put one attribute on classes, named as `ud schema define` names them. */

import { get, send } from "../core/api.js";
import { deleteObject } from "../object/actions.js";
import { ask } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";

/** A facet that holds the attribute, and an extension for each class.
 * @param {string} parent the namespace's path @param {string} name the attribute's, without that
 * @param {number} index of the attribute's own operation, which these must follow
 * @param {{id: string, name: string}[]} classes */
export function onClasses(parent, name, index, classes) {
  const create = { op: "create", parent };
  const attributes = { attributes: [{ value: `$${index}` }] };
  const facet = { ...create, name: `${name}Facet`, class: "facetDefinition", attributes };
  const extensions = classes.map((target) => ({
    ...create,
    name: `${name}On${target.name.replace(/^./, (first) => first.toUpperCase()).replace(/[.-]/g, "")}`,
    class: "classExtension",
    attributes: { targetClass: [{ value: target.id }], facets: [{ value: `$${index + 1}` }] },
  }));
  return classes.length ? [facet, ...extensions] : [];
}

/** An attribute takes with it the facet and the extensions that were made for it alone.
 * @param {{id: string, name: string}} definition */
export async function deleteDefinition({ id, name }) {
  /** @type {Api.SchemaSummary} */
  const schema = await get("schema");
  const facet = schema.facets.find(
    (each) =>
      each.name === `${name}Facet` && each.attributes.map((one) => one.name).join() === name,
  );
  if (!facet) return deleteObject(id);
  const extensions = schema.extensions.filter((each) => each.facets.join() === facet.name);
  const operations = [...extensions, facet, { id }].map((each) => ({ op: "delete", id: each.id }));
  ask({
    title: `Delete ${name}?`,
    body: h(
      "p",
      {},
      "It is taken off its classes too. This is refused while any object holds a value.",
    ),
    action: "Delete",
    danger: true,
    submit: () => send("POST", "batch", { operations }).then(() => `Deleted ${name}`),
  });
}
