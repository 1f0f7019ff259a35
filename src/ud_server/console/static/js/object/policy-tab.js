/** The rules for signing in that the domain or a group sets. */

import { at, get, send } from "../core/api.js";
import { button } from "../ui/buttons.js";
import { ask } from "../ui/dialogs.js";
import { div } from "../ui/dom.js";
import { duration } from "../ui/format.js";
import { field, input, select } from "../ui/forms.js";
import { card, link, muted } from "../ui/layout.js";
import { table } from "../ui/tables.js";

/** A length of time has a `unit`, in which it is typed.
 * @typedef {{name: keyof Api.PolicyRules, label: string, isFlag?: boolean,
 *   unit?: {name: string, seconds: number}}} Rule */
/** @typedef {number | boolean | null | undefined} Setting */

/** @type {Rule[]} */
const RULES = [
  { name: "minLength", label: "Fewest characters in a password" },
  { name: "refuseGuessable", label: "Refuse easily guessed passwords", isFlag: true },
  { name: "maxAgeSeconds", label: "Maximum password age", unit: { name: "days", seconds: 86400 } },
  { name: "passwordsRemembered", label: "Recent passwords that cannot be reused" },
  { name: "requireSecondFactor", label: "Require a second factor", isFlag: true },
  { name: "requireLdapCode", label: "Require the code in an LDAP bind", isFlag: true },
  { name: "lockoutFailures", label: "Failures that lock an account out" },
  { name: "lockoutSeconds", label: "Length of a lockout", unit: { name: "minutes", seconds: 60 } },
];

// Not number boxes, which drop what is not a digit without a word.
const WHOLE = { inputmode: "numeric", pattern: " *[0-9]{1,15} *", title: "A whole number" };
const DECIMAL = {
  inputmode: "decimal",
  pattern: " *[0-9]{1,9}([.][0-9]+)? *",
  title: "A number, such as 90 or 0.5",
};

/** @param {Rule} rule @param {Setting} value @param {string} ifNone */
function shown({ isFlag, unit }, value, ifNone) {
  if (isFlag && value != null) return value ? "Yes" : "No";
  if (!value) return muted(ifNone);
  return unit ? duration(Number(value)) : String(value);
}

/** @param {Rule} rule @param {Setting} value */
function controlFor({ label, isFlag, unit }, value) {
  const scale = unit?.seconds ?? 1;
  const initial = value == null ? "" : String(isFlag ? value : Number(value) / scale);
  /** @type {[string, string][]} */
  const choices = [
    ["", "Not set"],
    ["true", "Yes"],
    ["false", "No"],
  ];
  const box = isFlag
    ? select(choices, initial)
    : input({ ...(unit ? DECIMAL : WHOLE), placeholder: "Not set", value: initial });
  return {
    element: field(unit ? `${label}, in ${unit.name}` : label, box),
    isChanged: () => box.value !== initial,
    isEmpty: () => box.value === "",
    read: () => (isFlag ? box.value === "true" : Math.round(Number(box.value) * scale)),
  };
}

/** Only what was changed is sent, so that it does not undo what someone else did meanwhile.
 * @param {string} id @param {Api.PolicyRules} rules */
export function askForRules(id, rules) {
  const controls = RULES.map((rule) => ({ ...rule, ...controlFor(rule, rules[rule.name]) }));
  ask({
    title: "Rules for signing in",
    body: controls.map((control) => control.element),
    action: "Save",
    submit: async () => {
      const changed = controls.filter((control) => control.isChanged());
      const given = changed.filter((control) => !control.isEmpty());
      await send("PATCH", at`objects/${id}/policy`, {
        ...Object.fromEntries(given.map(({ name, read }) => [name, read()])),
        unset: changed.filter((control) => control.isEmpty()).map(({ name }) => name),
      });
      return "Changed the policy";
    },
  });
}

/** @param {Api.PolicyRules} rules */
export const rulesSummary = (rules) =>
  RULES.filter(({ name }) => rules[name] != null).map((rule) =>
    div("", muted(`${rule.label}: `), shown(rule, rules[rule.name], "None")),
  );

/** @param {Api.PolicyPayload} domain @param {string} id the root or a group
 * @param {Api.PolicyRules} rules its own */
export function rulesCard(domain, id, rules) {
  const rows = RULES.map((rule) => [
    rule.label,
    shown(rule, rules[rule.name], "Not set"),
    shown(rule, domain.effective[rule.name], "None"),
  ]);
  const scope =
    domain.on.id === id
      ? "They bind every account, and applications that bind with a password. API keys are exempt."
      : "They bind its members at any depth, wherever they are stricter than the domain’s.";
  return card(
    "Rules for signing in",
    [div("padded muted", scope), table(["Rule", "Set here", "In the whole domain"], rows, "")],
    button("Change", () => askForRules(id, rules), { style: "small" }),
  );
}

/** @param {import("./page.js").Subject} subject */
export async function policyTab({ object }) {
  /** @type {Api.PolicyPayload[]} */
  const policies = await get("policies");
  const rules = policies.find(({ on }) => on.id === object.id)?.rules ?? {};
  return [rulesCard(policies[0], object.id, rules), link("#/policies", "All policies")];
}
