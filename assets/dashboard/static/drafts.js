// What is typed into a form stays, through redraws, other pages and reloads, until it is sent.
// A draft has the fields that the person has changed, by name, and what each said before. Each tab
// has its own.

import { toast } from "./toasts.js";

const PREFIX = "draft ";
const ORPHANS = `${PREFIX}with no form`;
const secrets = new Map(); // for a vault's forms, which must leave nothing on the disk

const keyOf = (form) => `${PREFIX}${form.dataset.api} ${form.id}`;
const forms = () => [...document.querySelectorAll("form[data-api][id]")];
const isText = (field) => field.matches("textarea, input:not([type=checkbox], [type=password])");

export function of(form) {
  const stored = "secret" in form.dataset ? secrets.get(form) : sessionStorage[keyOf(form)];
  return { fields: {}, before: {}, ...JSON.parse(stored ?? "{}") };
}

export function save(form, draft) {
  if ("secret" in form.dataset) secrets.set(form, JSON.stringify(draft));
  else if (Object.keys(draft.fields).length) sessionStorage[keyOf(form)] = JSON.stringify(draft);
  else sessionStorage.removeItem(keyOf(form));
}

export function fieldsNamed(form, name) {
  return [...form.elements].filter((field) => field.name === name);
}

// Checkboxes of one name give a list.
export function valueOf(form, name) {
  const fields = fieldsNamed(form, name);
  if (fields[0]?.type !== "checkbox") return fields[0]?.value;
  return fields.filter((box) => box.checked).map((box) => box.value);
}

// Whatever was typed on since `sent` was taken stays.
export function settle(form, sent) {
  const { fields, before } = of(form);
  for (const field of [...form.elements].filter((each) => each.name)) {
    const isAsSent = JSON.stringify(fields[field.name]) === JSON.stringify(sent[field.name]);
    if (isAsSent && !("stays" in field.dataset)) delete fields[field.name];
    if (field.name in sent) delete before[field.name];
  }
  save(form, { fields, before });
  form.reset();
  fill(form);
}

// The present text of each changed field that someone else has changed too.
export function overtaken(form) {
  const { fields, before } = of(form);
  const changed = [...form.elements].filter(({ name }) => name in fields && name in before);
  return changed.filter((x) => x.defaultValue !== before[x.name]).map((x) => x.defaultValue);
}

export function restore() {
  forms().forEach(fill);
  const quote = sessionStorage[ORPHANS];
  if (quote && document.querySelector("#toasts textarea")?.value !== quote) {
    const onClose = () => sessionStorage.removeItem(ORPHANS);
    toast("What you were writing about has changed or gone. Your text:", { quote, onClose });
  }
}

// Runs a redraw. If that takes a form away, its text is handed to the person.
export function across(redraw) {
  const before = forms();
  redraw();
  const still = new Set(forms().map(keyOf));
  for (const form of before.filter((each) => !still.has(keyOf(each)) && !each.ariaBusy)) {
    const typed = [...form.elements].filter((field) => isText(field) && of(form).fields[field.name]);
    if (typed.length && !("secret" in form.dataset)) {
      const texts = [sessionStorage[ORPHANS], ...typed.map((field) => field.value)];
      sessionStorage[ORPHANS] = texts.filter(Boolean).join("\n\n");
      save(form, { fields: {} });
    }
    secrets.delete(form);
  }
  restore();
}

export function discardAll() {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(PREFIX)) sessionStorage.removeItem(key);
  secrets.clear();
}

function fill(form) {
  for (const [name, value] of Object.entries(of(form).fields)) {
    for (const field of fieldsNamed(form, name)) {
      if (field.type === "checkbox") field.checked = value.includes(field.value);
      else if (field.matches("select")) choose(field, value);
      else if (field.value !== value) field.value = value;
    }
    const folded = form.closest("details:not([data-filled])");
    if (folded) Object.assign(folded, { open: true }).dataset.filled = "";
  }
}

// A choice that is no longer offered must not turn into another one.
function choose(select, value) {
  if (![...select.options].some((option) => option.value === value)) {
    select.add(Object.assign(new Option(`${value} (no longer here)`, value), { className: "missing" }));
  }
  select.value = value;
}

addEventListener("input", ({ target: field }) => {
  const { form, name } = field;
  if (!form?.matches("[data-api][id]")) return;
  const draft = of(form);
  draft.fields[name] = valueOf(form, name);
  if (isText(field)) draft.before[name] ??= field.defaultValue;
  if (isText(field) && field.value === field.defaultValue) delete draft.fields[name];
  save(form, draft);
});
