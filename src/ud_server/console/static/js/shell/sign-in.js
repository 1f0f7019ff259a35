/** The sign-in page: the password, and then a code or a passkey if the account has one. */

import { ApiError, send, setToken } from "../core/api.js";
import { signWithPasskey } from "../core/passkeys.js";
import { button } from "../ui/buttons.js";
import { div, fill, h } from "../ui/dom.js";
import { note, problem } from "../ui/feedback.js";
import { field, form, input, submitButton } from "../ui/forms.js";
import { codeInput } from "../ui/password-fields.js";
import { showGate } from "./gate.js";

/** @param {() => Promise<void>} enter @param {Api.LoginRequest} proof */
async function logIn(enter, proof) {
  setToken((await send("POST", "login", proof)).token);
  await enter();
}

/** @param {() => Promise<void>} enter @param {Api.PasskeyLoginRequest} given */
function askForSecondFactor(enter, given) {
  const [code, notice] = [codeInput(), div("outcome")];

  async function usePasskey() {
    fill(notice);
    try {
      const { options } = await send("POST", "login/passkey", given);
      await logIn(enter, { ...given, passkey: await signWithPasskey(options) });
    } catch (error) {
      fill(notice, problem(error));
    }
  }

  showGate(
    "Sign in",
    form(
      "card stack",
      () => logIn(enter, { ...given, code: code.value }),
      [notice, field("Code", code, "From your authenticator app, or one of your recovery codes.")],
      [
        submitButton("Sign in"),
        button("Use a passkey", usePasskey),
        button("Back", () => showSignIn(enter), { style: "quiet" }),
      ],
    ),
  );
}

/** @param {() => Promise<void>} enter @param {unknown} [reason] an error, or a sentence */
export function showSignIn(enter, reason) {
  const login = input({ required: true, autocomplete: "username", autocapitalize: "none" });
  const password = input({ required: true, type: "password", autocomplete: "current-password" });
  const notice = div(
    "outcome",
    typeof reason === "string" ? note("info", reason) : !!reason && problem(reason),
  );

  async function submit() {
    fill(notice);
    const given = { login: login.value, password: password.value };
    try {
      await logIn(enter, given);
    } catch (error) {
      if (!(error instanceof ApiError && error.code === "second-factor-required")) throw error;
      askForSecondFactor(enter, given);
    }
  }

  const fields = [notice, field("Login", login), field("Password", password)];
  showGate(
    "Sign in",
    form("card stack", submit, fields, submitButton("Sign in")),
    h(
      "p",
      { class: "muted" },
      "No account yet? Ask an admin to invite you. If the domain is new, run ",
      h("code", {}, "ud console"),
      " on the server. Its link signs you in, to make the first admin.",
    ),
  );
}
