/** The right control for a value of each syntax. */

import { h } from "../ui/dom.js";
import { input, select } from "../ui/forms.js";
import { picker } from "../ui/picker.js";

/** @typedef {{element: HTMLElement, read: () => string}} Control */

const LONG_TEXT = 100;
const PRINCIPALS = ["user", "group"];
export const GRANTS = ["Std-readers", "Std-passwordResetters", "Std-writers", "Std-admins"];

const REFERS_TO = new Map([
  ["attachedFacets", ["facetDefinition"]],
  ["Std-manager", ["user"]],
  ...GRANTS.map((name) => /** @type {[string, string[]]} */ ([name, PRINCIPALS])),
]);

/** @type {Map<string, import("../ui/dom.js").Props>} */
const INPUTS = new Map([
  // Not a number box, which drops what is not a digit: B-70413 would be saved as -70413.
  ["integer", { placeholder: "A whole number" }],
  ["endpoint", { placeholder: "host or host:port", autocapitalize: "none" }],
  ["publicKey", { placeholder: "x25519: and 64 hexadecimal digits", class: "mono" }],
]);

/** @param {string} timestamp */
function localTime(timestamp) {
  const date = new Date(timestamp);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/** @param {string} syntax @param {string} value */
function boxFor(syntax, value) {
  if (syntax === "boolean")
    return select(
      [
        ["", "—"],
        ["true", "Yes"],
        ["false", "No"],
      ],
      value,
    );
  if (syntax === "timestamp") {
    const limits = { step: 1, max: "9999-12-31T23:59:59" };
    return input({ type: "datetime-local", ...limits, value: value && localTime(value) });
  }
  if (value.length > LONG_TEXT || /[\r\n]/.test(value)) return h("textarea", { rows: 4 }, value);
  return input({ ...INPUTS.get(syntax), value });
}

/** @param {{name: string, syntax: string}} attribute
 * @param {{label: string, value?: string, path?: string | null, required?: boolean}} options
 * @returns {Control} */
export function valueControl({ name, syntax }, { label, value = "", path, required = false }) {
  if (syntax === "reference") {
    const initial = value ? { id: value, path: path ?? value } : undefined;
    return picker({ label, classes: REFERS_TO.get(name), initial, required });
  }
  const element = boxFor(syntax, value);
  element.ariaLabel = label;
  element.required = required;
  const shown = element.value;

  function read() {
    // A control rounds times and rewrites line ends, so an untouched value goes back as it came.
    if (element.value === shown) return value;
    if (syntax === "integer") return element.value.trim();
    if (syntax !== "timestamp" || !element.value) return element.value;
    return new Date(element.value).toISOString().replace(".000Z", "Z");
  }
  return { element, read };
}
