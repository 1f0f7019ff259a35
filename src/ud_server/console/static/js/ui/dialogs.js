/** Modal dialogs. */

import { refresh } from "../core/routes.js";
import { button, copyable } from "./buttons.js";
import { div, fill, h } from "./dom.js";
import { toast } from "./feedback.js";
import { form, submitButton } from "./forms.js";

/** @import {Child} from "./dom.js" */

/** @param {HTMLDialogElement} dialog */
const isSaving = (dialog) => !!dialog.querySelector("form[aria-busy]");

/** @param {string} title @param {(close: () => void) => Child} content */
function open(title, content) {
  const dialog = h("dialog", { "aria-label": title });
  dialog.addEventListener("close", () => dialog.remove());
  /** @param {Event} event */
  const stayIfSaving = (event) => isSaving(dialog) && event.preventDefault();
  // A browser lets `cancel` be refused only once in a row, so the key is stopped too.
  dialog.addEventListener("cancel", stayIfSaving);
  dialog.addEventListener("keydown", (event) => event.key === "Escape" && stayIfSaving(event));
  const body = content(() => dialog.close());
  dialog.append(h("h2", {}, title), div("", body));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Ask, write, and draw the page again. `submit` may return a line that says what it did, or false
 * to stay open and ask again.
 * @param {{title: string, body: Child, action: string, danger?: boolean,
 *   submit: (relabel: (action: string) => void) => Promise<string | false | void>}} question */
export function ask({ title, body, action, danger, submit }) {
  const dialog = open(title, (close) => {
    async function proceed() {
      const done = await submit((text) => fill(confirm, text));
      if (done === false) return;
      close();
      if (done) toast(done);
      refresh();
    }
    const confirm = submitButton(action, danger ? "danger" : "primary");
    return form("stack", proceed, body, div("dialog-footer", button("Cancel", close), confirm));
  });
  closeOnLeaving(dialog);
}

/** Back, or a link in the question, would otherwise change the page behind it and leave it there.
 * @param {HTMLDialogElement} dialog */
function closeOnLeaving(dialog) {
  const page = () => location.hash.split("?")[0];
  const askedOn = page();
  const leave = () => page() !== askedOn && !isSaving(dialog) && dialog.close();
  addEventListener("hashchange", leave);
  dialog.addEventListener("close", () => removeEventListener("hashchange", leave));
}

/** Ask in the middle of a write, and leave what follows to the caller.
 * @param {string} title @param {Child} body @param {string} action @returns {Promise<boolean>} */
export const agrees = (title, body, action) =>
  new Promise((resolve) => {
    const dialog = open(title, (close) => {
      function proceed() {
        resolve(true);
        close();
      }
      const buttons = [button("Cancel", close), button(action, proceed, { style: "danger" })];
      return div("stack", h("p", {}, body), div("dialog-footer", buttons));
    });
    dialog.addEventListener("close", () => resolve(false));
  });

/** @param {string} title @param {Child} body */
export function tell(title, body) {
  open(title, (close) =>
    div("stack", body, div("dialog-footer", button("Done", close, { style: "primary" }))),
  );
}

/** Show something that the server will not show again.
 * @param {string} title @param {string} what @param {string} secret @param {Child} explanation */
export const showSecret = (title, what, secret, explanation) =>
  tell(title, [div("stack", explanation), div("secret", copyable(what, secret))]);
