/** The first page: what needs attention, and in a new domain what to do first. */

import { get, poll } from "../core/api.js";
import { nowMs } from "../core/clock.js";
import { href } from "../core/routes.js";
import { asFarAsSeen, isDelegate, session, writesAnywhere } from "../core/session.js";
import { linkState } from "../fabric/link-state.js";
import { lacksAdmin, makeFirstAdmin } from "../object/first-admin.js";
import { onboard } from "../people/onboard.js";
import { ownView } from "../people/own-page.js";
import { createGroup } from "../people/pages.js";
import { peopleFilter, STATUSES } from "../people/statuses.js";
import { changesMarks } from "../ui/account-status.js";
import { button } from "../ui/buttons.js";
import { div, h } from "../ui/dom.js";
import { problem } from "../ui/feedback.js";
import { counted } from "../ui/format.js";
import { badge, card, empty, link, pageHeader, setting } from "../ui/layout.js";
import { pathLink } from "../ui/object-links.js";

const COUNTED_UP_TO = 100;
const NAMED = 3;
const WEEK_MS = 7 * 86_400_000;

/** @param {string} address @param {string} text */
const linkButton = (address, text) => h("a", { class: "button small", href: address }, text);

/** @param {number} count @param {string} noun @param {boolean} isCutShort */
const atLeast = (count, noun, isCutShort) => (isCutShort ? "At least " : "") + counted(count, noun);

/** @param {string} filter @param {number} limit @returns {Promise<Api.SearchPage>} */
const find = (filter, limit) => get("search", { filter, limit, attributes: "name" });

/** @param {{id: string, path: string | null}[]} objects */
const examples = (objects) => div("examples", objects.slice(0, NAMED).map(pathLink));

/** @param {string} status @param {string} concern */
async function accounts(status, concern) {
  const { objects, next } = await find(peopleFilter(status), COUNTED_UP_TO);
  const title = `${atLeast(objects.length, "account", !!next)} ${concern}`;
  const show = linkButton(href("people", { status }), "Show");
  return objects.length > 0 && setting(title, examples(objects), show);
}

async function alarms() {
  /** @type {Api.Alarm[]} */
  const found = await poll("alarms");
  const kinds = [...new Set(found.map(({ kind }) => kind))].join(", ");
  const show = linkButton("#/journal/alarms", "Show");
  return found.length > 0 && setting(counted(found.length, "alarm"), kinds, show);
}

async function conflicts() {
  /** @type {Api.Conflict[]} */
  const found = await get("conflicts");
  const title = `${counted(found.length, "conflict")} to settle`;
  const show = linkButton("#/journal/conflicts", "Show");
  return found.length > 0 && setting(title, examples(found), show);
}

async function lostWrites() {
  /** @type {Api.JournalEntry[]} */
  const entries = await poll(`journal?limit=${COUNTED_UP_TO}`);
  const recent = entries.filter(({ at }) => Date.parse(at) > nowMs() - WEEK_MS);
  const losses = recent.flatMap(({ lost }) => lost?.object ?? []);
  const isCutShort = recent.length === COUNTED_UP_TO;
  const title = losses.length
    ? `${atLeast(losses.length, "write", isCutShort)} lost to another in the last 7 days`
    : `At least ${COUNTED_UP_TO} journal entries in the last 7 days`;
  const objects = [...new Map(losses.map((object) => [object.id, object])).values()];
  const show = linkButton("#/journal", "Show");
  return (losses.length > 0 || isCutShort) && setting(title, examples(objects), show);
}

async function peers() {
  /** @type {Api.FabricView} */
  const fabric = await poll("fabric");
  const failing = (fabric.peers ?? []).filter((peer) => linkState(peer).tone !== "good");
  const states = failing.map((peer) => `${peer.name}: ${linkState(peer).text}`).join("; ");
  const title = `${counted(failing.length, "node")} not syncing with this one`;
  return failing.length > 0 && setting(title, states, linkButton("#/fabric", "Show"));
}

/** A check that fails is listed, so that it cannot pass for one that found nothing. */
async function whatNeedsAttention() {
  /** @type {[string, () => Promise<HTMLElement | false>][]} */
  const checks = session.me.rootAdmin
    ? [
        ["alarms", alarms],
        ["other nodes", peers],
        ["conflicts", conflicts],
        ["lost writes", lostWrites],
      ]
    : [];
  for (const [status, { concern }] of STATUSES) {
    if (concern) checks.push([`accounts ${concern}`, () => accounts(status, concern)]);
  }
  const rows = await Promise.all(
    checks.map(([what, check]) =>
      check().catch((error) => setting(`Could not check for ${what}`, error.message)),
    ),
  );
  const checked = session.me.rootAdmin
    ? "No alarm, conflict, recent lost write or missing node. "
    : "";
  const calm = checked + asFarAsSeen("No account is locked out, about to end or long unused");
  const isCalm = !rows.some(Boolean);
  return { isCalm, element: card("Needs attention", isCalm ? empty(calm) : rows) };
}

/** It shows until the domain has an admin, a second person and a group. */
async function firstStepsCard() {
  const [root, users, groups] = await Promise.all([
    get("root", { limit: COUNTED_UP_TO }),
    find(peopleFilter(""), 2),
    find("(objectClass=group)", 1),
  ]);
  const done = [!lacksAdmin(root), users.objects.length > 1, groups.objects.length > 0];
  if (done.every(Boolean) || !root.facets.includes("Std-grants")) return null;
  const hasPeers = (await poll("fabric")).peers?.length > 0;
  /** @param {number} step @param {string} text @param {() => unknown} run */
  const todo = (step, text, run) =>
    done[step]
      ? badge("done", "good")
      : button(text, run, { style: step === done.indexOf(false) ? "small primary" : "small" });
  return card("What to do first", [
    setting(
      "Make an admin",
      "Without one, only the admin token on the server can manage the domain.",
      todo(0, "Make the first admin", makeFirstAdmin),
    ),
    setting(
      "Add people",
      [
        "Each gets a link to set a password. For many at once, use ",
        h("code", {}, "ud import"),
        ".",
      ],
      todo(1, "Add a person", onboard),
    ),
    setting(
      "Make groups",
      "Applications and grants can then name a group in place of its people.",
      todo(2, "Make a group", createGroup),
    ),
    setting(
      "Choose the rules for signing in",
      "Password length, second factors and lockout.",
      linkButton("#/policies", "Open Policies"),
    ),
    setting(
      "Add another node",
      "The directory then survives the loss of a machine.",
      hasPeers ? badge("done", "good") : linkButton("#/fabric", "Open Fabric"),
    ),
  ]);
}

/** @param {import("../core/routes.js").Page} page */
export async function homeView(page) {
  if (!isDelegate(session.me)) return ownView(page);
  page.reveal([]);
  page.watch((change) => change.kind !== "changed" || changesMarks(change));
  const [steps, attention] = await Promise.all([
    session.me.rootAdmin && firstStepsCard().catch(problem),
    whatNeedsAttention(),
  ]);
  return [
    pageHeader(
      "Home",
      session.me.id && link("#/account", "Your password, second factors and keys"),
      writesAnywhere() && button("Onboard a person", onboard, { icon: "add" }),
    ),
    ...(attention.isCalm ? [steps, attention.element] : [attention.element, steps]),
  ];
}
