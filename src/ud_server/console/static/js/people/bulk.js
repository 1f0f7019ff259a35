/** What can be done to many people or groups at once. Each is one write, which History can undo. */

import { send } from "../core/api.js";
import { leafOf } from "../core/objects.js";
import { disablingEffect } from "../ui/account-status.js";
import { ask } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";

const NAMED = 8;

/** @param {{path: string}[]} hits */
export function namesOf(hits) {
  const rest = hits.length > NAMED ? [`${(hits.length - NAMED).toLocaleString()} more`] : [];
  const names = hits.slice(0, NAMED).map(({ path }) => leafOf(path));
  return new Intl.ListFormat("en-GB").format([...names, ...rest]);
}

/** The server names a refused operation by its number, which means nothing to the user.
 * @param {object[]} operations @param {{path: string}[]} about the object of each
 * @returns {Promise<Api.BatchReply>} */
export const sendBatch = (operations, about) =>
  send("POST", "batch", { operations }).catch((error) => {
    error.message = error.message.replace(
      /^operations\[(\d+)\]/,
      (/** @type {string} */ _, /** @type {string} */ index) =>
        `Nothing was changed. ${about[Number(index)].path}`,
    );
    throw error;
  });

/** @param {Api.SearchHit[]} hits @param {object} operation
 * @param {{action: string, effect: string, danger: boolean}} wording
 * @param {Api.SearchHit[]} targets those of `hits` that need an operation of their own */
function askForAll(hits, operation, { action, effect, danger }, targets = hits) {
  const operations = targets.map(({ id }) => ({ ...operation, id }));
  ask({
    title: `${action} the ${hits.length.toLocaleString()} selected?`,
    body: [h("p", {}, h("strong", {}, namesOf(hits))), h("p", {}, effect)],
    action,
    danger,
    submit: () => sendBatch(operations, targets).then(() => `${action}d ${namesOf(hits)}`),
  });
}

/** @param {Api.SearchHit[]} hits @param {boolean} disabled */
export const setAllDisabled = (hits, disabled) =>
  askForAll(
    hits,
    { op: "put", attribute: "Std-disabled", values: [{ value: String(disabled) }] },
    {
      action: disabled ? "Disable" : "Enable",
      effect: disablingEffect(disabled),
      danger: disabled,
    },
  );

/** @param {Api.SearchHit[]} hits */
export const deleteAll = (hits) =>
  askForAll(
    hits,
    { op: "delete" },
    {
      action: "Delete",
      effect: "They go to the morgue with anything beneath them, and can be restored for a time.",
      danger: true,
    },
    // One that is inside another goes with that, and could not be deleted a second time.
    hits.filter(({ path }) => !hits.some((above) => path.startsWith(`${above.path}/`))),
  );
