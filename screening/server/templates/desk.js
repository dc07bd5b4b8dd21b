"use strict";
{% include "report/templates/pair.js" %}

{% raw %}
// Forms with data-post write through the API. If that fails, the page stays as it is, with all that was typed.
const CONFLICT = 409;
const NOTE_SECONDS = 5;

function showFault(form, text) {
  form.querySelector(".fault")?.remove();
  form.append(Object.assign(document.createElement("p"), { className: "fault", role: "alert", textContent: text }));
}

async function post(form, button) {
  const fields = Object.fromEntries(new FormData(form, button));
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields) };
  const response = await fetch(form.dataset.post, request).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (!answer) return "The server did not answer, so this may not be stored. Try again.";
  if (response.status === 401 && form.dataset.post !== "/login") return "You are logged out. Reload the page to log in: your comment is kept.";
  if (!response.ok && response.status !== CONFLICT) return `Not done: ${answer.detail}.`;

  if (form.dataset.draft) localStorage.removeItem(form.dataset.draft);
  sessionStorage.note = answer.detail ?? `Stored. Case ${answer.case} is ${answer.status === "decided" ? `decided: ${answer.decision}` : answer.status}`;
  const onward = response.ok && button?.value === "onward" ? form.dataset.onward : form.dataset.then;
  if (onward) return location.assign(onward);
  if (!response.ok) history.scrollRestoration = "manual"; // The conflict is shown at the top.
  history.replaceState(null, "", location.pathname + location.search);
  location.reload();
}

for (const form of document.querySelectorAll("[data-post]")) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const button = event.submitter;
    if (form.ariaBusy || (button?.dataset.ask && !confirm(button.dataset.ask))) return;
    form.ariaBusy = true;
    const fault = await post(form, button);
    if (!fault) return;
    form.ariaBusy = null;
    showFault(form, fault);
  });
}

if (sessionStorage.note) {
  const note = Object.assign(document.createElement("p"), { id: "stored", role: "status", textContent: sessionStorage.note });
  sessionStorage.removeItem("note");
  document.body.append(note);
  setTimeout(() => note.remove(), NOTE_SECONDS * 1000);
}

// A comment stays in this browser until the server has it.
for (const form of document.querySelectorAll("[data-draft]")) {
  const { comment } = form.elements;
  comment.value = localStorage.getItem(form.dataset.draft) ?? "";
  comment.addEventListener("input", () => localStorage.setItem(form.dataset.draft, comment.value));
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit(form.querySelector("[value=onward]"));
  });
}

// The link that `serve` prints has its token after the #, which a browser never sends.
const login = document.querySelector(".login");
if (login && location.pathname === "/login" && location.hash) {
  login.elements.token.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  login.elements.name.focus();
}

// Filters and searches live in the address, without their empty fields, so Back and bookmarks keep them.
for (const form of document.querySelectorAll("[data-filters], [data-tidy]")) {
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
  });
}
document.querySelector("[data-filters]")?.addEventListener("change", ({ target }) => {
  if (target.matches("select, [type=checkbox]")) target.form.requestSubmit();
});

// Rows open by a click or by keys. The address remembers the row, so Back returns to it.
const openers = [...document.querySelectorAll(".opener")];
for (const opener of openers) {
  const row = opener.closest("tr");
  row.addEventListener("click", ({ target }) => {
    history.replaceState(null, "", `#${row.id}`);
    if (!target.closest("a") && getSelection().isCollapsed) opener.click();
  });
  if (location.hash === `#${row.id}`) addEventListener("load", () => opener.focus());
}

addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target.matches("input, textarea")) event.target.blur();
  if (isTyping(event) || !["j", "k"].includes(event.key)) return;
  const place = openers.indexOf(document.activeElement);
  openers[place < 0 ? 0 : place + (event.key === "j" ? 1 : -1)]?.focus();
});

for (const button of document.querySelectorAll("[data-back]")) button.addEventListener("click", () => history.back());

// A file is screened as soon as it is chosen, or dropped anywhere on the page.
const dropping = document.querySelector("[data-drop]");
if (dropping) {
  const { file, id } = dropping.elements;
  const screen = () => {
    id.value = "";
    if (file.files.length) dropping.requestSubmit();
  };
  file.addEventListener("change", screen);
  id.addEventListener("input", () => (file.value = ""));
  addEventListener("dragover", (event) => {
    event.preventDefault();
    dropping.classList.add("dragging");
  });
  addEventListener("dragleave", () => dropping.classList.remove("dragging"));
  addEventListener("drop", (event) => {
    event.preventDefault();
    dropping.classList.remove("dragging");
    if (event.dataTransfer.files.length > 1) return showFault(dropping, "Drop one file at a time.");
    file.files = event.dataTransfer.files;
    screen();
  });
  dropping.addEventListener("submit", () => (dropping.querySelector(".drop b").textContent = "Screening…"));
}

// A page that Back takes from the browser's memory would show the queue as it was.
addEventListener("pageshow", (event) => event.persisted && location.reload());
{% endraw %}
