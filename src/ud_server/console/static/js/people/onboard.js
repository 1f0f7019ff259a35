/** The one form that takes a new colleague from nothing to an invitation link. */

import { get } from "../core/api.js";
import { go, objectHref } from "../core/routes.js";
import { session, writersGrants } from "../core/session.js";
import { summaryOf } from "../core/summaries.js";
import { valueControl } from "../object/controls.js";
import { invite } from "../object/credentials-tab.js";
import { iconButton } from "../ui/buttons.js";
import { ask } from "../ui/dialogs.js";
import { div, fill } from "../ui/dom.js";
import { showProblem } from "../ui/feedback.js";
import { field, input } from "../ui/forms.js";
import { badge } from "../ui/layout.js";
import { picker, placePicker } from "../ui/picker.js";
import { sendBatch } from "./bulk.js";

/** It starts at the root, or for a delegate at the first container that they can write to. */
export async function newcomersPlace() {
  if (session.me.rootAdmin) return placePicker("Place", await get("root", { limit: 1 }));
  const writable = writersGrants();
  const places = await Promise.all(writable.map(({ on }) => summaryOf(on.id)));
  const first = places.findIndex((place) => place && place.class !== "group");
  return placePicker("Place", writable[first]?.on);
}

function groupsControl() {
  /** @type {Map<string, string>} */
  const paths = new Map();
  const chips = div("chips");
  const finder = picker({ label: "Groups", classes: ["group"], required: false, chosen: add });

  function draw() {
    const chip = (/** @type {[string, string]} */ [id, path]) =>
      badge([path, iconButton("close", `Leave out ${path}`, () => paths.delete(id) && draw())]);
    fill(chips, [...paths].map(chip));
  }

  /** @param {string} id */
  function add(id) {
    const box = /** @type {HTMLInputElement} */ (finder.element.querySelector("input"));
    paths.set(id, box.value);
    box.value = "";
    draw();
  }
  return {
    element: [field("Groups (optional)", finder.element), chips],
    read: () => [...paths].map(([id, path]) => ({ id, path })),
  };
}

/** @param {string} label */
const timeControl = (label) => valueControl({ name: label, syntax: "timestamp" }, { label });

export async function onboard() {
  const [given, surname] = [input({ autofocus: true }), input()];
  const name = input({ required: true });
  const login = input({ required: true, autocapitalize: "none" });
  const email = input({ inputmode: "email", autocapitalize: "none" });
  const [starts, ends] = [timeControl("Starts"), timeControl("Ends")];
  const [place, groups] = [await newcomersPlace(), groupsControl()];
  for (const box of [given, surname]) {
    // The default shows only until the user types a name of their own.
    box.addEventListener("input", () => {
      name.defaultValue = `${given.value.trim()} ${surname.value.trim()}`.trim();
    });
  }

  function create() {
    const typed = {
      givenName: given.value,
      surname: surname.value,
      "Std-uid": login.value,
      email: email.value,
      "Std-accountStarts": starts.read(),
      "Std-accountExpires": ends.read(),
    };
    const held = Object.entries(typed).filter(([, text]) => text.trim());
    const attributes = Object.fromEntries(
      held.map(([key, text]) => [key, [{ value: text.trim() }]]),
    );
    const user = { parent: place.read(), name: name.value.trim(), class: "user", attributes };
    const add = [{ value: "$0" }];
    const joins = groups.read().map(({ id }) => ({ op: "edit", id, attribute: "member", add }));
    return sendBatch(
      [{ op: "create", ...user }, ...joins],
      [{ path: user.name }, ...groups.read()],
    );
  }

  ask({
    title: "Onboard a person",
    body: [
      div("side-by-side", field("Given name", given), field("Surname", surname)),
      div("side-by-side", field("Name in the directory", name), field("Login", login)),
      field("Email (optional)", email),
      field("Place", place.element),
      ...groups.element,
      div(
        "side-by-side",
        field("Starts (optional)", starts.element),
        field("Ends (optional)", ends.element),
      ),
    ],
    action: "Create and invite",
    submit: async () => {
      const [{ id }] = (await create()).results;
      // The account exists now, so the form must not be sent again.
      await invite(id).catch((error) => {
        error.message = `The account was made, but you got no invitation link: ${error.message}`;
        showProblem(error);
      });
      go(objectHref(id, "credentials"));
    },
  });
}
