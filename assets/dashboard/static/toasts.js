// Notices at the foot of the page. Failures, and text that would otherwise be lost, stay until closed.

const SHOWN_MS = 12_000;

const make = (tag, fields) => Object.assign(document.createElement(tag), fields);

export function toast(text, { failed, undo, quote, onClose } = {}) {
  const note = make("div", { className: failed ? "failed" : quote ? "kept" : "done" });
  const parts = text.split("`").map((part, at) => (at % 2 ? make("code", { textContent: part }) : part));
  note.appendChild(make("p", { tabIndex: failed ? 0 : -1 })).append(...parts);
  if (quote) note.append(make("textarea", { value: quote, readOnly: true, ariaLabel: "Your text" }));
  if (undo) {
    const form = note.appendChild(make("form"));
    const [{ body = {}, ...first }, ...rest] = [undo].flat();
    Object.assign(form.dataset, first, { body: JSON.stringify(body), then: JSON.stringify(rest), done: "That is undone." });
    form.append(make("button", { textContent: "Undo" }));
  }
  note.append(make("button", { textContent: "Close", onclick: () => (note.remove(), onClose?.()) }));
  const tray = document.getElementById("toasts");
  tray.querySelector(quote ? ".kept" : ".done, .failed")?.remove();
  tray.append(note);
  if (!failed && !quote) setTimeout(() => note.matches(":hover, :focus-within") || note.remove(), SHOWN_MS);
}

// The notice is at the end of the page, which is far for someone who has only a keyboard.
addEventListener("keydown", (event) => {
  const isUndo = event.key === "z" && (event.ctrlKey || event.metaKey);
  if (isUndo && !event.target.matches("input, textarea")) document.querySelector("#toasts form")?.requestSubmit();
});
