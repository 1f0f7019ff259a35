/** An account's password, its standing, its second factors and its API keys. */

import { at, endSession, get, send } from "../core/api.js";
import { nowMs } from "../core/clock.js";
import { attributeOf, firstValue, nameOf } from "../core/objects.js";
import { href, refresh } from "../core/routes.js";
import { session } from "../core/session.js";
import { accountStatus, disablingEffect } from "../ui/account-status.js";
import { button } from "../ui/buttons.js";
import { ask, showSecret } from "../ui/dialogs.js";
import { div, h } from "../ui/dom.js";
import { problem } from "../ui/feedback.js";
import { moment, shortId } from "../ui/format.js";
import { checkbox, field, input, select } from "../ui/forms.js";
import { badge, card, link, muted, setting } from "../ui/layout.js";
import { newPassword } from "../ui/password-fields.js";
import { table } from "../ui/tables.js";
import { askAbout } from "./collisions.js";
import { valueControl } from "./controls.js";
import { proofFor, secondFactorsCard } from "./second-factors.js";
import { sshKeysCard } from "./ssh-keys.js";
import { replaceValue } from "./value-writes.js";
import { expiryBadge, presentValues } from "./values.js";

/** @import {Subject} from "./page.js" */

/** @param {Api.ObjectPayload} user @param {Api.SignInStatus} status */
function setPassword(user, status) {
  const [current, password] = [proofFor({ ...user, status }), newPassword(status.policy.minLength)];
  const mustChange = input({ type: "checkbox" });
  const isOwn = user.id === session.me.id;
  ask({
    title: isOwn ? "Change your password" : `Reset the password of ${nameOf(user)}`,
    body: [
      current.element,
      password.elements,
      !isOwn && checkbox("They must change it at first use", mustChange),
      h("p", {}, "This ends the account’s sessions. Its API keys keep working."),
    ],
    action: "Set password",
    submit: async () => {
      await send("PUT", at`objects/${user.id}/password`, {
        password: password.read(),
        current: current.read(),
        mustChange: mustChange.checked,
      });
      if (!isOwn) return "The password is set";
      endSession("Your password is changed. Sign in with the new one.");
    },
  });
}

/** @param {string} id */
export async function invite(id) {
  /** @type {Api.LinkReply} */
  const { path, expiresAt } = await send("POST", at`objects/${id}/invitation`, {});
  const text = h("p", {}, "Send it to them yourself. It works once. It ends: ", moment(expiresAt));
  showSecret("The invitation", "the link", location.origin + path, text);
  refresh();
}

/** The rows for whoever may reset the password.
 * @param {string} id @param {Api.SignInStatus} status */
function helpRows(id, { invitedUntil, lockedUntil }) {
  /** @param {string} method @param {string} route */
  const act = (method, route) => () => send(method, at`objects/${id}/${route}`).then(refresh);
  return [
    setting(
      "Invitation",
      invitedUntil ? "A link is open." : "A one-time link with which they set their own password.",
      button("Invite", () => invite(id)),
      !!invitedUntil && button("Withdraw", act("DELETE", "invitation")),
    ),
    !!lockedUntil &&
      setting(
        "Locked out",
        "Too many sign-ins have failed.",
        button("Unlock", act("POST", "unlock")),
      ),
  ];
}

/** Whatever else keeps the account from signing in as usual.
 * @param {Api.SignInStatus} status */
function obstacleRows({ startsAt, expiresAt, passwordExpiresAt, mustChange }) {
  /** @param {string} title @param {string | null | undefined} end */
  const ifOver = (title, end) =>
    !!end && Date.parse(end) <= nowMs() && setting(title, ["Since ", moment(end), "."]);
  return [
    !!startsAt && setting("Not started", ["It cannot sign in until ", moment(startsAt), "."]),
    ifOver("Account expired", expiresAt),
    ifOver("Password expired", passwordExpiresAt),
    mustChange && setting("Must change", "The next sign-in asks for a new password."),
  ];
}

/** @param {Subject} subject @param {boolean} disabled */
function setDisabled({ object, schema }, disabled) {
  const verb = disabled ? "Disable" : "Enable";
  const definition = schema.attributes.find((each) => each.name === "Std-disabled");
  const [old] = attributeOf(object, "Std-disabled").values;
  if (!definition) return;
  askAbout(object, (current) => presentValues(definition, current), {
    title: `${verb} ${nameOf(object)}?`,
    body: h("p", {}, disablingEffect(disabled)),
    action: verb,
    danger: disabled,
    submit: (seen) => replaceValue(seen, definition, old, { value: String(disabled) }),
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

/** @param {Subject} subject */
export async function credentialCards(subject) {
  const { object, rights } = subject;
  const isOwn = object.id === session.me.id;
  const login = firstValue(object, "Std-uid");
  const disabled = firstValue(object, "Std-disabled") === "true";
  const isAccount = object.facets.includes("Std-account");
  /** @type {Api.SignInStatus | null} */
  const status =
    isAccount && (isOwn || rights.reset) ? await get(at`objects/${object.id}/sign-in`) : null;
  const held = status?.passwordChangedAt ? `Used with the login ${login}.` : "None is set.";
  const passwordText = status ? held : "Only someone who may reset it can see whether one is set.";
  const settings = [
    status && obstacleRows(status),
    setting(
      "Password",
      login ? passwordText : "This account needs a login before it can sign in here.",
      status &&
        button(isOwn ? "Change password" : "Reset password", () => setPassword(object, status)),
    ),
    status && !isOwn && helpRows(object.id, status),
    (!isOwn || rights.write) &&
      setting(
        "Status",
        [
          accountStatus(object.id),
          "A disabled account keeps its groups and grants, but cannot use them.",
        ],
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
  const signIns = href("sign-ins", { account: object.id });
  const more = status && link(signIns, "Show sign-ins");
  return {
    password: isAccount && card("Signing in", settings, more),
    secondFactors: status && secondFactorsCard({ id: object.id, status }, rights.write),
    sshKeys: isAccount && (await sshKeysCard(subject)),
    apiKeys: (isOwn || rights.write) && (await keysCard(object.id)),
  };
}

/** @param {Subject} subject */
export const credentialsTab = async (subject) => Object.values(await credentialCards(subject));
