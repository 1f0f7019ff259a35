/** Dialogs for a write that someone else's may have overtaken. */

import { ChangedMeanwhile } from "../core/objects.js";
import { ask } from "../ui/dialogs.js";
import { div, fill, h } from "../ui/dom.js";
import { note } from "../ui/feedback.js";

/** @import {Versioned} from "../core/objects.js" */
/** @import {Child} from "../ui/dom.js" */

/** @param {Child} present what stands now */
export const collisionNote = (present) =>
  note("warn", h("strong", {}, "Someone else changed this meanwhile."), div("", present));

/** `ask`, for a write on condition that the object is as it was seen. If it is not, the dialog
 * says what stands now, and offers to go on from that.
 * @param {Versioned} object @param {(current: Versioned) => Child} describe
 * @param {{title: string, body: Child, action: string, danger?: boolean,
 *   submit: (seen: Versioned) => Promise<string | void>}} question */
export function askAbout(object, describe, { body, submit, ...question }) {
  const collision = h("div", { class: "outcome", role: "alert" });
  let seen = object;
  ask({
    ...question,
    body: [div("stack", body), collision],
    submit: async (relabel) => {
      try {
        return await submit(seen);
      } catch (error) {
        if (!(error instanceof ChangedMeanwhile)) throw error;
        seen = error.current;
        fill(collision, collisionNote(describe(seen)));
        relabel(`${question.action} anyway`);
        return false;
      }
    },
  });
}
