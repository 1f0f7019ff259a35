/** Decides between the sign-in page and the console itself. */

import { ApiError, get, onLastAdmin, onSessionEnd, send, setToken } from "./core/api.js";
import { session } from "./core/session.js";
import { showFirstStep, showInvitation } from "./shell/first-steps.js";
import { showShell } from "./shell/shell.js";
import { showSignIn } from "./shell/sign-in.js";
import { applyTheme } from "./shell/theme.js";
import { agrees } from "./ui/dialogs.js";
import { showProblem } from "./ui/feedback.js";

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
  const signal = nextScreen();
  if (session.me.mustFirst) await showFirstStep(session.me, enter);
  else showShell(signal);
}

/** Returns the refusal, if there is one. @param {string} secret */
function followLink(secret) {
  history.replaceState(null, "", "#/");
  return send("POST", "login/link", { secret }).then(
    ({ token }) => setToken(token),
    (error) => error,
  );
}

async function start() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const [secret, invitation] = [fragment.get("link"), fragment.get("invitation")];
  if (invitation !== null) {
    nextScreen();
    return showInvitation(invitation).catch((error) => {
      history.replaceState(null, "", "#/");
      signIn(error);
    });
  }
  const refusal = secret === null ? undefined : await followLink(secret);
  try {
    await enter();
    if (refusal) showProblem(refusal);
  } catch (error) {
    signIn(error instanceof ApiError && error.status === 401 ? refusal : error);
  }
}

applyTheme();
onSessionEnd(signIn);
onLastAdmin((warning) =>
  agrees("Take away the last admin?", `Warning: ${warning}.`, "Take away the last admin"),
);
addEventListener("hashchange", () => /^#(link|invitation)=/.test(location.hash) && start());
start();
