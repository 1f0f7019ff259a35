/** Labelled fields, and forms that show their own refusals. */

import { div, fill, h, span } from "./dom.js";
import { problem, showProblem } from "./feedback.js";
import { icon } from "./icons.js";

/** @import {Child, Props} from "./dom.js" */

const SLOW_MS = 1000;
const WAITING = "Waiting for the server. This has been sent, and can no longer be cancelled.";

/** @param {string} label @param {Node} control @param {string} [hint] */
export const field = (label, control, hint) =>
  div("field", h("label", {}, span("label", label), control), hint && h("small", {}, hint));

/** @param {Props} [props] */
export const input = (props) => h("input", { autocomplete: "off", spellcheck: "false", ...props });

/** @param {(string | [value: string, text: string])[]} options @param {string} [chosen] */
export function select(options, chosen) {
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  const items = pairs.map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return h("select", {}, items);
}

/** @param {string} label @param {HTMLInputElement} box */
export const checkbox = (label, box) => h("label", { class: "checkbox" }, box, span("", label));

/** What was typed stays in place when `submit` is refused. A request that has been sent cannot be
 * called back, so the form's other buttons, such as Cancel, are off until it is answered.
 * @param {string} classes @param {() => unknown} submit @param {Child} fields @param {Child} footer */
export function form(classes, submit, fields, footer) {
  const outcome = div("outcome");
  const element = h("form", { class: classes }, fields, outcome, footer);
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    const others = element.querySelectorAll("button[type=button]:enabled");
    for (const other of others) other.setAttribute("disabled", "");
    fill(outcome);
    const slow = setTimeout(() => fill(outcome, div("muted", WAITING)), SLOW_MS);
    try {
      await submit();
      fill(outcome);
    } catch (error) {
      if (element.isConnected) fill(outcome, problem(error));
      else showProblem(error);
    }
    clearTimeout(slow);
    for (const other of others) other.removeAttribute("disabled");
    element.ariaBusy = null;
  });
  return element;
}

/** @param {string} text @param {string} [style] */
export const submitButton = (text, style = "primary") =>
  h("button", { class: `button ${style}` }, text);

/** @param {string} label @param {string} value @param {(text: string) => unknown} search */
export function searchBox(label, value, search) {
  const box = input({ type: "search", placeholder: label, "aria-label": label, value });
  const element = form("search-box", () => search(box.value.trim()), [icon("search"), box], null);
  element.role = "search";
  return element;
}
