// The labelling screen: what each button does, and showing the panel that the server sends back.

import * as boxes from "./labelling/boxes.js";
import * as clicks from "./labelling/clicks.js";
import * as finder from "./labelling/finder.js";
import * as keys from "./labelling/keys.js";
import * as notices from "./labelling/notices.js";
import * as outbox from "./labelling/outbox.js";
import * as scrolling from "./labelling/scrolling.js";
import * as server from "./labelling/server.js";
import * as stage from "./labelling/stage.js";
import * as ticks from "./labelling/ticks.js";

const POLL_MS = { waiting: 1000, finished: 10000 };
const DOUBLED_SECONDS = 1; // an Enter so soon after ticks came back by themselves was meant for the earlier item

const byId = (id) => document.getElementById(id);
const panel = byId("panel");
const screen = () => byId("screen").dataset;
const post = (url, values) => ({ method: "POST", url, values });
const askForNext = () => server.send(post(panel.dataset.next));
let poll;
let shownHtml;

// One thing at a time. The screen takes no press meanwhile.
async function whileBusy(work) {
  panel.dataset.busy = "";
  clearTimeout(poll);
  await work();
  delete panel.dataset.busy;
  schedulePoll();
}

// A hidden tab does not ask, since it would take an item and a unit of the budget from someone who is there.
function schedulePoll() {
  const wait = POLL_MS[byId("screen")?.dataset.state];
  if (!wait) return;
  poll = setTimeout(() => (document.hidden ? schedulePoll() : whileBusy(async () => show(await askForNext()))), wait);
}

// Every element is new, so nothing of the last item lingers: no focus, scroll position, image or typed text.
function show({ panel: html }) {
  if (!html) return panel.replaceChildren(byId("no-access").content.cloneNode(true));
  if (html === shownHtml && !screen().task) return; // still waiting
  const hadFocus = panel.contains(document.activeElement);
  panel.innerHTML = shownHtml = html;
  stage.watch();
  scrolling.watch();
  ticks.watch();
  if (screen().task || hadFocus) stage.focus();
  if (screen().task) stage.bringIntoView();
}

const keepFlag = () => outbox.keep(post(screen().flag, { comment: boxes.text("comment") }));

// Leaves the item, by a request that is kept or by a function that asks for a panel. A typed flag is sent first.
function leave({ request, ask }) {
  const flag = boxes.text("comment") && keepFlag();
  const kept = request && outbox.keep(request);
  boxes.closeAll();
  return whileBusy(async () => {
    const flagged = flag && !(await outbox.deliver(flag)).refusal;
    const revisiting = kept && screen().state === "past";
    const reply = await (kept ? outbox.deliver(kept, revisiting ? { revisiting } : {}) : ask());
    show(reply.panel ? reply : await askForNext());
    if (flagged) byId("note")?.append(" Your flag on the last item was sent.");
  });
}

async function askForPast(url) {
  const reply = await server.send({ method: "GET", url });
  if (reply.refusal) notices.refusal(`That item cannot be shown. ${reply.refusal}`);
  return reply;
}

function answer(button, pressedAt, given) {
  if (!stage.wasAnswerableAt(pressedAt)) return;
  button.classList.add("sending");
  const { version, newestLabel } = screen();
  const values = { ...given, seconds: stage.secondsShown().toFixed(2), version, newest_label_id: newestLabel };
  leave({ request: post(screen().answer, values) });
}

function tick(button, pressedAt) {
  if (!stage.wasAnswerableAt(pressedAt)) return;
  ticks.toggle(button);
  const found = finder.field()?.value || finder.highlighted();
  if (found) finder.clear();
  if (found || document.activeElement !== button) stage.focus(); // someone who goes by Tab keeps their place
}

// A typed proposal goes with the ticked labels.
function confirm(button, pressedAt) {
  if (ticks.areResumed() && stage.secondsShown() < DOUBLED_SECONDS) return;
  const proposal = boxes.text("proposal");
  if (ticks.given()) answer(button, pressedAt, { ...ticks.given(), ...(proposal && { proposal }) });
  else if (stage.wasAnswerableAt(pressedAt)) ticks.sayNothingIsTicked();
}

// What the person has ticked is never dropped: the suggested labels join it, and wait to be confirmed.
function accept(button, pressedAt) {
  const suggested = JSON.parse(button.dataset.ids).map(ticks.labelButton);
  if (!ticks.inUse()) return ACTIONS.label(suggested[0], pressedAt);
  if (!stage.wasAnswerableAt(pressedAt)) return;
  const hadTicks = ticks.given();
  ticks.tickAll(suggested.length ? suggested : [byId("no-label")]);
  if (!hadTicks) confirm(button, pressedAt);
}

// By a button's data-action.
const ACTIONS = {
  label: (button, at) => answer(button, at, { label: button.dataset.label, label_id: button.dataset.id }),
  tick,
  untick: (chip, at) => tick(ticks.labelButton(chip.dataset.id), at),
  confirm,
  accept,
  reject: (button, at) => answer(button, at, { rejected: true, reason: boxes.text("reason") }),
  reason: (button, at) => boxes.text("reason") && ACTIONS.reject(button, at),
  proposal: (button, at) => boxes.text("proposal") && answer(button, at, { ...ticks.given(), proposal: boxes.text("proposal") }),
  skip: () => leave({ request: post(screen().skip, {}) }),
  next: () => leave({ ask: askForNext }),
  back: (button) => leave({ ask: () => askForPast(button.dataset.url) }),
  scroll: () => scrolling.byKey("PageDown"),
  open: (button) => boxes.toggle(button.dataset.box),
  comment() {
    const flag = keepFlag();
    boxes.close("comment");
    whileBusy(async () => {
      if (!(await outbox.deliver(flag)).refusal) byId("note").textContent = "Flagged for a reviewer. Thank you.";
    });
  },
};

function press(button, pressedAt) {
  if (button && !button.disabled && !("busy" in panel.dataset)) ACTIONS[button.dataset.action](button, pressedAt);
}

keys.listen(press);
clicks.listen(panel, press);
panel.addEventListener("input", (event) => event.target === finder.field() && finder.filter());
panel.addEventListener("submit", (event) => event.preventDefault());

whileBusy(async () => {
  await outbox.resume();
  const reply = panel.dataset.start ? await askForPast(panel.dataset.start) : {};
  history.replaceState(null, "", location.pathname);
  show(reply.panel ? reply : await askForNext());
});
