/** One row of the tree. The tree handles its events, by the `data-action` of what was hit. */

import { objectHref } from "../core/routes.js";
import { statusMarks } from "../ui/account-status.js";
import { h, span } from "../ui/dom.js";
import { classIcon, icon } from "../ui/icons.js";
import { marks } from "../ui/object-links.js";

/** @param {import("./model.js").Row} row */
export function rowElement({ kind, key, item, level, open }) {
  const badges = [...marks(item), ...statusMarks(item)];
  const common = { role: "treeitem", tabindex: -1, "aria-level": level, "data-key": key };
  const element =
    kind === "more"
      ? h("div", { ...common, class: "more-row" }, span("twisty"), "Show more")
      : h(
          "div",
          {
            ...common,
            draggable: String(!item.system),
            "aria-label": item.name,
            "aria-description": badges.map((mark) => mark.textContent).join(", ") || null,
            "aria-expanded": item.hasChildren ? open : null,
          },
          h(
            "span",
            { class: "twisty", "data-action": "toggle" },
            item.hasChildren && icon("chevron"),
          ),
          classIcon(item.class),
          h(
            "a",
            {
              class: "clipped",
              href: objectHref(item.id),
              tabindex: -1,
              draggable: "false",
              title: item.name,
            },
            item.name,
          ),
          badges,
          h(
            "span",
            { class: "icon-button", "data-action": "menu", title: "Actions" },
            icon("more"),
          ),
        );
  element.style.setProperty("--level", String(level));
  return element;
}
