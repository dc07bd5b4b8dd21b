// The overview's export, and its account of the drafts that wait for one.
const csv = JSON.parse(document.getElementById("csv").textContent);
const draftsWithRows = new Set(csv.drafts);
const typedHere = (name) => aboutDraft(name).folder === folder;
const withRow = (name) => draftsWithRows.has(name);

// Typed in an earlier report in this folder. Every export of this report has them, since only the last may be stored.
function carried() {
  const due = (draft) => !isExported(draft) || draft.exported.value.report === csv.report;
  return edited().filter((name) => !withRow(name) && typedHere(name) && !isOvertaken(name) && due(drafts[name]));
}

// These may be about another catalog, so they join the export only when the reviewer says so.
function elsewhere() {
  const listed = new Set(overtaken());
  return unexported().filter((name) => !withRow(name) && !typedHere(name) && !listed.has(name));
}

function showWaiting() {
  const away = elsewhere();
  listDrafts("carried", carried());
  document.getElementById("unexported").textContent = (unexported().length - away.length).toLocaleString("en");
  document.getElementById("elsewhere").hidden = !away.length;
  document.querySelector("#elsewhere b").textContent = away.length.toLocaleString("en");
}

// The same bytes as the hits CSV, with the decisions and comments made here, and then a row for each carried draft.
function exportCsv() {
  const [header, ...rows] = csv.rows;
  const guard = (text) => text.replace(new RegExp(csv.formula, "g"), "$1'");
  const filled = (name, row) => {
    const about = aboutDraft(name);
    const decision = current(about, "decision") || (about.decision && csv.reopen);
    const cells = { ...(!row && about.cells), decision, comment: current(about, "comment") };
    return header.map((column, place) => (column in cells ? guard(cells[column]) : (row?.[place] ?? "")));
  };
  const [changed, extra] = [new Set(edited().filter(withRow)), carried()];
  const table = [
    header,
    ...rows.map((row, place) => (changed.has(csv.drafts[place]) ? filled(csv.drafts[place], row) : row)),
    ...extra.map((name) => filled(name)),
  ];
  const quote = (cell) => (/[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const lines = table.map((row) => row.map(quote).join(",") + "\r\n");
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "hits-reviewed.csv" }).click();
  for (const name of [...changed, ...extra]) markExported(name, csv.report);
  announce();
}

addEventListener("drafts", showWaiting);
document.getElementById("export").addEventListener("click", () => draftsArrived.then(exportCsv));
document.querySelector("#elsewhere button").addEventListener("click", () => {
  for (const name of elsewhere()) type(aboutDraft(name), {});
  announce();
});
