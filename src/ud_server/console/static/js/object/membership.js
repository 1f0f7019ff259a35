/** Putting one object in a group, and taking it out, from the member's side. */

import { at, get, send } from "../core/api.js";
import { leafOf, nameOf } from "../core/objects.js";
import { summaryOf } from "../core/summaries.js";
import { namesOf } from "../people/bulk.js";
import { ask } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { field } from "../ui/forms.js";
import { picker } from "../ui/picker.js";
import { valueControl } from "./controls.js";

/** @typedef {{id: string, class: string, name: string}} Member */

/** @param {string} className */
export const isMember = (className) => ["user", "group", "computer"].includes(className);

/** @param {string | null} [value] */
const expiryControl = (value) =>
  valueControl({ name: "expiry", syntax: "timestamp" }, { label: "Until", value: value ?? "" });

/** @param {string} groupId @param {Partial<Api.EditRequest>} edit */
const editMembers = (groupId, edit) =>
  send("PATCH", at`objects/${groupId}/attributes/member`, edit);

/** @param {string} groupId @param {string[]} ids @param {string} expiry empty for none */
const setMemberships = (groupId, ids, expiry) =>
  editMembers(groupId, {
    add: ids.map((value) => ({ value, meta: expiry ? { expiry: [expiry] } : undefined })),
  });

/** @param {string} id @param {string} groupId @returns {Promise<Api.Membership | undefined>} */
const membershipOf = async (id, groupId) =>
  /** @type {Api.Membership[]} */ (await get(at`objects/${id}/memberships`)).find(
    (held) => held.id === groupId,
  );

/** @param {string} who @param {string[]} ids @param {{id: string, path: string}} [initial] */
function askForGroup(who, ids, initial) {
  const [group, expiry] = [
    picker({ label: "Group", classes: ["group"], initial }),
    expiryControl(),
  ];
  ask({
    title: `Add ${who} to a group`,
    body: [field("Group", group.element), field("Until (optional)", expiry.element)],
    action: "Add",
    submit: async () => {
      // Adding a member again would replace its expiry.
      const fresh = [];
      for (const id of ids) if (!(await membershipOf(id, group.read()))) fresh.push(id);
      if (!fresh.length) {
        const each = ids.length > 1 ? "Each" : "It";
        throw new Error(
          `${each} is listed in that group already. Its Groups tab can change the end.`,
        );
      }
      await setMemberships(group.read(), fresh, expiry.read());
      const kept = ids.length - fresh.length;
      return kept
        ? `Added ${fresh.length}. Listed already, and left unchanged with any end time: ${kept}.`
        : "Added to the group";
    },
  });
}

/** @param {string} id @param {string} [groupId] */
export async function addToGroup(id, groupId) {
  const [member, chosen] = await Promise.all([summaryOf(id), groupId && summaryOf(groupId)]);
  const initial = chosen ? { id: chosen.id, path: chosen.path ?? "" } : undefined;
  askForGroup(member ? nameOf(member) : "this", [id], initial);
}

/** @param {Api.SearchHit[]} hits */
export const addAllToGroup = (hits) =>
  askForGroup(
    namesOf(hits),
    hits.map(({ id }) => id),
  );

/** @param {Member} member @param {Api.Membership} group */
export function changeMembershipEnd(member, group) {
  const expiry = expiryControl(group.expiry);
  ask({
    title: `${nameOf(member)} in ${leafOf(group.path)}`,
    body: field("Until", expiry.element, "Leave it empty for no end."),
    action: "Save",
    submit: async () => {
      // Otherwise this would undo a removal.
      if (!(await membershipOf(member.id, group.id)))
        throw new Error("Someone else has removed it from this group meanwhile.");
      await setMemberships(group.id, [member.id], expiry.read());
    },
  });
}

/** @param {Member} member @param {Api.Membership} group */
export const removeFromGroup = (member, group) =>
  ask({
    title: `Remove ${nameOf(member)} from ${leafOf(group.path)}?`,
    body: h("p", {}, "It loses whatever it holds through this membership."),
    action: "Remove",
    danger: true,
    submit: () =>
      editMembers(group.id, { remove: [member.id] }).then(() => "Removed from the group"),
  });
