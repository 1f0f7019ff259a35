/** What the tree has loaded, and the rows that this makes. */

import { at, get, getPage, nullIfAbsent } from "../core/api.js";
import { nameOf, readObject } from "../core/objects.js";
import { session } from "../core/session.js";
import { summaryOf } from "../core/summaries.js";

/** @typedef {Api.ChildSummary & Pick<Api.ObjectSummary, "status">} Item */
/** @typedef {{items: Item[], next: string | null}} Branch */
/**
 * @typedef {object} Row an object, or the offer of more of `item`'s children
 * @property {"object" | "more"} kind
 * @property {string} key
 * @property {Item} item
 * @property {string | null} parent
 * @property {number} level
 * @property {boolean} open
 */

const PAGE_SIZE = 100;

/** @param {Api.ChildSummary} item @returns {Promise<Item>} */
const withStatus = async (item) =>
  item.class === "group" ? item : { ...item, status: (await summaryOf(item.id))?.status };

/** @param {Api.ObjectPayload} object */
const itemOf = (object) =>
  withStatus({
    id: object.id,
    name: nameOf(object),
    class: object.class,
    system: object.system,
    hasChildren: object.hasChildren,
    ghost: object.ghost,
    conflicted: !!object.conflicted,
    orphaned: !!object.orphaned,
    cycleBroken: !!object.cycleBroken,
  });

/** @param {string} id @param {number} limit @param {string} [cursor] @returns {Promise<Branch>} */
async function readBranch(id, limit, cursor) {
  const { items, next } = await getPage(at`objects/${id}/children`, { limit, cursor });
  return { items: await Promise.all(items.map(withStatus)), next };
}

/** The root, or else the topmost places that the caller can read.
 * @returns {Promise<Api.ObjectPayload[]>} */
export async function startingPoints() {
  const root = await get("root", { limit: 1 }).catch(nullIfAbsent);
  if (root) return [root];
  const { id, grants } = session.me;
  const ids = new Set([id ?? [], grants.map((grant) => grant.on.id)].flat());
  const read = await Promise.all([...ids].map((each) => readObject(each).catch(nullIfAbsent)));
  const places = read.filter((place) => place !== null);
  return places.filter(({ path }) => !places.some((other) => path?.startsWith(`${other.path}/`)));
}

export class TreeModel {
  /** @type {Item[]} */
  #tops = [];
  /** The open branches. @type {Map<string, Branch>} */
  #branches = new Map();
  /** The way to the selection, by parent. It shows even where it lies past the loaded pages.
   * @type {Map<string, Item>} */
  #pinned = new Map();

  async reload() {
    const isFirst = !this.#tops.length;
    this.#tops = await Promise.all((await startingPoints()).map(itemOf));
    if (isFirst && this.#tops.length === 1) await this.open(this.#tops[0].id);
    const shown = isFirst ? [] : this.rows().filter((row) => row.open);
    await Promise.all(shown.map((row) => this.#reloadBranch(row.item.id)));
  }

  /** @param {string} id */
  async #reloadBranch(id) {
    const limit = Math.max(PAGE_SIZE, this.#branches.get(id)?.items.length ?? 0);
    const branch = await readBranch(id, limit).catch(nullIfAbsent);
    if (this.#branches.has(id)) this.#branches.set(id, branch ?? { items: [], next: null });
    const pin = this.#pinned.get(id);
    if (!pin || !branch?.next) return;
    const now = await readObject(pin.id).catch(nullIfAbsent);
    const isHere = now?.stage === "alive" && (now.effectiveParent ?? now.parent) === id;
    const item = isHere && (await itemOf(now));
    if (this.#pinned.get(id) !== pin) return;
    if (item) this.#pinned.set(id, item);
    else this.#pinned.delete(id);
  }

  /** @param {string} id */
  async open(id) {
    if (this.#branches.has(id)) return;
    this.#branches.set(id, await readBranch(id, PAGE_SIZE));
  }

  /** Forgets what is beneath too, since hidden branches are not kept current.
   * @param {string} id */
  close(id) {
    const children = this.#children(id);
    this.#branches.delete(id);
    for (const child of children) this.close(child.id);
  }

  /** @param {string} id */
  async extend(id) {
    const branch = this.#branches.get(id);
    if (!branch?.next) return;
    const page = await readBranch(id, PAGE_SIZE, branch.next);
    if (this.#branches.get(id) !== branch) return;
    this.#branches.set(id, { items: [...branch.items, ...page.items], next: page.next });
  }

  /** @param {Api.ObjectPayload[]} lineage */
  async reveal(lineage) {
    const steps = lineage.at(-1)?.stage === "alive" ? lineage.slice(1) : [];
    const items = await Promise.all(steps.map(itemOf));
    this.#pinned = new Map(items.map((item, index) => [lineage[index].id, item]));
    await Promise.all([...this.#pinned.keys()].map((id) => this.open(id)));
  }

  /** @param {string} id */
  #children(id) {
    const { items = [], next } = this.#branches.get(id) ?? {};
    const pin = this.#pinned.get(id);
    return pin && next && !items.some((item) => item.id === pin.id) ? [pin, ...items] : items;
  }

  rows() {
    /** @type {Row[]} */
    const rows = [];
    // Two branches that were read a moment apart can both hold an object that has just moved.
    const seen = new Set();
    /** @param {Item} item @param {string | null} parent @param {number} level */
    const add = (item, parent, level) => {
      if (seen.has(item.id)) return;
      seen.add(item.id);
      const branch = this.#branches.get(item.id);
      rows.push({ kind: "object", key: item.id, item, parent, level, open: !!branch });
      for (const child of this.#children(item.id)) add(child, item.id, level + 1);
      if (!branch?.next) return;
      const key = `more-${item.id}`;
      rows.push({ kind: "more", key, item, parent: item.id, level: level + 1, open: false });
    };
    for (const top of this.#tops) add(top, null, 1);
    return rows;
  }
}
