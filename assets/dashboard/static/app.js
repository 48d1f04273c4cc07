// The server draws every page. This signs in, fetches pages, sends forms and listens for changes.

import { morph } from "./morph.js";
import { call, follow } from "./server.js";

const PAUSE_MS = 200; // the least between two redraws
const CLOCK_MS = 15_000; // times age, and files change, with no event to say so
const TOAST_MS = { done: 4000, failed: 10_000 };

const root = document.documentElement;
const app = () => document.getElementById("app");
const address = () => location.pathname + location.search;
let shown = null; // the address that the page was drawn for
let listening = null;
let isDrawing = false;
let isStale = false;

async function draw() {
  const asked = address();
  const answer = await call(asked);
  if (answer.status === 401) return signOut("That token is unknown, expired or revoked.");
  if (!answer.headers.get("Content-Type").includes("html")) return report(answer);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  if (asked !== address()) return;
  document.title = page.title;
  if (asked === shown) return morph(app(), page.getElementById("app"));

  app().replaceWith(page.getElementById("app"));
  if (shown) document.getElementById("main").focus({ preventScroll: true });
  scrollTo(0, 0);
  shown = asked;
  listen();
}

// However fast events come, one redraw runs at a time, and one more follows the last of them.
async function redraw() {
  isStale = true;
  if (isDrawing || !localStorage.token) return;
  isDrawing = true;
  while (isStale) {
    isStale = false;
    const began = performance.now();
    await draw().catch(() => root.classList.add("cut-off"));
    await new Promise((wake) => setTimeout(wake, Math.max(PAUSE_MS, performance.now() - began)));
  }
  isDrawing = false;
}

// A browser allows six connections to a server, so a tab that is not seen gives its own up.
function listen() {
  listening?.abort();
  if (document.hidden || !shown) return;
  listening = new AbortController();
  follow(app().dataset.seq, listening.signal, {
    onEvent({ project }) {
      if (!project || ["", project].includes(app().dataset.project)) redraw();
    },
    onLink(isUp) {
      if (isUp && root.classList.contains("cut-off")) redraw();
      root.classList.toggle("cut-off", !isUp);
    },
  });
}

function go(url) {
  if (url !== location.href) history.pushState(null, "", url);
  return draw().catch(unreachable);
}

async function send(form, button) {
  const { api, method = "POST", confirm: question } = form.dataset;
  if (form.ariaBusy || (question && !confirm(question))) return;
  const fixed = [form, button].map((each) => JSON.parse(each?.dataset.body ?? "{}"));
  const body = JSON.stringify(Object.assign(Object.fromEntries(new FormData(form)), ...fixed));
  form.ariaBusy = "true";
  try {
    const answer = await call(api, { method, body, headers: { "Content-Type": "application/json" } });
    if (answer.ok) form.reset();
    await report(answer);
    redraw();
  } catch {
    unreachable();
  }
  form.ariaBusy = null;
}

async function report(answer) {
  const { error, message, warnings = [] } = await answer.json();
  toast([error ?? message, ...warnings].join(" "), answer.ok ? "done" : "failed");
}

function unreachable() {
  toast("The server does not answer. `apiary dashboard` starts it.", "failed");
}

function toast(text, outcome) {
  const note = Object.assign(document.createElement("p"), { textContent: text, className: outcome });
  document.getElementById("toasts").replaceChildren(note);
  setTimeout(() => note.remove(), TOAST_MS[outcome]);
}

function signOut(reason) {
  localStorage.removeItem("token");
  if (shown) return location.reload();
  root.classList.add("asks-to-sign-in");
  if (reason) toast(reason, "failed");
}

async function signIn() {
  const pass = location.hash.match(/^#pass=(\w+)$/)?.[1];
  if (pass) {
    history.replaceState(null, "", address());
    const answer = await call("/api/session", { method: "POST", token: pass });
    if (answer.ok) localStorage.token = (await answer.json()).token;
    else if (!localStorage.token) return signOut("That link was used already, or is too old.");
  }
  if (localStorage.token) await draw();
  else signOut();
}

function switchTheme() {
  const now = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark");
  localStorage.theme = root.dataset.theme = now === "dark" ? "light" : "dark";
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  const isPlain = !(event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);
  if (link && isPlain && !link.hash) {
    event.preventDefault();
    go(link.href);
  }
  if (event.target.closest("[data-theme-switch]")) switchTheme();
  if (event.target.closest("[data-sign-out]")) {
    call("/api/session", { method: "DELETE" }).finally(signOut);
  }
});

addEventListener("submit", (event) => {
  const form = event.target;
  event.preventDefault();
  if ("api" in form.dataset) {
    send(form, event.submitter);
  } else if ("go" in form.dataset) {
    go(`${location.origin}${location.pathname}?${new URLSearchParams(new FormData(form))}`);
  } else {
    localStorage.token = form.elements.token.value.trim();
    draw().catch(unreachable);
  }
});

addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) target.form?.requestSubmit(target.form.querySelector("button"));
});

addEventListener("popstate", () => shown && address() !== shown && draw().catch(unreachable));
addEventListener("hashchange", () => location.hash.startsWith("#pass=") && signIn());
document.addEventListener("visibilitychange", () => {
  listen();
  if (!document.hidden) redraw();
});
setInterval(() => document.hidden || root.classList.contains("cut-off") || redraw(), CLOCK_MS);
signIn().catch(unreachable);
