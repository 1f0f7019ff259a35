/** A write's changes, with each value before and after. */

import { div, h } from "../ui/dom.js";
import { titleOf } from "../ui/format.js";
import { badge, muted } from "../ui/layout.js";
import { pathLink } from "../ui/object-links.js";

const SHOWN_AT_FIRST = 3;
const SHOWN_CHARS = 120;

/** @type {Record<string, import("../ui/layout.js").Tone>} */
const TONES = { created: "good", restored: "good", deleted: "bad", shredded: "bad" };

/** A batch may hold thousands, so the rest are drawn only when asked for.
 * @template T @param {T[]} items @param {(item: T) => HTMLElement} draw */
export function folded(items, draw, shown = SHOWN_AT_FIRST) {
  const rest = items.slice(shown);
  const more = h("details", {}, h("summary", {}, `${rest.length.toLocaleString()} more`));
  const unfold = () => {
    more.append(...rest.map(draw));
    more.dataset.extended = "";
  };
  more.addEventListener("toggle", unfold, { once: true });
  return [...items.slice(0, shown).map(draw), rest.length > 0 && more];
}

/** @param {string} attribute @param {import("../ui/dom.js").Child[]} content */
const detail = (attribute, ...content) =>
  div(
    "change-detail",
    h("span", { class: "muted", title: attribute }, `${titleOf(attribute)}: `),
    ...content,
  );

/** @param {Api.AuditedLink} change */
const linkLine = ({ attribute, target, added }) =>
  detail(attribute, added ? h("ins", {}, "added") : h("del", {}, "removed"), " ", pathLink(target));

/** @param {"ins" | "del"} tag @param {string} value @param {Api.AuditedValue["newMeta"]} [meta] */
export function valueText(tag, value, meta) {
  const isLong = value.length > SHOWN_CHARS;
  const notes = Object.entries(meta ?? {}).map(([key, all]) => ` (${key} ${all})`);
  const shown = isLong ? `${value.slice(0, SHOWN_CHARS)}…` : value;
  return h(tag, { title: isLong && value }, h("bdi", {}, shown), notes);
}

/** @param {Api.AuditedValue} value */
function valueLine({ attribute, target, withheld, reason, ...sides }) {
  if (withheld) return detail(attribute, h("em", {}, "written; its value is not kept"));
  /** @param {"ins" | "del"} tag @param {string | null} value @param {Api.AuditedValue["newMeta"]} meta */
  const side = (tag, value, meta) =>
    value === null ? muted("nothing") : valueText(tag, target ? "held" : value, meta);
  return detail(
    attribute,
    target && [pathLink(target), " "],
    side("del", sides.old, sides.oldMeta),
    muted(" → "),
    side("ins", sides.new, sides.newMeta),
    reason && muted(`, since ${reason}`),
  );
}

/** @param {Api.AuditedChange} change */
function placeLines({ kind, name, oldName, parent, oldParent }) {
  if (kind === "created") return [];
  const isRenamed = !!name && !!oldName && name !== oldName;
  const from = oldParent && [pathLink(oldParent), muted(" → ")];
  return [
    isRenamed && valueLine({ attribute: "name", old: oldName, new: name }),
    parent && parent.id !== oldParent?.id && detail("place", from, pathLink(parent)),
  ];
}

/** @param {Api.AuditedChange} change */
export function changeLine(change) {
  const { kind, object, attributes = [], links = [], values = [] } = change;
  // A link that came or went has a line of its own.
  const lined = values.filter((value) => !value.target || value.old === value.new);
  const told = new Set([...links, ...lined].map(({ attribute }) => attribute));
  return div(
    "change",
    div(
      "actions",
      badge(kind, TONES[kind]),
      pathLink(object),
      muted(attributes.filter((name) => !told.has(name)).join(", ")),
    ),
    placeLines(change),
    folded(links, linkLine),
    folded(lined, valueLine),
  );
}
