// Drafts in the browser's storage. A draft is what a reviewer typed over one stored state of one pair. Each of its
// fields is {value, time}, and the later one stands, so a message that arrives late undoes nothing.
//   about      the pair and its stored state (see report/drafts.py), and the folder of the report
//   decision   what was typed, or null once it is discarded
//   comment    the same
//   exported   {report, upTo}: which report last exported it, and the time of the last edit that it included
//   overtaken  the `about` of a later stored state, once a report has shown one
// The name LIST holds no draft, but the overview's hits as they were last sorted and filtered.
const LIST = "list";
const PREFIX = "melscreen-draft:";
const TYPED = ["decision", "comment"];
const lastEdit = (draft) => Math.max(...TYPED.map((field) => draft[field]?.time ?? 0));
const isExported = (draft) => draft.exported?.value.upTo >= lastEdit(draft);

function merged(draft, changes) {
  const later = Object.entries(changes).filter(([field, { time }]) => !(draft?.[field]?.time >= time));
  return { ...draft, ...Object.fromEntries(later) };
}

function keptDrafts(keys = Object.keys(localStorage)) {
  const ours = keys.filter((key) => key?.startsWith(PREFIX) && localStorage.getItem(key));
  return Object.fromEntries(ours.map((key) => [key.slice(PREFIX.length), JSON.parse(localStorage.getItem(key))]));
}

function keep(name, draft) {
  const text = JSON.stringify(merged(JSON.parse(localStorage.getItem(PREFIX + name)), draft));
  try {
    localStorage.setItem(PREFIX + name, text);
  } catch {
    // The storage is full after some thousands of drafts. Those that are in an exported file can go.
    for (const [other, old] of Object.entries(keptDrafts())) if (isExported(old)) localStorage.removeItem(PREFIX + other);
    localStorage.setItem(PREFIX + name, text);
  }
}
