/** The browser's side of WebAuthn. */

/** @param {() => Promise<Credential | null>} ceremony */
async function credentialFrom(ceremony) {
  if (!globalThis.PublicKeyCredential?.parseCreationOptionsFromJSON)
    throw new Error("Passkeys need a recent browser, and the console at https or on localhost.");
  try {
    return { .../** @type {PublicKeyCredential} */ (await ceremony()).toJSON() };
  } catch (error) {
    const name = error instanceof DOMException && error.name;
    if (name === "NotAllowedError") throw new Error("No passkey was given.");
    if (name === "InvalidStateError") throw new Error("This device already has your passkey.");
    throw error;
  }
}

/** @param {any} options the server's */
export const makePasskey = (options) =>
  credentialFrom(() =>
    navigator.credentials.create({
      publicKey: PublicKeyCredential.parseCreationOptionsFromJSON(options),
    }),
  );

/** @param {any} options the server's */
export const signWithPasskey = (options) =>
  credentialFrom(() =>
    navigator.credentials.get({
      publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(options),
    }),
  );
