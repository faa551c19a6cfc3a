"use strict";

const PAGE = 100;
const SEVERITIES = ["urgent", "standard", "gentle"];
const byId = (id) => document.getElementById(id);
const dataOf = (id) => JSON.parse(byId(id).textContent);
const shared = dataOf("shared");
const listing = dataOf("listing");
const students = listing.rows.map(([id, risk, percent, change, reason, priority, status, , severity, intervention], at) => ({
  at, id, risk, percent, change, reason, priority, status, severity, intervention,
}));
const viewer = byId("viewer");
const outcomes = new Map();
let found = [];
let shown = PAGE;
let order = { key: "priority", sign: 1 };
let current = null;
let unsaved = false;

const collator = new Intl.Collator("en", { numeric: true });
const NUMERIC_KEYS = {
  priority: (student) => student.priority,
  risk: (student) => student.risk,
  change: (student) => student.change ?? 0,
  severity: (student) => SEVERITIES.indexOf(student.severity),
};

function compare(a, b) {
  const number = NUMERIC_KEYS[order.key];
  const text = (student) => (order.key === "id" ? student.id : (shared.labels[student[order.key]] ?? student.reason));
  return order.sign * (number ? number(a) - number(b) : collator.compare(text(a), text(b)));
}

function find() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = ["status", "severity", "intervention"].map((key) => [key, byId(key).value]).filter(([, value]) => value);
  const fits = (student) =>
    chosen.every(([key, value]) => (value === "raised" ? listing.raised.includes(student.status) : student[key] === value));
  const text = ({ id, reason, status, severity, intervention }) =>
    [id, reason, ...[status, severity, intervention].map((term) => shared.labels[term])].join(" ").toLowerCase();
  found = students.filter((student) => fits(student) && words.every((word) => (student.text ??= text(student)).includes(word)));
  found.sort(compare);
  shown = PAGE;
  drawList();
}

function drawRow(student) {
  const { id, priority, percent, change, reason, status, severity, intervention } = student;
  const outcome = outcomes.get(student);
  const [row, slots] = stamp("row", {
    id, priority, percent,
    reason: reason.split(/(?<=\.) /)[0], // The facts. The forecast that follows them is on the card.
    change: change ? signed(change, 0) : "–",
    severity: shared.labels[severity],
    intervention: shared.labels[intervention],
    status: outcome ? `✓ ${outcome.label}` : shared.labels[status],
  });
  slots.change.className = change >= 5 ? "bad" : change <= -5 ? "good" : "muted";
  slots.severity.classList.add(severity);
  if (!outcome) slots.status.classList.add(status);
  row.onclick = () => openCard(student);
  return row;
}

function drawList() {
  const rows = document.createDocumentFragment();
  for (const student of found.slice(0, shown)) rows.append(drawRow(student));
  byId("rows").replaceChildren(rows);
  const counts = [Math.min(shown, found.length), found.length].map((count) => count.toLocaleString("en"));
  byId("count").textContent = found.length ? `Showing ${counts.join(" of ")}.` : "No student on the list matches.";
  byId("more").hidden = shown >= found.length;
  for (const heading of document.querySelectorAll("[data-sort]")) {
    heading.ariaSort = heading.dataset.sort !== order.key ? null : order.sign > 0 ? "ascending" : "descending";
  }
}

function cardOf({ at }) {
  return drawCard(shared, dataOf(`block-${Math.floor(at / listing.block)}`)[at % listing.block]);
}

function openCard(student) {
  current = student;
  byId("open-card").replaceChildren(cardOf(student));
  byId("outcome").value = outcomes.get(student)?.value ?? "";
  for (const [button, step] of [["previous", -1], ["next", 1]]) {
    const neighbour = found[found.indexOf(student) + step];
    Object.assign(byId(button), { disabled: !neighbour, onclick: () => openCard(neighbour) });
  }
  if (!viewer.open) viewer.showModal();
  viewer.scrollTop = 0;
}

function recordOutcome({ target }) {
  const today = new Date().toLocaleDateString("sv"); // Swedish dates are ISO, and this one is local.
  if (target.value) outcomes.set(current, { value: target.value, label: target.selectedOptions[0].text, today });
  else outcomes.delete(current);
  unsaved = outcomes.size > 0;
  byId("outcomes").hidden = !outcomes.size;
  byId("outcomes").firstChild.textContent = `${outcomes.size} recorded on this page only. Save the file and send it to your data team.`;
  drawList();
}

function saveContacts() {
  const cell = (text) => `"${text.replace(/^(?=\s*[=+\-@]|')/, "'").replaceAll('"', '""')}"`;
  const lines = [...outcomes].map(([{ id }, { today, value }]) =>
    [listing.module, listing.presentation, id, today, value].map(cell).join(","));
  const text = ["\ufeffcode_module,code_presentation,id_student,date,outcome", ...lines, ""].join("\r\n");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: `contacts_${shared.cohort}.csv` }).click();
  unsaved = false;
}

byId("search").oninput = () => {
  if (byId("status").value === "raised") byId("status").value = ""; // A search is of everyone.
  find();
};
for (const key of ["status", "severity", "intervention"]) byId(key).onchange = find;
for (const heading of document.querySelectorAll("[data-sort]")) {
  heading.onclick = () => {
    const key = heading.dataset.sort;
    order = { key, sign: key === order.key ? -order.sign : ["risk", "change"].includes(key) ? -1 : 1 };
    find();
  };
}
byId("more").onclick = () => {
  shown += PAGE;
  drawList();
};
byId("close").onclick = () => viewer.close();
viewer.onmousedown = ({ target, offsetX, offsetY }) => {
  const outside = offsetX < 0 || offsetY < 0 || offsetX > viewer.offsetWidth || offsetY > viewer.offsetHeight;
  if (target === viewer && outside) viewer.close();
};
byId("outcome").onchange = recordOutcome;
byId("outcomes").lastChild.onclick = saveContacts;
byId("print").onclick = () => {
  byId("printed-cards").replaceChildren(...found.slice(0, shown).map(cardOf));
  print();
};
addEventListener("beforeprint", () => viewer.open && byId("printed-cards").replaceChildren(byId("open-card").firstChild.cloneNode(true)));
addEventListener("afterprint", () => byId("printed-cards").replaceChildren());
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
byId("list").hidden = !students.length;
find();
