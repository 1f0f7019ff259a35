/** The files of one version of a collection. */

import { get } from "../core/api.js";
import { button } from "../ui/buttons.js";
import { div, h } from "../ui/dom.js";
import { bytes, shortId } from "../ui/format.js";
import { card, muted } from "../ui/layout.js";
import { byOffset, pagedTable } from "../ui/tables.js";
import { collectionPath, PAGE_SIZE, versionPath } from "./common.js";

/** @typedef {{hash: string, size: number, mediaType: string, referenceCount: number,
 *   names: string[] | null}} ListedFile */

/** The browser fetches the signed link itself, since a file may be too large to hold in memory.
 * @param {string} collection @param {ListedFile} file */
async function download(collection, { hash, names }) {
  const { url } = await get(`${collectionPath(collection)}/files/${hash}/link`);
  h("a", { href: url, download: names?.[0]?.replace(/.*\//, "") ?? hash }).click();
}

/** @param {string} collection @param {string} version */
export async function filesCard(collection, version) {
  const path = `${versionPath(collection, version)}/files`;
  const list = await pagedTable(
    ["Name", "Type", "Size", "References", "Hash", ""],
    byOffset(PAGE_SIZE, (offset, limit) => get(path, { offset, limit })),
    (/** @type {ListedFile} */ file) => [
      file.names?.length ? file.names.map((name) => div("text", name)) : muted("No name"),
      muted(file.mediaType),
      bytes(file.size),
      file.referenceCount.toLocaleString(),
      shortId(file.hash),
      button("Download", () => download(collection, file), {
        style: "small",
        label: `Download ${file.names?.[0] ?? file.hash}`,
      }),
    ],
    "This version has no file that you can read.",
  );
  return card(null, list);
}
