/** What changed between two versions of a collection. */

import { at, get } from "../core/api.js";
import { div, fill, h } from "../ui/dom.js";
import { problem } from "../ui/feedback.js";
import { counted } from "../ui/format.js";
import { badge, card } from "../ui/layout.js";
import { pagedTable } from "../ui/tables.js";
import { PAGE_SIZE, preview, versionPath } from "./common.js";

/** @import {StoredRecord} from "./common.js" */

const KINDS = /** @type {const} */ ([
  ["added", "good"],
  ["updated", "accent"],
  ["removed", "bad"],
]);

/** @param {unknown} data */
function fieldsOf(data) {
  const isObject = typeof data === "object" && data !== null && !Array.isArray(data);
  const entries = isObject ? Object.entries(data) : [["data", data]];
  return new Map(entries.map(([name, value]) => [name, JSON.stringify(value)]));
}

/** @param {unknown} before @param {unknown} after */
function fieldChanges(before, after) {
  const [old, fresh] = [fieldsOf(before), fieldsOf(after)];
  return [...new Set([...old.keys(), ...fresh.keys()])]
    .filter((name) => old.get(name) !== fresh.get(name))
    .map((name) => [
      old.has(name) && h("del", {}, `− ${name}: ${old.get(name)}`),
      fresh.has(name) && h("ins", {}, `+ ${name}: ${fresh.get(name)}`),
    ]);
}

/** A diff holds only the new data, so the old is fetched for the record that is opened.
 * @param {string} oldVersion its path @param {StoredRecord} record */
function comparison(oldVersion, { type, id, data }) {
  const lines = div("diff");
  const details = h("details", {}, h("summary", {}, "Show the changed fields"), lines);
  const compare = async () => {
    const old = get(oldVersion + at`/records/${type}/${id}`);
    const changes = await old.then((record) => fieldChanges(record.data, data), problem);
    fill(lines, Array.isArray(changes) && !changes.length ? "No field changed." : changes);
  };
  details.addEventListener("toggle", compare, { once: true });
  return details;
}

/** @param {string} name @param {string} from @param {string} to @param {Node} chooser */
export async function diffCard(name, from, to, chooser) {
  const remarks = div("actions");

  /** @param {string | null} cursor */
  async function load(cursor) {
    const diff = await get(`${versionPath(name, to)}/diff`, { from, cursor, limit: PAGE_SIZE });
    const { schemaChanged, metadataChanged, filesAdded, filesRemoved } = diff.meta;
    if (!cursor) {
      fill(
        remarks,
        schemaChanged && badge("schemas changed", "warn"),
        metadataChanged && badge("metadata changed"),
        filesAdded > 0 && badge(`${counted(filesAdded, "file")} added`),
        filesRemoved > 0 && badge(`${counted(filesRemoved, "file")} removed`),
      );
    }
    const items = KINDS.flatMap(([kind, tone]) =>
      /** @type {(StoredRecord & {previousPrivate?: boolean})[]} */ (diff[kind]).map((record) => [
        record.id,
        record.type,
        record.previousPrivate === undefined
          ? badge(kind, tone)
          : badge(record.private ? "made private" : "made public", "warn"),
        kind === "updated"
          ? comparison(versionPath(name, from), record)
          : kind === "added" && preview(record.data),
      ]),
    );
    return { items, next: diff.pagination.nextCursor };
  }

  const list = await pagedTable(
    ["Id", "Type", "Change", "Data"],
    load,
    (cells) => cells,
    "No record changed.",
  );
  return card(`Changes in ${to}`, list, remarks, chooser);
}
