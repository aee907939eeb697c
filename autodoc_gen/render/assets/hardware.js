// The table of every device, at the chosen precision and batch. The figures were all worked out at build time.
(() => {
  const { element, load, formats, widget } = window.autodoc;
  const HEADINGS = ["Device", "Precision", "Latency", "Samples/s", "Utilisation", "Memory", "Largest batch", "Limited by"];

  widget("[data-hardware]", async (root) => {
    const { batches, batch, choice, devices, complete, memoryComplete, causes } = await load(root.dataset.hardware);
    const [precision, size] = root.querySelectorAll("select"), search = root.querySelector("input");
    const label = (key) => (key === "own" ? "the model's own" : key);
    precision.append(...Object.keys(devices[0].precisions).map((key) => new Option(label(key), key, false, key === choice)));
    size.append(...batches.map((each, index) => new Option(each, index, false, each === batch)));
    const headings = HEADINGS.map((text, index) => element("th", { className: index > 1 && index < 7 ? "ad-number" : "" }, text));
    headings[2].dataset.lowFirst = "yes";
    const body = element("tbody");
    const table = element("table", { className: "ad-table" }, element("thead", {}, element("tr", {}, ...headings)), body);
    root.append(element("div", { className: "ad-scroll" }, table));
    const [least, most] = complete ? ["", ""] : ["≥ ", "≤ "];
    let order = null;

    function number(value, text, note = "") {
      const cell = element("td", { className: "ad-number" }, value === null ? "–" : text);
      if (value !== null) cell.dataset.sort = value;
      if (value !== null && note) cell.append(element("small", {}, note));
      return cell;
    }

    function row(device) {
      const used = device.precisions[precision.value], key = precision.value in device.runs ? precision.value : used;
      const [ms, gb, utilisation, cause] = device.runs[key][size.value], fits = cause !== "vram";
      const rate = (1000 * batches[size.value]) / ms, largest = device.max_batch[key];
      // No range reaches below the time of the arithmetic at the peak rate.
      const likely = device.range_factors.map((factor) => formats.duration(ms * Math.max(factor, utilisation))).join(" to ");
      return element("tr", {},
        element("td", {}, device.name.replace(/^NVIDIA /, ""), element("small", {}, device.id)),
        element("td", {}, key === precision.value ? used : `${used} *`),
        number(fits ? ms : null, least + formats.duration(ms), complete ? likely : ""),
        number(fits ? rate : null, most + formats.count(rate)),
        number(fits && complete ? utilisation : null, formats.share(utilisation)),
        number(gb, (memoryComplete ? "" : "≥ ") + formats.size(gb * 1e9), `of ${device.memory_gb} GB`),
        number(largest, largest === null ? "" : formats.count(largest)),
        element("td", {}, fits ? (complete ? causes[cause] : "not known") : element("span", { className: "ad-badge ad-error" }, causes.vram)));
    }

    function draw() {
      const matches = autodoc.matcher(search.value);
      body.replaceChildren(...devices.filter((d) => matches(`${d.id} ${d.name} ${d.family}`.toLowerCase())).map(row));
      if (order) autodoc.sortRows(table, ...order);
    }

    autodoc.sortByHeadings(table, (...chosen) => { order = chosen; draw(); });
    for (const control of [precision, size, search]) control.addEventListener("input", draw);
    draw();
  });
})();
