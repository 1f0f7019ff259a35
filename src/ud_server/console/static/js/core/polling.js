/** Keeping up with the server. A hidden tab asks for nothing. */

import { ApiError, get, poll } from "./api.js";

const FEED_WAIT_S = 25;
const FEED_PAUSE_MS = 1000;

/** Run `step` until aborted, never twice at once. A step that fails is tried again.
 * @param {number} pauseMs @param {AbortSignal} signal @param {() => Promise<unknown>} step
 * @param {(error: unknown) => void} [failed] */
export async function repeat(pauseMs, signal, step, failed = () => {}) {
  while (!signal.aborted) {
    if (!document.hidden) await step().catch(failed);
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}

/** Why this node takes no writes, or null if it does. Anyone may ask.
 * @returns {Promise<string | null>} */
export const whyUnready = () =>
  poll("../readyz").then(
    () => null,
    (error) => {
      if (isUnready(error)) return error.message;
      throw error;
    },
  );

/** @param {unknown} error @returns {error is ApiError} */
export const isUnready = (error) =>
  error instanceof ApiError && ["storage-failed", "not-ready"].includes(error.code);

/** Report the directory's changes, or null where anything may have changed.
 * @param {AbortSignal} signal @param {(changes: Api.ChangeEvent[] | null) => void} report */
export function followChanges(signal, report) {
  let since = "now";
  let missed = false;

  async function step() {
    if (since === "now") since = (await get("changes", { since }, signal)).next;
    if (missed) report(null);
    missed = false;
    /** @type {Api.ChangePage} */
    const page = await get("changes", { since, wait: FEED_WAIT_S, limit: 100 }, signal);
    // A bulk load is not worth reading through.
    [since, missed] = page.more ? ["now", true] : [page.next, false];
    if (page.changes.length && !missed) report(page.changes);
  }

  repeat(FEED_PAUSE_MS, signal, step, (error) => {
    if (error instanceof ApiError && error.code === "cursor-expired") since = "now";
    missed = true;
  });
}
