// The labelling screen: keys, and sending each answer until the server has it.

import * as finder from "./finder.js";
import { Outbox } from "./outbox.js";

const POLL_MS = { waiting: 1000, finished: 10000 };
const MAX_PAUSE_MS = 5000;

const byId = (id) => document.getElementById(id);
const panel = byId("panel");
const outbox = new Outbox(panel.dataset.outbox);
const next = { method: "POST", url: panel.dataset.next };
let busy = false;
let shownAt = 0;
let poll;

function trouble(message, { signIn = false } = {}) {
  byId("trouble").firstElementChild.textContent = message;
  byId("trouble").lastElementChild.hidden = !signIn;
}

// Gives the status, which is 0 if no whole reply came, and the text.
async function attempt({ method, url, values }) {
  let reply = { status: 0 };
  const note = ({ detail: { ctx } }) => (reply = { status: ctx.response.status, text: ctx.text });
  panel.addEventListener("htmx:after:request", note);
  await htmx.ajax(method, url, { source: panel, target: panel, swap: "innerMorph", values });
  panel.removeEventListener("htmx:after:request", note);
  return reply;
}

async function untilAnswered(request) {
  const kept = request.values ? "Your answer is kept, and will be sent by itself." : "";
  for (let pause = 500; ; pause = Math.min(pause * 2, MAX_PAUSE_MS)) {
    const reply = await attempt(request);
    if (reply.status === 401) trouble(`You are signed out. ${kept}`, { signIn: true });
    else if ([0, 408, 429].includes(reply.status) || reply.status >= 500) trouble(`The server cannot be reached. ${kept || "Trying again."}`);
    else return reply;
    await new Promise((resume) => setTimeout(resume, pause));
  }
}

function refusal({ status, text }) {
  if (status === 404) return "This is no longer open to you. Reload the page, or ask an admin.";
  try {
    return JSON.parse(text).detail;
  } catch {
    return `The server refused that (error ${status}).`;
  }
}

function settle() {
  const screen = byId("screen");
  screen.reset();
  if (document.activeElement.matches("#panel input")) document.activeElement.blur();
  byId("stage").scrollTop = 0;
  shownAt = performance.now();
  const wait = POLL_MS[screen.dataset.state];
  if (wait) poll = setTimeout(() => run(next), wait);
}

async function run(request) {
  busy = true;
  panel.dataset.busy = "";
  clearTimeout(poll);
  const notice = request === next && byId("note")?.matches(".bad") ? byId("note").cloneNode(true) : null;
  if (request.values) outbox.put(request);
  const reply = await untilAnswered(request);
  outbox.remove(request);
  trouble(reply.status < 400 ? "" : refusal(reply));
  if (reply.status < 400) settle();
  if (reply.status === 404 && request.values) poll = setTimeout(() => run(next), 3000); // its file may have been removed
  // Why an answer was not saved stays up until the next key, however often the page polls.
  if (notice) byId("note").replaceWith(notice);
  delete panel.dataset.busy;
  busy = false;
}

function press(button) {
  if (busy || !button || button.disabled) return;
  const { send, show, label, id, open } = button.dataset;
  const screen = byId("screen").dataset;
  if (show) return run({ method: "GET", url: show });
  if (open) return Object.assign(byId(open), { hidden: false }).focus();
  if (send === "comment") return run({ method: "POST", url: screen.flag, values: { comment: button.value } });
  if (send === "proposal" && !button.value.trim()) return;
  if (!send) return run({ ...next });
  if (send === "skip") return run({ method: "POST", url: screen.skip, values: {} });
  if (label && panel.querySelector("#item img")?.complete === false) return; // nobody has seen it yet
  const given = label ? { label, label_id: id } : send === "proposal" ? { proposal: button.value } : { rejected: true, reason: byId("reason").value };
  const seconds = ((performance.now() - shownAt) / 1000).toFixed(2);
  button.classList.add("sending");
  return run({ method: "POST", url: screen.answer, values: { ...given, seconds, version: screen.version } });
}

// Digits go by position, so they need no Shift on AZERTY. Letters go by what is on the key, if it is a Latin one.
function keyName({ code, key }) {
  if (/^(Digit|Numpad)\d$/.test(code)) return code;
  return /^[a-z]$/i.test(key) ? `Key${key.toUpperCase()}` : key.length === 1 && !/\p{L}/u.test(key) ? "" : code;
}

function whileTyping(event) {
  const finding = event.target.id === "find";
  if (event.key === "Escape") {
    event.target.value = "";
    event.target.blur();
    if (finding) finder.filter("");
    if (event.target.dataset.send) event.target.hidden = true;
  } else if (event.key === "Enter") {
    if (!event.repeat) press(finding ? finder.highlighted() : event.target.dataset.send ? event.target : byId("reject"));
  } else if (finding && ["ArrowDown", "ArrowUp"].includes(event.key)) {
    finder.move(event.key === "ArrowDown" ? 1 : -1);
  } else return;
  event.preventDefault();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.altKey || event.metaKey || event.isComposing) return;
  if (event.target.matches("input, textarea, select")) return whileTyping(event);
  if (event.repeat && event.target.matches("#panel button") && event.key === "Enter") return event.preventDefault();
  const name = keyName(event);
  const button = name && panel.querySelector(`[data-keys~="${name}"]`);
  if (byId("find") && !button?.dataset.label && /^\p{L}$/u.test(event.key)) {
    if (!busy) byId("find").focus(); // the letter then lands in it
  } else if (button) {
    event.preventDefault();
    if (!event.repeat) press(button);
  } else if (name === "KeyR" && !busy) {
    event.preventDefault();
    byId("reason")?.focus();
  }
});

// The second half of a double click would land on the next item.
panel.addEventListener("click", (event) => event.detail < 2 && press(event.target.closest("button")));
panel.addEventListener("input", (event) => event.target.id === "find" && finder.filter(event.target.value));
panel.addEventListener("submit", (event) => event.preventDefault());

for (const request of outbox.all()) await run(request);
if (panel.dataset.start) {
  history.replaceState(null, "", location.pathname);
  await run({ method: "GET", url: panel.dataset.start });
}
if (!byId("screen")) await run(next);
