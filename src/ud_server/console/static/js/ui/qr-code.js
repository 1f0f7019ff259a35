/** Draws a QR code. */

import { svg } from "./dom.js";

const MARGIN = 4;

/** It is dark on white in either theme, since not every camera reads the reverse.
 * @param {string[]} rows a "1" for each dark square @param {string} label */
export function qrCode(rows, label) {
  const size = rows.length + 2 * MARGIN;
  const squares = rows.flatMap((row, y) =>
    [...row].map((square, x) => (square === "1" ? `M${x + MARGIN} ${y + MARGIN}h1v1h-1z` : "")),
  );
  const shape = { viewBox: `0 0 ${size} ${size}`, width: 4 * size, height: 4 * size };
  return svg(
    "svg",
    { ...shape, role: "img", "aria-label": label, "shape-rendering": "crispEdges" },
    svg("rect", { width: size, height: size, fill: "#fff" }),
    svg("path", { d: squares.join(""), fill: "#000" }),
  );
}
