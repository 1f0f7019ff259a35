/** The domain's rules in one place: for signing in, and for who sees and changes attributes. */

import { get } from "../core/api.js";
import { askForRules, rulesCard, rulesSummary } from "../object/policy-tab.js";
import { button } from "../ui/buttons.js";
import { ask } from "../ui/dialogs.js";
import { div, h } from "../ui/dom.js";
import { titleOf } from "../ui/format.js";
import { field, select } from "../ui/forms.js";
import { card, pageHeader, tabs } from "../ui/layout.js";
import { pathLink } from "../ui/object-links.js";
import { picker } from "../ui/picker.js";
import { table } from "../ui/tables.js";
import { accessCell, askForRights } from "./attribute-rights.js";

/** @param {Api.PolicyPayload[]} groups */
function chooseGroup(groups) {
  const group = picker({ label: "Group", classes: ["group"] });
  ask({
    title: "Stricter rules for a group",
    body: field("Group", group.element),
    action: "Continue",
    submit: async () =>
      askForRules(group.read(), groups.find(({ on }) => on.id === group.read())?.rules ?? {}),
  });
}

async function signInCards() {
  /** @type {Api.PolicyPayload[]} */
  const [domain, ...groups] = await get("policies");
  const rows = groups.map(({ on, rules }) => [
    pathLink(on),
    rulesSummary(rules),
    button("Change", () => askForRules(on.id, rules), {
      style: "small",
      label: `Change the rules of ${on.path}`,
    }),
  ]);
  return [
    rulesCard(domain, domain.on.id, domain.rules),
    card(
      "Groups with rules",
      table(["Group", "Binds its members, where stricter", ""], rows, "No group sets any."),
      button("Add a group", () => chooseGroup(groups), { style: "small", icon: "add" }),
    ),
  ];
}

/** @param {string} title @param {Api.AttributeSummary[]} offered
 * @param {{hidden?: boolean, selfService?: boolean}} proposed */
function chooseAttribute(title, offered, proposed) {
  const choice = select(offered.map(({ name }) => name).sort());
  ask({
    title,
    body: field("Attribute", choice),
    action: "Continue",
    submit: async () => {
      const attribute = offered.find(({ name }) => name === choice.value);
      if (attribute) askForRights(attribute, proposed);
    },
  });
}

async function attributeCards() {
  /** @type {Api.SchemaSummary} */
  const { attributes } = await get("schema");

  /** @param {"hidden" | "selfService"} flag @param {"mayBeHidden" | "mayBeSelfService"} allowed
   * @param {string[]} wording */
  function flagCard(flag, allowed, [title, meaning, action]) {
    const rows = attributes
      .filter((each) => each[flag])
      .map((each) => [
        [titleOf(each.name), " ", h("code", { class: "muted" }, each.name)],
        accessCell(each),
      ]);
    const others = attributes.filter((each) => each[allowed] && !each[flag]);
    return card(
      title,
      [div("padded muted", meaning), table(["Attribute", "Access"], rows, "There is none.")],
      button(action, () => chooseAttribute(action, others, { [flag]: true }), { style: "small" }),
    );
  }
  return [
    flagCard("hidden", "mayBeHidden", [
      "Hidden",
      "Seen only by admins of the root, and by those that it is opened to.",
      "Hide an attribute",
    ]),
    flagCard("selfService", "mayBeSelfService", [
      "Self-service",
      "Each user can see and change it on their own page.",
      "Let users change one",
    ]),
  ];
}

/** @param {import("../core/routes.js").Page} page */
export async function policiesView({ parts: [tab = ""], watch }) {
  watch((change) => change.class !== "user");
  const isAttributes = tab === "attributes";
  return [
    pageHeader("Policies", "The rules that hold on every node."),
    tabs([
      { label: "Signing in", href: "#/policies", current: !isAttributes },
      { label: "Attributes", href: "#/policies/attributes", current: isAttributes },
    ]),
    await (isAttributes ? attributeCards() : signInCards()),
  ];
}
