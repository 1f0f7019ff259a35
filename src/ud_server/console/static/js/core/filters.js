/** RFC 4515 filters made from what people type. */

/** @param {string} text */
export const escaped = (text) =>
  text.replace(/[\\*()\0]/g, (char) => `\\${char.charCodeAt(0).toString(16).padStart(2, "0")}`);

/** @param {string[]} classes */
export const ofClasses = (classes) =>
  classes.length ? `(|${classes.map((name) => `(objectClass=${name})`).join("")})` : "";

/** Definitions would crowd out the people and places that are looked for. */
export const NO_DEFINITIONS = `(!${ofClasses(["attributeDefinition", "facetDefinition", "classDefinition", "classExtension"])})`;

/** @param {string} text */
export const named = (text) => `(|(name=${escaped(text)})(uid=${escaped(text)}))`;

const GUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

/** Finds a GUID, or part of a name, a login, a display name or an address.
 * @param {string} text */
export function resembling(text) {
  if (!text) return "(objectClass=*)";
  if (GUID.test(text)) return `(entryUUID=${text})`;
  const part = escaped(text);
  return `(|(name=*${part}*)(uid=${part}*)(displayName=*${part}*)(email=${part}*))`;
}

const DN = /^[\w-]+=.+, *[\w-]+=/;
const COMPARISON = /^([a-z][\w.;-]*) *([~<>]?=) *(.+)$/i;

/** The filter that was typed, or meant: brackets may be left out, and a DN or a GUID finds itself.
 * Null for plain words. @param {string} text */
export function filterIn(text) {
  if (/^\(.*=.*\)$/.test(text)) return text;
  if (GUID.test(text)) return `(entryUUID=${text})`;
  if (DN.test(text)) return `(entryDN=${escaped(text)})`;
  const [, name, test, value] = text.match(COMPARISON) ?? [];
  return name ? `(${name}${test}${value.split("*").map(escaped).join("*")})` : null;
}

/** The part of a search's query that says what is looked for. @param {string} text */
export function lookingFor(text) {
  const filter = filterIn(text);
  return filter ? { filter } : { text };
}
