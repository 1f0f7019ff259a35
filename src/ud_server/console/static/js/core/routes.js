/** Addresses live in the fragment, so every page has a link and the back button works. */

import { at, queryText } from "./api.js";

/**
 * @typedef {object} Page what a view is given
 * @property {string[]} parts the address after its first segment
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal aborted once the view has left the screen
 * @property {(matters: (change: Api.ChangeEvent) => boolean) => void} watch draw again on these,
 *   and as time passes
 * @property {(lineage: Api.ObjectPayload[]) => void} reveal select an object in the tree
 */

/** @param {string} id @param {string} [tab] */
export const objectHref = (id, tab) => at`#/objects/${id}` + (tab ? `/${tab}` : "");

/** @param {string} path @param {import("./api.js").Query} query */
export const href = (path, query) => `#/${path}${queryText(query)}`;

export function currentRoute() {
  const [path, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  const [section, ...parts] = path.split("/");
  return { section, parts, query: new URLSearchParams(query.join("?")) };
}

/** Draw the page, the tree and the alarms again, after a write. */
export const refresh = () => dispatchEvent(new Event("refresh"));

/** To go where one already is, as a repeated search does, draws the page again.
 * @param {string} address */
export function go(address) {
  const before = location.hash;
  location.hash = address;
  if (location.hash === before) refresh();
}
