// The layer picker: one layer's parameters, its scales, and its weights beside those of its variants.
(() => {
  const { element, load, formats, hashValue, followLinks, widget } = window.autodoc;
  const HEADINGS = ["Tensor", "Type", "Scales", "Scale", "Zero point", "Can stand for"];
  const [WIDTH, HEIGHT, LEFT, BOTTOM] = [460, 190, 62, 36];

  function shape(tag, attributes, text = "") {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.textContent = text;
    return made;
  }

  // Each series is a list of heights over an even grid from `low` to `high`.
  function steps(title, series, [across, up], ends, topLabel) {
    const [low, high] = [Math.min(...series.map((s) => s.low)), Math.max(...series.map((s) => s.high))];
    const top = Math.max(...series.flatMap((s) => s.heights)) || 1, floor = HEIGHT - BOTTOM;
    const x = (value) => LEFT + ((value - low) / (high - low || 1)) * (WIDTH - LEFT - 8);
    const svg = shape("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title });
    series.forEach((s, order) => {
      const at = (index) => x(s.low + (index * (s.high - s.low)) / s.heights.length);
      const outline = s.heights.map((height, index) => `V${floor - (height / top) * (floor - 10)}H${at(index + 1)}`).join("");
      svg.append(shape("path", { d: `M${at(0)} ${floor}${outline}V${floor}`, stroke: s.colour, "stroke-width": 1.4, fill: s.colour, "fill-opacity": order ? 0 : 0.3 }));
    });
    const label = (atX, atY, anchor, text, more = {}) => shape("text", { x: atX, y: atY, "text-anchor": anchor, ...more }, text);
    svg.append(
      shape("path", { d: `M${LEFT} 6V${floor}H${WIDTH - 8}`, fill: "none", stroke: "#8a919c" }),
      label(LEFT, floor + 16, "start", ends[0]), label(WIDTH - 8, floor + 16, "end", ends[1]),
      label((LEFT + WIDTH) / 2, floor + 30, "middle", across),
      label(LEFT - 5, 14, "end", topLabel), label(LEFT - 5, floor, "end", "0"),
      label(-floor / 2, 14, "middle", up, { transform: "rotate(-90)" }));
    if (low < 0 && high > 0) svg.append(shape("path", { d: `M${x(0)} 6V${floor}`, stroke: "#8a919c", "stroke-dasharray": "3 3" }));
    return element("figure", {}, element("figcaption", {}, title), svg);
  }

  function histogram(layer, labels, colours) {
    const series = layer.histograms.flatMap((found, index) => {
      if (!found) return [];
      const [low, high, counts] = found, area = counts.reduce((a, b) => a + b) * (high - low || 1);
      return [{ low, high, heights: counts.map((count) => count / area), colour: colours[index % colours.length], label: labels[index] }];
    });
    if (!series.length) return null;
    const ends = [Math.min(...series.map((s) => s.low)), Math.max(...series.map((s) => s.high))].map(formats.number);
    const figure = steps(`Weights${layer.sampled ? " (a seeded sample)" : ""}`, series, ["value, dequantized", "density"], ends, "");
    const keys = series.map((s) => element("span", {}, element("i", { className: "ad-dot", style: `background:${s.colour}` }), s.label, " "));
    if (series.length > 1) figure.append(element("p", { className: "ad-legend" }, ...keys));
    return figure;
  }

  function scales(layer, colour) {
    if (!layer.scales.length) return null;
    const across = layer.scales.length < layer.scaleCount ? "in order; each step is the largest of a run" : "in order";
    const series = [{ low: 0, high: 1, heights: layer.scales, colour }];
    return steps("Weight scales", series, [across, "scale"], ["1", layer.scaleCount.toLocaleString("en")], formats.number(Math.max(...layer.scales)));
  }

  function parameters(layer) {
    if (!layer.parts.length) return null;
    const row = (tag, texts) => element("tr", {}, ...texts.map((text) => element(tag, {}, text)));
    return element("div", { className: "ad-scroll", tabIndex: 0 }, element("table", { className: "ad-table" },
      element("thead", {}, row("th", HEADINGS)), element("tbody", {}, ...layer.parts.map((part) => row("td", part)))));
  }

  widget("[data-picker]", async (root) => {
    const { layers, labels, colours } = await load(root.dataset.picker);
    const select = root.querySelector("select"), panel = element("div");
    select.append(...layers.map((layer, index) => new Option(`${layer.quantized ? "[Q] " : ""}${layer.name}`, index)));
    select.value = Math.max(layers.findIndex((layer) => layer.quantized), 0);
    root.append(panel);

    function draw() {
      const layer = layers[select.value];
      panel.replaceChildren(element("div", {}, element("p", { className: "ad-note" }, layer.facts), parameters(layer),
        element("div", { className: "ad-figures" }, histogram(layer, labels, colours), scales(layer, colours[0]))));
    }

    function follow() {
      const named = layers.findIndex((layer) => layer.name === hashValue("node"));
      if (named >= 0) {
        select.value = named;
        root.scrollIntoView({ block: "center" });
      }
      draw();
    }

    select.autocomplete = "off"; // or the browser would put back a choice that the figures do not follow
    select.addEventListener("input", () => {
      history.replaceState(history.state, "", `#node=${encodeURIComponent(layers[select.value].name)}`);
      draw();
    });
    followLinks(root, follow);
  });
})();
