// The list of items: selecting by mouse and by keyboard, and adding the selection to what a dialog sends.

import { listenForKeys } from "./shortcuts.js";

const byId = (id) => document.getElementById(id);
const boxes = () => [...document.querySelectorAll(".selects")];
const rows = () => [...document.querySelectorAll(".selectable")];
const focusedRow = () => document.activeElement.closest(".selectable");

const selected = new Set(); // kept here, since an action on one item replaces its row
let everything = false; // that matches, on every page
let lastClicked = null;

function show() {
  if (!byId("selection")) return;
  for (const box of boxes()) box.checked = selected.has(box.value);
  const count = everything ? byId("matches").dataset.count : selected.size;
  const items = `${Number(count).toLocaleString("en")} item${Number(count) === 1 ? "" : "s"}`;
  byId("select-page").checked = selected.size === boxes().length;
  byId("select-page").indeterminate = selected.size > 0 && selected.size < boxes().length;
  byId("selected").textContent = everything ? "Selected all" : selected.size ? `Selected ${selected.size} of` : "";
  if (byId("select-all")) byId("select-all").textContent = everything ? "Select none" : "Select all";
  for (const place of document.querySelectorAll("[data-selected]")) place.textContent = count === undefined ? "all that match" : items;
  for (const button of document.querySelectorAll("[data-opens]")) button.disabled = !selected.size;
}

function select(some, ticked, all = false) {
  for (const box of some) selected[ticked ? "add" : "delete"](box.value);
  everything = all;
  show();
}

document.addEventListener("click", (event) => {
  const { target } = event;
  if (target.id === "select-page") select(boxes(), target.checked);
  if (target.id === "select-all") select(boxes(), !everything, !everything);
  if (!target.matches(".selects")) return;
  const at = boxes().indexOf(target);
  const from = event.shiftKey ? (lastClicked ?? at) : at;
  select(boxes().slice(Math.min(from, at), Math.max(from, at) + 1), target.checked);
  lastClicked = at;
});

function move(step) {
  const row = focusedRow() ? rows()[rows().indexOf(focusedRow()) + step] : rows()[0];
  if (!row) return;
  const target = row.querySelector(".ruling") ?? row; // whose digits tick labels
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
}

function selectMore() {
  if (selected.size < boxes().length) return select(boxes(), true);
  const all = !everything && Boolean(byId("select-all"));
  select(boxes(), all, all);
}

// With nothing selected, an action is for the item that has the focus.
function act(_event, button) {
  if (!selected.size) focusedRow()?.querySelector(".selects").click();
  button?.click();
}

listenForKeys({
  j: () => move(1),
  k: () => move(-1),
  x: () => focusedRow()?.querySelector(".selects").click(),
  a: selectMore,
  q: act,
  l: act,
  e: act,
  "/": () => byId("filters").elements.q.select(),
});

document.addEventListener("formdata", ({ target, formData }) => {
  if (target.id === "filters") {
    for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
  } else if (target.matches(".sends-selection")) {
    formData.set(...(everything ? ["everything", "true"] : ["item_ids", [...selected].join()]));
  }
});

// A cost that is shown must be that of what is chosen now.
document.addEventListener("opened", ({ target }) => target.closest("dialog").querySelector(".plan")?.replaceChildren());
document.addEventListener("input", ({ target }) => target.closest("dialog")?.querySelector(".confirms")?.remove());
document.addEventListener("submit", ({ target }) => target.closest("#export-dialog")?.close());

let actedOn = null;
document.addEventListener("htmx:before:request", ({ detail }) => {
  const source = detail.ctx.sourceElement;
  if (source.closest("form")) actedOn = source.closest(".selectable")?.id;
});

document.addEventListener("htmx:after:swap", ({ detail }) => {
  show();
  if (detail.ctx.sourceElement.id === "matches") return;
  document.querySelector("dialog[open] .confirms button")?.focus();
  if (document.activeElement === document.body) byId(actedOn)?.focus({ preventScroll: true });
});

show();
