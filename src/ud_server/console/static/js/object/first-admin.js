/** Making the first admin, in a domain that only the admin token can manage. */

import { at, get, send } from "../core/api.js";
import { attributeOf } from "../core/objects.js";
import { session } from "../core/session.js";
import { button } from "../ui/buttons.js";
import { ask } from "../ui/dialogs.js";
import { div, h } from "../ui/dom.js";
import { note } from "../ui/feedback.js";
import { field, input } from "../ui/forms.js";
import { newPassword } from "../ui/password-fields.js";

export async function makeFirstAdmin() {
  /** @type {Api.PolicyPayload[]} */
  const [{ on: root, effective }] = await get("policies");
  const name = input({ required: true, autofocus: true });
  const login = input({ required: true, autocapitalize: "none" });
  const password = newPassword(effective.minLength);
  /** Once it is made. Its password may be refused, and the form sent again. */
  let id = "";
  ask({
    title: "Make the first admin",
    body: [
      h("p", {}, "This makes a user who is an admin of the root, and so can do everything."),
      field("Name", name),
      field("Login", login),
      password.elements,
    ],
    action: "Make admin",
    submit: async () => {
      const [chosen, values] = [password.read(), [{ value: login.value.trim() }]];
      const place = { parent: root.id, name: name.value.trim() };
      const operations = [
        id ? { op: "move", id, ...place } : { op: "create", class: "user", ...place },
        { op: "put", id: "$0", attribute: "Std-uid", values },
      ];
      id = (await send("POST", "batch", { operations })).results[0].id;
      await send("PUT", at`objects/${id}/password`, { password: chosen });
      await send("PATCH", at`objects/${root.id}/attributes/Std-admins`, { add: [{ value: id }] });
      return `Sign in as ${login.value.trim()} from now on`;
    },
  });
}

/** @param {Api.ObjectPayload} root */
export const lacksAdmin = (root) =>
  root.facets.includes("Std-grants") &&
  !attributeOf(root, "Std-admins").values.some((held) => held.refState === "alive");

/** Nothing, once the root has an admin. @param {Api.ObjectPayload} root */
export const firstAdminNote = (root) =>
  session.me.rootAdmin &&
  lacksAdmin(root) &&
  note(
    "info",
    div(
      "actions",
      "This domain has no admin yet, so only the admin token on the server can manage it.",
      button("Make the first admin", makeFirstAdmin, { style: "small primary" }),
    ),
  );
