/** Machines joining and leaving. */

import { at, send } from "../core/api.js";
import { ask, showSecret } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { note } from "../ui/feedback.js";
import { moment } from "../ui/format.js";
import { field, input, select } from "../ui/forms.js";

export function invite() {
  const name = input({ required: true, placeholder: "dc2" });
  const lifetime = select([
    ["3600", "An hour"],
    ["86400", "A day"],
    ["604800", "A week"],
  ]);
  ask({
    title: "Invite a machine",
    body: [field("Machine name", name), field("The ticket is good for", lifetime)],
    action: "Make a ticket",
    submit: async () => {
      const terms = { name: name.value.trim(), expiresInS: Number(lifetime.value) };
      /** @type {Api.InviteReply} */
      const { ticket, warning, expiresAt } = await send("POST", "machines/invite", terms);
      const command = h("code", {}, "udd join --data-dir FOLDER --address HOST --ticket -");
      showSecret(`The ticket for ${terms.name}`, "the ticket", ticket, [
        note("warn", warning),
        h(
          "p",
          {},
          "Run this on the new machine before ",
          moment(expiresAt),
          ", and paste the ticket.",
        ),
        command,
      ]);
    },
  });
}

/** @param {Api.MachineRef} machine */
export const retire = ({ guid, name }) =>
  ask({
    title: `Retire ${name}?`,
    body: h(
      "p",
      {},
      "Its last writes are pulled if it can be reached. Then it is cut off, and needs a new ticket to return.",
    ),
    action: "Retire",
    danger: true,
    submit: async () => {
      /** @type {Api.RetireReply} */
      const { synced } = await send("POST", at`machines/${guid}/retire`);
      return `Retired ${name}, ${synced ? "with" : "without"} its last writes`;
    },
  });
