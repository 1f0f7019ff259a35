/** Adding and removing an account's second factors. */

import { at, send } from "../core/api.js";
import { makePasskey } from "../core/passkeys.js";
import { session } from "../core/session.js";
import { button, copyable } from "../ui/buttons.js";
import { ask, showSecret } from "../ui/dialogs.js";
import { div, h } from "../ui/dom.js";
import { field, input } from "../ui/forms.js";
import { card, setting } from "../ui/layout.js";
import { codeInput, currentPassword } from "../ui/password-fields.js";
import { qrCode } from "../ui/qr-code.js";

/** @typedef {{id: string, status: Api.SignInStatus}} Account */

/** @param {Account} account */
export const proofFor = ({ id, status }) =>
  currentPassword(id === session.me.id && !!status.passwordChangedAt);

/** @param {Api.RecoveryCodes} reply */
function showRecoveryCodes({ recoveryCodes }) {
  if (!recoveryCodes.length) return;
  const text = "Keep them somewhere safe. Each stands in once for a lost second factor.";
  showSecret("Your recovery codes", "the codes", recoveryCodes.join("\n"), h("p", {}, text));
}

/** @param {Account} account @param {() => unknown} [added] */
export function addTotp(account, added) {
  const [path, current, code] = [at`objects/${account.id}/totp`, proofFor(account), codeInput()];

  /** @param {Api.TotpOffer} offer */
  const confirm = ({ uri, qr }) =>
    ask({
      title: "Scan this with the app",
      body: [
        qrCode(qr, "QR code"),
        div("secret", copyable("the secret", new URL(uri).searchParams.get("secret") ?? "")),
        field("Code", code, "The six digits that the app now shows."),
      ],
      action: "Confirm",
      submit: async () => {
        const reply = await send("PUT", path, { code: code.value });
        await added?.();
        showRecoveryCodes(reply);
      },
    });

  ask({
    title: "Add an authenticator app",
    body: [h("p", {}, "Signing in will take its code as well as your password."), current.element],
    action: "Continue",
    submit: async () => confirm(await send("POST", path, { current: current.read() })),
  });
}

/** @param {Account} account @param {() => unknown} [added] */
export function addPasskey(account, added) {
  const [path, current] = [at`objects/${account.id}/passkeys`, proofFor(account)];
  const name = input({ placeholder: "Which device or key it is" });
  ask({
    title: "Add a passkey",
    body: [current.element, field("Name", name)],
    action: "Continue",
    submit: async () => {
      const { options } = await send("POST", path, { current: current.read() });
      const credential = await makePasskey(options);
      const reply = await send("PUT", path, { credential, name: name.value });
      await added?.();
      showRecoveryCodes(reply);
    },
  });
}

/** @param {Account} account @param {string} what @param {string} route */
function remove(account, what, route) {
  const current = proofFor(account);
  ask({
    title: `Remove ${what}?`,
    body: [h("p", {}, "This ends the account’s other sessions, on every node."), current.element],
    action: "Remove",
    danger: true,
    submit: () => send("DELETE", at`objects/${account.id}/` + route, { current: current.read() }),
  });
}

/** @param {Account} account */
function renewCodes(account) {
  const current = proofFor(account);
  const path = at`objects/${account.id}/recovery-codes`;
  ask({
    title: "Replace the recovery codes?",
    body: [h("p", {}, "The old ones will stop working."), current.element],
    action: "Replace",
    submit: async () => showRecoveryCodes(await send("POST", path, { current: current.read() })),
  });
}

/** @param {Account} account @param {boolean} canWrite */
export function secondFactorsCard(account, canWrite) {
  const { totp, passkeys, recoveryCodes } = account.status;
  const isOwn = account.id === session.me.id;
  const hasAny = totp || passkeys.length > 0;

  /** @param {string} what @param {string} route @param {string} [text] */
  const removal = (what, route, text = "Remove") =>
    (isOwn || canWrite) &&
    button(text, () => remove(account, what, route), {
      style: "destructive",
      label: `Remove ${what}`,
    });

  return card("Second factors", [
    setting(
      "Authenticator app",
      totp ? "Its code goes with the password." : "None.",
      isOwn && button(totp ? "Replace the app" : "Add an app", () => addTotp(account)),
      totp && removal("the authenticator app", "totp"),
    ),
    ...passkeys.map(({ id, name, domain, createdAt }) =>
      setting(
        name || "Passkey",
        `A passkey for ${domain}, added ${createdAt.slice(0, 10)}.`,
        removal(name ? `the passkey ${name}` : "this passkey", at`passkeys/${id}`),
      ),
    ),
    isOwn &&
      setting(
        "Passkeys",
        "A security key, or the lock of a phone or a computer.",
        button("Add a passkey", () => addPasskey(account)),
      ),
    hasAny &&
      setting(
        "Recovery codes",
        `${recoveryCodes} left.`,
        isOwn && button("Replace the codes", () => renewCodes(account)),
        removal("all second factors", "second-factors", "Remove all factors"),
      ),
  ]);
}
