/** Who can see an attribute, and whether its own user can change it. */

import { at, send } from "../core/api.js";
import { session } from "../core/session.js";
import { expiryBadge } from "../object/values.js";
import { button } from "../ui/buttons.js";
import { ask } from "../ui/dialogs.js";
import { div, span } from "../ui/dom.js";
import { checkbox, field, input } from "../ui/forms.js";
import { badge } from "../ui/layout.js";
import { pathLink } from "../ui/object-links.js";
import { picker } from "../ui/picker.js";

/** Only what was changed is sent, so that it does not undo what someone else did meanwhile.
 * @param {HTMLInputElement} box */
const ifChanged = (box) => (box.checked === box.defaultChecked ? undefined : box.checked);

/** @param {Api.AttributeSummary} attribute
 * @param {{hidden?: boolean, selfService?: boolean}} [proposed] boxes that start ticked */
export function askForRights(attribute, proposed = {}) {
  const { name, hidden, selfService, mayBeSelfService, openedTo = [] } = attribute;
  const hides = input({ type: "checkbox", checked: hidden });
  const servesSelf = input({ type: "checkbox", checked: selfService });
  hides.checked ||= !!proposed.hidden;
  servesSelf.checked ||= !!proposed.selfService;
  const openings = openedTo.map((each) => ({
    ...each,
    box: input({ type: "checkbox", checked: true }),
  }));
  const another = picker({ label: "Open it to", classes: ["user", "group"], required: false });
  ask({
    title: `Access to ${name}`,
    body: [
      checkbox("Hidden from all but admins, and those it is opened to", hides),
      ...openings.map(({ path, box }) => checkbox(`Opened to ${path}`, box)),
      field("Open it to", another.element),
      mayBeSelfService && checkbox("Users can change their own", servesSelf),
    ],
    action: "Save",
    submit: async () => {
      await send("PATCH", at`schema/attributes/${name}`, {
        hidden: ifChanged(hides),
        selfService: ifChanged(servesSelf),
        openTo: another.read() ? [{ value: another.read() }] : [],
        closeTo: openings.filter(({ box }) => !box.checked).map(({ id }) => id),
      });
      return `Changed the access to ${name}`;
    },
  });
}

/** @param {Api.AttributeSummary} attribute */
export const accessCell = (attribute) =>
  div(
    "chips",
    attribute.hidden && badge("hidden", "warn"),
    attribute.selfService && badge("self-service"),
    attribute.openedTo?.map((each) =>
      span("", pathLink(each), each.expiry && expiryBadge(each.expiry)),
    ),
    session.me.rootAdmin &&
      attribute.mayBeHidden &&
      button("Change", () => askForRights(attribute), {
        style: "small",
        label: `Change the access to ${attribute.name}`,
      }),
  );
