/** How a set that is too long for one page differs between a time and now. */

import { at, get } from "../core/api.js";

const MOST_COMPARED = 10_000;
const LONGEST_PAGE = 1000;

/** @param {string} id @param {string} name @param {string} [when] */
async function allValues(id, name, when) {
  /** @type {Map<string, Api.ValuePayload>} */
  const values = new Map();
  /** @type {string | undefined} */
  let cursor;
  do {
    const query = { at: when, cursor, limit: LONGEST_PAGE };
    /** @type {Api.AttributePayload} */
    const page = await get(at`objects/${id}/attributes/${name}`, query);
    for (const held of page.values) values.set(JSON.stringify([held.value, held.meta]), held);
    cursor = page.next ?? undefined;
  } while (cursor);
  return values;
}

/** @param {Map<string, Api.ValuePayload>} these @param {Map<string, Api.ValuePayload>} those */
const without = (these, those) => [...these].flatMap(([key, held]) => (those.has(key) ? [] : held));

/** Null where the first pages are the whole of it, or where it is too long to read.
 * @param {string} id @param {string} when @param {Api.AttributePayload[]} firstPages then and now */
export async function setDifference(id, when, firstPages) {
  if (!firstPages.some(({ next }) => next)) return null;
  if (firstPages.some(({ total }) => (total ?? 0) > MOST_COMPARED)) return null;
  const { name } = firstPages[0];
  const [then, now] = await Promise.all([allValues(id, name, when), allValues(id, name)]);
  const onlyThen = without(then, now);
  return { onlyThen, onlyNow: without(now, then), shared: then.size - onlyThen.length };
}
