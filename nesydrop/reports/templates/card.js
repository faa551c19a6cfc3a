"use strict";
// Data reaches the page only as textContent, so that nothing in it is read as markup.

const RULES_SHOWN = 6;
const WORK_CLASSES = { Missed: "missed", "Not in yet": "due" };

/** A copy of a template, and its slots by name. An empty value hides its slot. */
function stamp(id, values = {}) {
  const root = document.getElementById(id).content.cloneNode(true);
  const slots = {};
  for (const slot of root.querySelectorAll("[data-slot]")) slots[slot.dataset.slot] = slot;
  for (const [name, value] of Object.entries(values)) {
    slots[name].textContent = value;
    slots[name].hidden = !value;
  }
  return [root.firstElementChild, slots];
}

function addRow(parent, cells, classes = [], tag = "td") {
  const row = parent.insertRow();
  cells.forEach((text, at) => {
    row.append(Object.assign(document.createElement(tag), { textContent: text, className: classes[at] ?? "" }));
  });
}

function draw(svg, shape, attributes, text = "") {
  const element = document.createElementNS(svg.namespaceURI, shape);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  svg.append(element);
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const signed = (value, digits = 2) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(digits);

/** Grid lines at the ticks, of which the last is the top. Returns the scale. */
function drawAxis(svg, ticks, unit = "") {
  const y = (value) => 104 - (88 * value) / ticks.at(-1);
  for (const tick of ticks) {
    draw(svg, "line", { x1: unit ? 36 : 18, x2: 400, y1: y(tick), y2: y(tick), class: "grid" });
    draw(svg, "text", { x: unit ? 16 : 6, y: y(tick) + 4 }, tick + unit);
  }
  return y;
}

function drawActivity(svg, shared, weeks) {
  const y = drawAxis(svg, [0, 7]);
  const step = 366 / weeks.length;
  const x = (week) => 22 + step * (week + 0.5);
  weeks.forEach((days, week) => {
    const width = Math.min(step * 0.7, 30);
    draw(svg, "rect", { x: x(week) - width / 2, y: y(days), width, height: y(0) - y(days), rx: 1.5 });
    const labelled = (weeks.length - 1 - week) % Math.ceil(weeks.length / 6) === 0;
    if (labelled) draw(svg, "text", { x: x(week), y: 120 }, shared.weeks[week]);
  });
  draw(svg, "polyline", { class: "usual", points: shared.usual.map((days, week) => [x(week), y(days)]).join(" ") });
  svg.ariaLabel = `Days active each week: ${weeks.join(", ")}`;
}

function drawTrend(svg, shared, risks) {
  const y = drawAxis(svg, [0, 50, 100], "%");
  const [first, last] = [shared.trend[0][0], shared.trend.at(-1)[0]];
  const points = [];
  shared.trend.forEach(([day, date], at) => {
    const x = 56 + (324 * (day - first)) / (last - first || 1);
    draw(svg, "text", { x, y: 120 }, date);
    if (risks[at] === null) return;
    points.push([x, y(risks[at])]);
    draw(svg, "circle", { cx: x, cy: y(risks[at]), r: 3 });
    draw(svg, "text", { x, y: y(risks[at]) - 7, class: "value" }, `${risks[at]}%`);
  });
  draw(svg, "polyline", { points: points.join(" ") });
  svg.ariaLabel = `Risk in percent: ${risks.filter(Boolean).join(", ")}`;
}

function fillSteps(slots, [lead, heading, rows, message], [steps, outlook, after, carrying]) {
  const texts = { action: lead, message, outlook, after, carrying };
  for (const [name, text] of Object.entries(texts)) slots[name].textContent = text;
  const alignment = ["", "number", "number", "number"];
  if (rows.length) addRow(slots.details, heading, alignment, "th");
  for (const row of rows) addRow(slots.details, row, alignment);
  slots.draft.hidden = !message;
  slots.copy.onclick = () => {
    getSelection().selectAllChildren(slots.message);
    navigator.clipboard?.writeText(message).then(() => (slots.copy.textContent = "Copied"));
  };
  for (const step of steps) slots.plan.append(Object.assign(document.createElement("li"), { textContent: step }));
  slots.afterBar.style.width = after;
  slots.afterBar.className = parseInt(after) < 50 ? "helps" : "short";
  slots.carryingBar.style.width = carrying;
}

function fillRules(slots, shared, strengths) {
  const rules = shared.rules.map(([body, weight], at) => ({
    label: body.map((atom) => shared.atoms[atom]).join(" + "),
    strength: strengths[at],
    weight,
    adds: strengths[at] * weight,
  }));
  rules.sort((a, b) => b.adds - a.adds);
  rules.forEach(({ label, strength, weight, adds }, at) => {
    const cells = [label, strength.toFixed(2), weight.toFixed(2), signed(adds)];
    addRow(at < RULES_SHOWN ? slots.rules : slots.smallRules, cells, ["", "number", "number", "number"]);
  });
  const added = rules.map((rule) => rule.adds);
  slots.unfold.textContent = `${rules.length - RULES_SHOWN} more rules`;
  slots.unfold.onclick = () => ([slots.smallRules.hidden, slots.rest.hidden] = [false, true]);
  slots.restSum.textContent = signed(sum(added.slice(RULES_SHOWN)));
  slots.bias.textContent = signed(shared.bias);
  slots.logit.textContent = signed(shared.bias + sum(added));
}

function fillAttributions(slots, shared, card) {
  const largest = Math.max(0.05, ...card.lime.map(([, weight]) => Math.abs(weight)));
  for (const [label, weight, value, typical] of card.lime) {
    const values = `${value} · on track: ${typical}`;
    const [row, { bar }] = stamp("lime-bar", { label, values, points: signed(100 * weight, 1) });
    bar.style.width = `${(100 * Math.abs(weight)) / largest}%`;
    bar.classList.toggle("helps", weight < 0);
    slots.lime.append(row);
  }
  card.atoms.forEach(([observed, forecast], at) => {
    const chance = `${Math.min(99, Math.max(1, Math.round(100 * forecast)))}%`;
    addRow(slots.atoms, [shared.atoms[at], observed ? "Yes" : "No", chance], ["", observed ? "bad total" : "muted", "number"]);
  });
  card.shap.forEach(([base, output, ...top], at) => {
    const dimensions = top.map(([dimension, value]) => `#${dimension}\u00a0${signed(value)}`).join(", ");
    const rest = output - base - sum(top.map(([, value]) => value));
    const cells = [shared.atoms[at], signed(base), dimensions, signed(rest), signed(output)];
    addRow(slots.shap, cells, ["", "number", "", "number", "number"]);
  });
}

function drawCard(shared, card) {
  const [priority, status, note, severity, intervention, grounds] = card.case;
  const [article, slots] = stamp("card", {
    id: card.id,
    where: `${shared.cohort} · ${shared.night}${priority ? ` · priority ${priority}` : ""}`,
    severity: shared.labels[severity] ?? "",
    status: shared.labels[status] ?? "",
    intervention: shared.labels[intervention] ?? "What to do",
    risk: card.risk,
    riskAgain: card.risk,
    reason: card.reason,
    usualOf: shared.usualOf,
    note,
    grounds,
  });
  slots.severity.className += ` ${severity}`;
  slots.status.className += ` ${status}`;
  slots[card.action ? "optedOut" : "steps"].remove();
  if (card.action) fillSteps(slots, card.action, card.plan);
  drawActivity(slots.activity, shared, card.weeks);
  drawTrend(slots.trend, shared, card.trend);
  slots.trendFigure.hidden = card.trend.length < 2;
  slots.coursework.hidden = !card.work.some(Boolean);
  card.work.forEach((state, at) => {
    if (!state) return;
    const [name, date] = shared.work[at];
    const [piece] = stamp("piece", { state, name, date: date && `due ${date}` });
    piece.className = WORK_CLASSES[state] ?? "";
    slots.work.append(piece);
  });
  fillRules(slots, shared, card.strengths);
  fillAttributions(slots, shared, card);
  return article;
}
