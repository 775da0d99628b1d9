// Keys and dialogs for a reviewer's pages. A key presses the control whose data-key it is, unless `actions` has it.

const isTyping = (target) => target.matches("select, textarea, input:not([type=checkbox], [type=radio])");

export function listenForKeys(actions) {
  document.addEventListener("keydown", (event) => {
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (modified || isTyping(event.target) || document.querySelector("dialog[open]")) return;
    const key = event.key.toLowerCase();
    const control = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key);
    if (!control && !Object.hasOwn(actions, key)) return;
    event.preventDefault();
    if (Object.hasOwn(actions, key)) actions[key](event, control);
    else if (!event.repeat) control.click();
  });
}

document.addEventListener("click", ({ target }) => {
  target.closest("[data-closes]")?.closest("dialog").close();
  const dialog = document.getElementById(target.closest("[data-opens]")?.dataset.opens);
  if (!dialog) return;
  dialog.showModal();
  dialog.querySelector("select, input:not([type=hidden])")?.focus();
  dialog.querySelector("form").dispatchEvent(new Event("opened", { bubbles: true }));
});

// Browsers differ in whether Enter in a list of choices sends its form.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches("dialog select")) return;
  event.preventDefault();
  event.target.form.querySelector("button").click();
});
