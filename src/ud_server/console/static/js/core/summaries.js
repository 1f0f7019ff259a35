/** Names and account status by GUID. All that is asked for in one turn goes in one request. */

import { get } from "./api.js";

const PER_REQUEST = 100;

/** @type {{ids: Set<string>, answer: Promise<Api.ObjectSummary[]>} | null} */
let gathering = null;
/** @type {Set<Promise<unknown>>} */
const unanswered = new Set();

function startBatch() {
  /** @type {Set<string>} */
  const ids = new Set();
  const answer = Promise.resolve().then(() => {
    if (gathering?.ids === ids) gathering = null;
    return get("summaries", { ids: [...ids].join() });
  });
  return { ids, answer };
}

/** Null if the object does not exist, or not for this user.
 * @param {string} id */
export async function summaryOf(id) {
  if (!gathering || gathering.ids.size === PER_REQUEST) gathering = startBatch();
  gathering.ids.add(id);
  return (await gathering.answer).find((summary) => summary.id === id) ?? null;
}

/** For an element that is returned at once and completed later.
 * @param {string} id @param {(summary: Api.ObjectSummary | null) => void} show
 * @param {() => void} failed */
export function withSummary(id, show, failed) {
  const shown = summaryOf(id)
    .then(show, failed)
    .finally(() => unanswered.delete(shown));
  unanswered.add(shown);
}

/** A page waits for this, so that it never appears without its marks. */
export const summariesShown = () => Promise.all(unanswered);
