/** Deleted objects, and the time that is left to restore each. */

import { get, getPage, send } from "../core/api.js";
import { folderOf, nameOf, PAGE_SIZE } from "../core/objects.js";
import { go, href } from "../core/routes.js";
import { asFarAsSeen, session } from "../core/session.js";
import { summaryOf } from "../core/summaries.js";
import { shredObject } from "../object/actions.js";
import { restoreObject } from "../object/restore.js";
import { button } from "../ui/buttons.js";
import { ask } from "../ui/dialogs.js";
import { div, h, span } from "../ui/dom.js";
import { counted, duration, moment } from "../ui/format.js";
import { searchBox } from "../ui/forms.js";
import { badge, card, link, muted, pageHeader } from "../ui/layout.js";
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

/** @param {Api.MorgueEntry} tombstone @param {string | null} all */
function cells(tombstone, all) {
  const { id, name, lastPath, stage, effectiveStage } = tombstone;
  return [
    span(
      "path-link",
      iconLink(tombstone, nameOf(tombstone)),
      tombstone.hasChildren &&
        h("small", {}, link(href("morgue", { in: id, all }), "Show what it held")),
    ),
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
export async function morgueView({ watch, query }) {
  watch((change) => ["deleted", "restored", "shredded"].includes(change.kind));
  const [text, parent, all] = [query.get("q") ?? "", query.get("in"), query.get("all")];
  // What went with its container is listed inside that, unless it is searched for.
  const asked = { text, parent, restorable: !all, topmost: !text && !parent, newest: true };
  const list = await pagedTable(
    ["Name", "Was in", "Deleted", "To restore", ""],
    (cursor) => getPage("morgue", { ...asked, cursor, limit: PAGE_SIZE }),
    (tombstone) => cells(tombstone, all),
    asFarAsSeen(text ? "Nothing matches" : `Nothing ${all ? "is here" : "can be restored"}`),
  );
  const container = parent && (await summaryOf(parent));
  const tools = [
    parent && link(href("morgue", { all }), "Back to the whole morgue"),
    link(
      href("morgue", { q: text, in: parent, all: all ? null : "true" }),
      all ? "Only what can be restored" : "Include what cannot be restored",
    ),
    searchBox("Find by name or login", text, (q) => go(href("morgue", { q, all }))),
  ];
  return [
    pageHeader(
      "Morgue",
      "Deleted objects wait here, the latest first, until they are restored or their time runs out.",
      session.me.rootAdmin && button("Collect garbage", collectGarbage),
    ),
    card(
      container ? `In ${container.path ?? nameOf(container)}` : "Deleted objects",
      list,
      ...tools,
    ),
  ];
}
