/** What replication decided: the journal, the conflicts that stand, and alarms. */

import { get, send } from "../core/api.js";
import { PAGE_SIZE } from "../core/objects.js";
import { refresh } from "../core/routes.js";
import { reinstate } from "../history/undo.js";
import { button } from "../ui/buttons.js";
import { ask } from "../ui/dialogs.js";
import { div } from "../ui/dom.js";
import { note } from "../ui/feedback.js";
import { moment } from "../ui/format.js";
import { badge, card, muted, pageHeader, tabs } from "../ui/layout.js";
import { pathLink } from "../ui/object-links.js";
import { prose } from "../ui/prose.js";
import { byOffset, pagedTable } from "../ui/tables.js";
import { nodeName } from "./audit.js";

/** @param {string} kind */
const kindBadge = (kind) => badge(kind, kind === "alarms-cleared" ? "" : "warn");

/** @param {string} label @param {Api.WriteSummary} write */
const author = (label, { actor, node }) =>
  div(
    "",
    muted(`${label} `),
    actor ? pathLink(actor) : muted("the admin token, or someone unknown"),
    node && muted(` on ${nodeName(node)}`),
  );

/** @param {Api.JournalEntry | Api.Alarm} entry */
async function journalCells(entry) {
  const { id, at, kind, detail, objects } = entry;
  const lost = "lost" in entry ? entry.lost : null;
  return [
    at ? moment(at) : muted("Standing"),
    [kindBadge(kind), objects?.[0] && div("", pathLink({ id: objects[0] }))],
    [
      await prose(detail),
      // Each node reports a repair for itself, so the rows would look like repeats.
      !lost && !!entry.node && div("", muted(`Reported by ${nodeName(entry.node)}`)),
      lost && author("Lost: by", lost.loser),
      lost?.winner && author("Won: by", lost.winner),
    ],
    lost && !!id && button("Reinstate", () => reinstate(id), { style: "small" }),
  ];
}

/** @param {(Api.JournalEntry | Api.Alarm)[]} entries the oldest first @param {string} nothing */
export function journalTable(entries, nothing) {
  const latestFirst = entries.toReversed();
  const load = byOffset(PAGE_SIZE, (offset, limit) =>
    Promise.all(latestFirst.slice(offset, offset + limit).map(journalCells)),
  );
  return pagedTable(["When", "Kind", "What happened", ""], load, (cells) => cells, nothing);
}

/** @param {Api.Conflict[]} conflicts */
const conflictsTable = (conflicts) =>
  pagedTable(
    ["Object", "Kind", "What to do"],
    byOffset(PAGE_SIZE, (offset, limit) =>
      Promise.all(
        conflicts
          .slice(offset, offset + limit)
          .map(async (conflict) => [
            pathLink(conflict),
            kindBadge(conflict.kind),
            await prose(conflict.detail),
          ]),
      ),
    ),
    (cells) => cells,
    "No conflict stands.",
  );

const releaseQuarantine = () =>
  ask({
    title: "Accept writes again?",
    body: note(
      "warn",
      "This node was rolled back, and a pull from any peer would heal it. Release it only if no peer is left.",
    ),
    action: "Release",
    danger: true,
    submit: () => send("POST", "quarantine/release").then(() => "Writes are accepted again"),
  });

/** @param {Api.Alarm[]} alarms */
async function alarmsCard(alarms) {
  const { rollbackLatched } = await get("node");
  const acknowledge = () => send("DELETE", "alarms").then(refresh);
  return card(
    "Alarms",
    await journalTable(alarms, "There is no alarm."),
    rollbackLatched &&
      button("Release quarantine", releaseQuarantine, { style: "small destructive" }),
    alarms.some((alarm) => alarm.at) && button("Acknowledge", acknowledge, { style: "small" }),
  );
}

/** @param {import("../core/routes.js").Page} page */
export async function journalView({ parts: [tab = ""], watch }) {
  watch(() => true);
  const [journal, conflicts, alarms] = await Promise.all(
    ["journal", "conflicts", "alarms"].map((path) => get(path)),
  );

  async function body() {
    if (tab === "alarms") return alarmsCard(alarms);
    if (tab === "conflicts") return card(null, await conflictsTable(conflicts));
    return card(null, await journalTable(journal, "No write has lost to another."));
  }

  return [
    pageHeader(
      "Journal",
      "The writes that lost a merge, and the repairs that followed. Every node lists the same.",
    ),
    tabs([
      { label: "Entries", href: "#/journal", current: tab === "", count: journal.length },
      {
        label: "Conflicts",
        href: "#/journal/conflicts",
        current: tab === "conflicts",
        count: conflicts.length,
      },
      {
        label: "Alarms",
        href: "#/journal/alarms",
        current: tab === "alarms",
        count: alarms.length,
      },
    ]),
    await body(),
  ];
}
