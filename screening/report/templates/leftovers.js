// Drafts that have no field on this page: the catalog has stored something else for their pair, or the report that
// they were typed in has been replaced.
const storedByPair = new Map([...aboutPair.values()].map((about) => [about.pair, about]));
const aboutDraft = (name) => drafts[name].about.value;
const typedFields = (name) => TYPED.filter((field) => drafts[name][field]?.value != null);
const differs = (name, about) => typedFields(name).some((field) => drafts[name][field].value !== about[field]);
const edited = () => Object.keys(drafts).filter((name) => name !== LIST && differs(name, aboutDraft(name)));
const unexported = () => edited().filter((name) => !isExported(drafts[name]));
const isOvertaken = (name) => Boolean(drafts[name].overtaken) && !pairByDraft.has(name);

function noteLaterStates() {
  for (const name of unexported().filter((name) => !pairByDraft.has(name))) {
    const stored = storedByPair.get(aboutDraft(name).pair);
    const known = drafts[name].overtaken?.value ?? aboutDraft(name);
    if (!stored || stored.revision < known.revision || stored.draft === known.draft) continue;
    if (!differs(name, stored)) markExported(name, null);
    else if (!drafts[name].overtaken || stored.revision > known.revision) write(name, { overtaken: stored });
  }
}

function discard(name) {
  write(name, { decision: null, comment: null });
  markExported(name, null);
}

function insist(name) {
  const mine = typedFields(name).map((field) => [field, drafts[name][field].value]);
  type(drafts[name].overtaken.value, Object.fromEntries(mine));
  discard(name);
}

// Fills a table of the macro `draft_list` with these drafts, and hides its section if there are none.
function listDrafts(id, names) {
  const section = document.getElementById(id);
  const stamp = JSON.stringify(names.map((name) => drafts[name]));
  if (section.stamp === stamp) return; // Rebuilding the rows would take a button from under a click.
  Object.assign(section, { stamp, hidden: !names.length });
  const template = section.querySelector("template").content;
  section.querySelector("tbody").replaceChildren(...names.map((name) => draftRow(name, template.cloneNode(true))));
}

function draftRow(name, row) {
  const about = aboutDraft(name);
  const stored = drafts[name].overtaken?.value;
  const texts = {
    query: about.cells.query_title || about.cells.query_id,
    work: about.cells.work_title || about.cells.work_id,
    decision: current(about, "decision") || "undecided",
    comment: current(about, "comment"),
    storedDecision: stored?.decision || "undecided",
    storedComment: stored?.comment,
  };
  for (const slot of row.querySelectorAll("[data-text]")) slot.textContent = texts[slot.dataset.text];
  for (const button of row.querySelectorAll("button")) {
    button.addEventListener("click", () => {
      ({ discard, insist })[button.value](name);
      announce();
    });
  }
  return row;
}

function overtaken() {
  const typedHere = (about) => document.getElementById("export") && about.folder === folder;
  const belongs = (about) => storedByPair.has(about.pair) || typedHere(about);
  return unexported().filter((name) => isOvertaken(name) && belongs(aboutDraft(name)));
}

addEventListener("drafts", () => {
  noteLaterStates();
  listDrafts("overtaken", overtaken());
});
