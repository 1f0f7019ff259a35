/** What is wrong with this node, shown under the header of every page. */

import { poll } from "../core/api.js";
import { isUnready, whyUnready } from "../core/polling.js";
import { session } from "../core/session.js";
import { h, span, update } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { link } from "../ui/layout.js";
import { prose } from "../ui/prose.js";

const UNREADY = "This node takes no changes";

/** @param {string} title @param {string} text */
const warning = (title, text) => [icon("alarm"), h("strong", {}, title), span("alarm-text", text)];

async function alarmsLine() {
  /** @type {Api.Alarm[]} */
  const alarms = await poll("alarms");
  if (!alarms.length) return null;
  const text = (await prose(alarms[0].detail)).textContent;
  return [...warning(counted(alarms.length, "alarm"), text), link("#/journal/alarms", "Review")];
}

/** Only an admin of the root may read the alarms. */
const readiness = () => whyUnready().then((why) => why && warning(UNREADY, why));

export function alarmBar() {
  const element = h("div", { class: "alarm-bar", role: "status" });
  const check = async () =>
    update(element, await (session.me.rootAdmin ? alarmsLine : readiness)());

  /** Silence must not pass for good health. @param {unknown} error */
  function failed(error) {
    const why = error instanceof Error ? error.message : "";
    const line = isUnready(error)
      ? warning(UNREADY, why)
      : warning("Out of touch", `${why} What you see may be out of date.`);
    update(element, line);
  }
  return { element, check, failed };
}
