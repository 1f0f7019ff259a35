/** The bar above every page. */

import { ApiError, at, endSession, get, hasToken, request } from "../core/api.js";
import { leafOf } from "../core/objects.js";
import { go, objectHref } from "../core/routes.js";
import { session } from "../core/session.js";
import { button } from "../ui/buttons.js";
import { div, fill, h, span } from "../ui/dom.js";
import { openMenu } from "../ui/menu.js";
import { SECTIONS } from "./sections.js";
import { otherTheme, switchTheme } from "./theme.js";

const SIGN_OUT_TIMEOUT_MS = 5000;
const NOT_SIGNED_OUT =
  "The server did not end your session. This browser has forgotten it, but a copy of its token " +
  "would work for up to 8 hours. Changing your password ends it.";

/** The token is dropped whatever happens, since the next person may be about to sit down. */
async function signOut() {
  const failure = await request("POST", "logout", { timeoutMs: SIGN_OUT_TIMEOUT_MS }).then(
    () => undefined,
    (error) =>
      error instanceof ApiError && error.status === 401 ? undefined : new Error(NOT_SIGNED_OUT),
  );
  history.replaceState(null, "", "#/");
  endSession(failure);
}

/** @param {HTMLElement} anchor */
function accountMenu(anchor) {
  const { id } = session.me;
  openMenu(anchor, [
    !!id && { label: "My entry", run: () => go(objectHref(id)) },
    !!id && { label: "Password and keys", run: () => go("#/account") },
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
