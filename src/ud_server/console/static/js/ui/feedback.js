/** Telling the user how something went. */

import { ApiError } from "../core/api.js";
import { div, h, span } from "./dom.js";
import { icon } from "./icons.js";

const TOAST_MS = 4000;

export const toasts = h("div", { class: "toasts", "aria-live": "polite" });

/** A refusal, in the API's own code and words.
 * @param {unknown} error */
export function problem(error) {
  const message = error instanceof Error ? error.message : String(error);
  const code = error instanceof ApiError && h("code", {}, error.code);
  return h(
    "div",
    { class: "note bad", role: "alert" },
    icon("alarm"),
    span("", code, " ", message),
  );
}

/** @param {"info" | "warn" | "bad"} tone @param {import("./dom.js").Child[]} content */
export const note = (tone, ...content) =>
  div(`note ${tone}`, tone !== "info" && icon("alarm"), div("", ...content));

/** @param {string} text */
export function toast(text) {
  const shown = div("toast", icon("check"), span("", text));
  toasts.replaceChildren(shown);
  setTimeout(() => shown.remove(), TOAST_MS);
}

/** A refusal that has no form to appear in. It stays until it is dismissed.
 * @param {unknown} error */
export function showProblem(error) {
  const shown = problem(error);
  const dismiss = { class: "icon-button", "aria-label": "Dismiss", onclick: () => shown.remove() };
  shown.append(h("button", dismiss, icon("close")));
  toasts.replaceChildren(shown);
}

/** @param {() => unknown} action */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    showProblem(error);
  }
}
