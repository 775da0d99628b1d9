// Naming a theme replaces the page, which must not lose the names that are typed for other themes.

let typed = [];

document.addEventListener("htmx:before:swap", ({ detail: { ctx } }) => {
  const fields = [...document.querySelectorAll(".theme input")];
  typed = fields.filter((field) => field.form !== ctx.sourceElement && field.value !== field.defaultValue);
});

document.addEventListener("htmx:after:swap", () => {
  for (const { id, value } of typed) {
    const field = document.getElementById(id);
    if (field) field.value = value;
  }
});

// Typing then replaces the proposed name, and the list offers the project's labels.
document.addEventListener("focusin", ({ target }) => target.matches(".theme input") && target.select());
