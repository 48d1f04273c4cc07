// What is typed into a form stays, through redraws, other pages and reloads, until it is sent.
// A draft has the fields that the person has changed, by name.

import { toast } from "./toasts.js";

const PREFIX = "draft ";
const secrets = new Map(); // for a vault's forms, which must leave nothing on the disk

const keyOf = (form) => `${PREFIX}${form.dataset.api} ${form.id}`;
const forms = () => [...document.querySelectorAll("form[data-api][id]")];
const isText = (field) => field.matches("textarea, input:not([type=checkbox], [type=password])");

export function of(form) {
  const stored = "secret" in form.dataset ? secrets.get(form) : localStorage[keyOf(form)];
  return { fields: {}, ...JSON.parse(stored ?? "{}") };
}

export function save(form, draft) {
  if ("secret" in form.dataset) secrets.set(form, JSON.stringify(draft));
  else if (Object.keys(draft.fields).length) localStorage[keyOf(form)] = JSON.stringify(draft);
  else localStorage.removeItem(keyOf(form));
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
  const { fields } = of(form);
  for (const field of [...form.elements].filter((each) => each.name)) {
    const isAsSent = JSON.stringify(fields[field.name]) === JSON.stringify(sent[field.name]);
    if (isAsSent && !("stays" in field.dataset)) delete fields[field.name];
  }
  save(form, { fields });
  form.reset();
  fill(form);
}

export function restore() {
  forms().forEach(fill);
}

// Runs a redraw. If that takes a form away, its text is handed to the person.
export function across(redraw) {
  const before = forms();
  redraw();
  const still = new Set(forms().map(keyOf));
  for (const form of before.filter((each) => !still.has(keyOf(each)) && !each.ariaBusy)) {
    const typed = [...form.elements].filter((field) => isText(field) && of(form).fields[field.name]);
    if (typed.length && !("secret" in form.dataset)) {
      toast("What you were writing about is gone or decided. Your text:", { quote: typed.map((x) => x.value).join("\n") });
    }
    secrets.delete(form);
  }
  restore();
}

export function discardAll() {
  for (const key of Object.keys(localStorage)) if (key.startsWith(PREFIX)) localStorage.removeItem(key);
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
  if (isText(field) && field.value === field.defaultValue) delete draft.fields[name];
  save(form, draft);
});
