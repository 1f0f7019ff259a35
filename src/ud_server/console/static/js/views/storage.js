/** The node's files, and how much of what it holds is on disk. */

import { poll, send } from "../core/api.js";
import { repeat } from "../core/polling.js";
import { button } from "../ui/buttons.js";
import { div, h, update } from "../ui/dom.js";
import { note, problem, toast } from "../ui/feedback.js";
import { bytes, counted, milliseconds, moment } from "../ui/format.js";
import { badge, card, facts, meter, muted, pageHeader, stat } from "../ui/layout.js";
import { table } from "../ui/tables.js";

const PAUSE_MS = 1500;

/** @param {Api.RebuildStatus} rebuild */
function rebuildText({ running, last }) {
  if (running) return badge("running", "accent");
  if (!last) return muted("None since the node started");
  if (last.error) return [badge("failed", "bad"), " ", last.error];
  return [`Generation ${last.generation} in ${milliseconds(last.durationMs)}, `, moment(last.at)];
}

/** @param {Api.StorageView} storage @param {Api.StorageFile} file */
function fileCells(storage, { name, kind, generation, bytes: size }) {
  const isActive = kind === "wal" && generation === storage.generation;
  const role = isActive
    ? badge("active log", "accent")
    : badge(kind === "wal" ? "sealed log" : "snapshot");
  return [h("code", {}, name), role, generation, bytes(size)];
}

/** @param {Api.StorageView} storage @param {Api.NodeStatus} node */
function draw(storage, node) {
  const boot = /** @type {Api.BootReport} */ (/** @type {unknown} */ (node.boot));
  const waiting = storage.appendedUsn - storage.durableUsn;
  const files = storage.files.map((file) => fileCells(storage, file));
  return [
    storage.dead &&
      note("bad", `The disk refused a write, so this node takes no more: ${storage.failure}`),
    div(
      "stats",
      stat("Generation", storage.generation, [
        meter(storage.appendedBytes, storage.rotationBytes, "How full the active log is"),
        `Rotates at ${bytes(storage.rotationBytes)}`,
      ]),
      stat(
        "Appended",
        `USN ${storage.appendedUsn.toLocaleString()}`,
        `${bytes(storage.appendedBytes)} of the active log`,
      ),
      stat(
        "Durable",
        `USN ${storage.durableUsn.toLocaleString()}`,
        `${bytes(storage.durableBytes)}, ${waiting ? `${counted(waiting, "change")} to go` : "with nothing waiting"}`,
      ),
      stat(
        "Erasure debt",
        storage.erasureDebt ? "Owed" : "None",
        storage.erasureDebt
          ? "Shredded data is in a file until a rebuild"
          : "No file holds shredded data",
      ),
    ),
    card("Files", table(["File", "Role", "Generation", "Size"], files, "There are no files.")),
    card(
      "This node",
      facts([
        ["Last rebuild", rebuildText(storage.rebuild)],
        ["Started", [moment(boot.at), `, in ${milliseconds(boot.durationMs)}`]],
        [
          "Loaded",
          `${counted(boot.objects, "object")} from snapshot ${boot.snapshot} and ${counted(boot.framesReplayed, "frame")}`,
        ],
        boot.tornBytes > 0 && ["Torn tail", `${bytes(boot.tornBytes)} cut off`],
        ["Node", h("code", {}, node.nodeId)],
        ["Invocation", h("code", {}, node.invocationId)],
      ]),
    ),
  ];
}

/** @param {import("../core/routes.js").Page} page */
export async function storageView({ signal }) {
  const live = div("stack");
  const load = async () => update(live, draw(await poll("storage"), await poll("node")));

  /** @param {string} action @param {string} done */
  const run = (action, done) => async () => {
    await send("POST", `storage/${action}`);
    toast(done);
    await load();
  };

  await load();
  repeat(PAUSE_MS, signal, load, (error) => update(live, problem(error)));
  return [
    pageHeader(
      "Storage",
      "A snapshot, and the logs since. A write is answered only once it is durable.",
      button("Rotate", run("rotate", "Sealed the log and started a rebuild")),
      button("Rebuild", run("rebuild", "Asked for a rebuild of the sealed logs")),
    ),
    live,
  ];
}
