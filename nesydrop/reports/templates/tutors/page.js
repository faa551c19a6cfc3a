"use strict";
// The open card, recording outcomes, and handing them in.

const DAY = 86_400_000;
const STALE_DAYS = 3;
const owner = page.folder.split("/").at(-1);
const viewer = byId("viewer");
const recorder = byId("recorder");
const unsentNotes = new Map();
let current = null;

const staff = () => page.tutor || byId("staff").value.trim();
const spoken = (date) => new Date(date).toLocaleDateString("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });

/** An open card is a step in the history, so that Back closes it. */
function openCard(student) {
  history[viewer.open ? "replaceState" : "pushState"]({ card: student.key }, "");
  showCard(student);
}

function showCard(student) {
  current = student;
  drawOpenCard();
  const at = list.found.indexOf(student);
  byId("place").textContent = at < 0 ? "" : `${at + 1} of ${list.found.length.toLocaleString("en")}`;
  for (const [button, neighbour] of [[byId("previous"), list.found[at - 1]], [byId("next"), list.found[at + 1]]]) {
    if (!neighbour && document.activeElement === button) byId("close").focus();
    Object.assign(button, { disabled: !neighbour, onclick: () => openCard(neighbour) });
  }
  if (!viewer.open) viewer.showModal();
  viewer.scrollTop = 0;
}

function drawOpenCard() {
  const focused = document.activeElement;
  const card = JSON.parse(current.card);
  const [article, slots] = drawCard(current, card, hasOptedOut(current));
  slots.record.replaceWith(recorder);
  byId("open-card").replaceChildren(article);

  const received = card.contacts.map((contact) => ({ ...current.enrolment, ...contact }));
  const own = records.standing.filter((record) => enrolmentOf(record) === current.key || (record.id_student === current.id && record.outcome === "opted_out"));
  byId("history").replaceChildren(...[...received.filter((record) => !record.record_id || !records.undone.has(record.record_id)), ...own].map((record) => drawRecord(record)));
  const latest = own.at(-1);
  byId("note").value = unsentNotes.get(current) ?? (records.isDraft(latest) && latest.note ? latest.note : "");
  byId("outcomes").hidden = byId("note").hidden = hasOptedOut(current);
  for (const button of byId("outcomes").children) button.setAttribute("aria-pressed", latest?.outcome === button.value && latest.date === records.today);
  if (viewer.open) (focused.checkVisibility() ? focused : recorder).focus({ preventScroll: true });
}

/** One line of a student's history, or of all that waits to be received. */
function drawRecord(record, named = false) {
  const student = byKey.get(enrolmentOf(record));
  const [line, slots] = stamp("record", {
    who: named && `${student ? nameOf(student) : `Student ${record.id_student}`}: `,
    outcome: page.labels[record.outcome],
    when: ` ${spoken(record.date)}${record.staff && record.staff !== staff() ? `, ${record.staff}` : ""}`,
    state: !record.page ? "Received" : record.saved ? "Saved, not yet received" : "Not yet saved",
    note: record.note,
  });
  slots.state.classList.toggle("done", !record.page);
  slots.undo.hidden = !record.record_id || record.outcome === "undo" || records.undone.has(record.record_id);
  slots.undo.onclick = () => change(() => records.undo(records.all.find((kept) => kept.record_id === record.record_id) ?? record, staff()));
  slots.forget.hidden = !(named && isLate(record));
  slots.forget.onclick = () => confirm("No report has shown this record as received. Delete it from this browser?") && change(() => records.forget(record));
  return line;
}

const isLate = (record) => record.saved <= page.asOf && !page.missing.includes(record.code_module + "_" + record.code_presentation);

function drawHandIn() {
  const unsaved = records.all.filter((record) => !record.saved).length;
  const late = records.all.filter(isLate).length;
  byId("hand-in").hidden = !records.all.length;
  byId("hand-in").className = unsaved || late ? "notice on-screen" : "panel on-screen";
  byId("pending").textContent = unsaved
    ? `${counted(unsaved, "record")} to save and hand in.`
    : late
      ? `${counted(late, "saved record")} did not reach this report. Save again, and put the file in the inbox.`
      : `${counted(records.all.length, "record")} saved. Put the file in the inbox, and the next report will show ${records.all.length > 1 ? "them" : "it"} as received.`;
  Object.assign(byId("save"), { textContent: unsaved ? "Save file" : "Save again", className: unsaved || late ? "primary" : "" });
  Object.assign(byId("save-card"), { textContent: unsaved ? `Save file (${unsaved})` : "Save again", className: unsaved ? "primary" : "", hidden: !records.all.length });
  for (const warning of document.querySelectorAll(".no-storage")) warning.hidden = !records.unstored.size;
  byId("records").replaceChildren(...(byId("records").parentElement.open ? records.all.map((record) => drawRecord(record, true)) : []));
}

/** Another tab may have changed the records, so they are read before the change too. */
function change(edit = () => {}) {
  records.load();
  edit();
  records.load();
  drawList();
  drawHandIn();
  if (viewer.open) drawOpenCard();
}

for (const button of byId("outcomes").children) {
  button.onclick = () => {
    if (button.getAttribute("aria-pressed") === "true" && !unsentNotes.has(current)) return;
    unsentNotes.delete(current);
    change(() => records.add(current.enrolment, button.value, { staff: staff(), note: byId("note").value.trim() }));
  };
}
byId("note").oninput = ({ target }) => {
  records.load();
  const latest = records.latest.get(current.key);
  if (records.isDraft(latest)) records.keep({ ...latest, note: target.value.trim() });
  else unsentNotes.set(current, target.value);
};
byId("note").addEventListener("keydown", ({ key }) => key === "Enter" && change());
byId("save").onclick = byId("save-card").onclick = () => change(() => records.save(owner));
byId("records").parentElement.ontoggle = drawHandIn;
byId("staff")?.addEventListener("input", () => change(() => {
  for (const record of records.all) if (!record.saved && record.page === page.folder) records.keep({ ...record, staff: staff() });
}));

byId("merge").onclick = () => {
  const rows = toCheckIn().map(({ id, name, email, cohort, card }) => {
    const { subject, message } = JSON.parse(card).action;
    return [cohort.module, cohort.presentation, id, name, email, subject, message];
  });
  download(`check-in-${owner}-${page.asOf}.csv`, [["code_module", "code_presentation", "id_student", "name", "email", "subject", "message"], ...rows]);
};
byId("merged").onclick = () => {
  const sent = toCheckIn();
  if (!confirm(`Record ${counted(sent.length, "student")} as contacted?`)) return;
  change(() => sent.forEach((student) => records.add(student.enrolment, "contacted", { staff: staff(), note: "Check-in sent" })));
  byId("save").focus();
};
byId("opt-in")?.addEventListener("submit", (event) => {
  event.preventDefault();
  const { student, cohort } = event.target.elements;
  const { module, presentation } = page.cohorts[cohort.value];
  change(() => records.add({ code_module: module, code_presentation: presentation, id_student: student.value.trim() }, "opted_in", { staff: staff() }));
  event.target.reset();
  byId("save").focus();
});

byId("close").onclick = () => viewer.close();
viewer.addEventListener("mousedown", ({ clientX }) => clientX < viewer.offsetLeft && viewer.close());
viewer.onclose = () => {
  if (viewer.open) return;
  if (history.state?.card) history.back();
  const at = list.found.indexOf(current);
  list.shown = Math.max(list.shown, at + 1);
  drawList();
  drawHandIn();
  (byId("rows").rows[at]?.querySelector("button") ?? byId("search")).focus();
};

function followHistory() {
  const student = byKey.get(history.state?.card);
  if (student) showCard(student);
  else viewer.close();
}
addEventListener("popstate", followHistory);
addEventListener("storage", () => change());

// The same page lies at several depths, in the store and in --out. Elsewhere it is a copy, and links to no other page.
const path = decodeURIComponent(location.pathname);
const home = path.lastIndexOf(`/${page.folder}/`);
const below = path.slice(home + page.folder.length + 2);
if (home >= 0) {
  const depth = `${page.folder}/${below}`.split("/").length - 1 + (path.slice(0, home).endsWith("/exports") && below !== "report.html");
  for (const link of document.querySelectorAll("a[data-path]")) Object.assign(link, { href: "../".repeat(depth) + link.dataset.path, hidden: false });
}
// Firefox gives each local file a storage of its own, so the next report finds records only at the same address.
const mayLoseRecords = () => records.unstored.size > 0 || (location.protocol === "file:" && (home < 0 || below.includes("/")));
addEventListener("beforeunload", (event) => mayLoseRecords() && records.all.some((record) => !record.saved) && event.preventDefault());

const daysOld = (Date.parse(records.today) - Date.parse(page.asOf)) / DAY;
byId("stale").textContent = daysOld >= STALE_DAYS ? `(${counted(daysOld, "day")} ago)` : "";
byId("received").textContent = records.received ? `✓ ${counted(records.received, "record")} of yours ${records.received > 1 ? "were" : "was"} received.` : "";
byId("received").hidden = !records.received;
if (byId("staff")) byId("staff").value = records.all.findLast((record) => record.page === page.folder)?.staff ?? "";
byId("list").hidden = false;
show(byId("whose")?.value === ALL_TUTORS ? "tutors" : "cases");
drawHandIn();
followHistory();
