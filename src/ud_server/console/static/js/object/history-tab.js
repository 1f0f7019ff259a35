/** An object's past. */

import { get } from "../core/api.js";
import { session } from "../core/session.js";
import { asOfForm } from "../history/past.js";
import { card, muted } from "../ui/layout.js";
import { auditTable } from "../views/audit.js";
import { journalTable } from "../views/journal.js";

/** @param {import("./page.js").Subject} subject */
export async function historyTab({ object }) {
  /** @type {Api.JournalEntry[]} */
  const journal = session.me.rootAdmin ? await get("journal") : [];
  const merges = journal.filter((entry) => entry.objects.includes(object.id));
  const hint = muted("On any node. A time opens the object as that write left it.");
  return [
    asOfForm(object.id),
    merges.length > 0 && card("Merges and repairs", await journalTable(merges, "")),
    card("Writes", await auditTable({ object: object.id }), hint),
  ];
}
