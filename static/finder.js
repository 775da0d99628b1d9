// Type to find, for projects with more labels than digits.

const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[_-]/g, " ").toLowerCase().trim();
const buttons = () => [...document.querySelectorAll(".labels button")];

export const highlighted = () => document.querySelector(".labels .highlighted");

function highlight(button) {
  highlighted()?.classList.remove("highlighted");
  button?.classList.add("highlighted");
  button?.scrollIntoView({ block: "nearest" });
}

export function filter(typed) {
  const wanted = plain(typed);
  for (const button of buttons()) {
    const known = plain(`${button.dataset.label} ${button.title}`);
    button.hidden = !wanted.split(/\s+/).every((word) => known.includes(word));
  }
  const shown = wanted ? buttons().filter((button) => !button.hidden) : [];
  const named = (fits) => shown.find((button) => fits(plain(button.dataset.label)));
  highlight(named((name) => name === wanted) ?? named((name) => name.startsWith(wanted)) ?? shown[0]);
}

export function move(by) {
  const shown = buttons().filter((button) => !button.hidden);
  highlight(shown.at((shown.indexOf(highlighted()) + by) % shown.length));
}
