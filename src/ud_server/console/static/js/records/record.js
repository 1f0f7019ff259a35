/** One record, and the versions that hold it. */

import { at, get } from "../core/api.js";
import { copyable } from "../ui/buttons.js";
import { note } from "../ui/feedback.js";
import { bytes, moment } from "../ui/format.js";
import { card, facts, link, pageHeader } from "../ui/layout.js";
import { table } from "../ui/tables.js";
import { backTo, collectionHref, json } from "./common.js";

/** @typedef {{owner: string, collection: string, semver: string, versionCreatedAt: string}} Holder */

/** @param {Holder} holder */
function cells({ owner, collection, semver, versionCreatedAt }) {
  const name = `${owner}/${collection}`;
  return [link(collectionHref(name, { version: semver }), name), semver, moment(versionCreatedAt)];
}

/** @param {URLSearchParams} query */
export async function recordView(query) {
  const record = await get(at`records/${query.get("hash") ?? ""}/provenance`);
  const identity = facts([
    ["Hash", copyable("the hash", record.hash)],
    ["Size", bytes(record.size)],
    ["First seen", moment(record.firstSeen)],
  ]);
  return [
    backTo("#/records", "Records"),
    pageHeader(record.recordId, record.type),
    card(null, identity),
    card("Data", json(record.data)),
    record.truncated &&
      note(
        "warn",
        `More versions hold this record than can be listed. These are the earliest ${record.references.length}, with at most 100 from each collection.`,
      ),
    card(
      "Provenance",
      table(["Collection", "Version", "Pushed"], record.references.map(cells), ""),
    ),
  ];
}
