/** One stored value, as it is read. */

import { nowMs } from "../core/clock.js";
import { attributeOf } from "../core/objects.js";
import { div, h, span } from "../ui/dom.js";
import { moment, titleOf } from "../ui/format.js";
import { badge } from "../ui/layout.js";
import { pathLink } from "../ui/object-links.js";

const VALUES_QUOTED = 5;

/** @param {string | undefined} syntax @param {Api.ValuePayload} held */
function bare(syntax, { value, refState, refPath }) {
  if (refState) return pathLink({ id: value, path: refPath });
  if (syntax === "timestamp") return moment(value);
  if (syntax === "boolean") return span("", value === "true" ? "Yes" : "No");
  return h("bdi", { class: syntax === "publicKey" ? "text mono" : "text" }, value);
}

/** @param {string} expiry */
export function expiryBadge(expiry) {
  const isOver = Date.parse(expiry) <= nowMs();
  return badge([isOver ? "expired " : "until ", moment(expiry)], isOver ? "bad" : "accent");
}

/** @param {string | undefined} syntax @param {Api.ValuePayload} held */
export function valueView(syntax, held) {
  const meta = Object.entries(held.meta ?? {}).map(([key, values]) =>
    key === "expiry" ? expiryBadge(values[0]) : badge(`${titleOf(key)}: ${values.join(", ")}`),
  );
  return span("value-view", bare(syntax, held), meta);
}

/** What an attribute holds after someone else's write.
 * @param {Api.AttributeSummary} definition @param {Api.ObjectPayload} current */
export function presentValues({ name, syntax }, current) {
  const { values, total } = attributeOf(current, name);
  const rest = (total ?? values.length) - VALUES_QUOTED;
  return [
    values.length ? "It now holds:" : "It is now unset.",
    values.slice(0, VALUES_QUOTED).map((held) => div("", valueView(syntax, held))),
    rest > 0 && `and ${rest.toLocaleString()} more`,
  ];
}
