/** Reading objects, and writing to them without overwriting what someone else wrote. */

import { ApiError, at, nullIfAbsent, request } from "./api.js";

/** @typedef {Api.ObjectPayload & {etag: string}} Versioned */

export const PAGE_SIZE = 50;
export const ROOT_NAME = "Domain root";

/** Large value sets are cut to their first page.
 * @param {string} id @returns {Promise<Versioned>} */
export async function readObject(id) {
  const response = await request("GET", at`objects/${id}`, { query: { limit: PAGE_SIZE } });
  return { ...(await response.json()), etag: response.headers.get("etag") };
}

/** The object and those of its ancestors that the caller can read, the topmost first.
 * @param {Api.ObjectPayload} object */
export async function lineageOf(object) {
  const lineage = [object];
  for (;;) {
    const id = lineage[0].effectiveParent ?? lineage[0].parent;
    // Tombstones get no repair, so theirs can be a loop.
    if (!id || lineage.some((seen) => seen.id === id)) return lineage;
    const parent = await readObject(id).catch(nullIfAbsent);
    if (!parent) return lineage;
    lineage.unshift(parent);
  }
}

/** @param {{class: string, name: string, effectiveName?: string | null}} object */
export function nameOf(object) {
  if (object.class === "domainRoot") return ROOT_NAME;
  return object.effectiveName ?? (object.name || "Shredded object");
}

/** @param {string} path */
export const leafOf = (path) => path.slice(path.lastIndexOf("/") + 1) || ROOT_NAME;

/** @param {string} path */
export const folderOf = (path) => path.slice(0, path.lastIndexOf("/")) || "/";

/** @param {Api.ObjectPayload} object @param {string} name @returns {Api.AttributePayload} */
export const attributeOf = (object, name) =>
  object.attributes.find((held) => held.name === name) ?? { name, values: [] };

/** @param {Api.ObjectPayload} object @param {string} name @returns {string | undefined} */
export const firstValue = (object, name) => attributeOf(object, name).values[0]?.value;

export class ChangedMeanwhile extends ApiError {
  /** @param {ApiError} refusal @param {Versioned} current */
  constructor(refusal, current) {
    super(refusal.status, refusal.code, refusal.message);
    this.current = current;
  }
}

/** Write on condition that `aspect` of the object is still as the user saw it.
 * A change to anything else is no conflict, so the write is then tried again.
 * @param {Versioned} seen @param {(object: Versioned) => unknown} aspect
 * @param {(etag: string) => Promise<unknown>} write */
export async function writeUnlessChanged(seen, aspect, write) {
  try {
    await write(seen.etag);
  } catch (error) {
    if (!(error instanceof ApiError) || error.status !== 412) throw error;
    const current = await readObject(seen.id);
    if (JSON.stringify(aspect(current)) !== JSON.stringify(aspect(seen))) {
      throw new ChangedMeanwhile(error, current);
    }
    await write(current.etag);
  }
}
