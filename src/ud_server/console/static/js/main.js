/** Decides between the sign-in page and the console itself. */

import { ApiError, get, onSessionEnd, send, setToken } from "./core/api.js";
import { session } from "./core/session.js";
import { showShell } from "./shell/shell.js";
import { showSignIn } from "./shell/sign-in.js";
import { applyTheme } from "./shell/theme.js";

let screen = new AbortController();

function nextScreen() {
  screen.abort();
  screen = new AbortController();
  return screen.signal;
}

/** @param {unknown} [reason] an error, or a sentence */
function signIn(reason) {
  nextScreen();
  showSignIn(enter, reason);
}

async function enter() {
  session.me = await get("whoami");
  showShell(nextScreen());
}

async function start() {
  const secret = new URLSearchParams(location.hash.slice(1)).get("link");
  try {
    if (secret !== null) {
      history.replaceState(null, "", "#/");
      setToken((await send("POST", "login/link", { secret })).token);
    }
    await enter();
  } catch (error) {
    const isStranger = secret === null && error instanceof ApiError && error.status === 401;
    signIn(isStranger ? undefined : error);
  }
}

applyTheme();
onSessionEnd(signIn);
addEventListener("hashchange", () => location.hash.startsWith("#link=") && start());
start();
