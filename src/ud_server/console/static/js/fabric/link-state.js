/** What the state of a link means. */

/** @type {Record<Api.PeerStatus["state"], {text: string, tone: import("../ui/layout.js").Tone}>} */
const STATES = {
  connected: { text: "connected, outbound", tone: "good" },
  viaInbound: { text: "connected, inbound", tone: "good" },
  dialing: { text: "dialing", tone: "warn" },
  backoff: { text: "unreachable", tone: "bad" },
  idle: { text: "waiting for its call", tone: "" },
};

/** A link outlives a hung peer by some seconds. `silent` says that it left a sync unanswered,
 * and `trouble` is a standing alarm about it, such as that its disk has failed.
 * @typedef {Api.PeerStatus & {silent?: boolean, trouble?: string}} Peer */

/** @param {Peer} peer @returns {(typeof STATES)["idle"]} */
export function linkState({ state, replication, upgradeNeeded, cloned, trouble, silent }) {
  if (upgradeNeeded) return { text: "another version", tone: "bad" };
  if (replication?.refusal) return { text: "refusing to sync", tone: "bad" };
  if (STATES[state].tone !== "good") return STATES[state];
  if (trouble || cloned) return { text: "connected, but failing", tone: "bad" };
  return silent ? { text: "slow to answer", tone: "warn" } : STATES[state];
}

/** @param {Peer} peer */
export function lagText(peer) {
  const { replication } = peer;
  if (!replication) return "—";
  const { behind, ahead } = replication;
  const parts = [
    behind && `${behind.toLocaleString()} to receive`,
    ahead && `${ahead.toLocaleString()} to send`,
  ];
  return (
    parts.filter(Boolean).join(", ") || (linkState(peer).tone === "good" ? "in step" : "unknown")
  );
}
