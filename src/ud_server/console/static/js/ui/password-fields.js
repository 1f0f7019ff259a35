/** The fields in which passwords and codes are typed. */

import { field, input } from "./forms.js";

/** `read` gives nothing where the field is not needed.
 * @param {boolean} isNeeded */
export function currentPassword(isNeeded) {
  const box = input({ type: "password", required: true, autocomplete: "current-password" });
  return {
    element: isNeeded && field("Current password", box),
    read: () => (isNeeded ? box.value : undefined),
  };
}

/** `read` throws if the two differ.
 * @param {number | null | undefined} minLength */
export function newPassword(minLength) {
  const box = () => input({ type: "password", required: true, autocomplete: "new-password" });
  const [password, again] = [box(), box()];
  const hint = `At least ${minLength} characters. A few unrelated words make a good one.`;
  function read() {
    if (password.value !== again.value) throw new Error("The two passwords differ.");
    return password.value;
  }
  return { elements: [field("New password", password, hint), field("Repeat it", again)], read };
}

export const codeInput = () =>
  input({ required: true, autocomplete: "one-time-code", autocapitalize: "none" });
