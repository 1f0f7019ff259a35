/** Taking away all of a leaver's access, after showing what that is. */

import { at, get, send } from "../core/api.js";
import { ask } from "../ui/dialogs.js";
import { div, h } from "../ui/dom.js";
import { note } from "../ui/feedback.js";
import { counted } from "../ui/format.js";

/** @type {Record<string, string>} */
const HOLDINGS = {
  member: "membership of",
  "Std-readers": "the read right on",
  "Std-passwordResetters": "the reset right on",
  "Std-writers": "the write right on",
  "Std-admins": "the admin right on",
  "Std-openedTo": "sight of the hidden attribute",
};

/** @param {Api.HeldAccess} held */
const holding = ({ attribute, path, deleted }) =>
  `${HOLDINGS[attribute]} ${path === "/" ? "the whole domain" : path}` +
  (deleted ? ", which is deleted. Offboard again if it is restored." : "");

/** @param {(string | false)[]} items */
const list = (items) =>
  h(
    "ul",
    { class: "plan" },
    items.map((item) => item && h("li", {}, item)),
  );

/** @param {Api.OffboardingReport} report */
const staying = ({ left, sshKeys }) => [
  ...left.map(holding),
  ...(sshKeys === null ? ["any SSH keys, which are hidden from you"] : []),
];

/** @param {string} id @param {string} name */
export async function offboard(id, name) {
  const path = at`objects/${id}/offboarding`;
  /** @type {Api.OffboardingReport} */
  const plan = await get(path);
  ask({
    title: `Offboard ${name}?`,
    body: [
      div(
        "",
        "The account is disabled on every node, and loses:",
        list([
          "its sessions, and any invitation",
          plan.password && "its password",
          plan.apiKeys > 0 && counted(plan.apiKeys, "API key"),
          !!plan.sshKeys && counted(plan.sshKeys, "SSH key"),
          ...plan.removed.map(holding),
        ]),
      ),
      staying(plan).length > 0 && note("warn", "You cannot remove:", list(staying(plan))),
      !plan.complete &&
        note("info", "Groups and grants that are hidden from you stay, but cannot be used."),
      h("p", {}, "History can undo this, but brings back no password or key."),
    ],
    action: "Offboard",
    danger: true,
    submit: async () => {
      const stays = staying(await send("POST", path)).length;
      return `Offboarded ${name}${stays ? `, but for ${counted(stays, "item")} that you cannot remove` : ""}`;
    },
  });
}
