// Decisions typed in the report. An element with data-key holds one pair's fields and, in its dataset, what was stored.
const pairs = [...document.querySelectorAll("[data-key]")];
const keeper = document.getElementById("drafts");
const loaded = new Promise((resolve) => addEventListener("load", resolve));
const drafts = {};
const draftName = (pair, field) => `melscreen:${field}:${pair.dataset.key}`;
const current = (pair, field) => drafts[draftName(pair, field)] ?? pair.dataset[field];
const tellKeeper = (message) => loaded.then(() => keeper.contentWindow.postMessage(message, "*"));

function showVerdicts() {
  for (const pair of pairs) {
    for (const field of pair.querySelectorAll("[name]")) {
      const value = current(pair, field.name);
      if (field.type === "radio") field.checked = field.value === value;
      else if (field.value !== value) field.value = value;
    }
  }
}

addEventListener("input", ({ target }) => {
  const pair = target.closest("[data-key]");
  if (!pair) return;
  const name = draftName(pair, target.name);
  drafts[name] = target.value;
  tellKeeper([name, target.value]);
  try {
    // Where files share their storage this is at once, so leaving the page before the keeper answers loses nothing.
    localStorage.setItem(name, target.value);
  } catch {
    // The keeper fails too, and says so.
  }
});

const draftsArrived = new Promise((resolve) => {
  addEventListener("message", ({ source, data }) => {
    if (source !== keeper.contentWindow) return;
    if (!data) document.getElementById("no-storage").hidden = false;
    Object.assign(drafts, data);
    showVerdicts();
    resolve();
  });
});
addEventListener("pageshow", () => tellKeeper(null));
showVerdicts();
