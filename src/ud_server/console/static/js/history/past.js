/** An object as it was at a time, beside what it is now. */

import { at, get, getPage, nullIfAbsent } from "../core/api.js";
import { attributeOf, nameOf, PAGE_SIZE } from "../core/objects.js";
import { go, href, objectHref } from "../core/routes.js";
import { asFarAsSeen } from "../core/session.js";
import { valueControl } from "../object/controls.js";
import { div, h } from "../ui/dom.js";
import { note, problem } from "../ui/feedback.js";
import { moment, shortId, titleOf } from "../ui/format.js";
import { field, form, submitButton } from "../ui/forms.js";
import { badge, card, link, muted, pageHeader } from "../ui/layout.js";
import { pagedTable, table } from "../ui/tables.js";
import { folded } from "./changes.js";
import { setDifference } from "./set-difference.js";

// The history does not follow it.
const NOT_KEPT = ["Std-lastSignIn"];

/** @param {string} id @param {string} when */
export const pastHref = (id, when) => href(at`past/${id}`, { at: when });

/** @param {string} id @param {string} [when] */
export function asOfForm(id, when) {
  const label = "View as of";
  const time = valueControl(
    { name: "at", syntax: "timestamp" },
    { label, value: when, required: true },
  );
  const show = () => go(pastHref(id, time.read()));
  return form("as-of", show, [field(label, time.element), submitButton("View", "")], null);
}

/** Today's marks, such as "disabled", would be false here, so these are not `pathLink`s.
 * @param {Api.ValuePayload} held @param {(id: string) => string} address */
const valueLine = ({ value, refState, refPath, meta }, address) =>
  div(
    "",
    !refState && h("bdi", { class: "text" }, value),
    refState && (refPath ? link(address(value), refPath) : [shortId(value), " ", badge(refState)]),
    Object.entries(meta ?? {}).map(([key, all]) => muted(` (${key} ${all})`)),
  );

/** @param {Api.AttributePayload} attribute @param {(id: string) => string} address */
function valuesOf({ values, total = values.length }, address) {
  const rest = (total ?? 0) - values.length;
  return values.length
    ? [
        ...values.map((held) => valueLine(held, address)),
        rest > 0 && muted(`and ${rest.toLocaleString()} more`),
      ]
    : muted("Not set");
}

/** @param {Api.AttributePayload} attribute */
const contents = ({ values, total }) =>
  JSON.stringify([total ?? values.length, values.map(({ value, meta }) => [value, meta])]);

/** No mark means no change, which the first page of a long set cannot show.
 * @param {Api.AttributePayload} before @param {Api.AttributePayload} after */
function changeMark(before, after) {
  if (contents(before) !== contents(after)) return badge("changed", "warn");
  return !!before.next && badge(`only the first ${before.values.length} compared`);
}

/** @param {string} name @param {Api.ObjectPayload} then @param {Api.ObjectPayload | null} now
 * @param {string} when */
async function attributeRow(name, then, now, when) {
  const [before, after] = [attributeOf(then, name), now && attributeOf(now, name)];
  /** @param {string} id */
  const thenHref = (id) => pastHref(id, when);
  const difference = after && (await setDifference(then.id, when, [before, after]));
  if (!difference)
    return [
      [titleOf(name), " ", after && changeMark(before, after)],
      valuesOf(before, thenHref),
      after ? valuesOf(after, objectHref) : muted("Gone"),
    ];
  const { onlyThen, onlyNow, shared } = difference;
  /** @param {Api.ValuePayload[]} values @param {(id: string) => string} address */
  const side = (values, address) => [
    ...folded(values, (held) => valueLine(held, address), PAGE_SIZE),
    muted(`${values.length ? "and " : ""}${shared.toLocaleString()} in both`),
  ];
  return [
    [titleOf(name), " ", onlyThen.length + onlyNow.length > 0 && badge("changed", "warn")],
    side(onlyThen, thenHref),
    side(onlyNow, objectHref),
  ];
}

/** @param {Api.ObjectPayload} then @param {Api.ObjectPayload | null} now @param {string} when */
async function comparison(then, now, when) {
  const held = [...then.attributes, ...(now?.attributes ?? [])].filter((one) => one.values.length);
  const names = [...new Set(held.map(({ name }) => name))].filter((n) => !NOT_KEPT.includes(n));
  const rows = await Promise.all(names.map((name) => attributeRow(name, then, now, when)));
  /** @param {Api.ObjectPayload} object */
  const place = ({ path, stage }) => [path, " ", stage !== "alive" && badge(stage, "warn")];
  const hasMoved = now && now.path !== then.path;
  const path = [
    ["Path ", hasMoved && badge("changed", "warn")],
    place(then),
    now ? place(now) : muted("Gone"),
  ];
  return table(["Attribute", "Then", "Now"], [path, ...rows], "");
}

/** @param {string} id @param {"groups" | "members"} list @param {string} when @param {string} nothing */
const nested = (id, list, when, nothing) =>
  pagedTable(
    ["Path then"],
    async (cursor) => {
      const query = { at: when, cursor, limit: PAGE_SIZE, attributes: "name" };
      /** @type {Api.SearchPage} */
      const page = await get(at`objects/${id}/${list}`, query);
      return { items: page.objects, next: page.next };
    },
    (hit) => [link(pastHref(hit.id, when), hit.path)],
    asFarAsSeen(nothing),
  );

/** @param {string} id @param {string} when */
const children = (id, when) =>
  pagedTable(
    ["Name then", "Class"],
    (cursor) => getPage(at`objects/${id}/children`, { at: when, cursor, limit: PAGE_SIZE }),
    (child) => [link(pastHref(child.id, when), child.name), titleOf(child.class)],
    asFarAsSeen("It held nothing"),
  );

/** @param {Api.ObjectPayload} then @param {string} when */
async function listCards({ id, stage, facets, hasChildren }, when) {
  if (stage !== "alive") return [];
  const [isGroup, isPrincipal] = ["membership", "securityPrincipal"].map((f) => facets.includes(f));
  return [
    isGroup && card("Members then, at any depth", await nested(id, "members", when, "It had none")),
    isPrincipal &&
      card("Groups then, at any depth", await nested(id, "groups", when, "It was in none")),
    hasChildren && card("Contents then", await children(id, when)),
  ];
}

/** @param {import("../core/routes.js").Page} page */
export async function pastView({ parts: [id], query }) {
  const when = query.get("at") ?? "";
  if (Number.isNaN(Date.parse(when))) throw new Error("This address names no time.");
  /** @param {string} [time] @returns {Promise<Api.ObjectPayload | null>} */
  const read = (time) => get(at`objects/${id}`, { at: time, limit: PAGE_SIZE }).catch(nullIfAbsent);
  const now = await read();

  async function body() {
    const then = await read(when);
    if (!then)
      return [note("info", `It did not exist then${now ? "" : ", or you may not read it"}.`)];
    return [
      card("Attributes", await comparison(then, now, when)),
      ...(await listCards(then, when)),
    ];
  }
  return [
    pageHeader(
      now ? nameOf(now) : "The past",
      ["As it was on ", moment(when), ". No secret is shown."],
      now && link(objectHref(id, "history"), "Back to today"),
    ),
    asOfForm(id, when),
    await body().catch(problem),
  ];
}
