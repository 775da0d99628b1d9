// Shows the fields of the chosen goal. For a new project it also suggests a budget, until the admin types one.

// A hidden field is disabled too, or a wrong value in it would stop the form with no message.
function showGoalFields() {
  const kind = document.querySelector("[name=goal_kind]:checked").value;
  for (const part of document.querySelectorAll("[data-goal]")) {
    part.hidden = part.querySelector("input, select").disabled = !part.dataset.goal.split(" ").includes(kind);
  }
}

const CLASSIFIER_BUDGET = 500;

// Each is generous, as what is left at the goal is kept. The figures are from docs/goals.md.
const suggestions = {
  classifier: (rows) => [Math.min(rows, CLASSIFIER_BUDGET), "A few hundred answers make a good first classifier."],
  label_all: (rows) => [Math.max(Math.min(rows, 300), Math.ceil(0.7 * rows)), "Easy tasks need a quarter of the rows, and hard ones two thirds."],
  find_all: (rows) => [rows, "Most finds come early. Being sure that few are left takes most of the reading."],
  shares(rows, { goal_margin: margin }) {
    const unlimited = (2.4 * 50 / (Number(margin.value) || 3)) ** 2;
    return [Math.ceil(unlimited / (1 + unlimited / rows)), "A plain random sample needs about this many, and the model usually saves half."];
  },
};

function suggestBudget() {
  const preview = document.querySelector(".preview[data-rows]");
  if (!preview) return;
  const fields = preview.closest("form").elements;
  const [items, reason] = suggestions[fields.goal_kind.value](Number(preview.dataset.rows), fields);
  const answers = Math.ceil(items * (1 + (fields.overlap.value - 1) * fields.overlap_share.value));
  if (!fields.budget.dataset.typed) fields.budget.value = answers;
  document.getElementById("budget-advice").textContent = `Suggested: ${answers.toLocaleString("en")}. ${reason}`;
}

document.addEventListener("input", ({ target }) => {
  if (target.name === "budget") target.dataset.typed = "true";
  showGoalFields();
  suggestBudget();
});
document.addEventListener("DOMContentLoaded", showGoalFields);
document.addEventListener("htmx:after:swap", suggestBudget);
