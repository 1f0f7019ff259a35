/** The server's sentences, with their GUIDs as links and their stamps set back. */

import { h, span } from "./dom.js";
import { moment } from "./format.js";
import { lookUpLink } from "./object-links.js";

const GUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";
const STAMP = String.raw`\(version (\d+), (\d{4}-[\d-]+T[\d:.]+Z), from ${GUID}\)`;
const PIECES = new RegExp(`${STAMP}|'(${GUID})'|(?<= )(${GUID})(?= )|( lost to )|[^(' ]+|.`, "gsu");

/** @param {RegExpExecArray} piece */
async function decorated([text, version, at, quoted, bare, lost]) {
  if (quoted || bare) return lookUpLink(quoted || bare);
  if (lost) return h("strong", {}, lost);
  if (!version || Number.isNaN(Date.parse(at))) return text;
  return h("small", { title: text }, `(version ${version}, `, moment(at), ")");
}

/** @param {string} sentence */
export async function prose(sentence) {
  const element = span("text", await Promise.all([...sentence.matchAll(PIECES)].map(decorated)));
  element.normalize();
  return element;
}
