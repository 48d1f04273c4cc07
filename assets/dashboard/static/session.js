// Signing in and out. All of a browser's tabs share one token, and follow it together.

import * as drafts from "./drafts.js";
import { call } from "./server.js";

const SIGNED_OUT = "You have signed out.";

let page;

export function watch(handlers) {
  page = handlers;
  addEventListener("storage", ({ key }) => (key === "token" || !key) && show());
  addEventListener("hashchange", () => location.hash.startsWith("#pass=") && usePass());
  if (location.hash.startsWith("#pass=")) usePass();
  else show();
}

export function begin(token) {
  const former = localStorage.token;
  localStorage.token = token;
  localStorage.removeItem("reason");
  if (former && former !== token) revoke(former); // or signing out would leave it working
  show();
}

export function end(reason) {
  localStorage.reason = reason;
  localStorage.removeItem("token");
  show();
}

export async function signOut() {
  await revoke(localStorage.token);
  end(SIGNED_OUT);
}

function revoke(token) {
  return call("/api/session", { method: "DELETE", token }).catch(() => {});
}

function show() {
  if (localStorage.reason === SIGNED_OUT) drafts.discardAll(); // they outlast any other end
  if (localStorage.token) page.onBegin();
  else page.onEnd(localStorage.reason ?? "");
}

async function usePass() {
  const token = location.hash.match(/^#pass=(\w*)/)[1];
  history.replaceState(null, "", location.pathname + location.search);
  const answer = await call("/api/session", { method: "POST", token }).catch(() => null);
  if (answer?.ok) begin((await answer.json()).token);
  else if (localStorage.token) show();
  else end("That link was used already, or is too old.");
}
