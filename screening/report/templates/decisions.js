// Decisions typed in the report. An element with data-key holds one pair's fields and, in its dataset, what was stored.
const STORAGE_PREFIX = "melscreen:";
const pairs = [...document.querySelectorAll("[data-key]")];

function verdictOf(pair) {
  const { key, decision, comment } = pair.dataset;
  return JSON.parse(localStorage.getItem(STORAGE_PREFIX + key)) ?? { decision, comment };
}

function showVerdicts() {
  for (const pair of pairs) {
    const verdict = verdictOf(pair);
    for (const field of pair.querySelectorAll("[name]")) {
      if (field.type === "radio") field.checked = field.value === verdict.decision;
      else if (field.value !== verdict[field.name]) field.value = verdict[field.name];
    }
  }
  dispatchEvent(new Event("verdicts"));
}

addEventListener("input", ({ target }) => {
  const pair = target.closest("[data-key]");
  if (!pair) return;
  const verdict = { ...verdictOf(pair), [target.name]: target.value };
  localStorage.setItem(STORAGE_PREFIX + pair.dataset.key, JSON.stringify(verdict));
});
addEventListener("pageshow", showVerdicts);
addEventListener("storage", showVerdicts);
