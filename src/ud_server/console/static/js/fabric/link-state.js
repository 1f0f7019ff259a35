/** What the state of a link means. */

/** @type {Record<Api.PeerStatus["state"], {text: string, tone: import("../ui/layout.js").Tone}>} */
const STATES = {
  connected: { text: "connected, outbound", tone: "good" },
  viaInbound: { text: "connected, inbound", tone: "good" },
  dialing: { text: "dialing", tone: "warn" },
  backoff: { text: "unreachable", tone: "bad" },
  idle: { text: "waiting for its call", tone: "" },
};

/** @param {Api.PeerStatus} peer */
export function linkState({ state, replication, upgradeNeeded }) {
  const refusing = upgradeNeeded ? "another version" : replication?.refusal && "refusing to sync";
  return refusing ? { text: refusing, tone: /** @type {const} */ ("bad") } : STATES[state];
}

/** @param {Api.PeerStatus} peer */
export function lagText({ replication }) {
  if (!replication) return "—";
  const { behind, ahead } = replication;
  const parts = [
    behind && `${behind.toLocaleString()} to receive`,
    ahead && `${ahead.toLocaleString()} to send`,
  ];
  return parts.filter(Boolean).join(", ") || "in step";
}
