/** Line icons on a grid of 24. */

import { svg } from "./dom.js";

/** @param {number} x @param {number} y @param {number} r */
const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  add: "M12 5v14M5 12h14",
  alarm: "M12 4 2.5 20h19zM12 10v4.5M12 17.2v.1",
  box: "M12 3 4 7.5v9l8 4.5 8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  check: "M5 12.5l4.5 4.5L19 7.5",
  chevron: "M9.5 6.5 15 12l-5.5 5.5",
  close: "M6 6l12 12M18 6 6 18",
  computer: "M4 4h16v7H4zM4 13h16v7H4zM7.5 7.5h.1M7.5 16.5h.1",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  definition: "M9 4Q6 4 6 7v2q0 3-3 3 3 0 3 3v2q0 3 3 3M15 4q3 0 3 3v2q0 3 3 3-3 0-3 3v2q0 3-3 3",
  edit: "M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
  folder: "M3 7q0-2 2-2h4l2 2.5h8q2 0 2 2V17q0 2-2 2H5q-2 0-2-2z",
  group: `${ring(9, 8.5, 3.5)}M2.5 20q.5-5 6.5-5t6.5 5M16 5.2a3.5 3.5 0 0 1 0 6.6M18 15.3q3.2 1 3.5 4.7`,
  more: `${ring(5, 12, 0.8)}${ring(12, 12, 0.8)}${ring(19, 12, 0.8)}`,
  root: `${ring(12, 12, 9)}M3 12h18M12 3q-8 9 0 18 8-9 0-18`,
  search: `${ring(10.5, 10.5, 6.5)}M15.5 15.5 20 20`,
  settings: `M4 7h9M18 7h2M4 17h2M11 17h9${ring(15.5, 7, 2.5)}${ring(8.5, 17, 2.5)}`,
  tree: "M4 5h9M7 5v13h3M7 11.5h3M13 11.5h7M13 18h7",
  user: `${ring(12, 8, 4)}M4.5 20.5q.5-5.5 7.5-5.5t7.5 5.5`,
};

/** @typedef {keyof typeof PATHS} IconName */

/** @type {Map<string, IconName>} */
const BY_CLASS = new Map([
  ["domainRoot", "root"],
  ["organizationalUnit", "folder"],
  ["schemaNamespace", "folder"],
  ["configuration", "settings"],
  ["user", "user"],
  ["group", "group"],
  ["computer", "computer"],
  ["attributeDefinition", "definition"],
  ["facetDefinition", "definition"],
  ["classDefinition", "definition"],
  ["classExtension", "definition"],
]);

/** @param {IconName} name */
export const icon = (name) =>
  svg(
    "svg",
    { class: `icon icon-${name}`, viewBox: "0 0 24 24", "aria-hidden": true },
    svg("path", { d: PATHS[name] }),
  );

/** @param {string} className */
export const classIcon = (className) => icon(BY_CLASS.get(className) ?? "box");
