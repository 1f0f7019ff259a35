/** Numbers, times and wire names as people read them. */

import { h } from "./dom.js";

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const UTC_DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });

/** @type {[string, number][]} */
const UNITS = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
];

/** @param {number} number @param {string} noun */
export const counted = (number, noun) =>
  `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} seconds */
export function duration(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? ["second", 1];
  return counted(Math.floor(seconds / size), unit);
}

/** @param {number} count */
export function bytes(count) {
  const power = Math.min(Math.floor(Math.log2(count || 1) / 10), 4);
  const unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];
  return `${(count / 1024 ** power).toFixed(power ? 1 : 0)} ${unit}`;
}

/** @param {number | null | undefined} ms */
export const milliseconds = (ms) => (ms == null ? "—" : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`);

/** In local time, with UTC as its tooltip.
 * @param {string | number} when RFC 3339, or milliseconds since 1970 */
export function moment(when) {
  const date = new Date(when);
  const exact = typeof when === "string" ? when : date.toISOString();
  return h("time", { datetime: exact, title: exact }, MOMENT.format(date));
}

/** For a time that stands for a whole day in UTC. In local time it could read as the day before.
 * @param {string} start */
export const utcDay = (start) =>
  h("time", { datetime: start }, `${UTC_DAY.format(new Date(start))} (UTC)`);

/** "Std-homeDirectory" becomes "Home directory".
 * @param {string} wireName */
export function titleOf(wireName) {
  const words = wireName
    .slice(wireName.indexOf("-") + 1)
    .replace(/([a-z])([A-Z])(?=[a-z])/g, (_, last, first) => `${last} ${first.toLowerCase()}`)
    .replace(/\b(api|cn|dn|gid|ldap|posix|rdn|sid|ssh|uid)\b/g, (short) => short.toUpperCase());
  return wireName === "Std-uid" ? "Login" : words.charAt(0).toUpperCase() + words.slice(1);
}

/** @param {string} id a GUID or a hash */
export const shortId = (id) => h("code", { title: id }, id.replace(/^\w+:/, "").slice(0, 8));
