// Sends a form to the JSON API. These attributes say how; a button's take the place of its form's.
//
//   data-api, data-method   where to
//   data-body               fixed fields, as JSON
//   data-changes            send only the fields that were changed, so that others' edits stay
//   data-once               a retry must not repeat it
//   data-confirm            a question to ask first
//   data-then               requests to make afterwards, as JSON
//   data-done, data-undo    what to say of it, and the requests that take it back
//   data-as, on a field     lines, number or flag, if it is not text

import * as drafts from "./drafts.js";
import { call } from "./server.js";
import { toast } from "./toasts.js";

const READERS = {
  lines: (text) => text.split("\n").map((line) => line.trim()).filter(Boolean),
  number: Number,
  flag: (ticked) => ticked.length > 0,
  optional: (text) => text || undefined,
};

// Resolves to whether it was done.
export async function send(form, button) {
  const how = { ...form.dataset, ...button?.dataset };
  if (form.ariaBusy || (how.confirm && !confirm(how.confirm))) return false;
  const draft = drafts.of(form);
  if (drafts.overtaken(form).some((now) => !confirm(`This was changed meanwhile to:\n\n${now}\n\nReplace that with yours?`))) return false;
  const undo = how.undo?.replace('["$turn"]', `[${document.getElementById("app").dataset.turn}]`);
  const fixed = [form, button].map((each) => JSON.parse(each?.dataset.body ?? "{}"));
  const body = JSON.stringify(Object.assign(fieldsOf(form, draft), ...fixed));
  form.ariaBusy = "true";
  try {
    const headers = "once" in how ? { "Idempotency-Key": keyFor(form, draft, body) } : {};
    let answer = await request(how.api, how.method, body, headers);
    for (const next of JSON.parse(how.then ?? "[]")) {
      if (answer.ok) answer = await request(next.api, next.method, JSON.stringify(next.body ?? {}));
    }
    if (answer.ok) drafts.settle(form, draft.fields);
    if (answer.ok && "changes" in how) form.closest("details")?.removeAttribute("open");
    const { error, message, warnings = [] } = await answer.json();
    const told = [error ?? (how.done || message), ...warnings].join(" ");
    toast(told, { failed: !answer.ok, undo: answer.ok && undo && JSON.parse(undo) });
    return answer.ok;
  } finally {
    form.ariaBusy = null;
  }
}

function request(url, method, body, headers = {}) {
  return call(url, { method: method || "POST", body, headers: { ...headers, "Content-Type": "application/json" } });
}

function fieldsOf(form, draft) {
  const named = [...form.elements].filter((field) => field.name);
  const sent = named.filter((field) => !("changes" in form.dataset) || field.name in draft.fields);
  const read = ({ name, dataset }) => (READERS[dataset.as] ?? ((x) => x))(drafts.valueOf(form, name));
  return Object.fromEntries(sent.map((field) => [field.name, read(field)]));
}

// The same for as long as the same thing is being sent, even across a reload.
function keyFor(form, draft, body) {
  if (draft.sent !== body) {
    draft.sent = body;
    draft.key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    drafts.save(form, draft);
  }
  return draft.key;
}
