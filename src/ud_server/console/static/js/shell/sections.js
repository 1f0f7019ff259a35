/** The console's sections, by the first segment of their address. */

import { fabricView } from "../fabric/page.js";
import { homeView, objectView } from "../object/page.js";
import { recordsView } from "../records/page.js";
import { auditView } from "../views/audit.js";
import { journalView } from "../views/journal.js";
import { morgueView } from "../views/morgue.js";
import { schemaView } from "../views/schema.js";
import { searchView } from "../views/search.js";
import { signInsView } from "../views/sign-ins.js";
import { storageView } from "../views/storage.js";

/**
 * @typedef {object} Section
 * @property {(page: import("../core/routes.js").Page) => Promise<import("../ui/dom.js").Child>} view
 * @property {string} [label] its name in the header
 * @property {boolean} [tree] whether it is a part of Directory, and shown beside the tree
 * @property {(me: Api.Identity) => boolean} [offered]
 */

/** @param {Api.Identity} me */
const toAdmins = (me) => me.rootAdmin;
/** @param {Api.Identity} me */
const toDelegates = (me) => me.rootAdmin || me.grants.length > 0;

/** @type {Map<string, Section>} */
export const SECTIONS = new Map([
  ["", { view: homeView, label: "Directory", tree: true }],
  ["objects", { view: objectView, tree: true }],
  ["search", { view: searchView, tree: true }],
  ["morgue", { view: morgueView, label: "Morgue", offered: toDelegates }],
  ["schema", { view: schemaView, label: "Schema", offered: toDelegates }],
  ["fabric", { view: fabricView, label: "Fabric", offered: toAdmins }],
  ["journal", { view: journalView, label: "Journal", offered: toAdmins }],
  ["audit", { view: auditView, label: "Audit", offered: toAdmins }],
  ["sign-ins", { view: signInsView, label: "Sign-ins", offered: toDelegates }],
  ["storage", { view: storageView, label: "Storage", offered: toAdmins }],
  ["records", { view: recordsView, label: "Records" }],
]);
