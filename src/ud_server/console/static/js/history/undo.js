/** Undoing a write and reinstating a lost one. Each shows its plan before it asks. */

import { at, request } from "../core/api.js";
import { ask, tell } from "../ui/dialogs.js";
import { div, h } from "../ui/dom.js";
import { note } from "../ui/feedback.js";
import { counted, titleOf } from "../ui/format.js";
import { pathLink } from "../ui/object-links.js";
import { changeLine, folded } from "./changes.js";

const SHOWN = 10;

/** @param {Api.LeftAlone} left */
const leftLine = ({ object, attribute, reason }) =>
  div("", pathLink(object), ` ${titleOf(attribute)}: ${reason}`);

/** @param {Api.UndoPlan} plan */
const leftNote = ({ left }) =>
  left.length > 0 && note("warn", h("strong", {}, "Left alone"), folded(left, leftLine, SHOWN));

/** @param {string} action @param {(dryRun: boolean) => Promise<Api.UndoPlan>} run */
async function askWithPlan(action, run) {
  const plan = await run(true);
  if (!plan.changes.length) {
    const why = leftNote(plan) || h("p", {}, "It would change nothing.");
    return tell(`Nothing to ${action.toLowerCase()}`, why);
  }
  ask({
    title: `${action} this?`,
    body: [
      h("p", {}, "These changes will be made as a new write, which can itself be undone."),
      div("", folded(plan.changes, changeLine, SHOWN)),
      leftNote(plan),
    ],
    action,
    submit: async () => {
      const done = await run(false);
      const changed = new Set(done.changes.map(({ object }) => object.id)).size;
      const summary = `Changed ${counted(changed, "object")}`;
      // Someone may have written again since the plan was shown.
      if (JSON.stringify(done.left) === JSON.stringify(plan.left)) return summary;
      tell(summary, leftNote(done));
    },
  });
}

/** A plan takes no admin away, so only the write asks about the last one.
 * @param {string} path @param {boolean} dryRun @param {Parameters<typeof request>[2]} options */
const post = async (path, dryRun, options) =>
  (await request("POST", path, { ...options, ...(dryRun && { confirms: "last-admin" }) })).json();

/** @param {string} change the id of a write, or the name of a unit */
export const undo = (change) =>
  askWithPlan("Undo", (dryRun) => post("undo", dryRun, { body: { changes: [change], dryRun } }));

/** @param {string} id of a journal entry */
export const reinstate = (id) =>
  askWithPlan("Reinstate", (dryRun) =>
    post(at`journal/${id}/reinstate`, dryRun, { query: { dryRun } }),
  );
