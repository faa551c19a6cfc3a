"use strict";
// Draws one student's card. Data reaches the page only as text, so that nothing in it is read as markup.

const byId = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const signed = (value, digits = 2) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(digits);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const nameOf = (student) => student.name ?? `Student ${student.id}`;
const ordinalRules = new Intl.PluralRules("en", { type: "ordinal" });
const ordinal = (number) => number + ({ one: "st", two: "nd", few: "rd" }[ordinalRules.select(number)] ?? "th");

/** A copy of a template, and its slots by name. An empty value hides its slot. */
function stamp(id, values = {}) {
  const root = byId(id).content.cloneNode(true);
  const slots = {};
  for (const slot of root.querySelectorAll("[data-slot]")) slots[slot.dataset.slot] = slot;
  fill(slots, values);
  return [root.firstElementChild, slots];
}

function fill(slots, values) {
  for (const [name, value] of Object.entries(values)) Object.assign(slots[name], { textContent: value ?? "", hidden: !value });
}

/** Each cell is text or an element. */
function addRow(parent, cells, classes = [], tag = "td") {
  const row = parent.insertRow();
  cells.forEach((cell, at) => row.appendChild(element(tag, { className: classes[at] ?? "" })).append(cell));
}

/** Addresses come from the drop, so only a web address becomes a link. */
function linked(title, href) {
  return /^https?:\/\//i.test(href) ? element("a", { textContent: title, href, target: "_blank", rel: "noreferrer" }) : title;
}

function mailLink(email, subject = "", body = "") {
  const encoded = (text) => encodeURIComponent(text.replaceAll("\n", "\r\n"));
  return `mailto:${encoded(email).replace("%40", "@")}?subject=${encoded(subject)}&body=${encoded(body)}`;
}

/** Where a student's case stands, as a chip's text and class. */
function standing({ cohort, status, open, raised, overdue, age }) {
  if (!open) return [cohort.labels[status] ?? "", ""];
  if (raised || !age) return [raised ? cohort.labels[status] : "New", "new"];
  return overdue ? [`Overdue, ${counted(age, "day")}`, "overdue"] : [`Open ${counted(age, "day")}`, ""];
}

function draw(svg, shape, attributes, text = "") {
  const drawn = document.createElementNS(svg.namespaceURI, shape);
  for (const [name, value] of Object.entries(attributes)) drawn.setAttribute(name, value);
  drawn.textContent = text;
  svg.append(drawn);
}

/** Grid lines at the ticks, of which the last is the top. Returns the scale. */
function drawAxis(svg, ticks, unit = "") {
  const y = (value) => 104 - (88 * value) / ticks.at(-1);
  for (const tick of ticks) {
    draw(svg, "line", { x1: unit ? 36 : 18, x2: 400, y1: y(tick), y2: y(tick), class: "grid" });
    draw(svg, "text", { x: unit ? 16 : 6, y: y(tick) + 4 }, tick + unit);
  }
  return y;
}

function drawActivity(svg, cohort, weeks) {
  const y = drawAxis(svg, [0, 7]);
  const step = 360 / weeks.length;
  const x = (week) => 22 + step * (week + 0.5);
  weeks.forEach((days, week) => {
    const width = Math.min(step * 0.7, 30);
    draw(svg, "rect", { x: x(week) - width / 2, y: y(days), width, height: y(0) - y(days), rx: 1.5 });
    const labelled = (weeks.length - 1 - week) % Math.ceil(weeks.length / 6) === 0;
    if (labelled) draw(svg, "text", { x: x(week), y: 120 }, cohort.weeks[week]);
  });
  draw(svg, "polyline", { class: "usual", points: cohort.usual.map((days, week) => [x(week), y(days)]).join(" ") });
  svg.setAttribute("aria-label", `Days active each week: ${weeks.join(", ")}`);
}

function drawTrend(svg, cohort, risks) {
  const y = drawAxis(svg, [0, 50, 100], "%");
  const [first, last] = [cohort.trend[0][0], cohort.trend.at(-1)[0]];
  const points = [];
  cohort.trend.forEach(([day, date], at) => {
    const x = 56 + (324 * (day - first)) / (last - first || 1);
    draw(svg, "text", { x, y: 120 }, date);
    if (risks[at] === null) return;
    points.push([x, y(risks[at])]);
    draw(svg, "circle", { cx: x, cy: y(risks[at]), r: 3 });
    draw(svg, "text", { x, y: y(risks[at]) - 7, class: "value" }, `${risks[at]}%`);
  });
  draw(svg, "polyline", { points: points.join(" ") });
  svg.setAttribute("aria-label", `Risk in percent: ${risks.filter(Boolean).join(", ")}`);
}

function fillSteps(slots, student, { action, peers, plan, outlook }) {
  const { text, heading, rows, subject, message, links } = action;
  const classmates = peers.map(([id, name]) => (name ? `${name} (${id})` : id)).join(", ");
  fill(slots, { action: text, message, outlook, peers: classmates && `Classmates to introduce: ${classmates}` });
  const alignment = ["", "number", "number", "number"];
  if (rows.length) addRow(slots.details, heading, alignment, "th");
  const addresses = new Map(links);
  for (const [first, ...rest] of rows) addRow(slots.details, [linked(first, addresses.get(first)), ...rest], alignment);
  const anchors = links.filter(([title]) => !rows.some(([first]) => first === title)).map((link) => linked(...link));
  slots.links.append(...anchors.filter((anchor) => anchor.href).flatMap((anchor, at) => [at ? " · " : "Links: ", anchor]));
  slots.plan.append(...plan.map((step) => element("li", { textContent: step })));
  slots.planned.hidden = !plan.length;
  slots.draft.hidden = !message;
  if (student.email) slots.mail.href = mailLink(student.email, subject, message);
  else slots.mail.remove();
  slots.copy.onclick = () => {
    getSelection().selectAllChildren(slots.message);
    navigator.clipboard?.writeText(message).then(() => (slots.copy.textContent = "Copied"));
  };
}

function fillFacts(slots, cohort, card) {
  drawActivity(slots.activity, cohort, card.weeks);
  slots.coursework.hidden = !card.work.length;
  for (const [piece, due, state] of card.work) {
    addRow(slots.work, [linked(...cohort.work[piece]), due && `due ${due}`, state], ["", "number muted", state === "Missed" ? "number bad total" : "number"]);
  }
  card.observed.forEach((holds, at) => {
    const [label, definition, measured] = cohort.atoms[at];
    const [row, cells] = stamp("sign", { label, definition, holds: !measured ? "Not known" : holds ? "Yes" : "No" });
    cells.holds.className += measured && holds ? " bad total" : " muted";
    slots.atoms.append(row);
  });
}

function fillWorking(slots, cohort, card) {
  const label = (atom) => cohort.atoms[atom][0];
  const largest = Math.max(0.05, ...card.lime.map(([, weight]) => Math.abs(weight)));
  for (const [factor, weight, value, typical] of card.lime) {
    const [row, { bar }] = stamp("lime-bar", { label: factor, values: `${value} · on track: ${typical}`, points: signed(100 * weight, 1) });
    bar.style.width = `${(100 * Math.abs(weight)) / largest}%`;
    bar.classList.toggle("helps", weight < 0);
    slots.lime.append(row);
  }
  drawTrend(slots.trend, cohort, card.trend);
  slots.trendFigure.hidden = card.trend.length < 2;
  card.forecast.forEach((chance, at) => cohort.atoms[at][2] && addRow(slots.forecasts, [label(at), chance], ["", "number"]));
  fill(slots, { missesNext: card.missesNext && `Chance of missing the next assignment: ${card.missesNext}.` });

  const rules = cohort.rules.map(([body, weight], at) => ({ body, weight, strength: card.strengths[at], adds: card.strengths[at] * weight }));
  for (const { body, strength, weight, adds } of rules.sort((a, b) => b.adds - a.adds)) {
    addRow(slots.rules, [body.map(label).join(" + "), strength.toFixed(2), weight.toFixed(2), signed(adds)], ["", "number", "number", "number"]);
  }
  fill(slots, { bias: signed(cohort.bias), logit: signed(cohort.bias + sum(rules.map((rule) => rule.adds))) });

  card.shap.forEach(([base, output, ...top], at) => {
    const dimensions = top.map(([dimension, value]) => `#${dimension}\u00a0${signed(value)}`).join(", ");
    const rest = output - base - sum(top.map(([, value]) => value));
    addRow(slots.shap, [label(at), signed(base), dimensions, signed(rest), signed(output)], ["", "number", "", "number", "number"]);
  });
}

/** The card and its slots. A student who is not listed has facts, but no steps and no working. */
function drawCard(student, card, optedOut = student.opted_out) {
  const { cohort } = student;
  const [status, statusClass] = standing(student);
  const [article, slots] = stamp("card", {
    name: nameOf(student),
    where: [student.name && student.id, cohort.name, student.tutor !== cohort.reader && student.tutor].filter(Boolean).join(" · "),
    night: ` · data up to ${cohort.night}`,
    status,
    severity: cohort.labels[student.severity],
    note: card.note,
    risk: cohort.starter ? ordinal(student.rank) : `${student.risk}%`,
    riskOf: cohort.starter ? `most at risk of ${cohort.enrolled.toLocaleString("en")}` : "risk of failing or withdrawing",
    percent: `${student.risk}%`,
    reason: card.reason ?? student.why,
    order: card.order,
    intervention: student.step ?? "What to do",
    usualOf: cohort.usualOf,
  });
  slots.status.className += ` ${statusClass}`;
  slots.severity.className += ` ${student.severity}`;
  if (student.email && !optedOut) slots.where.append(" · ", element("a", { textContent: student.email, href: mailLink(student.email) }));
  slots.optedOut.hidden = !optedOut;
  if (card.action && !optedOut) fillSteps(slots, student, card);
  else slots.steps.remove();
  fillFacts(slots, cohort, card);
  if (card.lime) fillWorking(slots, cohort, card);
  else slots.working.remove();
  return [article, slots];
}
