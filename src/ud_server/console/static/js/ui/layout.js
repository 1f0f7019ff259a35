/** The parts that pages are made of. */

import { div, h, span } from "./dom.js";

/** @import {Child} from "./dom.js" */
/** @typedef {"" | "good" | "warn" | "bad" | "accent"} Tone */

/** @param {Child} title @param {Child} summary @param {Child[]} actions */
export const pageHeader = (title, summary, ...actions) =>
  h(
    "header",
    { class: "page-header" },
    div("page-title", h("h1", {}, title), div("muted", summary)),
    div("actions", ...actions),
  );

/** @param {Child} title @param {Child} body @param {Child[]} aside */
export const card = (title, body, ...aside) =>
  h(
    "section",
    { class: "card" },
    title && h("header", {}, h("h2", {}, title), div("actions", ...aside)),
    body,
  );

/** A row of a card. @param {string} title @param {Child} text @param {Child[]} actions */
export const setting = (title, text, ...actions) =>
  div("setting", div("", h("strong", {}, title), div("muted", text)), div("actions", ...actions));

/** @param {Child} text @param {Tone} [tone] */
export const badge = (text, tone = "") => span(`badge ${tone}`, text);

/** @param {Child[]} text */
export const muted = (...text) => span("muted", ...text);

/** @param {string} text */
export const empty = (text) => div("empty", text);

/** @param {string} address @param {Child[]} content */
export const link = (address, ...content) => h("a", { href: address }, ...content);

/** @param {({label: string, href: string, current: boolean, count?: number} | false)[]} entries */
export const tabs = (entries) =>
  h(
    "nav",
    { class: "tabs", "aria-label": "Parts of this page" },
    entries
      .filter((entry) => entry !== false)
      .map(({ label, href, current, count }) =>
        h(
          "a",
          { href, "aria-current": current ? "page" : null },
          label,
          count ? badge(count.toLocaleString()) : null,
        ),
      ),
  );

/** @param {([string, Child] | false)[]} pairs */
export const facts = (pairs) =>
  h(
    "dl",
    { class: "facts" },
    pairs
      .filter((pair) => pair !== false)
      .map(([term, value]) => div("", h("dt", {}, term), h("dd", {}, value))),
  );

/** @param {string} label @param {Child} value @param {Child} [detail] */
export const stat = (label, value, detail) =>
  div("stat", div("muted", label), div("stat-value", value), h("small", {}, detail));

/** @param {number} value @param {number} max @param {string} label */
export const meter = (value, max, label) => h("progress", { value, max, "aria-label": label });
