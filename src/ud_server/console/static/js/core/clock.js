/** The server's time, by which things expire. The browser's own clock may be wrong. */

// A `Date` header is in whole seconds, and takes a while to arrive.
const TOLERANCE_MS = 5000;
const HALF_SECOND_MS = 500;

let skewMs = 0;

/** @param {Response} response one whose headers have just arrived */
export function noteServerTime({ headers }) {
  const seenMs = Date.parse(headers.get("date") ?? "") + HALF_SECOND_MS - Date.now();
  if (!Number.isNaN(seenMs)) skewMs = Math.abs(seenMs) > TOLERANCE_MS ? seenMs : 0;
}

export const nowMs = () => Date.now() + skewMs;
