/** Requests to the JSON API, and the token that they carry. */

import { noteServerTime } from "./clock.js";

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */
/** @typedef {{query?: Query, body?: unknown, etag?: string, signal?: AbortSignal,
 *   confirms?: string, timeoutMs?: number}} Options */

const TOKEN = "ud-token";
// A request that the server is asked to hold gets its `wait` on top of these.
const READ_TIMEOUT_MS = 20_000;
const WRITE_TIMEOUT_MS = 60_000;
const POLL_TIMEOUT_MS = 5000;
const FIRST_STEPS = ["password-change-required", "enrolment-required"];

/** @type {(reason?: unknown) => void} */
let sessionEnded = () => {};

/** @type {(warning: string) => Promise<boolean>} */
let confirmLastAdmin = async () => false;

/** How to ask whether a write may take away the last admin. @param {typeof confirmLastAdmin} ask */
export function onLastAdmin(ask) {
  confirmLastAdmin = ask;
}

export class ApiError extends Error {
  /** @param {number} status @param {string} code @param {string} message */
  constructor(status, code, message) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** The token is shared between tabs, so that an object's link opens in a new one.
 * @param {string} token */
export const setToken = (token) => localStorage.setItem(TOKEN, token);

export const hasToken = () => localStorage.getItem(TOKEN) !== null;

/** @param {typeof sessionEnded} listener */
export function onSessionEnd(listener) {
  sessionEnded = listener;
  // Another tab has signed out, or signed in as someone else.
  addEventListener("storage", (event) => event.key === TOKEN && location.reload());
}

/** @param {unknown} [reason] */
export function endSession(reason) {
  localStorage.removeItem(TOKEN);
  sessionEnded(reason);
}

/** A template tag that keeps each value within one segment of a path.
 * @param {TemplateStringsArray} parts @param {string[]} values */
export const at = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** @param {Query} query */
export function queryText(query) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text && `?${text}`;
}

/** Resolves once the whole answer is here, so that the time limit covers its body.
 * @param {string} address @param {RequestInit} init @param {number} timeoutMs */
async function exchange(address, { signal, ...init }, timeoutMs) {
  const timeout = AbortSignal.timeout(timeoutMs);
  try {
    const either = AbortSignal.any(signal ? [signal, timeout] : [timeout]);
    const response = await fetch(address, { ...init, signal: either, cache: "no-store" });
    noteServerTime(response);
    const body = await response.arrayBuffer();
    return new Response(body.byteLength ? body : null, response);
  } catch (error) {
    if (signal?.aborted) throw error;
    const within = timeout.aborted ? ` within ${Math.round(timeoutMs / 1000)} seconds` : "";
    const doubt = init.method === "GET" ? "" : " It may still have done this, so check first.";
    throw new ApiError(0, "unreachable", `The server did not answer${within}.${doubt}`);
  }
}

/** @param {string} method @param {string} path @param {Options} [options]
 * @returns {Promise<Response>} */
export async function request(method, path, options = {}) {
  const { query = {}, body, etag, signal, confirms } = options;
  const { timeoutMs = method === "GET" ? READ_TIMEOUT_MS : WRITE_TIMEOUT_MS } = options;
  const headers = new Headers();
  const token = path.startsWith("login") ? null : localStorage.getItem(TOKEN);
  if (token) headers.set("authorization", `Bearer ${token}`);
  if (etag) headers.set("if-match", etag);
  if (confirms) headers.set("ud-confirm", confirms);
  if (method !== "GET") headers.set("prefer", "return=minimal");
  if (body !== undefined) headers.set("content-type", "application/json");
  const response = await exchange(
    `/api/${path}${queryText(query)}`,
    { method, headers, signal, body: JSON.stringify(body) },
    timeoutMs + 1000 * Number(query.wait ?? 0),
  );
  if (response.ok) return response;
  if (response.status === 401 && token && token === localStorage.getItem(TOKEN)) {
    endSession("Your session has ended. Sign in again to carry on.");
  }
  const refused = await refusal(response);
  if (refused.code === "last-admin" && !confirms && (await confirmLastAdmin(refused.message))) {
    return request(method, path, { ...options, confirms: refused.code });
  }
  // The page starts again, and asks for what is needed.
  if (FIRST_STEPS.includes(refused.code)) location.reload();
  throw refused;
}

/** The records API has no codes, and a proxy may not answer in JSON at all.
 * @param {Response} response */
async function refusal(response) {
  const { error, message } = await response.json().catch(() => ({}));
  return message
    ? new ApiError(response.status, error, message)
    : new ApiError(response.status, String(response.status), error ?? response.statusText);
}

/** @param {string} path @param {Query} [query] @param {AbortSignal} [signal] */
export const get = async (path, query, signal) =>
  (await request("GET", path, { query, signal })).json();

/** For what is shown as live. It gives up early, so that a hung node does not pass for a well one.
 * @param {string} path */
export const poll = async (path) =>
  (await request("GET", path, { timeoutMs: POLL_TIMEOUT_MS })).json();

/** @param {string} method @param {string} path @param {unknown} [body] @param {string} [etag] */
export async function send(method, path, body, etag) {
  const response = await request(method, path, { body, etag });
  return response.status === 204 ? null : response.json();
}

/** A page of a list whose cursor comes in a header.
 * @param {string} path @param {Query} query
 * @returns {Promise<{items: any[], next: string | null}>} */
export async function getPage(path, query) {
  const response = await request("GET", path, { query });
  return { items: await response.json(), next: response.headers.get("next-cursor") };
}

/** For `catch`: what is absent, or hidden from the caller, becomes null.
 * @param {unknown} error */
export function nullIfAbsent(error) {
  if (error instanceof ApiError && error.status === 404) return null;
  throw error;
}
