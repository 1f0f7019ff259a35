/** An account's password, its standing and its API keys. */

import { at, endSession, get, send } from "../core/api.js";
import { attributeOf, firstValue, nameOf } from "../core/objects.js";
import { session } from "../core/session.js";
import { button } from "../ui/buttons.js";
import { ask, showSecret } from "../ui/dialogs.js";
import { div, h } from "../ui/dom.js";
import { problem } from "../ui/feedback.js";
import { moment, shortId } from "../ui/format.js";
import { field, input, select } from "../ui/forms.js";
import { badge, card, muted } from "../ui/layout.js";
import { table } from "../ui/tables.js";
import { valueControl } from "./controls.js";
import { replaceValue } from "./value-writes.js";
import { expiryBadge } from "./values.js";

/** @import {Subject} from "./page.js" */

/** @param {Api.ObjectPayload} user */
function setPassword(user) {
  const box = () => input({ type: "password", required: true, autocomplete: "new-password" });
  const [password, again] = [box(), box()];
  const isOwn = user.id === session.me.id;
  ask({
    title: isOwn ? "Change your password" : `Reset the password of ${nameOf(user)}`,
    body: [
      field("New password", password),
      field("Repeat it", again, "This ends the account’s sessions. Its API keys keep working."),
    ],
    action: "Set password",
    submit: async () => {
      if (password.value !== again.value) throw new Error("The two passwords differ.");
      await send("PUT", at`objects/${user.id}/password`, { password: password.value });
      if (!isOwn) return "The password is set";
      endSession("Your password is changed. Sign in with the new one.");
    },
  });
}

/** @param {Subject} subject @param {boolean} disabled */
function setDisabled({ object, schema }, disabled) {
  const verb = disabled ? "Disable" : "Enable";
  const definition = schema.attributes.find((each) => each.name === "Std-disabled");
  const [old] = attributeOf(object, "Std-disabled").values;
  if (!definition) return;
  ask({
    title: `${verb} ${nameOf(object)}?`,
    body: h(
      "p",
      {},
      `Its password and its keys will ${disabled ? "stop working" : "work again"} on every node.`,
    ),
    action: verb,
    danger: disabled,
    submit: () => replaceValue(object, definition, old, { value: String(disabled) }),
  });
}

/** @param {string} id */
function createKey(id) {
  const name = input({ placeholder: "What it is for" });
  const scope = select([
    ["read", "Read"],
    ["write", "Read and write"],
    ["admin", "All that its holder can do"],
  ]);
  const expiry = valueControl({ name: "expiry", syntax: "timestamp" }, { label: "Expiry" });
  ask({
    title: "New API key",
    body: [field("Name", name), field("Scope", scope), field("Expiry (optional)", expiry.element)],
    action: "Create",
    submit: async () => {
      const terms = { name: name.value, scope: scope.value, expiry: expiry.read() || null };
      const { key } = await send("POST", at`objects/${id}/keys`, terms);
      showSecret("The new key", "the key", key, h("p", {}, "Copy it now. It is not shown again."));
    },
  });
}

/** @param {string} id @param {Api.KeySummary} key */
const revokeKey = (id, key) =>
  ask({
    title: `Revoke ${key.name || "this key"}?`,
    body: h("p", {}, "Whatever uses it will be refused from now on."),
    action: "Revoke",
    danger: true,
    submit: () => send("DELETE", at`objects/${id}/keys/${key.id}`),
  });

/** @param {string} id */
async function keysCard(id) {
  /** @param {Api.KeySummary} key */
  const cells = (key) => [
    key.name || shortId(key.id),
    [badge(key.scope), " ", key.collections && badge("some collections")],
    moment(key.createdAt),
    key.expiry ? expiryBadge(key.expiry) : muted("Never"),
    button("Revoke", () => revokeKey(id, key), { style: "small destructive" }),
  ];
  const headings = ["Name", "Scope", "Created", "Expires", ""];
  const list = await get(at`objects/${id}/keys`).then(
    (keys) => table(headings, keys.map(cells), "There are no keys."),
    (error) => div("padded", problem(error)),
  );
  return card(
    "API keys",
    list,
    button("New key", () => createKey(id), { icon: "add", style: "small" }),
  );
}

/** @param {string} title @param {string} text @param {import("../ui/dom.js").Child} action */
const setting = (title, text, action) =>
  div("setting", div("", h("strong", {}, title), div("muted", text)), action);

/** @param {Subject} subject */
export async function credentialsTab(subject) {
  const { object, rights } = subject;
  const isOwn = object.id === session.me.id;
  const login = firstValue(object, "Std-uid");
  const disabled = firstValue(object, "Std-disabled") === "true";
  const settings = [
    setting(
      "Password",
      login
        ? `Used with the login ${login}.`
        : "This account needs a login before it can sign in here.",
      (isOwn || rights.reset) &&
        button(isOwn ? "Change password" : "Reset password", () => setPassword(object)),
    ),
    setting(
      disabled ? "Disabled" : "Enabled",
      "A disabled account keeps its groups and grants, but cannot use them.",
      rights.write &&
        button(
          disabled ? "Enable account" : "Disable account",
          () => setDisabled(subject, !disabled),
          {
            style: disabled ? "" : "destructive",
          },
        ),
    ),
  ];
  return [
    object.facets.includes("Std-account") && card("Signing in", settings),
    (isOwn || rights.write) && (await keysCard(object.id)),
  ];
}
