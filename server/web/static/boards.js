// Sorting, search and the static site's side-by-side view. Every figure is on the pages without this.
"use strict";

const FIRST_ROWS = 15;
const MORE_ROWS = 50;
// Letters that Unicode does not take apart, and Arabic ones that are written in place of each other.
const PLAIN = {
  "ł": "l", "ø": "o", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "ß": "ss", "æ": "ae", "œ": "oe", "þ": "th", "ς": "σ",
  "ة": "ه", "ہ": "ه", "ى": "ي", "ی": "ي", "ک": "ك", "ٱ": "ا", "ـ": "",
};
const collator = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });

// "lodz" finds "Łódź", "جامعه" finds "جامِعة", and "team 2" finds "Team_٢".
function folded(text) {
  return text.normalize("NFKD").toLowerCase()
    .replace(/[\p{M}\p{Cf}'’]/gu, "")
    .replace(/\p{L}/gu, (letter) => PLAIN[letter] ?? letter)
    .replace(/[٠-٩۰-۹]/g, (digit) => digit.charCodeAt(0) % 16)
    .replace(/[\s_\p{Pd}]+/gu, " ")
    .trim();
}

// The view is kept in the address, so that Back, a reload and a shared link all show the same rows.
const address = {
  get: (key) => new URLSearchParams(location.search).get(key) ?? "",
  set(values) {
    const url = new URL(location);
    for (const [key, value] of Object.entries(values)) {
      if (value) url.searchParams.set(key, value);
      else url.searchParams.delete(key);
    }
    history.replaceState(null, "", url);
  },
};

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The rows that hold what was typed, an exact name first. Its words may stand apart only if no row has them together.
function matching(rows, typed) {
  const query = folded(typed);
  if (!query) return rows;
  const together = rows.filter(({ text }) => text.includes(query));
  if (!together.length) return rows.filter(({ text }) => query.split(" ").every((word) => text.includes(word)));
  const closeness = ({ names }) => (names[0] === query ? 2 : Number(names.includes(query)));
  return together.sort((a, b) => closeness(b) - closeness(a));
}

function sorted(rows, heading, descending) {
  const kind = heading.dataset.sort;
  const keyed = rows.map((row, index) => {
    const cell = row.element.cells[heading.cellIndex];
    const key = kind === "place" ? index : kind === "name" ? row.text : parseFloat(cell.dataset.value ?? cell.textContent);
    return { row, key };
  });
  const order = kind === "name" ? collator.compare : (a, b) => a - b;
  // A row without the figure comes last either way.
  const known = keyed.filter(({ key }) => !Number.isNaN(key));
  const missing = keyed.filter(({ key }) => Number.isNaN(key));
  known.sort((a, b) => order(a.key, b.key) * (descending ? -1 : 1));
  return [...known, ...missing].map(({ row }) => row);
}

class SortableTable {
  // `suffix` keeps apart the keys of several tables in one address.
  constructor(section, suffix) {
    this.section = section;
    this.suffix = suffix;
    this.table = section.querySelector("table");
    this.rows = [...this.table.tBodies[0].rows].map((row) => {
      const heading = row.querySelector("th");
      const names = [...heading.querySelectorAll("bdi")].map((name) => folded(name.textContent));
      return { element: row, names, text: [...names, folded(heading.querySelector(".badge")?.textContent ?? "")].join(" ").trim() };
    });
    this.headings = [...this.table.querySelectorAll("thead [data-sort]")];
    // The server's order, where a column gives it, is always ascending.
    this.firstHeading = this.table.querySelector("thead [aria-sort]");
    this.view = Object.fromEntries(["find", "sort", "order", "rows"].map((key) => [key, address.get(key + suffix)]));
    this.addSortButtons();
    if (this.table.matches(".board")) this.addSortMenu();
    if (section.querySelector(".search")) this.addSearch();
    if (section.matches(".paged")) this.addMoreButton();
    this.show();
  }

  change(values) {
    Object.assign(this.view, values);
    this.show();
    address.set(Object.fromEntries(Object.entries(values).map(([key, value]) => [key + this.suffix, value])));
  }

  show() {
    const { find, sort, order, rows } = this.view;
    const chosen = this.headings.find((heading) => heading.dataset.column === sort);
    const descending = Boolean(chosen) && order === "descending";
    this.found = matching(chosen ? sorted(this.rows, chosen, descending) : this.rows, find);
    const most = this.more ? Math.max(FIRST_ROWS, Number(rows) || 0) : Infinity;
    for (const row of this.rows) row.element.hidden = true;
    this.found.forEach((row, index) => {
      row.element.hidden = false;
      row.element.classList.toggle("later", index >= most);
    });
    this.table.tBodies[0].append(...this.found.map((row) => row.element));

    const heading = chosen ?? this.firstHeading;
    for (const each of this.headings) each.removeAttribute("aria-sort");
    heading?.setAttribute("aria-sort", descending ? "descending" : "ascending");
    if (this.menu) this.menu.selectedIndex = 2 * this.headings.indexOf(heading) + (descending !== (heading.dataset.sort === "high"));
    const { one, several } = this.section.dataset;
    const all = `${this.rows.length} ${this.rows.length === 1 ? one : several}`;
    if (this.status) this.status.textContent = folded(find) ? `${this.found.length} of ${all}` : this.more ? all : "";
    if (this.more) {
      const left = this.found.length - most;
      this.more.hidden = left <= 0;
      this.more.textContent = left > MORE_ROWS ? `Show ${MORE_ROWS} more of ${left}` : `Show ${left} more`;
    }
  }

  addSortButtons() {
    for (const heading of this.headings) {
      heading.dataset.column ??= heading.textContent.trim();
      const button = element("button", { type: "button", className: "sort" }, ...heading.childNodes);
      button.addEventListener("click", () => {
        const before = heading.getAttribute("aria-sort");
        const descending = before ? before === "ascending" : heading.dataset.sort === "high";
        this.change({ sort: heading.dataset.column, order: descending ? "descending" : "ascending" });
      });
      heading.append(button);
    }
  }

  // A narrow board has no room for all its headings.
  addSortMenu() {
    const options = this.headings.flatMap(({ dataset: { column, sort } }) => {
      const orders = sort === "high" ? ["descending", "ascending"] : ["ascending", "descending"];
      return orders.map((order, index) => ({ sort: column, order, title: index ? `${column}, reversed` : column }));
    });
    this.menu = element("select", {}, ...options.map(({ title }) => new Option(`By ${title}`)));
    this.menu.addEventListener("change", () => {
      const { sort, order } = options[this.menu.selectedIndex];
      this.change({ sort, order });
    });
    const name = element("span", { className: "unseen" }, "Sort");
    this.section.querySelector(".search label").after(element("label", { className: "sort-menu" }, name, this.menu));
  }

  addSearch() {
    const box = this.section.querySelector(".search");
    const input = box.querySelector("input");
    this.status = box.querySelector("[role=status]");
    input.value = this.view.find;
    input.addEventListener("input", () => this.change({ find: input.value, rows: "" }));
    input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      this.focusRow(0);
    });
    box.hidden = false;
  }

  addMoreButton() {
    this.more = element("button", { type: "button", className: "quiet show-more" });
    this.more.addEventListener("click", () => {
      const shown = this.found.filter((row) => !row.element.matches(".later")).length;
      this.change({ rows: shown + MORE_ROWS });
      this.focusRow(shown);
    });
    this.section.append(this.more);
  }

  focusRow(index) {
    const heading = this.found[index]?.element.querySelector("th");
    if (heading) (heading.querySelector("a") ?? Object.assign(heading, { tabIndex: -1 })).focus();
  }
}

// A browser scrolls to the focus only if it is off the screen, and a sticky heading may cover it.
function uncover({ target }) {
  const heading = target.closest("tbody")?.parentElement.tHead;
  if (!heading || !target.matches(":focus-visible")) return;
  const edge = Math.max(...[...heading.rows[0].cells].map((cell) => cell.getBoundingClientRect().bottom));
  const covered = edge - target.closest("tr").getBoundingClientRect().top;
  if (covered > 1) (target.closest(".window") ?? window).scrollBy(0, -covered);
}

function addChooser(chooser, figureRows, tables) {
  const entries = JSON.parse(chooser.dataset.entries);
  const selects = [...chooser.querySelectorAll("select")];
  const figure = (value) => (value === null ? "–" : value.toFixed(chooser.dataset.decimals));

  function show() {
    const pair = selects.map((select) => entries[select.selectedIndex]);
    for (const name of document.querySelectorAll("[data-name]")) name.textContent = pair[name.dataset.name].name;
    const verdict = pair[0].verdicts[selects[1].selectedIndex];
    for (const line of document.querySelectorAll("[data-verdict]")) line.hidden = line.dataset.verdict[0] !== verdict;
    figureRows.forEach((row, index) => {
      const [first, second] = pair.map((entry) => entry.scores[index]);
      const gap = first === null || second === null ? null : first - second;
      [figure(first), figure(second), (gap > 0 ? "+" : "") + figure(gap)].forEach((text, column) => {
        row.cells[column + 1].textContent = text;
      });
      row.cells[1].classList.toggle("best", gap > 0);
      row.cells[2].classList.toggle("best", gap < 0);
    });
    for (const table of tables) table.show();
  }

  for (const select of selects) {
    const asked = address.get(select.name);
    if ([...select.options].some((option) => option.value === asked)) select.value = asked;
  }
  chooser.addEventListener("change", () => {
    show();
    address.set({ a: selects[0].value, b: selects[1].value });
  });
  show();
  chooser.hidden = false;
}

// Choosing another pair keeps the search and the order.
function keepView({ formData }) {
  for (const [key, value] of new URLSearchParams(location.search)) {
    if (!formData.has(key)) formData.set(key, value);
  }
}

// These are taken before any sorting, in the order of each entry's scores.
const figureRows = [...document.querySelectorAll("[data-figure]")];
const tables = [...document.querySelectorAll(".sortable")].map(
  (section, index) => new SortableTable(section, index ? String(index + 1) : ""),
);
document.querySelectorAll("#chooser").forEach((chooser) => addChooser(chooser, figureRows, tables));
document.querySelector("form.chooser")?.addEventListener("formdata", keepView);
document.addEventListener("focusin", uncover);
