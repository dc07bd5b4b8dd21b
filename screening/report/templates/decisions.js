// Decisions typed in the report. An element with data-about holds one pair's fields, and says what the catalog stored.
const keeper = document.getElementById("drafts");
const folder = new URL("..", keeper.src).href;
const pairs = [...document.querySelectorAll("[data-about]")];
const aboutPair = new Map(pairs.map((pair) => [pair, JSON.parse(pair.dataset.about)]));
const pairByDraft = new Map(pairs.map((pair) => [aboutPair.get(pair).draft, pair]));
const drafts = {};
const loaded = new Promise((resolve) => addEventListener("load", resolve));
const tellKeeper = (message) => loaded.then(() => keeper.contentWindow.postMessage(message, "*"));
const current = (about, field) => drafts[about.draft]?.[field]?.value ?? about[field];
// The list whose choices are being stepped through by keyboard. Its value is not a decision yet.
let browsed = null;
let keyDownOn = null;

function showVerdict(pair) {
  for (const field of pair.querySelectorAll("[name]")) {
    const value = current(aboutPair.get(pair), field.name);
    if (field.type === "radio") field.checked = field.value === value;
    else if (field.value !== value && field !== browsed) field.value = value;
  }
  const about = aboutPair.get(pair);
  pair.toggleAttribute("data-unstored", TYPED.some((field) => current(about, field) !== about[field]));
}

function receive(changes) {
  for (const [name, draft] of Object.entries(changes)) {
    drafts[name] = merged(drafts[name], draft);
    if (pairByDraft.has(name)) showVerdict(pairByDraft.get(name));
  }
}

// Gives a draft's fields these values. A time is later than the draft's others even if the clock was put back.
function write(name, values) {
  const time = Math.max(Date.now(), ...Object.values(drafts[name] ?? {}).map((field) => field.time + 1));
  receive({ [name]: Object.fromEntries(Object.entries(values).map(([field, value]) => [field, { value, time }])) });
  tellKeeper([name, drafts[name]]);
  try {
    // Where files share their storage this is at once, so leaving the page before the keeper answers loses nothing.
    keep(name, drafts[name]);
  } catch {
    // The keeper fails too, and says so.
  }
}

const announce = () => dispatchEvent(new Event("drafts"));
const type = (about, values) => write(about.draft, { about: { ...about, folder }, ...values });
const markExported = (name, report) => write(name, { exported: { report, upTo: lastEdit(drafts[name]) } });

function record(field) {
  if (field === browsed) browsed = null;
  type(aboutPair.get(field.closest("[data-about]")), { [field.name]: field.value });
  announce();
}

// A closed list takes a new value at every arrow key or letter. Enter or leaving the list chooses; Escape does not.
addEventListener("keydown", (event) => {
  const { target, key } = event;
  keyDownOn = target.matches("select") && !["Enter", " "].includes(key) ? target : null;
  if (target !== browsed) return;
  if (key === "Enter") {
    event.preventDefault();
    record(target);
  } else if (key === "Escape") {
    browsed = null;
    showVerdict(target.closest("[data-about]"));
  }
});
for (const event of ["keyup", "pointerdown"]) addEventListener(event, () => (keyDownOn = null));
for (const event of ["focusout", "pagehide"]) addEventListener(event, () => browsed && record(browsed));
addEventListener("input", ({ target }) => {
  if (!target.closest("[data-about]")) return;
  if (target === keyDownOn) browsed = target;
  else record(target);
});

const draftsArrived = new Promise((resolve) => {
  addEventListener("message", ({ source, data }) => {
    if (source !== keeper.contentWindow) return;
    if (data) receive(data);
    else document.getElementById("no-storage").hidden = false;
    announce();
    resolve();
  });
});
addEventListener("pageshow", () => {
  pairs.forEach(showVerdict); // The browser may have filled the fields in from its history.
  tellKeeper(null);
});
pairs.forEach(showVerdict);
