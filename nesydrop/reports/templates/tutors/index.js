"use strict";
// Searches and sorts the index's tables. The first column is a name, and the others are numbers.

const collator = new Intl.Collator("en", { numeric: true });
const rows = [...document.querySelectorAll("tbody tr")];

document.getElementById("search")?.addEventListener("input", ({ target }) => {
  const words = target.value.toLowerCase().split(/[\s_]+/).filter(Boolean);
  for (const row of rows) row.hidden = !words.every((word) => row.cells[0].textContent.toLowerCase().includes(word));
  document.getElementById("found").textContent = words.length ? `${rows.filter((row) => !row.hidden).length} found` : "";
});

for (const button of document.querySelectorAll("th button")) {
  button.onclick = () => {
    const heading = button.parentElement;
    const column = heading.cellIndex;
    const before = heading.getAttribute("aria-sort");
    const ascending = before ? before === "descending" : column === 0;
    const body = heading.closest("table").tBodies[0];
    const keyed = [...body.rows].map((row) => [row.cells[column].textContent.replaceAll(",", ""), row]);
    keyed.sort(([a], [b]) => (ascending ? 1 : -1) * collator.compare(a, b));
    body.replaceChildren(...keyed.map(([, row]) => row));
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  };
}
