/** An object's page, and which tabs it has. */

import { get, nullIfAbsent } from "../core/api.js";
import { firstValue, folderOf, lineageOf, readObject } from "../core/objects.js";
import { objectHref } from "../core/routes.js";
import { readsAll, rightsOn, session } from "../core/session.js";
import { summaryOf } from "../core/summaries.js";
import { startingPoints } from "../tree/model.js";
import { changesMarks } from "../ui/account-status.js";
import { note } from "../ui/feedback.js";
import { link, pageHeader, tabs } from "../ui/layout.js";
import { accessTab } from "./access-tab.js";
import { attributesTab } from "./attributes-tab.js";
import { contentsTab } from "./contents-tab.js";
import { credentialsTab } from "./credentials-tab.js";
import { heading } from "./heading.js";
import { historyTab } from "./history-tab.js";
import { groupsTab, membersTab } from "./membership-tabs.js";
import { metadataTab } from "./metadata-tab.js";
import { policyTab } from "./policy-tab.js";

/** @import {Page} from "../core/routes.js" */
/** @import {Leaf} from "../ui/dom.js" */
/**
 * @typedef {object} Subject
 * @property {import("../core/objects.js").Versioned} object
 * @property {Api.ObjectPayload[]} lineage
 * @property {Api.SchemaSummary} schema
 * @property {import("../core/session.js").Rights} rights
 * @property {boolean} isWritable false of the dead, of ghosts and of definitions
 * @property {boolean} isContainer
 */
/** @typedef {(subject: Subject, page: Page) => Leaf | Leaf[] | Promise<Leaf | Leaf[]>} Tab */

const CONTAINERS = ["domainRoot", "organizationalUnit", "schemaNamespace"];

/** The first is the default. @param {Subject} subject */
function tabsOf({ object, isContainer }) {
  const alive = object.stage === "alive";
  const isGroup = object.facets.includes("membership");
  const takesPolicy = object.facets.includes("Std-signInPolicy");
  const hasCredentials =
    object.facets.includes("Std-account") || !!firstValue(object, "Std-handle");
  /** @type {[string, Tab, boolean][]} */
  const all = [
    ["Members", membersTab, alive && isGroup],
    ["Contents", contentsTab, alive && (isContainer || object.hasChildren)],
    ["Attributes", attributesTab, object.stage !== "shredded"],
    ["Groups", groupsTab, alive && !isContainer && !object.facets.includes("schemaDefinition")],
    ["Credentials", credentialsTab, alive && hasCredentials],
    ["Policy", policyTab, alive && takesPolicy && session.me.rootAdmin],
    ["Access", accessTab, alive],
    ["Metadata", metadataTab, true],
    ["History", historyTab, true],
  ];
  return all
    .filter(([, , offered]) => offered)
    .map(([label, draw]) => ({ label, draw, name: label.toLowerCase() }));
}

/** @param {Subject} subject @param {Api.ChangeEvent} change */
const concerns = ({ object, lineage }, change) =>
  lineage.some((step) => step.id === change.id) ||
  change.class === "group" ||
  changesMarks(change) ||
  change.kind === "deleted" ||
  change.kind === "restored" ||
  change.kind === "moved" ||
  change.kind === "shredded" ||
  (change.kind !== "changed" && folderOf(change.path ?? "") === object.path);

/** A group that the user knows only by being in it, or else an object that is not there for them.
 * @param {string} id @param {Page} page */
async function unreadableView(id, page) {
  page.watch(() => true);
  page.reveal([]);
  const group = await summaryOf(id);
  if (!group) {
    const why = readsAll()
      ? "It was deleted long ago, or has yet to reach this node."
      : "It does not exist, or you may not read it.";
    return [
      pageHeader("Nothing to show here", link("#/directory", "Go to the directory")),
      note("info", why),
    ];
  }
  return [
    pageHeader(group.name, `Group in ${folderOf(group.path ?? "")}`),
    note(
      "info",
      "You are a member of this group. Its other members and its details are hidden from you.",
    ),
    link(objectHref(session.me.id ?? "", "groups"), "All your groups"),
  ];
}

/** @param {string} id @returns {Promise<Subject>} */
export async function readSubject(id) {
  const [object, schema, rights] = await Promise.all([readObject(id), get("schema"), rightsOn(id)]);
  return {
    object,
    lineage: await lineageOf(object),
    schema,
    rights,
    isWritable:
      object.stage === "alive" && !object.ghost && !object.facets.includes("schemaDefinition"),
    isContainer: CONTAINERS.includes(object.class),
  };
}

/** @param {Page} page */
export async function objectView(page) {
  const [id, tabName] = page.parts;
  const subject = await readSubject(id).catch(nullIfAbsent);
  if (!subject) return unreadableView(id, page);
  page.reveal(subject.lineage);
  page.watch((change) => concerns(subject, change));
  const offered = tabsOf(subject);
  const current = offered.find((tab) => tab.name === tabName) ?? offered[0];
  const links = offered.map((tab) => ({
    label: tab.label,
    href: objectHref(id, tab.name),
    current: tab === current,
  }));
  return [heading(subject), tabs(links), await current.draw(subject, page)];
}

/** The root, or for someone who cannot read that, the first place that they can.
 * @param {Page} page */
export async function directoryView(page) {
  const [first] = await startingPoints();
  return objectView({ ...page, parts: [first.id] });
}
