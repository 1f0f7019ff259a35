/** What is wrong with this node, shown under the header of every page. */

import { ApiError, poll } from "../core/api.js";
import { session } from "../core/session.js";
import { h, span, update } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { link } from "../ui/layout.js";
import { prose } from "../ui/prose.js";

const NOT_SERVING = ["storage-failed", "not-ready"];

/** @param {string} title @param {string} text */
const warning = (title, text) => [icon("alarm"), h("strong", {}, title), span("alarm-text", text)];

async function alarmsLine() {
  /** @type {Api.Alarm[]} */
  const alarms = await poll("alarms");
  if (!alarms.length) return null;
  const text = (await prose(alarms[0].detail)).textContent;
  return [...warning(counted(alarms.length, "alarm"), text), link("#/journal/alarms", "Review")];
}

/** Only an admin of the root may read alarms, but anyone may ask whether the node takes writes. */
const readiness = () => poll("../readyz").then(() => null);

export function alarmBar() {
  const element = h("div", { class: "alarm-bar", role: "status" });
  const check = async () =>
    update(element, await (session.me.rootAdmin ? alarmsLine : readiness)());

  /** Silence must not pass for good health. @param {unknown} error */
  function failed(error) {
    const why = error instanceof Error ? error.message : "";
    const line =
      error instanceof ApiError && NOT_SERVING.includes(error.code)
        ? warning("This node takes no changes", why)
        : warning("Out of touch", `${why} What you see may be out of date.`);
    update(element, line);
  }
  return { element, check, failed };
}
