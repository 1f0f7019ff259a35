/** How an account's status is shown, wherever the account is. */

import { withSummary } from "../core/summaries.js";
import { fill, h, span } from "./dom.js";
import { badge } from "./layout.js";

/** @typedef {NonNullable<Api.ObjectSummary["status"]>[number]} State */

/** The text, the tone and the meaning of each. @type {Record<State, [string, string, string]>} */
const STATES = {
  disabled: ["disabled", "bad", "It cannot sign in, or use its keys."],
  expired: ["account expired", "bad", "Its end date has passed."],
  "not-started": ["not started", "warn", "Its start date is yet to come."],
  locked: ["locked out", "warn", "Too many sign-ins have failed."],
  "no-login": ["no login", "", "It has no login to sign in with."],
  "no-password": ["no password", "", "It cannot sign in until a password is set."],
  invited: ["invited", "accent", "It has an open invitation, and no password yet."],
  "password-expired": ["password expired", "warn", "The next sign-in asks for a new password."],
  "must-change": ["must change password", "warn", "The next sign-in asks for a new password."],
};

/** These mark an account at every mention. The rest would crowd a list of names.
 * @type {State[]} */
const BARRING = ["disabled", "expired", "not-started", "locked"];

const BARRED_BY = ["Std-disabled", "Std-accountExpires", "Std-accountStarts", "Std-lockedUntil"];

/** Whether a mention of the object may now be marked differently. @param {Api.ChangeEvent} change */
export const changesMarks = ({ attributes }) => attributes.some((name) => BARRED_BY.includes(name));

/** @param {State} state */
function stateBadge(state) {
  const [text, tone, title] = STATES[state];
  return h("span", { class: `badge ${tone}`, title }, text);
}

/** Beside a name. @param {{status?: State[] | null} | null} summary */
export const statusMarks = (summary) =>
  (summary?.status ?? []).filter((state) => BARRING.includes(state)).map(stateBadge);

/** In full, for a heading or a column. "Active" is said only by someone who can tell.
 * @param {Api.ObjectSummary | null} summary */
export function statusBadges(summary) {
  if (!summary?.status) return [];
  if (summary.status.length) return summary.status.map(stateBadge);
  return [summary.passwordKnown ? badge("active", "good") : badge("enabled")];
}

/** `statusBadges` for an object that is known by its GUID. Empty unless it is an account.
 * @param {string} id */
export function accountStatus(id) {
  const element = span("chips");
  withSummary(
    id,
    (summary) => fill(element, statusBadges(summary)),
    () => fill(element, badge("status unknown")),
  );
  return element;
}

/** @param {boolean} disabled */
export const disablingEffect = (disabled) =>
  disabled
    ? "Their passwords, sessions and keys will stop working on every node."
    : "Any passwords and keys that they still have will work again, within their start and end dates.";
