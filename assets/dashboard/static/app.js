// The server draws every page. This fetches them, and keeps the one on show up to date.

import * as drafts from "./drafts.js";
import { send } from "./forms.js";
import { morph } from "./morph.js";
import { call, follow } from "./server.js";
import * as session from "./session.js";
import { toast } from "./toasts.js";

const PAUSE_MS = 200; // the least between two redraws
const PULSE_MS = 3000; // files change, and dialogs open, with no event to say so
const CLOCK_MS = 60_000; // times age
const DOUBLE_CLICK = { ms: 700, pixels: 12 };
const STOPPED = "The server has stopped. This page comes back when it does.";

const root = document.documentElement;
const app = () => document.getElementById("app");
const address = () => location.pathname + location.search;
const signInPage = app();
let shown = null; // the address that the page was drawn for
let listening = null;
let isDrawing = false;
let isStale = false;
let pulse = null;
let lastClick = null;

async function draw() {
  const [asked, token] = [address(), localStorage.token];
  const answer = await call(asked, { headers: { Accept: "text/html" } });
  const text = await answer.text();
  if (asked !== address() || token !== localStorage.token) return;
  if (answer.status === 401) return session.end("That sign-in has expired, or was revoked.");
  if (!answer.headers.get("Content-Type").includes("html")) return toast(JSON.parse(text).error, { failed: true });
  const page = new DOMParser().parseFromString(text, "text/html");
  document.title = page.title;
  if (asked === shown) {
    drafts.across(() => morph(app(), page.getElementById("app")));
    return;
  }
  app().replaceWith(page.getElementById("app"));
  drafts.restore();
  if (shown) document.getElementById("main").focus({ preventScroll: true });
  scrollTo(0, 0);
  shown = asked;
  listen();
}

// However fast events come, one redraw runs at a time, and one more follows the last of them.
async function redraw() {
  isStale = true;
  if (isDrawing) return;
  isDrawing = true;
  while (isStale && localStorage.token) {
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

async function takePulse() {
  if (!localStorage.token) return;
  const before = pulse;
  pulse = await call("/pulse").then((answer) => answer.text(), () => STOPPED);
  if (pulse === STOPPED && before === STOPPED) clear(STOPPED);
  else if (pulse !== STOPPED && (pulse !== before || !shown)) redraw();
}

function clear(reason) {
  listening?.abort();
  shown = null;
  document.title = "Sign in · apiary";
  document.getElementById("toasts").replaceChildren();
  if (app() !== signInPage) app().replaceWith(signInPage);
  document.getElementById("reason").textContent = reason;
  root.classList.add("asks-to-sign-in");
}

// `stays` is for a link that only shows more of the same page.
function go(url, stays) {
  if (url !== location.href) history[stays ? "replaceState" : "pushState"](null, "", url);
  if (stays) shown = address();
  return draw().catch(unreachable);
}

function unreachable() {
  toast("The server does not answer. `apiary dashboard` starts it.", { failed: true });
}

function switchTheme() {
  const now = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark");
  localStorage.theme = root.dataset.theme = now === "dark" ? "light" : "dark";
}

// The first click may have put something else under the pointer.
function isSecondClick(event) {
  if (!event.detail || !event.target.closest("a, button")) return false;
  const { timeStamp, clientX, clientY } = lastClick ?? {};
  const isNear = Math.hypot(event.clientX - clientX, event.clientY - clientY) < DOUBLE_CLICK.pixels;
  if (isNear && event.timeStamp - timeStamp < DOUBLE_CLICK.ms) return true;
  lastClick = event;
  return false;
}

addEventListener("click", (event) => {
  if (isSecondClick(event)) return event.preventDefault();
  const link = event.target.closest("a[href]");
  const url = link && new URL(link.getAttribute("href"), location);
  const isPlain = !(event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);
  if (isPlain && url?.origin === location.origin && !url.hash) {
    event.preventDefault();
    go(url.href, "stays" in link.dataset);
  }
  const ticksAll = event.target.closest("[data-tick-all]");
  for (const box of ticksAll?.form.elements ?? []) if (box.type === "checkbox" && !box.checked) box.click();
  if (event.target.closest("[data-theme-switch]")) switchTheme();
  if (event.target.closest("[data-sign-out]")) session.signOut();
});

addEventListener("submit", async (event) => {
  const form = event.target;
  event.preventDefault();
  if ("api" in form.dataset) {
    const isDone = await send(form, event.submitter).catch(unreachable);
    if (isDone && form.dataset.next) go(new URL(form.dataset.next, location).href);
    else redraw();
  } else if ("go" in form.dataset) {
    go(`${location.origin}${location.pathname}?${new URLSearchParams(new FormData(form))}`);
  } else {
    session.begin(form.elements.token.value.trim());
    form.reset();
  }
});

addEventListener("keydown", (event) => {
  const { key, ctrlKey, metaKey, repeat, target } = event;
  if (key === "Enter" && repeat && target.matches("button")) event.preventDefault();
  if (key === "Enter" && (ctrlKey || metaKey)) target.form?.requestSubmit(target.form.querySelector("button:not([type])"));
});

addEventListener("popstate", () => shown && address() !== shown && draw().catch(unreachable));
addEventListener("focus", () => shown && redraw());
document.addEventListener("visibilitychange", () => {
  listen();
  if (!document.hidden) redraw();
});
setInterval(takePulse, PULSE_MS);
setInterval(() => document.hidden || root.classList.contains("cut-off") || redraw(), CLOCK_MS);
session.watch({
  onBegin() {
    shown = null;
    draw().catch(() => clear(STOPPED));
  },
  onEnd: clear,
});
