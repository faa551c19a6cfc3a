"use strict";
// Searches and sorts the index's tables. The first column is a name, and the others are numbers.

const ROWS_AT_FIRST = 100;
const collator = new Intl.Collator("en", { numeric: true });
const search = document.getElementById("search");

for (const table of document.querySelectorAll("table")) {
  const rows = [...table.tBodies[0].rows];
  const [none, more] = table.nextElementSibling.children;
  let limit = ROWS_AT_FIRST;

  function draw() {
    const words = search.value.toLowerCase().split(/[\s_]+/);
    const found = rows.filter((row) => words.every((word) => row.cells[0].textContent.toLowerCase().includes(word)));
    table.tBodies[0].replaceChildren(...found.slice(0, limit));
    none.textContent = found.length ? "" : "None matches.";
    Object.assign(more, { hidden: found.length <= limit, textContent: `Show all ${found.length.toLocaleString("en")}` });
  }

  function showAll() {
    limit = Infinity;
    draw();
  }

  function sortBy(heading) {
    const before = heading.getAttribute("aria-sort");
    const ascending = before ? before === "descending" : heading.cellIndex === 0;
    const keys = new Map(rows.map((row) => [row, row.cells[heading.cellIndex].textContent.replaceAll(",", "")]));
    rows.sort((a, b) => (ascending ? 1 : -1) * collator.compare(keys.get(a), keys.get(b)));
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    draw();
  }

  for (const button of table.tHead.querySelectorAll("button")) button.onclick = () => sortBy(button.parentElement);
  search.addEventListener("input", draw);
  more.onclick = showAll;
  addEventListener("beforeprint", showAll);
  draw();
}
