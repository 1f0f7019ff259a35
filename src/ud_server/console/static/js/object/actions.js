/** What can be done to an object as a whole, from the tree, its page or the morgue. */

import { at, get, send } from "../core/api.js";
import { attributeOf, nameOf, readObject, writeUnlessChanged } from "../core/objects.js";
import { currentRoute, go, objectHref } from "../core/routes.js";
import { rightsOn, session, writesAnywhere } from "../core/session.js";
import { ask } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { note, toast } from "../ui/feedback.js";
import { counted } from "../ui/format.js";
import { checkbox, field, input, select } from "../ui/forms.js";
import { openMenu } from "../ui/menu.js";
import { placePicker } from "../ui/picker.js";
import { askAbout } from "./collisions.js";
import { createObject } from "./create.js";
import { addToGroup, isMember } from "./membership.js";

/** @param {() => Element} anchor looked up late, since its page may be drawn again meanwhile
 * @param {{id: string, class: string, system: boolean}} object */
export async function openObjectMenu(anchor, { id, system, class: className }) {
  const { write } = await rightsOn(id);
  const movable = write && !system && className !== "domainRoot";
  openMenu(anchor(), [
    write && { label: "New object inside…", run: () => createObject(id) },
    movable && { label: "Rename…", run: () => renameObject(id) },
    movable && { label: "Move…", run: () => moveObject(id) },
    isMember(className) &&
      writesAnywhere() && { label: "Add to a group…", run: () => addToGroup(id) },
    write && { label: "Attach a facet…", run: () => attachFacet(id) },
    { label: "Copy link", run: () => copyLink(id) },
    movable && { label: "Delete…", run: () => deleteObject(id), danger: true },
    movable &&
      session.me.rootAdmin && { label: "Shred…", run: () => shredObject(id), danger: true },
  ]);
}

/** @param {string} id */
async function copyLink(id) {
  await navigator.clipboard.writeText(new URL(objectHref(id), location.href).href);
  toast("Copied the link");
}

/** @param {import("../core/objects.js").Versioned} object @param {Api.MoveRequest} place */
const setPlace = (object, place) =>
  writeUnlessChanged(
    object,
    ({ name, parent }) => [name, parent],
    (etag) => send("PATCH", at`objects/${object.id}`, place, etag),
  );

/** @param {Api.ObjectPayload} current */
const presentPlace = ({ stage, path }) =>
  stage === "alive" ? `It is now ${path}.` : `It has been ${stage}.`;

/** Any change at all counts, since the whole object is about to go.
 * @param {import("../core/objects.js").Versioned} object @param {string} method @param {string} path */
const sendUnlessChanged = (object, method, path) =>
  writeUnlessChanged(
    object,
    ({ etag }) => etag,
    (etag) => send(method, path, undefined, etag),
  );

/** @param {string} id */
export async function renameObject(id) {
  const object = await readObject(id);
  const name = input({ required: true, value: object.name });
  askAbout(object, presentPlace, {
    title: `Rename ${nameOf(object)}`,
    body: field("Name", name),
    action: "Rename",
    submit: (seen) => setPlace(seen, { name: name.value.trim() }),
  });
  name.select();
}

/** Even a drag is confirmed, because a move changes who has rights over the object.
 * @param {string} id @param {string} [parentId] */
export async function moveObject(id, parentId) {
  const object = await readObject(id);
  const initial = parentId && (await get(at`objects/${parentId}`, { limit: 1 }));
  const parent = await placePicker("New parent", initial);
  askAbout(object, presentPlace, {
    title: `Move ${nameOf(object)}`,
    body: field("New parent", parent.element, "It will inherit the grants of its new place."),
    action: "Move",
    submit: (seen) => setPlace(seen, { parent: parent.read() }).then(() => `Moved ${object.name}`),
  });
}

/** @param {string} id */
async function attachFacet(id) {
  const [object, schema] = await Promise.all([readObject(id), get("schema")]);
  const attached = attributeOf(object, "attachedFacets").values.map((held) => held.value);
  const offered = /** @type {Api.SchemaSummary} */ (schema).facets.filter(
    (facet) => !object.facets.includes(facet.name) && !attached.includes(facet.id),
  );
  const facet = select(offered.map((each) => [each.id, each.name]));
  ask({
    title: `Attach a facet to ${nameOf(object)}`,
    body: field("Facet", facet, "Its attributes become available on this object alone."),
    action: "Attach",
    submit: async () => {
      const add = [{ value: facet.value }];
      await send("PATCH", at`objects/${id}/attributes/attachedFacets`, { add });
      go(objectHref(id, "attributes"));
    },
  });
}

/** @param {string} id @returns {Promise<[import("../core/objects.js").Versioned, Api.SubtreeCount]>} */
export const withSubtree = (id) => Promise.all([readObject(id), get(at`objects/${id}/subtree`)]);

/** @param {number} total */
const andBeneath = (total) => (total > 1 ? ` and ${counted(total - 1, "object")} beneath it` : "");

/** @param {Api.ObjectPayload} object */
function leavePageOf({ id, parent, effectiveParent }) {
  if (parent && currentRoute().parts[0] === id) go(objectHref(effectiveParent ?? parent));
}

/** @param {string} id */
export async function deleteObject(id) {
  const [object, { alive }] = await withSubtree(id);
  const what = `${object.path}${andBeneath(alive)}`;
  askAbout(object, presentPlace, {
    title: `Delete ${nameOf(object)}?`,
    body: h("p", {}, `${what} will go to the morgue, and can be restored from there for a time.`),
    action: "Delete",
    danger: true,
    submit: async (seen) => {
      await sendUnlessChanged(seen, "DELETE", at`objects/${id}`);
      leavePageOf(object);
      return `Deleted ${object.name}`;
    },
  });
}

/** @param {string} id */
export async function shredObject(id) {
  const [object, { alive, deleted }] = await withSubtree(id);
  const what = `${object.path ?? id}${andBeneath(alive + deleted)}`;
  askAbout(object, presentPlace, {
    title: `Shred ${nameOf(object)}?`,
    body: [
      note("bad", `${what} will be erased on every node.`),
      checkbox(
        "I understand that this cannot be undone",
        input({ type: "checkbox", required: true }),
      ),
    ],
    action: "Shred",
    danger: true,
    submit: async (seen) => {
      await sendUnlessChanged(seen, "POST", at`objects/${id}/shred`);
      leavePageOf(object);
      return "Shredded";
    },
  });
}
