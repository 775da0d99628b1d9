// The ticked labels, where an item can have several.

const byId = (id) => document.getElementById(id);
const isTicked = (button) => button.getAttribute("aria-pressed") === "true";
const set = (button, ticked) => button.setAttribute("aria-pressed", ticked);
const task = () => byId("screen").dataset;

let inOrder = []; // the ticked buttons, so that a new one goes last and the others keep their place
let draft = {}; // the open task's labels, kept while the person looks at an earlier one
let resumed = false; // the ticks are the draft's, and have not been touched since

const labels = () => inOrder.filter((button) => button.dataset.id);

function chip(button) {
  const made = byId("chip").content.firstElementChild.cloneNode(true);
  made.dataset.id = button.dataset.id;
  made.title = made.firstElementChild.textContent = button.dataset.label;
  made.setAttribute("aria-label", `Untick ${button.dataset.label}`);
  return made;
}

function fit() {
  const chosen = byId("chosen");
  chosen?.classList.remove("crowded");
  chosen?.classList.toggle("crowded", chosen.offsetHeight > chosen.parentElement.offsetHeight + 1);
}

function show() {
  byId("chosen").replaceChildren(...labels().map(chip));
  byId("tray").dataset.state = !inOrder.length ? "empty" : labels().length ? "labels" : "none";
  byId("confirm").setAttribute("aria-disabled", !inOrder.length);
  fit();
}

export const announce = (words) => (byId("announced").textContent = words); // to a screen reader
export const inUse = () => Boolean(byId("tray"));
export const areResumed = () => resumed;
export const last = () => inOrder.at(-1);
export const labelButton = (id) => document.querySelector(`.labels [data-id="${id}"]`);

// Called when the panel has been replaced.
export function watch() {
  inOrder = [];
  if (!inUse()) return;
  resumed = task().state === "ready" && draft.task === task().task;
  const ticked = resumed ? draft.ids.map(labelButton) : [...document.querySelectorAll('[data-action="tick"]')].filter(isTicked);
  inOrder = ticked.filter(Boolean); // a label may have been merged or deleted meanwhile
  for (const button of inOrder) set(button, true);
  show();
}

// "No label applies" and the labels exclude each other.
export function toggle(button) {
  const ticked = !isTicked(button);
  const stays = (other) => other !== button && other.dataset.id && button.dataset.id;
  for (const other of inOrder) set(other, false);
  inOrder = [...inOrder.filter(stays), ...(ticked ? [button] : [])];
  for (const each of inOrder) set(each, true);
  if (task().state === "ready") draft = { task: task().task, ids: labels().map(({ dataset }) => dataset.id) };
  resumed = false;
  show();
  announce(`${button.dataset.label}: ${ticked ? "ticked" : "unticked"}. ${inOrder.length} ticked in all.`);
}

export const tickAll = (buttons) => buttons.filter((button) => !isTicked(button)).forEach(toggle);

// The values of an answer, or undefined while nothing is ticked.
export function given() {
  if (!inOrder.length) return;
  if (!labels().length) return { no_label: true };
  return { labels: labels().map(({ dataset }) => dataset.label), label_ids: labels().map(({ dataset }) => dataset.id) };
}

export function sayNothingIsTicked() {
  byId("tray").dataset.state = "missing";
  announce(byId("missing").textContent);
}

addEventListener("resize", fit);
