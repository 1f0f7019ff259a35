/** Who wrote what, on any node. */

import { get } from "../core/api.js";
import { PAGE_SIZE } from "../core/objects.js";
import { go, href } from "../core/routes.js";
import { div, h } from "../ui/dom.js";
import { moment } from "../ui/format.js";
import { field } from "../ui/forms.js";
import { badge, card, link, muted, pageHeader } from "../ui/layout.js";
import { pathLink } from "../ui/object-links.js";
import { picker } from "../ui/picker.js";
import { pagedTable } from "../ui/tables.js";

const SHOWN_AT_FIRST = 3;
const SHOWN_CHARS = 120;

/** @type {Record<string, import("../ui/layout.js").Tone>} */
const TONES = { created: "good", restored: "good", deleted: "bad", shredded: "bad" };

/** A batch may hold thousands, so the rest are drawn only when asked for.
 * @template T @param {T[]} items @param {(item: T) => HTMLElement} draw */
function folded(items, draw) {
  const rest = items.slice(SHOWN_AT_FIRST);
  const more = h("details", {}, h("summary", {}, `${rest.length.toLocaleString()} more`));
  more.addEventListener("toggle", () => more.append(...rest.map(draw)), { once: true });
  return [...items.slice(0, SHOWN_AT_FIRST).map(draw), rest.length > 0 && more];
}

/** @param {Api.AuditedLink} change */
const linkLine = ({ attribute, target, added }) =>
  div("change-detail", muted(`${attribute} ${added ? "+" : "−"} `), pathLink(target));

/** @param {string | null} value @param {Api.AuditedValue["newMeta"]} meta */
function valueText(value, meta) {
  if (value === null) return "nothing";
  const shown = value.length > SHOWN_CHARS ? `${value.slice(0, SHOWN_CHARS)}…` : value;
  return [shown, ...Object.entries(meta ?? {}).map(([key, all]) => `(${key} ${all})`)].join(" ");
}

/** @param {Api.AuditedValue} value */
const valueLine = (value) =>
  div(
    "change-detail",
    muted(`${value.attribute} `),
    value.target && [pathLink(value.target), " "],
    valueText(value.target && value.old ? "held" : value.old, value.oldMeta),
    muted(" → "),
    valueText(value.target && value.new ? "held" : value.new, value.newMeta),
  );

/** A link that came or went has a line of its own.
 * @param {Api.AuditedValue} value */
const isWorthALine = (value) => !value.withheld && (!value.target || value.old === value.new);

/** @param {Api.AuditedChange} change */
const changeLine = ({ kind, object, attributes = [], links = [], values = [], parent }) =>
  div(
    "change",
    div(
      "actions",
      badge(kind, TONES[kind]),
      pathLink(object),
      parent && [muted("to"), pathLink(parent)],
      muted(attributes.join(", ")),
    ),
    folded(links, linkLine),
    kind !== "created" && folded(values.filter(isWorthALine), valueLine),
  );

/** @param {import("../core/api.js").Query} query */
export const auditTable = (query) =>
  pagedTable(
    ["When", "Who", "Action", "Changes", "Node"],
    async (cursor) => {
      /** @type {Api.AuditPage} */
      const page = await get("audit", { ...query, cursor, limit: PAGE_SIZE });
      return { items: page.entries, next: page.next };
    },
    ({ at, actor, action, changes, node }) => [
      moment(at),
      actor ? pathLink(actor) : muted("Admin or node"),
      h("code", {}, action),
      folded(changes, changeLine),
      node && muted((node.path ?? node.id).replace(/.*\//, "")),
    ],
    "The history holds no such write.",
  );

/** @param {import("../core/routes.js").Page} page */
export async function auditView({ query }) {
  const chosen = { actor: query.get("actor"), object: query.get("object") };

  /** @param {"actor" | "object"} key @param {string} label @param {string[]} classes */
  async function filter(key, label, classes) {
    const id = chosen[key];
    const initial = id && (await get(`objects/${encodeURIComponent(id)}`, { limit: 1 }));
    const choose = (/** @type {string} */ guid) => go(href("audit", { ...chosen, [key]: guid }));
    return field(
      label,
      picker({ label, classes, initial, required: false, chosen: choose }).element,
    );
  }

  const clear = (chosen.actor || chosen.object) && link("#/audit", "Show all");
  return [
    pageHeader("Audit", "The writes that any node accepted, the latest first.", clear),
    div(
      "side-by-side",
      await filter("actor", "Written by", ["user"]),
      await filter("object", "Written to", []),
    ),
    card(null, await auditTable(chosen)),
  ];
}
