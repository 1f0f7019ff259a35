/** The fabric, live. */

import { get, poll, request, send } from "../core/api.js";
import { repeat, whyUnready } from "../core/polling.js";
import { button } from "../ui/buttons.js";
import { div, fill, h, update } from "../ui/dom.js";
import { note, problem, toast } from "../ui/feedback.js";
import { counted } from "../ui/format.js";
import { card, empty, pageHeader, tabs } from "../ui/layout.js";
import { invite } from "./dialogs.js";
import { graph } from "./graph.js";
import { channels, events, messageForm, messages } from "./logs.js";
import { peerCard, RTT_SAMPLES } from "./peer-card.js";

const PAUSE_MS = 1000;
const DIGEST_PAUSE_MS = 5000;
const COMPARE_TIMEOUT_MS = 3000;
const GUTTERS_PX = 66;
const TABS = ["Machines", "Channels", "Events", "Messages"];

/** Kept between visits, so that a sparkline does not start again with each tab.
 * @type {Map<string, number[]>} */
const roundTrips = new Map();

/** @param {Api.PeerStatus[]} peers */
function sample(peers) {
  for (const { guid, stats } of peers) {
    const earlier = roundTrips.get(guid) ?? [];
    roundTrips.set(guid, stats?.rttMs == null ? [] : [...earlier, stats.rttMs].slice(-RTT_SAMPLES));
  }
}

async function syncNow() {
  /** @type {Api.SyncReply} */
  const { peers } = await send("POST", "sync?wait=20");
  const missed = peers.filter((peer) => peer.outcome !== "synced");
  if (missed.length)
    throw new Error(
      missed.map((peer) => `${peer.name}: ${peer.detail ?? peer.outcome}`).join("; "),
    );
  toast(`Pulled from ${counted(peers.length, "peer")}`);
}

/** @param {Api.FabricView} fabric @param {Api.SyncOutcome[]} compared */
async function machines(fabric, compared) {
  /** @type {[Api.Alarm[], string | null]} */
  const [alarms, unready] = await Promise.all([poll("alarms"), whyUnready()]);
  const peers = (fabric.peers ?? []).map((peer) => ({
    ...peer,
    silent: compared.some(({ guid, outcome }) => guid === peer.guid && outcome === "unfinished"),
    trouble: alarms.find(({ at, objects }) => !at && objects?.[0] === peer.guid)?.detail,
  }));
  const waiting = fabric.machine?.rotation?.waitingFor.map((each) => each.name).join(", ");
  const cards = peers.map((peer) =>
    peerCard(
      peer,
      roundTrips.get(peer.guid) ?? [],
      compared.find((each) => each.guid === peer.guid),
    ),
  );
  return [
    unready && note("bad", `This node takes no changes: ${unready}`),
    div(
      "card graph-card",
      graph({ ...fabric, peers }, innerWidth - GUTTERS_PX, !unready),
      h(
        "small",
        {},
        peers.length
          ? "An arrow points away from the machine that dialled."
          : "This machine is alone. Invite another, and each will hold the whole directory.",
      ),
    ),
    div("peers", cards),
    waiting && note("info", `This machine’s key is being rotated, and waits for ${waiting}.`),
  ];
}

/** @param {import("../core/routes.js").Page} page */
export async function fabricView({ parts, signal }) {
  const summary = "The machines that hold this directory, as this node sees them.";
  if (!(await get("fabric")).enabled) {
    const why =
      "This node talks to no other machine. An ephemeral one does so only with --gip-bind.";
    return [pageHeader("Fabric", summary), card(null, empty(why))];
  }
  const tab = TABS.find((label) => label.toLowerCase() === parts[0]) ?? TABS[0];
  const [live, outage, to] = [
    div("stack"),
    div("outcome"),
    h("select", { "aria-label": "To", required: true }),
  ];
  /** @type {Api.SyncOutcome[]} */
  let compared = [];

  async function load() {
    /** @type {Api.FabricView} */
    const fabric = await poll("fabric");
    const peers = fabric.peers ?? [];
    sample(peers);
    fill(outage);
    update(
      to,
      peers.map(({ guid, name }) => h("option", { value: guid }, name)),
    );
    if (tab === "Messages") update(live, messages(await poll("msgs")));
    else if (tab === "Events") update(live, events(fabric));
    else update(live, tab === "Channels" ? channels(fabric) : await machines(fabric, compared));
  }

  async function compareDigests() {
    const query = { digest: true, dial: false, wait: 3 };
    const response = await request("POST", "sync", { query, timeoutMs: COMPARE_TIMEOUT_MS });
    compared = (await response.json()).peers;
  }

  function forgetDigests() {
    compared = [];
  }

  /** What was last heard would pass for the present. @param {unknown} error */
  function showOutage(error) {
    forgetDigests();
    fill(live);
    update(outage, problem(error));
  }

  await load();
  repeat(PAUSE_MS, signal, load, showOutage);
  if (tab === "Machines") repeat(DIGEST_PAUSE_MS, signal, compareDigests, forgetDigests);
  return [
    pageHeader(
      "Fabric",
      summary,
      button("Sync now", syncNow),
      button("Invite", invite, { style: "primary", icon: "add" }),
    ),
    tabs(
      TABS.map((label) => ({
        label,
        href: `#/fabric/${label.toLowerCase()}`,
        current: label === tab,
      })),
    ),
    outage,
    tab === "Messages" && messageForm(to, load),
    live,
  ];
}
