/** One stored value, as it is read. */

import { h, span } from "../ui/dom.js";
import { moment, titleOf } from "../ui/format.js";
import { badge } from "../ui/layout.js";
import { pathLink } from "../ui/object-links.js";

/** @param {string | undefined} syntax @param {Api.ValuePayload} held */
function bare(syntax, { value, refState, refPath }) {
  if (refState) return pathLink({ id: value, path: refPath });
  if (syntax === "timestamp") return moment(value);
  if (syntax === "boolean") return span("", value === "true" ? "Yes" : "No");
  return h("bdi", { class: syntax === "publicKey" ? "text mono" : "text" }, value);
}

/** @param {string} expiry */
export function expiryBadge(expiry) {
  const isOver = Date.parse(expiry) <= Date.now();
  return badge([isOver ? "expired " : "until ", moment(expiry)], isOver ? "bad" : "accent");
}

/** @param {string | undefined} syntax @param {Api.ValuePayload} held */
export function valueView(syntax, held) {
  const meta = Object.entries(held.meta ?? {}).map(([key, values]) =>
    key === "expiry" ? expiryBadge(values[0]) : badge(`${titleOf(key)}: ${values.join(", ")}`),
  );
  return span("value-view", bare(syntax, held), meta);
}
