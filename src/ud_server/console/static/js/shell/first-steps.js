/** What comes before the console: accepting an invitation, a forced change, or a first factor. */

import { at, endSession, get, send } from "../core/api.js";
import { addPasskey, addTotp } from "../object/second-factors.js";
import { button } from "../ui/buttons.js";
import { div, h } from "../ui/dom.js";
import { form, submitButton } from "../ui/forms.js";
import { currentPassword, newPassword } from "../ui/password-fields.js";
import { showGate } from "./gate.js";

const signOutButton = () =>
  button("Sign out", () => send("POST", "logout").finally(endSession), { style: "quiet" });

/** @param {string} secret */
export async function showInvitation(secret) {
  /** @type {Api.Invitee} */
  const { login, minLength } = await send("POST", "login/invitation", { secret });
  const password = newPassword(minLength);

  async function submit() {
    await send("PUT", "login/invitation", { secret, password: password.read() });
    history.replaceState(null, "", "#/");
    endSession(`Your password is set. Sign in with it${login ? `, as ${login}` : ""}.`);
  }

  const text = h("p", {}, `Choose a password${login ? ` for the login ${login}` : ""}.`);
  showGate(
    "Choose a password",
    form("card stack", submit, [text, password.elements], submitButton("Set password")),
  );
}

/** @param {import("../object/second-factors.js").Account} account */
function showForcedChange({ id, status }) {
  const [current, password] = [currentPassword(true), newPassword(status.policy.minLength)];

  async function submit() {
    const change = { password: password.read(), current: current.read() };
    await send("PUT", at`objects/${id}/password`, change);
    endSession("Your password is changed. Sign in with the new one.");
  }

  const why = status.mustChange ? "You must choose a new password." : "Your password has expired.";
  const fields = [h("p", {}, why), current.element, password.elements];
  showGate(
    "Change your password",
    form("card stack", submit, fields, [submitButton("Set password"), signOutButton()]),
  );
}

/** @param {Api.Identity} me @param {() => Promise<void>} enter */
export async function showFirstStep(me, enter) {
  const id = me.id ?? "";
  const account = { id, status: await get(at`objects/${id}/sign-in`) };
  if (me.mustFirst === "password-change") return showForcedChange(account);
  showGate(
    "Add a second factor",
    div(
      "card stack padded",
      h("p", {}, "Your account needs a second factor before you can go on."),
      button("Add an app", () => addTotp(account, enter)),
      button("Add a passkey", () => addPasskey(account, enter)),
      signOutButton(),
    ),
  );
}
