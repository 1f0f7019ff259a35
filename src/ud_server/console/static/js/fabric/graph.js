/** This machine and its links, drawn. An arrow points away from the machine that dialled. */

import { objectHref } from "../core/routes.js";
import { svg } from "../ui/dom.js";
import { milliseconds } from "../ui/format.js";
import { lagText, linkState } from "./link-state.js";

const MAX_WIDTH = 760;
const ROW_HEIGHT = 88;
const BOX_HEIGHT = 56;
const CHARACTER_WIDTH = 8.5;

/** @typedef {{x: number, y: number, width: number}} Place its left edge and its middle */

/** @param {Place} place @param {{guid: string, name: string | null}} machine
 * @param {string} caption @param {string} tone */
function machineBox({ x, y, width }, { guid, name }, caption, tone) {
  /** @param {string} text @param {number} scale */
  const fitted = (text, scale) => {
    const room = Math.floor((width - 36) / (CHARACTER_WIDTH * scale));
    return text.length > room ? `${text.slice(0, room - 1)}…` : text;
  };
  return svg(
    "a",
    { href: objectHref(guid), class: `machine ${tone}` },
    svg("title", {}, name),
    svg("rect", { x, y: y - BOX_HEIGHT / 2, width, height: BOX_HEIGHT, rx: 10 }),
    svg("circle", { cx: x + 16, cy: y - 8, r: 4 }),
    svg("text", { x: x + 28, y: y - 3, class: "name" }, fitted(name ?? "", 1)),
    svg("text", { x: x + 28, y: y + 15 }, fitted(caption, 0.75)),
  );
}

/** @param {Place} own @param {Place} theirs @param {Api.PeerStatus} peer @param {boolean} roomy */
function linkLine(own, theirs, peer, roomy) {
  const [start, end, y] = [own.x + own.width, theirs.x, theirs.y];
  const bend = start + (end - start) * 0.4;
  const middle = (start + bend) / 2;
  const isUp = peer.state === "connected" || peer.state === "viaInbound";
  const arrowAt = (bend + end) / 2;
  const sign = peer.state === "viaInbound" ? -1 : 1;
  const label = isUp ? milliseconds(peer.stats?.rttMs) : linkState(peer).text;
  return svg(
    "g",
    { class: `link ${linkState(peer).tone} ${isUp ? "up" : "down"}` },
    svg("path", {
      class: "wire",
      d: `M${start} ${own.y}C${middle} ${own.y} ${middle} ${y} ${bend} ${y}H${end}`,
    }),
    peer.state !== "idle" &&
      svg("path", { class: "arrow", d: `M${arrowAt + sign * 6} ${y}l${-sign * 12} -6v12z` }),
    (roomy || isUp) && svg("text", { x: arrowAt, y: y - 13 }, label),
    roomy && isUp && svg("text", { x: arrowAt, y: y + 22 }, lagText(peer)),
  );
}

/** @param {Api.FabricView} fabric @param {number} available the width in pixels
 * @param {boolean} isReady whether this node takes writes */
export function graph({ machine, bind, peers }, available, isReady) {
  const width = Math.min(available, MAX_WIDTH);
  const others = peers ?? [];
  const height = Math.max(others.length, 1) * ROW_HEIGHT;
  const box = Math.min(180, width * 0.34);
  const own = { x: others.length ? 1 : (width - box) / 2, y: height / 2, width: box };
  const whereabouts = width > 500 ? `${bind}` : "this node";
  const parts = others.map((peer, index) => {
    const place = { x: width - box - 1, y: (index + 0.5) * ROW_HEIGHT, width: box };
    const address = peer.addresses[0] ?? "dials only";
    return [
      linkLine(own, place, peer, width > 500),
      machineBox(place, peer, address, linkState(peer).tone),
    ];
  });
  return svg(
    "svg",
    { class: "graph", width, height, role: "group", "aria-label": "Machines and links" },
    parts,
    machine &&
      machineBox(own, machine, isReady ? whereabouts : "takes no changes", isReady ? "own" : "bad"),
  );
}
