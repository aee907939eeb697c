// The catalog's filters, and its column of latencies.
(() => {
  const { formats, matcher, sortRows, widget } = window.autodoc;

  widget("[data-catalog]", (root) => {
    const [search, fitsOn, latencyOn, count, table] = ["input", "[name=fits]", "[name=latency]", ".ad-count", "table"].map((s) => root.querySelector(s));
    const rows = [...table.tBodies[0].rows];
    const column = [...table.tHead.rows[0].cells].findIndex((heading) => heading.textContent === "Latency");
    const heading = table.tHead.rows[0].cells[column];
    heading.dataset.lowFirst = "yes";
    // One entry a device, in the order of the lists: milliseconds, or null where the model does not fit.
    const latencies = new Map(rows.map((row) => [row, JSON.parse(row.dataset.latencies)]));

    const runsOn = root.querySelector("[name=runs]");

    function runs(row) {
      if (!runsOn?.value) return true; // a site's own template may have no such list
      const fixed = "fixed" in runsOn.selectedOptions[0].dataset;
      return (fixed ? row.dataset.runsFixed : row.dataset.runs).split(" ").includes(runsOn.value);
    }

    function filter() {
      const matches = matcher(search.value);
      for (const row of rows) row.hidden = !matches(row.dataset.words) || !runs(row) || (fitsOn.value !== "" && !latencies.get(row)[fitsOn.value]);
      const shown = rows.filter((row) => !row.hidden).length;
      count.textContent = `${shown < rows.length ? `${shown} of ` : ""}${rows.length} model${rows.length === 1 ? "" : "s"}`;
    }

    function showLatencies() {
      for (const row of rows.filter((each) => latencies.get(each).length)) {
        const ms = latencies.get(row)[latencyOn.value], cell = row.cells[column];
        cell.textContent = ms ? row.dataset.bound + formats.duration(ms) : "does not fit";
        if (ms) cell.dataset.sort = ms;
        else delete cell.dataset.sort;
      }
      const order = heading.getAttribute("aria-sort");
      if (order) sortRows(table, column, order === "ascending" ? 1 : -1);
    }

    search.addEventListener("input", filter);
    runsOn?.addEventListener("input", filter);
    fitsOn.addEventListener("input", filter);
    latencyOn.addEventListener("input", showLatencies);
  });
})();
