/** Who wrote what, on any node, and taking it back. */

import { get, nullIfAbsent } from "../core/api.js";
import { nowMs } from "../core/clock.js";
import { PAGE_SIZE } from "../core/objects.js";
import { go, href } from "../core/routes.js";
import { asFarAsSeen, readsAll, writesAnywhere } from "../core/session.js";
import { summaryOf } from "../core/summaries.js";
import { changeLine, folded } from "../history/changes.js";
import { pastHref } from "../history/past.js";
import { undo } from "../history/undo.js";
import { valueControl } from "../object/controls.js";
import { button } from "../ui/buttons.js";
import { div, h } from "../ui/dom.js";
import { note } from "../ui/feedback.js";
import { moment } from "../ui/format.js";
import { field, form, submitButton } from "../ui/forms.js";
import { card, link, muted, pageHeader } from "../ui/layout.js";
import { pathLink } from "../ui/object-links.js";
import { picker } from "../ui/picker.js";
import { pagedTable } from "../ui/tables.js";

const COPYING = "This node is still copying the history from its peers, so some may be missing.";

/** A table of the audit log or of sign-ins.
 * @template T @param {string} path @param {import("../core/api.js").Query} query
 * @param {string[]} headings @param {(entry: T) => import("../ui/dom.js").Child[]} cells
 * @param {string} nothing */
export async function historyTable(path, query, headings, cells, nothing) {
  let copying = false;
  /** A page can hold nothing that this user may see, and still not be the last.
   * @type {import("../ui/tables.js").Loader<T>} */
  const load = async (cursor) => {
    const page = await get(path, { limit: PAGE_SIZE, ...query, cursor });
    copying ||= page.copying;
    return page.next && !page.entries.length
      ? load(page.next)
      : { items: page.entries, next: page.next };
  };
  const table = await pagedTable(headings, load, cells, nothing);
  return div("", copying && div("padded", note("warn", COPYING)), table);
}

/** @param {Api.Named | null | undefined} node */
export const nodeName = (node) =>
  node?.path ? node.path.replace(/.*\//, "") : node?.id.slice(0, 8);

/** @param {Api.AuditEntry} entry */
const undoButtons = ({ id, unit }) =>
  writesAnywhere() &&
  div(
    "actions",
    !!id && button("Undo", () => undo(id), { style: "small" }),
    !!unit &&
      button("Undo all", () => undo(unit), { style: "small", label: `Undo all of ${unit}` }),
  );

/** @param {Record<string, string | null>} query */
export const auditTable = (query) =>
  historyTable(
    "audit",
    query,
    ["When", "Who", "Changes", ""],
    (/** @type {Api.AuditEntry} */ entry) => [
      query.object ? link(pastHref(query.object, entry.at), moment(entry.at)) : moment(entry.at),
      [
        entry.actor ? pathLink(entry.actor) : muted("Admin token or node"),
        div(
          "",
          h(
            "small",
            {},
            h("code", {}, entry.action),
            entry.node?.path && ` on ${nodeName(entry.node)}`,
          ),
        ),
        entry.unit &&
          div("", h("small", {}, link(href("audit", { change: entry.unit }), entry.unit))),
      ],
      folded(entry.changes, changeLine),
      undoButtons(entry),
    ],
    asFarAsSeen("The history holds no such write"),
  );

/** @param {import("../core/routes.js").Page} page */
export async function auditView({ query }) {
  const keys = ["actor", "object", "since", "until", "change"];
  const chosen = Object.fromEntries(keys.map((key) => [key, query.get(key)]));

  /** @param {"actor" | "object"} key @param {string} label @param {string[]} classes */
  async function objectFilter(key, label, classes) {
    const id = chosen[key];
    const initial = id ? { id, path: (await summaryOf(id))?.path ?? id } : undefined;
    const choose = (/** @type {string} */ guid) => go(href("audit", { ...chosen, [key]: guid }));
    return { label, ...picker({ label, classes, initial, required: false, chosen: choose }) };
  }

  /** @param {"since" | "until"} name @param {string} label */
  const timeFilter = (name, label) => ({
    label,
    ...valueControl({ name, syntax: "timestamp" }, { label, value: chosen[name] ?? "" }),
  });

  const controls = [
    await objectFilter("actor", "Written by", ["user"]),
    await objectFilter("object", "Written to", []),
    timeFilter("since", "From"),
    timeFilter("until", "Until"),
  ];
  function apply() {
    const [actor, object, since, until] = controls.map((control) => control.read());
    go(href("audit", { ...chosen, actor, object, since, until }));
  }
  const fields = controls.map(({ label, element }) => field(label, element));
  const root = await get("root", { limit: 1 }).catch(nullIfAbsent);
  return [
    pageHeader(
      "History",
      `The writes that any node accepted${readsAll() ? "" : " to what you can read"}, the latest first.`,
      Object.values(chosen).some(Boolean) && link("#/audit", "Show all"),
      root &&
        link(
          pastHref(chosen.object ?? root.id, new Date(nowMs()).toISOString()),
          "View as of a date",
        ),
    ),
    form("filters", apply, [...fields, submitButton("Filter", "")], null),
    card(chosen.change && `Only ${chosen.change}`, await auditTable(chosen)),
  ];
}
