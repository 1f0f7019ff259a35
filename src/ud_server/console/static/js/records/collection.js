/** One collection, at one of its versions. */

import { get } from "../core/api.js";
import { go } from "../core/routes.js";
import { div, h } from "../ui/dom.js";
import { bytes, counted, moment, shortId } from "../ui/format.js";
import { select } from "../ui/forms.js";
import { badge, card, empty, link, muted, pageHeader, tabs } from "../ui/layout.js";
import { byOffset, pagedTable, table } from "../ui/tables.js";
import {
  backTo,
  collectionHref,
  collectionPath,
  PAGE_SIZE,
  preview,
  recordHref,
  schemaHref,
  versionPath,
} from "./common.js";
import { diffCard } from "./diff.js";
import { filesCard } from "./files.js";

/** @import {StoredRecord, Version} from "./common.js" */

const TABS = ["Records", "Files", "Changes", "Versions", "Schemas"];

/** @param {string} label @param {HTMLSelectElement} choice @param {(value: string) => string} address */
function chooser(label, choice, address) {
  choice.ariaLabel = label;
  choice.addEventListener("change", () => go(address(choice.value)));
  return choice;
}

/** @param {string} name @param {Version} version @param {string} type */
async function recordsCard(name, { semver, typeCounts }, type) {
  const list = await pagedTable(
    ["Id", "Type", "Data"],
    async (cursor) => {
      const page = await get(`${versionPath(name, semver)}/records`, {
        cursor,
        type,
        limit: PAGE_SIZE,
      });
      return {
        items: /** @type {StoredRecord[]} */ (page.records),
        next: page.pagination.nextCursor,
      };
    },
    (record) => [
      [link(recordHref(record.hash), record.id), " ", record.private && badge("private")],
      record.type,
      preview(record.data),
    ],
    "This version holds no record that you can read.",
  );
  /** @type {[string, string][]} */
  const types = Object.entries(typeCounts).map(([each, count]) => [
    each,
    `${each} (${count.toLocaleString()})`,
  ]);
  const choice = select([["", "Every type"], ...types], type);
  return card(
    "Records",
    list,
    chooser("Type", choice, (each) => collectionHref(name, { version: semver, type: each })),
  );
}

/** @param {string} name */
async function versionsCard(name) {
  const list = await pagedTable(
    ["Version", "Message", "Records", "Size", "Hash", "Pushed"],
    byOffset(PAGE_SIZE, (offset, limit) =>
      get(`${collectionPath(name)}/versions`, { offset, limit }),
    ),
    (/** @type {Version} */ version) => [
      link(collectionHref(name, { version: version.semver, tab: "Changes" }), version.semver),
      version.message,
      version.recordCount.toLocaleString(),
      bytes(version.totalBytes),
      shortId(version.hash),
      moment(version.createdAt),
    ],
    "",
  );
  return card(null, list);
}

/** @param {string} name @param {string} version */
async function schemasCard(name, version) {
  /** @type {{schemas: {slug: string, schemaHash: string}[]}} */
  const { schemas } = await get(`${collectionPath(name)}/schemas`, { version });
  const rows = schemas.map(({ slug, schemaHash }) => [
    link(schemaHref(schemaHash), slug),
    shortId(schemaHash),
  ]);
  return card(null, table(["Type", "Hash"], rows, "This version has no type that you can read."));
}

/** @param {URLSearchParams} query */
export async function collectionView(query) {
  const name = query.get("name") ?? "";
  const collection = await get(collectionPath(name));
  const back = backTo("#/records", "Records");
  if (!collection.head) {
    return [
      back,
      pageHeader(name, collection.description),
      card(null, empty("Nothing has been pushed yet.")),
    ];
  }
  /** @type {[Version, Version[]]} */
  const [version, recent] = await Promise.all([
    get(versionPath(name, query.get("version") ?? "latest")),
    get(`${collectionPath(name)}/versions`, { limit: 100 }),
  ]);
  const { semver } = version;
  const semvers = [...new Set([...recent.map((each) => each.semver), semver])];
  const tab = TABS.find((label) => label === query.get("tab")) ?? TABS[0];

  function changes() {
    const from = query.get("from") ?? version.baseSemver ?? "";
    const others = semvers.filter((each) => each !== semver);
    const choice = select(
      [...(from ? [] : [/** @type {[string, string]} */ (["", "nothing"])]), ...others],
      from,
    );
    const base = chooser("Compare with", choice, (each) =>
      collectionHref(name, { version: semver, tab, from: each }),
    );
    return diffCard(name, from, semver, h("label", { class: "actions" }, muted("Since"), base));
  }

  function body() {
    if (tab === "Files") return filesCard(name, semver);
    if (tab === "Changes") return changes();
    if (tab === "Versions") return versionsCard(name);
    if (tab === "Schemas") return schemasCard(name, semver);
    return recordsCard(name, version, query.get("type") ?? "");
  }

  const summary = div(
    "actions",
    badge(collection.visibility, collection.visibility === "public" ? "good" : ""),
    [
      collection.description,
      counted(version.recordCount, "record"),
      counted(version.fileCount, "file"),
    ]
      .filter(Boolean)
      .join(" · "),
  );
  return [
    back,
    pageHeader(
      name,
      summary,
      chooser("Version", select(semvers, semver), (each) =>
        collectionHref(name, { version: each, tab }),
      ),
    ),
    tabs(
      TABS.map((label) => ({
        label,
        href: collectionHref(name, { version: semver, tab: label }),
        current: label === tab,
      })),
    ),
    await body(),
  ];
}
