/** Channels, events and messages. */

import { send } from "../core/api.js";
import { div, h, span } from "../ui/dom.js";
import { bytes, duration, milliseconds, moment } from "../ui/format.js";
import { form, input, submitButton } from "../ui/forms.js";
import { badge, card, muted } from "../ui/layout.js";
import { table } from "../ui/tables.js";

/** @param {number} ms */
const lasted = (ms) => (ms < 2000 ? milliseconds(ms) : duration(ms / 1000));

/** @type {Record<Api.MessageRecord["outcome"], import("../ui/layout.js").Tone>} */
const OUTCOMES = { delivered: "good", received: "accent", unconfirmed: "warn", failed: "bad" };

/** @param {Api.MachineRef | null} machine */
const peerName = (machine) => machine?.name ?? muted("unidentified");

/** @param {Api.LiveChannel | Api.FinishedChannel} channel */
const channelCells = ({ service, peer, direction, bytesSent, bytesReceived }) => [
  h("code", {}, service),
  peerName(peer),
  direction === "in" ? "inbound" : "outbound",
  `${bytes(bytesSent)} out, ${bytes(bytesReceived)} in`,
];

/** @param {Api.FabricView} fabric */
export function channels({ channels, recentChannels, inbound }) {
  const headings = ["Service", "Peer", "Direction", "Traffic"];
  const open = (channels ?? []).map((each) => [...channelCells(each), duration(each.ageMs / 1000)]);
  const ended = (recentChannels ?? [])
    .toReversed()
    .map((each) => [...channelCells(each), lasted(each.durationMs), each.outcome]);
  const callers = (inbound ?? []).map((each) => [
    peerName(each.machine),
    h("code", {}, each.address),
    duration(each.ageMs / 1000),
  ]);
  return [
    card("Open channels", table([...headings, "Age"], open, "No channel is open.")),
    card(
      "Finished channels",
      table([...headings, "Lasted", "Outcome"], ended, "None has finished."),
    ),
    card(
      "Inbound connections",
      table(["Machine", "From", "Age"], callers, "No machine has called."),
    ),
  ];
}

/** @param {Api.FabricView} fabric */
export function events({ events }) {
  const rows = (events ?? [])
    .toReversed()
    .map(({ atMs, kind, peer, detail }) => [moment(atMs), badge(kind), peer?.name, detail]);
  return card(null, table(["When", "Event", "Peer", "Detail"], rows, "Nothing has happened yet."));
}

/** @param {Api.MessageLog} log */
export function messages({ records }) {
  const rows = (records ?? [])
    .toReversed()
    .map((record) => [
      moment(record.atMs),
      [muted(record.direction === "in" ? "from " : "to "), record.peerName],
      span("text", record.text),
      [
        badge(record.outcome, OUTCOMES[record.outcome]),
        " ",
        muted(record.rttMs != null ? milliseconds(record.rttMs) : record.detail),
      ],
    ]);
  return card(
    null,
    table(["When", "Machine", "Text", "Outcome"], rows, "No message since this node started."),
  );
}

/** @param {HTMLSelectElement} to @param {() => Promise<void>} sent */
export function messageForm(to, sent) {
  const text = input({
    required: true,
    "aria-label": "Message",
    placeholder: "A text, to test the path",
  });
  async function submit() {
    await send("POST", "msgs/send", { to: to.value, text: text.value });
    text.value = "";
    await sent();
  }
  return form("stack", submit, div("message-form", to, text, submitButton("Send")), null);
}
