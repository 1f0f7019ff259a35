/** The shapes of the records API, and the addresses of its pages. */

import { href } from "../core/routes.js";
import { h } from "../ui/dom.js";
import { pageHeader, tabs } from "../ui/layout.js";

/**
 * @typedef {{id: string, type: string, data: unknown, hash: string, private?: boolean}} StoredRecord
 * @typedef {{semver: string, hash: string, baseSemver: string | null, message: string | null,
 *   createdAt: string, recordCount: number, fileCount: number, totalBytes: number,
 *   typeCounts: Record<string, number>}} Version
 */

export const PAGE_SIZE = 50;

/** @param {string} collection as OWNER/SLUG */
export const collectionPath = (collection) =>
  `collections/${collection.split("/").map(encodeURIComponent).join("/")}`;

/** @param {string} collection @param {string} version */
export const versionPath = (collection, version) =>
  `${collectionPath(collection)}/versions/${encodeURIComponent(version)}`;

/** @param {string} name @param {import("../core/api.js").Query} [rest] */
export const collectionHref = (name, rest) => href("records/collection", { name, ...rest });

/** @param {string} hash */
export const recordHref = (hash) => href("records/record", { hash });

/** @param {string} hash */
export const schemaHref = (hash) => href("records/schema", { hash });

/** @param {unknown} value */
export const json = (value) => h("pre", { tabindex: 0 }, JSON.stringify(value, null, 2));

/** @param {unknown} value */
export const preview = (value) =>
  h("code", { class: "preview muted" }, JSON.stringify(value).slice(0, 200));

/** @param {"collections" | "schemas"} current @param {import("../ui/dom.js").Child} tool */
export const recordsHeader = (current, tool) => [
  pageHeader("Records", "Versioned collections of JSON records, each named by its hash.", tool),
  tabs([
    { label: "Collections", href: "#/records", current: current === "collections" },
    { label: "Schemas", href: "#/records/schemas", current: current === "schemas" },
  ]),
];

/** @param {string} address @param {string} text */
export const backTo = (address, text) =>
  h("nav", { class: "crumbs", "aria-label": "Ancestors" }, h("a", { href: address }, text));
