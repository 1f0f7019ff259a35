/** The bar above every page. */

import { at, endSession, get, hasToken, send } from "../core/api.js";
import { leafOf } from "../core/objects.js";
import { go, objectHref } from "../core/routes.js";
import { session } from "../core/session.js";
import { button } from "../ui/buttons.js";
import { div, fill, h, span } from "../ui/dom.js";
import { openMenu } from "../ui/menu.js";
import { SECTIONS } from "./sections.js";
import { otherTheme, switchTheme } from "./theme.js";

async function signOut() {
  try {
    await send("POST", "logout");
  } finally {
    history.replaceState(null, "", "#/");
    endSession();
  }
}

/** @param {HTMLElement} anchor */
function accountMenu(anchor) {
  const { id } = session.me;
  openMenu(anchor, [
    !!id && { label: "My entry", run: () => go(objectHref(id)) },
    !!id && { label: "Password and keys", run: () => go(objectHref(id, "credentials")) },
    { label: `Use the ${otherTheme()} theme`, run: switchTheme },
    hasToken() && { label: "Sign out", run: signOut },
  ]);
}

/** With several nodes open in several tabs, it matters which one this is. */
async function machineName() {
  /** @type {Api.NodeStatus} */
  const { machine } = await get("node");
  return machine && (await get(at`objects/${machine.object}`)).name;
}

export function createHeader() {
  const { me } = session;
  const node = h("span", { class: "badge node-name", title: "The node that you are talking to" });
  if (me.rootAdmin)
    machineName().then(
      (name) => fill(node, name),
      () => {},
    );
  const links = [...SECTIONS]
    .filter(([, { label, offered }]) => label && (offered?.(me) ?? true))
    .map(([name, { label }]) => h("a", { href: `#/${name}` }, label));
  const who = me.path ? leafOf(me.path) : "Admin";
  const logo = h("img", { src: "/console/icon.svg", alt: "", width: 26, height: 26 });
  const element = div(
    "top-bar",
    div("brand", logo, span("", "Universal Directory"), node),
    h("nav", { "aria-label": "Sections" }, links),
    button(who, accountMenu, { style: "quiet account", icon: "user", label: `Account: ${who}` }),
  );

  /** @param {string} section */
  function markCurrent(section) {
    for (const link of links) link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
    links.find((link) => link.ariaCurrent)?.scrollIntoView({ block: "nearest", inline: "center" });
  }
  return { element, markCurrent };
}
