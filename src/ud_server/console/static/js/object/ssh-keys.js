/** An account's SSH keys, by comment and fingerprint. */

import { attributeOf } from "../core/objects.js";
import { session } from "../core/session.js";
import { button } from "../ui/buttons.js";
import { ask } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { field } from "../ui/forms.js";
import { card, empty, setting } from "../ui/layout.js";
import { showMore } from "../ui/tables.js";
import { valuePages } from "./attribute.js";
import { replaceValue } from "./value-writes.js";

const SSH_KEY = "Std-sshPublicKey";
const KEY_LINE = /(?:^|\s)((?:ssh|ecdsa|sk)-\S+)\s+(AAAA[A-Za-z0-9+/]+=*)(?:\s+(.*))?$/;

/** As `ssh-keygen -l` prints it. @param {string} base64 */
async function fingerprint(base64) {
  const bytes = Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
  const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  return `SHA256:${btoa(String.fromCharCode(...hash)).replace(/=+$/, "")}`;
}

/** A certificate's fingerprint is that of the key inside it, and an old value may be no key at all.
 * @param {string} line */
async function describe(line) {
  const [, type, base64, comment] = line.trim().match(KEY_LINE) ?? [];
  const print = type && !type.includes("-cert-") && (await fingerprint(base64).catch(() => ""));
  return { name: comment || type || "Key", detail: print || `${line.slice(0, 80)}…` };
}

/** @param {import("./page.js").Subject} subject */
export async function sshKeysCard({ object, schema, rights }) {
  const definition = schema.attributes.find(({ name }) => name === SSH_KEY);
  if (!definition) return null;
  const servesSelf = definition.selfService && object.id === session.me.id;
  if (definition.withheld && !servesSelf) return card("SSH keys", empty("Hidden from you."));
  const mayWrite = servesSelf || rights.write;

  const add = () => {
    const box = h("textarea", { rows: 5, required: true, spellcheck: "false", class: "mono" });
    ask({
      title: "Add an SSH key",
      body: field("Public key", box, "The one line of a file such as ~/.ssh/id_ed25519.pub."),
      action: "Add",
      submit: () => replaceValue(object, definition, undefined, { value: box.value.trim() }),
    });
  };

  /** @param {Api.ValuePayload} held */
  const row = async (held) => {
    const { name, detail } = await describe(held.value);
    const remove = () =>
      ask({
        title: `Remove ${name}?`,
        body: h("p", {}, "Hosts that ask this directory for keys will stop accepting it."),
        action: "Remove",
        danger: true,
        submit: () => replaceValue(object, definition, held, undefined),
      });
    const options = { style: "destructive", label: `Remove the SSH key ${name}` };
    const print = h("code", { class: "fingerprint" }, detail);
    return setting(name, print, mayWrite && button("Remove", remove, options));
  };

  const { values, next } = attributeOf(object, SSH_KEY);
  const list = h("div", {}, await Promise.all(values.map(row)));
  const more = showMore(next, valuePages(object.id, SSH_KEY), async (items) =>
    list.append(...(await Promise.all(items.map(row)))),
  );
  return card(
    "SSH keys",
    values.length ? [list, more] : empty("There is no SSH key."),
    mayWrite && button("Add an SSH key", add, { icon: "add", style: "small" }),
  );
}
