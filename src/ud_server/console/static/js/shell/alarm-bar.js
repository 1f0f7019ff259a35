/** The alarms that stand, shown under the header of every page. */

import { get } from "../core/api.js";
import { repeat } from "../core/polling.js";
import { h, span, update } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { link } from "../ui/layout.js";
import { prose } from "../ui/prose.js";

const PAUSE_MS = 4000;

/** @param {AbortSignal} signal */
export function alarmBar(signal) {
  const bar = h("div", { class: "alarm-bar", role: "status" });

  async function check() {
    /** @type {Api.Alarm[]} */
    const alarms = await get("alarms");
    const [first] = alarms;
    update(
      bar,
      first && [
        icon("alarm"),
        h("strong", {}, counted(alarms.length, "alarm")),
        span("clipped", (await prose(first.detail)).textContent),
        link("#/journal/alarms", "Review"),
      ],
    );
  }

  /** Silence must not pass for good health. @param {unknown} error */
  function failed(error) {
    const why = error instanceof Error ? error.message : "";
    update(bar, icon("alarm"), h("strong", {}, "Out of touch"), span("clipped", why));
  }

  repeat(PAUSE_MS, signal, check, failed);
  addEventListener("refresh", () => check().catch(failed), { signal });
  return bar;
}
