/** The console's sections, by the first segment of their address. */

import { isDelegate } from "../core/session.js";
import { fabricView } from "../fabric/page.js";
import { pastView } from "../history/past.js";
import { directoryView, objectView } from "../object/page.js";
import { ownView } from "../people/own-page.js";
import { groupsView, peopleView } from "../people/pages.js";
import { recordsView } from "../records/page.js";
import { auditView } from "../views/audit.js";
import { homeView } from "../views/home.js";
import { journalView } from "../views/journal.js";
import { morgueView } from "../views/morgue.js";
import { policiesView } from "../views/policies.js";
import { schemaView } from "../views/schema.js";
import { searchView } from "../views/search.js";
import { signInsView } from "../views/sign-ins.js";
import { storageView } from "../views/storage.js";

/**
 * @typedef {object} Section
 * @property {(page: import("../core/routes.js").Page) => Promise<import("../ui/dom.js").Child>} view
 * @property {string} [label] its name in the header
 * @property {string} [under] the section that the header marks in its place
 * @property {(me: Api.Identity) => boolean} [tree] whether it is shown beside the tree
 * @property {(me: Api.Identity) => boolean} [offered]
 */

/** @param {Api.Identity} me */
const toAdmins = (me) => me.rootAdmin;
const always = () => true;

/** @type {Map<string, Section>} */
export const SECTIONS = new Map([
  ["", { view: homeView, label: "Home", tree: isDelegate }],
  ["account", { view: ownView }],
  ["people", { view: peopleView, label: "People", offered: isDelegate }],
  ["groups", { view: groupsView, label: "Groups", offered: isDelegate }],
  ["directory", { view: directoryView, label: "Directory", tree: always }],
  ["objects", { view: objectView, under: "directory", tree: always }],
  ["search", { view: searchView, under: "directory", tree: always }],
  ["audit", { view: auditView, label: "History", offered: isDelegate }],
  ["past", { view: pastView, under: "audit" }],
  ["sign-ins", { view: signInsView, label: "Sign-ins", offered: isDelegate }],
  ["policies", { view: policiesView, label: "Policies", offered: toAdmins }],
  ["morgue", { view: morgueView, label: "Morgue", offered: isDelegate }],
  ["schema", { view: schemaView, label: "Schema", offered: isDelegate }],
  ["fabric", { view: fabricView, label: "Fabric", offered: toAdmins }],
  ["journal", { view: journalView, label: "Journal", offered: toAdmins }],
  ["storage", { view: storageView, label: "Storage", offered: toAdmins }],
  ["records", { view: recordsView, label: "Records" }],
]);
