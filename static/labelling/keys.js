// Which button a key presses.

import * as boxes from "./boxes.js";
import * as finder from "./finder.js";
import * as scrolling from "./scrolling.js";
import * as stage from "./stage.js";
import * as ticks from "./ticks.js";

const IME_KEY_CODE = 229; // Safari ends a composition before it reports the Enter that ended it
const SCROLLING_KEYS = ["ArrowDown", "ArrowUp", "PageDown", "PageUp", "Home", "End", " "];

// Digits go by position, so they need no Shift on AZERTY. Letters go by what is on the key, if it is a Latin one.
function keyName({ code, key, shiftKey }) {
  const isCharacter = /^[\p{L}\d]$/u.test(key);
  const isAtADigit = /^Digit\d$/.test(code) && !shiftKey; // a Czech layout has + there
  if (["=", "+"].includes(key) && !isAtADigit) return "Equal"; // most layouts have one of the two without Shift
  if (key === "Dead" || (shiftKey && !isCharacter)) return "";
  if (/^Numpad/.test(code) && key.length > 1) return ""; // with Num Lock off, these keys scroll
  if (/^(Digit|Numpad)\d$/.test(code)) return code;
  if (key === "-" || code === "Minus") return "Minus";
  if (/^[a-z]$/i.test(key)) return `Key${key.toUpperCase()}`;
  return key.length === 1 && !isCharacter ? "" : code;
}

const isLetter = (key) => /^\p{L}$/u.test(key);
const confirmButton = () => document.getElementById("confirm");

function numberedBy(event) {
  const digit = !isLetter(event.key) && keyName(event).match(/^(?:Digit|Numpad)(\d)$/);
  return digit && finder.numbered(digit[1]);
}

// The button that a key presses while the person is in the search field, if any.
function foundBy(event) {
  if (event.key !== "Enter") return numberedBy(event);
  return finder.highlighted() ?? (event.target.value.trim() ? null : confirmButton());
}

function whileTyping(event, press) {
  const { key, target } = event;
  const finding = target === finder.field();
  const found = finding && foundBy(event);
  if (found) {
    if (!event.repeat) press(found, event.timeStamp);
  } else if (key === "Escape") {
    if (finding) finder.clear();
    else boxes.close(target.id);
    stage.focus();
  } else if (key === "Enter") {
    if (!finding) press(target.nextElementSibling, event.timeStamp);
  } else if (finding && ["ArrowDown", "ArrowUp"].includes(key)) {
    finder.move(key === "ArrowDown" ? 1 : -1);
  } else if (["PageDown", "PageUp"].includes(key)) {
    scrolling.byKey(key);
  } else return;
  event.preventDefault();
}

function buttonFor(event) {
  if (event.key === "Enter") return !event.shiftKey && !event.target.closest("a, button, summary") && confirmButton();
  if (event.key === "Backspace" && ticks.inUse()) return ticks.last();
  const name = keyName(event);
  if (finder.isNumbering() && /\d$/.test(name)) return numberedBy(event);
  return name && document.querySelector(`#panel [data-keys~="${name}"]`);
}

function shortcut(event, press) {
  const button = buttonFor(event);
  // Any letter starts a search, also the é on AZERTY's 2. So does a digit that is no label's key.
  if (finder.field() && (isLetter(event.key) || (!button && /^\d$/.test(event.key)))) return stage.focusBeside(finder.field());
  if (!button) return;
  event.preventDefault();
  if (event.repeat) return;
  if (!stage.isInView()) return stage.bringIntoView();
  if (ticks.inUse()) stage.focus(); // where Enter confirms, and does not press a button that Tab had reached
  press(button, event.timeStamp);
}

// Space would press a button that has the focus, so the item takes the focus first.
function scroll(event) {
  if (event.key === " " && event.target.matches("#panel button")) {
    event.preventDefault();
    stage.focus();
  }
  const atTheItem = event.target.matches("body, #panel *") && stage.isInView();
  if (atTheItem && scrolling.byKey(event.key === " " ? (event.shiftKey ? "PageUp" : "PageDown") : event.key)) event.preventDefault();
}

// Calls `press` with the button, and the time at which the key went down.
export function listen(press) {
  document.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.repeat) return event.preventDefault();
    if (event.ctrlKey || event.altKey || event.metaKey || event.isComposing || event.keyCode === IME_KEY_CODE) return;
    if (event.target.matches("#panel input")) whileTyping(event, press);
    else if (SCROLLING_KEYS.includes(event.key)) scroll(event);
    else if (!(event.target.matches(".sideways") && event.key.startsWith("Arrow"))) shortcut(event, press);
  });
}
