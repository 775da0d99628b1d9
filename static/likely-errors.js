// The queue of likely errors by keyboard.

import { listenForKeys } from "./shortcuts.js";

const SETTLE_MS = 250; // a second press within this time was meant for the item before
let arrivedAt = -Infinity;

function decide(event, button) {
  const busy = document.querySelector("form.htmx-request");
  if (!event.repeat && !busy && event.timeStamp - arrivedAt >= SETTLE_MS) button?.click();
}

listenForKeys({ k: decide, m: decide });

document.addEventListener("htmx:after:swap", () => {
  const item = document.getElementById("doubted");
  arrivedAt = performance.now();
  // The button that had the focus is gone, and a screen reader should read what has come.
  if (document.activeElement === document.body) (item ?? document.getElementById("end")).focus({ preventScroll: true });
});
