// Filters the cases of a report, which has no server to do it.
const form = document.getElementById("filters");
const cases = [...document.querySelectorAll("details.case")];
const texts = new Map();
const folded = (text) => text.toLowerCase().replaceAll("ё", "е").replace(/\s+/g, " ").trim();

function textOf(element) {
  if (!texts.has(element)) {
    const parts = element.querySelectorAll(".name, .question .plain, .answer");
    texts.set(element, folded([...parts].map((part) => part.textContent).join(" ")));
  }
  return texts.get(element);
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => {
  const chosen = new FormData(form);
  const [group, check, words] = [chosen.get("group"), chosen.get("check"), folded(chosen.get("q"))];
  for (const element of cases) {
    element.hidden = !(
      (!group || element.dataset.group === group) &&
      (!check || element.dataset.check.split(" ").includes(check)) &&
      chosen.getAll("only").every((kind) => element.dataset.only.split(" ").includes(kind)) &&
      (!words || textOf(element).includes(words))
    );
  }
  const shown = cases.filter((element) => !element.hidden).length;
  document.getElementById("count").textContent = shown < cases.length ? `${shown} of ${cases.length}` : shown;
});
