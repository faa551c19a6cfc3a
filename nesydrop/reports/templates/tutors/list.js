"use strict";
// The list of students: its views, the search, and printing.

const ROWS_AT_ONCE = 100;
const ALL_TUTORS = "\n";
const page = JSON.parse(byId("page").textContent);

// Each student is a line: their row, a tab, and their card, which is parsed only when it is needed.
const students = [...document.querySelectorAll("script.students")].flatMap((script, at) => {
  const cohort = { ...page.cohorts[at], labels: page.labels, reader: page.tutor };
  return script.textContent.split("\n").filter(Boolean).map((line) => {
    const [row, card] = line.split("\t");
    const student = Object.assign(JSON.parse(row), { cohort, card });
    student.enrolment = { code_module: cohort.module, code_presentation: cohort.presentation, id_student: student.id };
    student.key = enrolmentOf(student.enrolment);
    return student;
  });
});
const byKey = new Map(students.map((student) => [student.key, student]));
const records = new Records(page, (record) => byKey.has(enrolmentOf(record)));
const hasOptedOut = (student) => records.optedOut.has(student.id);
const isHandled = (student) => records.latest.has(student.key) || hasOptedOut(student);

const VIEWS = {
  cases: (student) => student.open && student.queue === "tutor",
  check_in: (student) => student.open && student.queue === "check_in",
  others: (student) => student.priority && !student.open,
  everyone: () => true,
  tutors: () => false,
};
const collator = new Intl.Collator("en", { numeric: true });
const ORDERS = {
  priority: (a, b) => (a.priority ?? 1e9) - (b.priority ?? 1e9) || b.risk - a.risk || a.rank - b.rank,
  name: (a, b) => collator.compare(nameOf(a), nameOf(b)),
  risk: (a, b) => b.risk - a.risk || a.rank - b.rank,
  age: (a, b) => (b.age ?? -1) - (a.age ?? -1),
};
const list = { view: "cases", order: "priority", sign: 1, found: [], shown: ROWS_AT_ONCE };

const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const searchWords = () => plain(byId("search").value).split(/[\s,;:#()<>"]+/).map((word) => word.replace(/\.$/, "")).filter(Boolean);

function matches(student, words) {
  const { id, name, email, tutor, why, step, severity, cohort } = student;
  student.text ??= plain(["student id", id, name, email, tutor, cohort.name, why, step, severity, standing(student)[0]].join(" "));
  return words.every((word) => student.text.includes(word));
}

function inView(view) {
  const whose = byId("whose")?.value ?? ALL_TUTORS;
  return students.filter((student) => VIEWS[view](student) && (whose === ALL_TUTORS || (student.tutor ?? "") === whose));
}

/** A search is of everyone, whatever the view, and leaves the view as it was. */
function find() {
  const words = searchWords();
  const named = (student) => words.includes(plain(student.id));
  list.found = words.length ? students.filter((student) => matches(student, words)) : inView(list.view);
  list.found.sort((a, b) => (words.length && named(b) - named(a)) || list.sign * ORDERS[list.order](a, b) || ORDERS.priority(a, b));
  list.shown = ROWS_AT_ONCE;
  drawList();
}

function drawRow(student) {
  const { cohort, severity } = student;
  const outcome = hasOptedOut(student) ? "opted_out" : records.latest.get(student.key)?.outcome;
  const [status, statusClass] = outcome ? [`✓ ${page.labels[outcome]}`, "done"] : standing(student);
  const [row, slots] = stamp("row", {
    name: nameOf(student),
    where: [student.name && student.id, page.cohorts.length > 1 && cohort.name, !page.tutor && student.tutor].filter(Boolean).join(" · "),
    why: student.why,
    step: outcome !== "opted_out" && student.step,
    risk: cohort.starter ? `${ordinal(student.rank)} of ${cohort.enrolled.toLocaleString("en")}` : `${student.risk}%`,
    severity: page.labels[severity],
    status,
  });
  slots.status.className += ` ${statusClass}`;
  slots.severity.classList.add(severity === "urgent" ? "bad" : "muted");
  row.className = outcome === "opted_out" ? "handled on-screen" : outcome ? "handled" : "";
  row.onclick = () => openCard(student);
  return row;
}

function drawList() {
  const { found, shown } = list;
  const view = searchWords().length ? "search" : list.view;
  for (const tab of byId("views").children) {
    const count = inView(tab.value).filter((student) => !student.open || tab.value === "everyone" || !isHandled(student)).length;
    if (tab.value !== "tutors") tab.lastChild.textContent = count.toLocaleString("en");
    tab.setAttribute("aria-pressed", tab.value === view);
  }
  for (const part of document.querySelectorAll("[data-view]")) part.hidden = part.dataset.view !== view;
  for (const part of document.querySelectorAll("[data-empty]")) part.hidden = part.dataset.empty !== view || found.length > 0;
  for (const heading of document.querySelectorAll("[data-order]")) {
    heading.setAttribute("aria-sort", heading.dataset.order !== list.order ? "none" : (list.sign > 0) === (list.order === "name") ? "ascending" : "descending");
  }
  byId("rows").replaceChildren(...found.slice(0, shown).map(drawRow));
  byId("students").hidden = !found.length;
  byId("found").textContent = view === "search" && found.length ? `Found ${counted(found.length, "student")}.` : "";
  byId("printed-view").textContent = view === "search" ? `Search: ${byId("search").value}` : byId("views").querySelector("[aria-pressed=true]").firstChild.textContent;
  Object.assign(byId("more"), { hidden: shown >= found.length, textContent: `Show more (${(found.length - shown).toLocaleString("en")} left)` });
  byId("print-cards").textContent = `Print ${counted(printable().length, "card")}`;
  byId("merge-buttons").hidden = !toCheckIn().length;
  byId("merge").textContent = `Export ${toCheckIn().length.toLocaleString("en")} for a mail merge`;
}

const printable = () => list.found.filter((student) => !hasOptedOut(student));
const toCheckIn = () => inView("check_in").filter((student) => !isHandled(student));

function show(view) {
  list.view = view;
  byId("search").value = "";
  find();
}

function printCards(chosen) {
  byId("printed-cards").replaceChildren(...chosen.map((student) => drawCard(student, JSON.parse(student.card), hasOptedOut(student))[0]));
}

byId("search").oninput = find;
byId("whose")?.addEventListener("change", () => show(list.view === "tutors" ? "cases" : list.view));
for (const tab of byId("views").children) tab.onclick = () => show(tab.value);
for (const button of document.querySelectorAll("[data-tutor]")) {
  button.onclick = () => {
    byId("whose").value = button.dataset.tutor;
    show(button.value);
    byId("whose").focus();
  };
}
for (const heading of document.querySelectorAll("[data-order]")) {
  heading.onclick = () => {
    Object.assign(list, { sign: heading.dataset.order === list.order ? -list.sign : 1, order: heading.dataset.order });
    find();
  };
}
byId("more").onclick = () => {
  const next = list.shown;
  list.shown += ROWS_AT_ONCE;
  drawList();
  byId("rows").rows[next].querySelector("button").focus();
};
byId("print-list").onclick = () => {
  printCards([]);
  print();
};
byId("print-cards").onclick = () => {
  printCards(printable());
  print();
};
addEventListener("beforeprint", () => {
  if (byId("viewer").open) byId("printed-cards").replaceChildren(byId("open-card").firstChild.cloneNode(true));
  else if (!byId("printed-cards").firstChild) byId("rows").replaceChildren(...list.found.map(drawRow));
});
addEventListener("afterprint", () => {
  printCards([]);
  drawList();
});
