// HTTP and WebSocket client. URLs are relative, so the page works under any path prefix.

import { loadValue, saveValue } from "./storage.js";

const TOKEN_STORAGE_KEY = "wsbridge.token";
const RECONNECT_DELAY_MILLISECONDS = 1000;
const HEARTBEAT_TIMEOUT_MILLISECONDS = 8000; // the server's heartbeat interval is 2 s

/** A failed request, with a user-facing `message`. `response` is undefined on a network error. */
export class RequestError extends Error {
  constructor(message, response) {
    super(message);
    this.status = response?.status;
    // Home Assistant's ingress also returns 401, without this header, when its session expires.
    this.needsToken = response?.headers.get("WWW-Authenticate") === "Bearer";
  }
}

export const getToken = () => loadValue(TOKEN_STORAGE_KEY);

/** Store `candidate` if the server accepts it. Otherwise throw, and keep the current token. */
export async function signIn(candidate) {
  const token = candidate.trim().replace(/[^ -~]/g, "?"); // fetch throws on non-Latin-1 headers
  await sendRequest("GET", "access", undefined, { token }).catch((error) => {
    throw error.needsToken ? new RequestError("The token is invalid.") : error;
  });
  saveValue(TOKEN_STORAGE_KEY, token);
}

/** Delete the token, and reload to discard all text. */
export function signOut() {
  saveValue(TOKEN_STORAGE_KEY, "");
  location.reload();
}

// Fires when another tab signs in or out.
addEventListener("storage", ({ key }) => key === TOKEN_STORAGE_KEY && location.reload());

/** An aborted `signal` must have a user-facing string as its reason. */
export async function sendRequest(method, path, body, { token = getToken(), signal } = {}) {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  const options = { method, headers, signal, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new RequestError(signal?.reason ?? "wsbridge cannot be reached.");
  });
  if (response.ok) return response;
  const isPlainText = response.headers.get("Content-Type")?.startsWith("text/plain");
  throw new RequestError(
    isPlainText ? await response.text() : `Error ${response.status}.`,
    response,
  );
}

export const requestJson = async (...requestArguments) =>
  (await sendRequest(...requestArguments)).json();

/** The token is sent as a subprotocol, since a WebSocket takes no headers. */
export function openSocket(path) {
  const hexToken = [...getToken()]
    .map((character) => character.charCodeAt(0).toString(16))
    .join("");
  const url = new URL(`api/${path}`, location.href).href.replace(/^http/, "ws");
  return new WebSocket(url, hexToken ? ["wsbridge", `token.${hexToken}`] : ["wsbridge"]);
}

/** Wrap `operation` so that all calls made while it runs result in one further run. */
export function coalesceCalls(operation) {
  let isRunning = false;
  let isPending = false;
  return async () => {
    isPending = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isPending) {
        isPending = false;
        await operation();
      }
    } finally {
      isRunning = false;
    }
  };
}

/** A reconnecting WebSocket that reports changed state keys and each disconnect. */
export class LiveConnection {
  #socket;
  #timer;
  #view = "";

  constructor({ onChanges, onDisconnect }) {
    this.onChanges = onChanges;
    this.onDisconnect = onDisconnect;
  }

  /** Request only the state keys that `view` renders. */
  subscribe(view) {
    this.#view = view;
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(view);
  }

  open() {
    this.#close();
    const socket = openSocket("live");
    socket.onopen = () => socket.send(this.#view);
    socket.onclose = () => this.#diagnoseDisconnect();
    socket.onmessage = ({ data }) => {
      this.#resetHeartbeatTimer();
      this.onChanges(JSON.parse(data));
    };
    this.#socket = socket;
    this.#resetHeartbeatTimer();
  }

  #close() {
    clearTimeout(this.#timer);
    if (!this.#socket) return;
    this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close();
  }

  #resetHeartbeatTimer() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.onDisconnect(new RequestError("The connection to wsbridge timed out."));
      this.open();
    }, HEARTBEAT_TIMEOUT_MILLISECONDS);
  }

  /** The WebSocket API hides the handshake's HTTP status, so get it with an HTTP request. */
  async #diagnoseDisconnect() {
    const socket = this.#socket;
    const error = await sendRequest("GET", "access").then(
      () => new RequestError("The live connection was lost."),
      (requestError) => requestError,
    );
    if (socket !== this.#socket) return;
    this.#close();
    if (!error.needsToken)
      this.#timer = setTimeout(() => this.open(), RECONNECT_DELAY_MILLISECONDS);
    this.onDisconnect(error);
  }
}
