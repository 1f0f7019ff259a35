/** Deleted objects, and the time that is left to restore each. */

import { get, getPage, send } from "../core/api.js";
import { folderOf, PAGE_SIZE } from "../core/objects.js";
import { session } from "../core/session.js";
import { restoreObject, shredObject } from "../object/actions.js";
import { button } from "../ui/buttons.js";
import { ask } from "../ui/dialogs.js";
import { div, h } from "../ui/dom.js";
import { counted, duration, moment } from "../ui/format.js";
import { badge, card, muted, pageHeader } from "../ui/layout.js";
import { iconLink } from "../ui/object-links.js";
import { pagedTable } from "../ui/tables.js";

const SOON_S = 3 * 86400;

const collectGarbage = () =>
  ask({
    title: "Collect garbage?",
    body: h(
      "p",
      {},
      "Tombstones that can no longer be restored lose their values, and the oldest are purged. Nothing restorable is touched.",
    ),
    action: "Collect",
    submit: async () => {
      const { morgueSize: before } = await get("node");
      await send("POST", "gc");
      const { morgueSize: after } = await get("node");
      return `Purged ${counted(Math.max(0, before - after), "tombstone")}`;
    },
  });

/** @param {Api.MorgueEntry} tombstone */
function timeLeft({ stage, restorableForS: left }) {
  if (left == null) return badge(stage === "shredded" ? "shredded" : "too late");
  return badge(`${duration(left)} left`, left < SOON_S ? "warn" : "good");
}

/** @param {Api.MorgueEntry} tombstone */
function cells(tombstone) {
  const { id, name, lastPath, stage, effectiveStage } = tombstone;
  return [
    iconLink(tombstone, name || id.slice(0, 8)),
    lastPath && muted(folderOf(lastPath)),
    moment(tombstone.at),
    timeLeft(tombstone),
    div(
      "actions",
      effectiveStage === "deleted" &&
        button("Restore", () => restoreObject(id), { style: "small", label: `Restore ${name}` }),
      stage === "deleted" &&
        session.me.rootAdmin &&
        button("Shred", () => shredObject(id), {
          style: "small destructive",
          label: `Shred ${name}`,
        }),
    ),
  ];
}

/** @param {import("../core/routes.js").Page} page */
export async function morgueView({ watch }) {
  watch((change) => ["deleted", "restored", "shredded"].includes(change.kind));
  const list = await pagedTable(
    ["Name", "Was in", "Deleted", "To restore", ""],
    (cursor) => getPage("morgue", { cursor, limit: PAGE_SIZE, newest: true }),
    cells,
    "Nothing has been deleted.",
  );
  return [
    pageHeader(
      "Morgue",
      "Deleted objects wait here, the latest first, until they are restored or their time runs out.",
      session.me.rootAdmin && button("Collect garbage", collectGarbage),
    ),
    card(null, list),
  ];
}
