/** Buttons whose actions may be slow or be refused. */

import { h } from "./dom.js";
import { attempt, toast } from "./feedback.js";
import { icon } from "./icons.js";

/** @typedef {(button: HTMLElement) => unknown} Action */

/** @param {Action} action @param {import("./dom.js").Props} props
 * @param {import("./dom.js").Child} content */
function actionButton(action, props, content) {
  const element = h("button", { type: "button", ...props }, content);
  // Not `disabled`, which would drop the keyboard's focus.
  element.addEventListener("click", async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    await attempt(() => action(element));
    element.ariaBusy = null;
  });
  return element;
}

/** @param {string} text @param {Action} action
 * @param {{style?: string, icon?: import("./icons.js").IconName, label?: string}} [options] */
export const button = (text, action, { style = "", icon: name, label } = {}) =>
  actionButton(action, { class: `button ${style}`, "aria-label": label }, [
    name && icon(name),
    text,
  ]);

/** @param {import("./icons.js").IconName} name @param {string} label @param {Action} action */
export const iconButton = (name, label, action) =>
  actionButton(action, { class: "icon-button", "aria-label": label, title: label }, icon(name));

/** @param {string} what @param {string} text */
export function copyable(what, text) {
  const copy = iconButton("copy", `Copy ${what}`, async () => {
    await navigator.clipboard.writeText(text);
    toast("Copied");
  });
  return h("span", { class: "copyable" }, h("code", {}, text), copy);
}
