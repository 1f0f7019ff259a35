/** Bringing a deleted object back, around whatever stands in its way. */

import { at, get, nullIfAbsent, request } from "../core/api.js";
import { folderOf, lineageOf, nameOf, readObject } from "../core/objects.js";
import { ask } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { attempt, note } from "../ui/feedback.js";
import { checkbox, field, input } from "../ui/forms.js";
import { pathLink } from "../ui/object-links.js";
import { withSubtree } from "./actions.js";

/** A live object that has taken a tombstone's name. @param {Api.ObjectPayload} tombstone
 * @returns {Promise<Api.SearchHit | undefined>} */
async function usurperOf({ path }) {
  const query = { base: path, scope: "base", attributes: "name" };
  return (await get("search", query).catch(nullIfAbsent))?.objects[0];
}

/** An object needs a live parent, so the topmost deleted one above it is asked about first.
 * @param {string} wantedId */
export async function restoreObject(wantedId) {
  const wanted = await readObject(wantedId);
  const lineage = await lineageOf(wanted);
  const { id } = lineage.find((step) => step.effectiveStage === "deleted") ?? wanted;
  const [object, { deleted }] = await withSubtree(id);
  const [isOnTheWay, usurper] = [id !== wantedId, await usurperOf(object)];
  const name = input({
    required: true,
    value: usurper ? `${object.name} (restored)` : object.name,
  });
  const subtree = input({ type: "checkbox", checked: !isOnTheWay });
  const place = folderOf(object.path ?? "");
  ask({
    title: `Restore ${nameOf(object)}${isOnTheWay ? " first" : ""}?`,
    body: [
      isOnTheWay &&
        note("info", `${nameOf(wanted)} was inside ${object.path}, which is deleted too.`),
      h(
        "p",
        {},
        `${nameOf(object)} will return to ${place}, with its values, memberships and grants.`,
      ),
      (object.class === "user" || deleted > 1) &&
        h("p", {}, "An account that has lost a sign-in policy meanwhile comes back disabled."),
      usurper && note("warn", "Its name has since been taken by ", pathLink(usurper)),
      field("Name", name),
      deleted > 1 && checkbox("Also restore what was deleted with it", subtree),
    ],
    action: "Restore",
    submit: async () => {
      const query = { subtree: subtree.checked, name: name.value.trim() };
      await request("POST", at`objects/${id}/restore`, { query });
      if (isOnTheWay && (await readObject(wantedId)).stage !== "alive")
        attempt(() => restoreObject(wantedId));
      return `Restored ${query.name}`;
    },
  });
}
