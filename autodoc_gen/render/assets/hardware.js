// The table of every device, at the chosen precision and batch. The figures were all worked out at build time.
(() => {
  const { element, load, formats, remember, widget } = window.autodoc;
  const HEADINGS = ["Device", "Precision", "Latency", "Samples/s", "Utilisation", "Memory", "Largest batch", "Limited by"];

  widget("[data-hardware]", async (root) => {
    const { batches, batch, choice, devices, complete, memoryComplete, causes } = await load(root.dataset.hardware);
    const [precision, size] = root.querySelectorAll("select"), search = root.querySelector("input");
    const label = (key) => (key === "own" ? "the model's own" : key);
    precision.append(...Object.keys(devices[0].precisions).map((key) => new Option(label(key), key, key === choice)));
    size.append(...batches.map((each) => new Option(each, each, each === batch)));
    const decodes = devices.some((device) => Object.keys(device.tokens_per_s).length);
    const titles = HEADINGS.map((text) => (decodes && text === "Samples/s" ? "Tokens/s" : text));
    const headings = titles.map((text, index) => element("th", { className: index > 1 && index < 7 ? "ad-number" : "" }, text));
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

    // What to show in place of a latency, if the model does not fit or its runtime holds it back.
    function obstacleOn({ support }, cause) {
      const badge = (tone, text) => element("span", { className: `ad-badge ad-${tone}` }, text);
      if (cause === "vram") return [badge("error", causes.vram)];
      const label = { no: "does not run", partly: "falls back" }[support.verdict];
      // Without a runtime, the obstacle is the model's own precision, which another choice removes.
      const holds = label && (support.runtime || precision.value === "own");
      return holds ? [badge("warning", label), element("small", {}, support.reason)] : null;
    }

    function row(device) {
      const used = device.precisions[precision.value], key = precision.value in device.runs ? precision.value : used;
      const [ms, gb, utilisation, cause] = device.runs[key][size.selectedIndex];
      const obstacle = obstacleOn(device, cause), fits = !obstacle;
      const rate = decodes ? device.tokens_per_s[key][size.selectedIndex] : (1000 * batches[size.selectedIndex]) / ms;
      const largest = device.max_batch[key];
      // No range reaches below the time of the arithmetic at the peak rate.
      const likely = device.range_factors.map((factor) => formats.duration(ms * Math.max(factor, utilisation))).join(" to ");
      return element("tr", {},
        element("td", {}, device.name.replace(/^NVIDIA /, ""), element("small", {}, device.id)),
        element("td", {}, key === precision.value ? used : `${used} *`),
        number(fits ? ms : null, least + formats.duration(ms), complete ? likely : ""),
        number(fits ? rate : null, most + formats.count(rate)),
        number(fits && complete ? utilisation : null, formats.share(utilisation)),
        number(gb, (memoryComplete ? "" : "≥ ") + formats.size(gb * 1e9), `of ${formats.size(device.memory_gb * 1e9)}`),
        number(largest, largest === null ? "" : formats.count(largest)),
        element("td", {}, ...(obstacle ?? [complete ? causes[cause] : "not known"])));
    }

    function draw() {
      const matches = autodoc.matcher(search.value);
      body.replaceChildren(...devices.filter((d) => matches(`${d.id} ${d.name} ${d.family}`.toLowerCase())).map(row));
      if (order) autodoc.sortRows(table, ...order);
    }

    autodoc.sortByHeadings(table, (...chosen) => { order = chosen; draw(); });
    remember(root, draw);
  });
})();
