/** Who is signed in. */

import { at, get } from "./api.js";

export const session = { me: /** @type {Api.Identity} */ ({}) };

/** Whether they can read more than their own entry. @param {Api.Identity} me */
export const isDelegate = (me) => me.rootAdmin || me.grants.length > 0;

/** If not, an empty list proves nothing: it holds only what this user may see. */
export const readsAll = () =>
  session.me.rootAdmin || session.me.grants.some((grant) => grant.on.path === "/");

/** The grants under which this user can change things. */
export const writersGrants = () =>
  session.me.grants.filter(({ right }) => ["writer", "admin"].includes(right));

export const writesAnywhere = () => session.me.rootAdmin || writersGrants().length > 0;

/** The sentence for an empty list. @param {string} claim without its full stop */
export const asFarAsSeen = (claim) => `${claim}${readsAll() ? "" : ", as far as you can see"}.`;

const RIGHTS = ["none", "reader", "resetter", "writer", "admin"];

/** What to offer on an object. The server still judges every write.
 * @param {string} id */
export async function rightsOn(id) {
  const { me } = session;
  const right =
    me.rootAdmin || !me.id ? "admin" : (await get(at`objects/${id}/rights/${me.id}`)).right;
  const rank = RIGHTS.indexOf(right);
  return { reset: rank >= 2, write: rank >= 3, admin: rank >= 4 };
}

/** @typedef {Awaited<ReturnType<typeof rightsOn>>} Rights */
