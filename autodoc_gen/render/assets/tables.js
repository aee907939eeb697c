// Sorting, filtering and paging.
(() => {
  const { element, load, formats, pageUrl, hashValue, widget } = window.autodoc;
  const PAGE = 50;
  const collator = new Intl.Collator("en", { numeric: true });

  // Unknown values go last in either direction.
  function compare(a, b, direction) {
    if (a === null || b === null) return (a === null) - (b === null);
    return direction * (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b));
  }

  function sortByHeadings(table, sort) {
    const headings = [...table.tHead.rows[0].cells];
    headings.forEach((heading, column) => {
      heading.replaceChildren(element("button", { type: "button" }, heading.textContent));
      heading.addEventListener("click", () => {
        const now = heading.getAttribute("aria-sort");
        const down = now ? now === "ascending" : heading.classList.contains("ad-number") && !heading.dataset.lowFirst;
        headings.forEach((other) => other.removeAttribute("aria-sort"));
        heading.setAttribute("aria-sort", down ? "descending" : "ascending");
        sort(column, down ? -1 : 1);
      });
    });
  }

  function sortValue(cell) {
    if ("sort" in cell.dataset) return Number(cell.dataset.sort);
    const text = cell.textContent.trim();
    return cell.classList.contains("ad-number") || text === "–" ? null : text;
  }

  const compareCells = (a, b, direction) => compare(sortValue(a), sortValue(b), direction);

  function sortRows(table, column, direction) {
    const rows = [...table.tBodies[0].rows];
    table.tBodies[0].append(...rows.sort((a, b) => compareCells(a.cells[column], b.cells[column], direction)));
  }

  function matcher(query) {
    const words = query.toLowerCase().replace(/(\d)x(?=\d)/g, "$1×").split(/\s+/).filter(Boolean);
    return (text) => words.every((word) => text.includes(word) || text.includes(word.replaceAll("×", "x")));
  }

  function drawCell(value, column, row, target) {
    if (column.kind in formats) {
      const [figure, bound] = Array.isArray(value) ? value : [value, ""];
      const cell = element("td", { className: "ad-number" }, figure === null ? "not known" : bound + formats[column.kind](figure));
      if (column.kind === "count" && figure >= 1000) cell.title = bound + figure.toLocaleString("en");
      return cell;
    }
    const [text, note] = Array.isArray(value) ? value : [value, ""];
    const parts = [text];
    if (column.kind === "node") {
      const name = element("code", {}, text);
      parts[0] = row.drawn ? element("a", { href: pageUrl(`${target}#node=${encodeURIComponent(row.key)}`) }, name) : name;
    } else if (column.kind === "family") {
      parts.unshift(element("i", { className: "ad-dot", style: `background:${row.colour}`, title: row.family }));
    }
    return element("td", {}, ...parts, note ? element("small", {}, note) : null);
  }

  widget("table[data-sortable]", (table) => sortByHeadings(table, (column, direction) => sortRows(table, column, direction)));

  widget("[data-pager]", async (root) => {
    const { columns, rows, colours } = await load(root.dataset.pager);
    const headings = columns.map((column) => element("th", { className: column.kind in formats ? "ad-number" : "" }, column.heading));
    headings[0].dataset.lowFirst = "yes";
    const body = element("tbody");
    const table = element("table", { className: "ad-table" }, element("thead", {}, element("tr", {}, ...headings)), body);
    const [previous, next] = ["Previous", "Next"].map((label) => element("button", { type: "button" }, label));
    const count = element("span", { className: "ad-count" });
    const search = root.querySelector("input");
    root.firstElementChild.append(count, previous, next);
    root.append(element("div", { className: "ad-scroll" }, table));
    for (const row of rows) {
      row.text = row.cells.flat().filter((value) => typeof value === "string").join(" ").toLowerCase();
      row.colour = colours?.[row.family];
    }
    let shown = rows, start = 0, current = null;

    function draw() {
      const page = shown.slice(start, start + PAGE);
      body.replaceChildren(...page.map((row) => element("tr", { className: row === current ? "ad-current" : "" },
        ...row.cells.map((value, index) => drawCell(value, columns[index], row, root.dataset.target)))));
      const total = `${shown.length.toLocaleString("en")} ${root.dataset.noun}`;
      count.textContent = shown.length > PAGE ? `${start + 1}–${start + page.length} of ${total}` : total;
      previous.hidden = next.hidden = shown.length <= PAGE;
      previous.disabled = start === 0;
      next.disabled = start + PAGE >= shown.length;
    }

    function refilter() {
      const matches = matcher(search.value);
      shown = rows.filter((row) => matches(row.text));
      start = 0;
      draw();
    }

    function showNamedRow() {
      current = root.dataset.noun === "nodes" && rows.find((row) => row.key === hashValue("node"));
      if (!current || !root.isConnected) return;
      search.value = "";
      shown = rows;
      start = Math.floor(rows.indexOf(current) / PAGE) * PAGE;
      draw();
      body.querySelector(".ad-current").scrollIntoView({ block: "center" });
    }

    sortByHeadings(table, (column, direction) => {
      const value = (row) => (Array.isArray(row.cells[column]) ? row.cells[column][0] : row.cells[column]);
      rows.sort((a, b) => compare(value(a), value(b), direction));
      refilter();
    });
    search.addEventListener("input", refilter);
    previous.addEventListener("click", () => { start -= PAGE; draw(); });
    next.addEventListener("click", () => { start += PAGE; draw(); });
    window.addEventListener("hashchange", showNamedRow);
    draw();
    showNamedRow();
  });

  Object.assign(window.autodoc, { compareCells, matcher, sortByHeadings, sortRows });
})();
