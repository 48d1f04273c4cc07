// Signing in and out. All of a browser's tabs share one token, and follow it together.

import * as drafts from "./drafts.js";
import { call } from "./server.js";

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

// Drafts stay, since nobody chose this.
export function end(reason) {
  localStorage.reason = reason;
  localStorage.removeItem("token");
  show();
}

export async function signOut() {
  await revoke(localStorage.token);
  drafts.discardAll();
  end("You have signed out.");
}

function revoke(token) {
  return call("/api/session", { method: "DELETE", token }).catch(() => {});
}

function show() {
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
