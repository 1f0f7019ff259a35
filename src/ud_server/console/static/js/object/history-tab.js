/** An object's past. */

import { get } from "../core/api.js";
import { card, muted } from "../ui/layout.js";
import { auditTable } from "../views/audit.js";
import { journalTable } from "../views/journal.js";

/** @param {import("./page.js").Subject} subject */
export async function historyTab({ object }) {
  /** @type {Api.JournalEntry[]} */
  const journal = await get("journal");
  const merges = journal.filter((entry) => entry.objects.includes(object.id));
  return [
    merges.length > 0 && card("Merges and repairs", await journalTable(merges, "")),
    card("Writes", await auditTable({ object: object.id }), muted("On any node")),
  ];
}
