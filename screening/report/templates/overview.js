const table = document.getElementById("hits");
const [search, show, more, count] = ["search", "show", "more", "count"].map((id) => document.getElementById(id));
const rowsAtOnce = Number(table.dataset.rowsAtOnce);
const kinds = {
  all: () => true,
  open: (row) => !kinds.explained(row) && !kinds.decided(row),
  flagged: (row) => "flagged" in row.dataset,
  explained: (row) => "explained" in row.dataset,
  decided: (row) => Boolean(current(aboutPair.get(row), "decision")),
};
let limit = rowsAtOnce;

function filter(most = limit) {
  const words = search.value.toLowerCase().match(/\S+/g) ?? [];
  const text = (row) => `${row.cells[0].textContent} ${row.cells[2].textContent}`.toLowerCase();
  let found = 0;
  for (const row of [...table.tBodies[0].rows]) {
    const inUse = row.contains(document.activeElement);
    const matches = (inUse || kinds[show.value](row)) && words.every((word) => text(row).includes(word));
    row.hidden = !matches || ++found > most;
  }
  more.hidden = found <= most;
  count.textContent = `${Math.min(found, most)} shown of ${pairs.length}`;
}

// A header's first click sorts up, its second down, and its third restores the review order.
function sort(header) {
  const order = { ascending: "descending", descending: null, null: "ascending" }[header.ariaSort];
  for (const other of header.parentNode.cells) other.ariaSort = other === header ? order : null;
  const value = (cell) => cell.querySelector("select")?.value ?? cell.textContent.trim();
  const collator = new Intl.Collator(undefined, { numeric: true });
  const sign = { ascending: 1, descending: -1, null: 0 }[order];
  const cells = pairs.map((row) => row.cells[header.cellIndex]);
  cells.sort((a, b) => sign * ("sort" in a.dataset ? a.dataset.sort - b.dataset.sort : collator.compare(value(a), value(b))));
  table.tBodies[0].replaceChildren(...cells.map((cell) => cell.parentNode));
  filter();
}

for (const header of table.tHead.rows[0].cells) header.addEventListener("click", () => sort(header));
for (const control of [search, show]) control.addEventListener("input", () => filter());
more.addEventListener("click", () => filter((limit += 5 * rowsAtOnce)));
// A row that was decided goes once the reviewer has left it, and never in the middle of a click, which it would misdirect.
let pressed = false;
for (const event of ["pointerdown", "pointerup", "pointercancel", "click", "keyup", "input"]) {
  addEventListener(event, () => (pressed = event === "pointerdown"), { capture: true });
}
for (const event of ["pageshow", "drafts", "click", "keyup"]) addEventListener(event, () => pressed || filter());
addEventListener("beforeprint", () => filter(Infinity));
addEventListener("afterprint", () => filter());
