// What all pages but the labelling screen share: showing why a request failed, and a few conveniences in forms.

const pageErrors = () => document.getElementById("page-errors");

function errorsFor(source) {
  return source.closest("form")?.querySelector(".errors") ?? pageErrors();
}

function report(source, message) {
  const errors = errorsFor(source);
  const isNew = errors.textContent !== message;
  errors.textContent = message;
  if (message && isNew) errors.scrollIntoView({ block: "nearest" });
}

// htmx would swap an error into the page, and what was typed would be lost.
document.addEventListener("htmx:after:request", (event) => {
  const { response, text, sourceElement } = event.detail.ctx;
  if (response.status < 400) return report(sourceElement, "");
  event.preventDefault();
  const isOurs = response.headers.get("Content-Type") === "application/json";
  report(sourceElement, isOurs ? JSON.parse(text).detail : `The server answered with error ${response.status}.`);
});

document.addEventListener("htmx:error", (event) => {
  const source = event.detail.ctx?.sourceElement;
  if (source) report(source, "The server cannot be reached. Nothing on this page is lost.");
});

// In a question, {name} stands for what is chosen in the form's list of that name.
document.addEventListener("htmx:confirm", ({ detail: { ctx } }) => {
  ctx.confirm = ctx.confirm.replace(/{(\w+)}/g, (_, name) => ctx.sourceElement.elements[name].selectedOptions[0].text);
});

const isEdited = (field) =>
  field.type === "checkbox" ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;
const editable = () => [...document.querySelectorAll(".edits-only input")];

document.addEventListener("htmx:config:request", (event) => {
  const { sourceElement, request } = event.detail.ctx;
  // A form of many rows sends only what was edited, so it undoes nobody else's change.
  if (sourceElement.matches(".edits-only")) {
    for (const field of editable()) if (!isEdited(field)) request.body.delete(field.name);
  }
  // Another form's reply would reload the page, and those edits would be lost.
  if (sourceElement.matches(".after-saving") && editable().some(isEdited)) {
    event.preventDefault();
    report(sourceElement, "Save your changes above first.");
  }
});

// What the user chose in a file's preview, by control. The preview is replaced whenever the file is read again.
const kept = new Map();
const keyOf = (control) => (control.type === "checkbox" ? `${control.name} ${control.value}` : control.name);

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-kept]")) kept.set(keyOf(target), target.type === "checkbox" ? target.checked : target.value);
});

function restoreChoices() {
  for (const control of document.querySelectorAll("[data-kept]")) {
    if (kept.has(keyOf(control))) control[control.type === "checkbox" ? "checked" : "value"] = kept.get(keyOf(control));
  }
}

// Enter in one of these fields means "read it again", and not "import it".
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches(".controls input")) return;
  event.preventDefault();
  event.target.blur();
  event.target.focus();
});

document.addEventListener("htmx:before:request", (event) => {
  if (event.target.type !== "file") return;
  // A file that is refused must not leave the one before it standing in the form.
  document.getElementById("preview").replaceChildren();
  kept.clear();
});

// Some choices need one label an item. One that is chosen when it is taken away gives way to the default.
function offerWhatFits() {
  const multiple = document.getElementById("multiple");
  for (const choice of document.querySelectorAll("[data-one-label]")) {
    const control = choice.querySelector("input") ?? choice;
    choice.hidden = control.disabled = multiple?.checked ?? false;
    if (choice.hidden && control.selected) control.closest("select").selectedIndex = 0;
    if (choice.hidden && control.checked) control.checked = false;
  }
  const { strategy, ask_about: plain } = multiple?.form.elements ?? {};
  if (multiple?.checked && !strategy.value && !plain.value) plain.value = "auto";
  // A new project of several labels gets a shortlist, unless the admin has said otherwise.
  const shortlist = multiple?.closest("#preview") && multiple.form.elements.shortlist;
  if (shortlist && !shortlist.dataset.chosen) shortlist.checked = multiple.checked;
}

document.addEventListener("change", ({ target }) => {
  if (target.name === "shortlist") target.dataset.chosen = "true";
});

document.addEventListener("DOMContentLoaded", offerWhatFits);
document.addEventListener("change", ({ target }) => target.id === "multiple" && offerWhatFits());

document.addEventListener("htmx:after:swap", () => {
  restoreChoices();
  offerWhatFits();
  const file = document.querySelector(".preview")?.dataset.name;
  const name = document.querySelector("input[name=name]");
  if (file && name && !name.value) name.value = file.replace(/\.[^.]*(\.gz)?$/, "");
});

document.addEventListener("click", async (event) => {
  const { labels, copy } = event.target.dataset;
  if (labels) document.querySelector("[name=labels]").value = labels;
  if (copy) {
    const field = document.querySelector(copy);
    field.select();
    // The clipboard is there only over HTTPS or on localhost. Elsewhere the text is left selected.
    if (navigator.clipboard) await navigator.clipboard.writeText(field.value);
    event.target.textContent = navigator.clipboard ? "Copied" : "Press Ctrl+C";
  }
});

document.addEventListener("change", (event) => {
  if (["ask_about", "kind"].includes(event.target.name)) event.target.form.elements.strategy.value = "";
});

document.addEventListener("DOMContentLoaded", () => {
  if (location.search !== "?saved") return;
  document.getElementById("saved").textContent = "Saved.";
  history.replaceState(null, "", location.pathname);
  setTimeout(() => document.getElementById("saved").replaceChildren(), 3000);
});
