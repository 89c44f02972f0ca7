// Sorting, search and the static site's side-by-side view. Every figure is on the pages without this.
"use strict";

// "equipe" finds "Équipe", and Arabic is found with or without its vowel marks.
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();
const collator = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });

function addSorting(table) {
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const headings = [...table.querySelectorAll("thead [data-sort]")];

  function sortBy(heading) {
    const kind = heading.dataset.sort;
    const before = heading.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : kind === "high";
    const keyed = rows.map((row, place) => {
      const cell = row.cells[heading.cellIndex];
      const text = cell.dataset.value ?? cell.textContent.trim();
      return { row, key: kind === "place" ? place : kind === "name" ? text : parseFloat(text) };
    });
    const order = kind === "name" ? collator.compare : (a, b) => a - b;
    // A row without the figure comes last either way.
    const known = keyed.filter(({ key }) => !Number.isNaN(key));
    const missing = keyed.filter(({ key }) => Number.isNaN(key));
    known.sort((a, b) => order(a.key, b.key) * (descending ? -1 : 1));
    body.append(...[...known, ...missing].map(({ row }) => row));
    headings.forEach((each) => each.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  }

  for (const heading of headings) {
    const button = document.createElement("button");
    button.type = "button";
    button.className = "sort";
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(heading));
    heading.append(button);
  }
}

function addSearch(box, table) {
  const input = box.querySelector("input");
  const rows = [...table.tBodies[0].rows].map((row) => [row, folded(row.querySelector("th").textContent)]);
  function filter() {
    const words = folded(input.value).split(/\s+/);
    for (const [row, text] of rows) row.hidden = !words.every((word) => text.includes(word));
    const shown = rows.filter(([row]) => !row.hidden).length;
    box.querySelector("[role=status]").textContent = words[0] ? `${shown} of ${rows.length} entries` : "";
  }
  input.addEventListener("input", filter);
  // Going back to the page restores what was typed, without an input event.
  addEventListener("pageshow", filter);
  box.hidden = false;
}

function addChooser(chooser) {
  const entries = JSON.parse(chooser.dataset.entries);
  const selects = [...chooser.querySelectorAll("select")];
  const figure = (value) => (value === null ? "–" : value.toFixed(chooser.dataset.decimals));

  function show() {
    const pair = selects.map((select) => entries[select.selectedIndex]);
    for (const name of document.querySelectorAll("[data-name]")) name.textContent = pair[name.dataset.name].team;
    const verdict = pair[0].verdicts[selects[1].selectedIndex];
    for (const line of document.querySelectorAll("[data-verdict]")) line.hidden = line.dataset.verdict[0] !== verdict;
    document.querySelectorAll("[data-figure]").forEach((row, place) => {
      const [first, second] = pair.map((entry) => entry.scores[place]);
      const gap = first === null || second === null ? null : first - second;
      [figure(first), figure(second), (gap > 0 ? "+" : "") + figure(gap)].forEach((text, column) => {
        row.cells[column + 1].textContent = text;
      });
      row.cells[1].classList.toggle("best", gap > 0);
      row.cells[2].classList.toggle("best", gap < 0);
    });
  }

  function follow() {
    const asked = new URLSearchParams(location.hash.slice(1));
    for (const select of selects) {
      if ([...select.options].some((option) => option.value === asked.get(select.name))) select.value = asked.get(select.name);
    }
    show();
  }

  chooser.addEventListener("change", () => location.replace(`#a=${selects[0].value}&b=${selects[1].value}`));
  addEventListener("hashchange", follow);
  follow();
  chooser.hidden = false;
}

for (const section of document.querySelectorAll(".sortable")) {
  addSorting(section.querySelector("table"));
  addSearch(section.querySelector(".search"), section.querySelector("table"));
}
document.querySelectorAll("#chooser").forEach(addChooser);
