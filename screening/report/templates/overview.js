const table = document.getElementById("hits");
const [search, show, flagged, more, count, stillOpen] = ["search", "show", "flagged", "more", "count", "still-open"].map(
  (id) => document.getElementById(id),
);
const headers = [...table.tHead.rows[0].cells];
const rowsAtOnce = Number(table.dataset.rowsAtOnce);
const kinds = {
  all: () => true,
  open: (row) => !kinds.explained(row) && !kinds.decided(row),
  explained: (row) => "explained" in row.dataset,
  decided: (row) => Boolean(current(aboutPair.get(row), "decision")),
};
const openWhenWritten = pairs.filter((row) => !kinds.explained(row) && !aboutPair.get(row).decision).length;
let limit = rowsAtOnce;
let listed = [];

function filter(most = limit) {
  const words = search.value.toLowerCase().match(/\S+/g) ?? [];
  const text = (row) => `${row.cells[0].textContent} ${row.cells[2].textContent}`.toLowerCase();
  listed = [];
  for (const row of [...table.tBodies[0].rows]) {
    const inUse = row.contains(document.activeElement);
    const ofKind = (inUse || kinds[show.value](row)) && (!flagged.checked || "flagged" in row.dataset);
    const matches = ofKind && words.every((word) => text(row).includes(word));
    row.hidden = !matches || listed.push(row) > most;
  }
  more.hidden = listed.length <= most;
  count.textContent = `${Math.min(listed.length, most)} shown of ${pairs.length}`;
  const open = Number(stillOpen.dataset.count) - openWhenWritten + pairs.filter(kinds.open).length;
  stillOpen.textContent = open.toLocaleString("en");
}

function sort(header, order) {
  for (const other of headers) other.ariaSort = other === header ? order : null;
  const value = (cell) => cell.querySelector("select")?.value ?? cell.textContent.trim();
  const collator = new Intl.Collator(undefined, { numeric: true });
  const sign = { ascending: 1, descending: -1, null: 0 }[order];
  const cells = pairs.map((row) => row.cells[header.cellIndex]);
  cells.sort((a, b) => sign * ("sort" in a.dataset ? a.dataset.sort - b.dataset.sort : collator.compare(value(a), value(b))));
  table.tBodies[0].replaceChildren(...cells.map((cell) => cell.parentNode));
  filter();
}

// The address holds the filters, the sort and the length of the list, so that Back and a reload bring them back.
function remember() {
  const sorted = headers.find((header) => header.ariaSort);
  const values = {
    find: search.value,
    show: show.value !== "all" && show.value,
    flagged: flagged.checked,
    sort: sorted && `${sorted.cellIndex}`,
    order: sorted?.ariaSort,
    rows: limit > rowsAtOnce && limit,
  };
  const address = new URL(location.pathname, location.href);
  address.search = new URLSearchParams(Object.entries(values).filter(([, value]) => value));
  history.replaceState(null, "", address);
}

function restore() {
  const given = new URLSearchParams(location.search);
  search.value = given.get("find") ?? "";
  show.value = Object.hasOwn(kinds, given.get("show")) ? given.get("show") : "all";
  flagged.checked = given.has("flagged");
  limit = Math.max(Number(given.get("rows")) || 0, rowsAtOnce);
  const [header, order] = [headers[Number(given.get("sort") ?? -1)], given.get("order")];
  if (header && ["ascending", "descending"].includes(order)) sort(header, order);
  else filter();
}

// Tells the pairs' pages which hit comes next. It is fixed on leaving, so that deciding a hit does not move the others.
function leave({ target }) {
  if (!target.closest("a")) return;
  write(LIST, { list: { folder, report: csv.report, search: location.search, pages: listed.map((row) => row.id) } });
}

// A header's first click sorts up, its second down, and its third restores the review order.
for (const header of headers) {
  header.addEventListener("click", () => {
    sort(header, { ascending: "descending", descending: null, null: "ascending" }[header.ariaSort]);
    remember();
  });
}
for (const control of [search, show, flagged]) {
  control.addEventListener("input", () => {
    filter();
    remember();
  });
}
more.addEventListener("click", () => {
  filter((limit += 5 * rowsAtOnce));
  remember();
});
for (const event of ["focusin", "pointerdown", "click"]) table.addEventListener(event, leave);
// A row that was decided goes once the reviewer has left it, and never in the middle of a click, which it would misdirect.
let pressed = false;
for (const event of ["pointerdown", "pointerup", "pointercancel", "click", "keyup", "input"]) {
  addEventListener(event, () => (pressed = event === "pointerdown"), { capture: true });
}
for (const event of ["pageshow", "drafts", "click", "keyup"]) addEventListener(event, () => pressed || filter());
addEventListener("beforeprint", () => filter(Infinity));
addEventListener("afterprint", () => filter());
restore();
