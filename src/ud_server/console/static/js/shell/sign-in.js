/** The sign-in page. */

import { send, setToken } from "../core/api.js";
import { div, fill, h } from "../ui/dom.js";
import { note, problem } from "../ui/feedback.js";
import { field, form, input, submitButton } from "../ui/forms.js";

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
    setToken((await send("POST", "login", { login: login.value, password: password.value })).token);
    await enter();
  }

  document.title = "Sign in · Universal Directory";
  const fields = [notice, field("Login", login), field("Password", password)];
  fill(
    document.body,
    h(
      "main",
      { class: "sign-in" },
      h("img", { src: "/console/icon.svg", alt: "", width: 44, height: 44 }),
      h("h1", {}, "Universal Directory"),
      form("card stack", submit, fields, submitButton("Sign in")),
      h(
        "p",
        { class: "muted" },
        "No account yet? On the server, ",
        h("code", {}, "ud console"),
        " prints a link that signs you in.",
      ),
    ),
  );
  login.focus();
}
