/** Modal dialogs. */

import { refresh } from "../core/routes.js";
import { button, copyable } from "./buttons.js";
import { div, h } from "./dom.js";
import { toast } from "./feedback.js";
import { form, submitButton } from "./forms.js";

/** @import {Child} from "./dom.js" */

/** @param {string} title @param {(close: () => void) => Child} content */
function open(title, content) {
  const dialog = h("dialog", { "aria-label": title });
  dialog.addEventListener("close", () => dialog.remove());
  const body = content(() => dialog.close());
  dialog.append(h("h2", {}, title), div("", body));
  document.body.append(dialog);
  dialog.showModal();
}

/** Ask, write, and draw the page again. `submit` may return a line that says what it did.
 * @param {{title: string, body: Child, action: string, danger?: boolean,
 *   submit: () => Promise<string | void>}} question */
export function ask({ title, body, action, danger, submit }) {
  open(title, (close) => {
    async function proceed() {
      const done = await submit();
      close();
      if (done) toast(done);
      refresh();
    }
    const confirm = submitButton(action, danger ? "danger" : "primary");
    return form("stack", proceed, body, div("dialog-footer", button("Cancel", close), confirm));
  });
}

/** Show something that the server will not show again.
 * @param {string} title @param {string} what @param {string} secret @param {Child} explanation */
export function showSecret(title, what, secret, explanation) {
  open(title, (close) =>
    div(
      "stack",
      explanation,
      div("secret", copyable(what, secret)),
      div("dialog-footer", button("Done", close, { style: "primary" })),
    ),
  );
}
