/** The top of an object's page: where it is, what it is, and what is unusual about it. */

import { nowMs } from "../core/clock.js";
import { firstValue, nameOf } from "../core/objects.js";
import { objectHref } from "../core/routes.js";
import { session } from "../core/session.js";
import { offboard } from "../people/offboard.js";
import { accountStatus } from "../ui/account-status.js";
import { button, iconButton } from "../ui/buttons.js";
import { div, h } from "../ui/dom.js";
import { note } from "../ui/feedback.js";
import { moment, titleOf } from "../ui/format.js";
import { classIcon } from "../ui/icons.js";
import { badge, link, pageHeader } from "../ui/layout.js";
import { MARKS, marks } from "../ui/object-links.js";
import { openObjectMenu, shredObject } from "./actions.js";
import { createObject } from "./create.js";
import { firstAdminNote } from "./first-admin.js";
import { restoreObject } from "./restore.js";
import { expiryBadge } from "./values.js";

/** @import {Subject} from "./page.js" */

/** @param {Subject} subject */
function actions({ object, rights, isContainer }) {
  const { id } = object;
  if (object.stage !== "alive") {
    return [
      object.effectiveStage === "deleted" &&
        rights.write &&
        button("Restore", () => restoreObject(id)),
      object.stage === "deleted" &&
        session.me.rootAdmin &&
        button("Shred", () => shredObject(id), { style: "destructive" }),
    ];
  }
  const more = iconButton("more", "Actions", () =>
    openObjectMenu(() => document.querySelector("main .page-header .outlined") ?? more, object),
  );
  more.classList.add("outlined");
  return [
    isContainer &&
      rights.write &&
      button("New", () => createObject(id), { style: "primary", icon: "add" }),
    object.facets.includes("Std-account") &&
      rights.write &&
      id !== session.me.id &&
      button("Offboard", () => offboard(id, nameOf(object)), { style: "destructive" }),
    more,
  ];
}

/** @param {Subject} subject */
export function heading(subject) {
  const { object, lineage } = subject;
  const crumbs = lineage.slice(0, -1).map((step) => link(objectHref(step.id), nameOf(step)));
  const expires = firstValue(object, "Std-accountExpires");
  const summary = div(
    "actions",
    object.ghost ? "Unknown class" : titleOf(object.class),
    object.system && badge("system"),
    accountStatus(object.id),
    expires && Date.parse(expires) > nowMs() && expiryBadge(expires),
    marks(object),
  );
  const header = pageHeader(nameOf(object), summary, ...actions(subject));
  header.prepend(div("avatar", classIcon(object.class)));
  return [
    crumbs.length > 0 && h("nav", { class: "crumbs", "aria-label": "Ancestors" }, crumbs),
    header,
    object.class === "domainRoot" && firstAdminNote(object),
    ...MARKS.filter(([flag]) => object[flag]).map(([, , advice]) => note("warn", advice)),
    object.stage !== "alive" &&
      note("warn", `This was ${object.stage} on `, moment(object.existence.at), "."),
  ];
}
