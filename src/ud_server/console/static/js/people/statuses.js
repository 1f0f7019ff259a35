/** The kinds of people that can be listed, each as a filter. */

import { nowMs } from "../core/clock.js";

const DAY_MS = 86_400_000;
const ENABLED = "(!(Std-disabled=true))";

/** @param {number} days */
const inDays = (days) => new Date(nowMs() + days * DAY_MS).toISOString();

/** `concern` is how the home page mentions them, if it does.
 * @type {Map<string, {label: string, filter: () => string, concern?: string}>} */
export const STATUSES = new Map([
  ["enabled", { label: "Not disabled", filter: () => ENABLED }],
  ["disabled", { label: "Disabled", filter: () => "(Std-disabled=true)" }],
  [
    "locked",
    { label: "Locked out", filter: () => `(Std-lockedUntil>=${inDays(0)})`, concern: "locked out" },
  ],
  ["not-started", { label: "Not started", filter: () => `(Std-accountStarts>=${inDays(0)})` }],
  [
    "ending",
    {
      label: "Ending within 14 days",
      filter: () =>
        `(Std-accountExpires>=${inDays(0)})(Std-accountExpires<=${inDays(14)})${ENABLED}`,
      concern: "ending within 14 days",
    },
  ],
  ["expired", { label: "Expired", filter: () => `(Std-accountExpires<=${inDays(0)})` }],
  [
    "inactive",
    {
      label: "Away over 90 days, not disabled",
      // Only the start of the last day is kept, so the sign-in may be up to a day later.
      filter: () => `(Std-lastSignIn<=${inDays(-91)})${ENABLED}`,
      concern: "not disabled, and last used over 90 days ago",
    },
  ],
  ["unused", { label: "No sign-in recorded", filter: () => "(!(Std-lastSignIn=*))" }],
]);

/** @param {string} status empty for everyone */
export const peopleFilter = (status) =>
  `(&(objectClass=user)${STATUSES.get(status)?.filter() ?? ""})`;
