/** One peer: its link, its round trips, and how far the two are from agreeing. */

import { at, send } from "../core/api.js";
import { button } from "../ui/buttons.js";
import { div, h, svg } from "../ui/dom.js";
import { note, toast } from "../ui/feedback.js";
import { bytes, duration, milliseconds, moment } from "../ui/format.js";
import { badge, card, facts } from "../ui/layout.js";
import { retire } from "./dialogs.js";
import { lagText, linkState } from "./link-state.js";

export const RTT_SAMPLES = 60;

/** @param {number[]} samples */
function sparkline(samples) {
  const top = Math.max(...samples) * 1.15 || 1;
  const step = 100 / Math.max(samples.length - 1, 1);
  const points = samples.map((ms, index) => `${index * step},${24 - (ms / top) * 24}`).join(" ");
  return svg(
    "svg",
    {
      class: "sparkline",
      viewBox: "0 0 100 24",
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": "Recent round-trip times",
    },
    svg("polygon", { points: `0,24 ${points} 100,24` }),
    svg("polyline", { points }),
  );
}

/** @param {Api.PeerStatus} peer @param {Api.SyncOutcome | undefined} compared */
function digestBadge(peer, compared) {
  if (!peer.replication || linkState(peer).tone !== "good") return "—";
  if (compared?.digestsAgree == null) return badge(compared ? "in flux" : "comparing…");
  return compared.digestsAgree ? badge("agree", "good") : badge("differ", "bad");
}

/** @param {import("./link-state.js").Peer} peer @param {number[]} samples @param {Api.SyncOutcome} [compared] */
export function peerCard(peer, samples, compared) {
  const { guid, name, stats, replication, lastError, retryInMs } = peer;
  const { text, tone } = linkState(peer);
  const retry = retryInMs != null && `Next try in ${duration(Math.ceil(retryInMs / 1000))}`;
  const trouble =
    peer.upgradeNeeded ??
    replication?.refusal ??
    peer.trouble ??
    (peer.cloned ? "Two machines are using this one’s key." : !stats && lastError);
  const redial = async () => {
    await send("POST", at`fabric/redial/${guid}`);
    toast(`Dialing ${name}`);
  };
  const body = [
    facts([
      [
        "Round trip",
        div("rtt", milliseconds(stats?.rttMs), !!stats && samples.length > 1 && sparkline(samples)),
      ],
      ["Lag", lagText(peer)],
      ["Last seen", peer.lastSeenAt ? moment(peer.lastSeenAt) : "Never in sync with this node"],
      ["Digests", digestBadge(peer, compared)],
      ["Traffic", stats ? `${bytes(stats.bytesSent)} out, ${bytes(stats.bytesReceived)} in` : "—"],
      ["Clock skew", replication ? milliseconds(Math.abs(replication.clockSkewMs)) : "—"],
    ]),
    div("outcome padded", trouble && note("warn", trouble, div("muted", retry))),
    h(
      "footer",
      { class: "actions", "data-peer": guid },
      button("Redial", redial, { style: "small", label: `Redial ${name}` }),
      button("Retire", () => retire(peer), { style: "small destructive", label: `Retire ${name}` }),
    ),
  ];
  return card(name, body, badge(text, tone));
}
