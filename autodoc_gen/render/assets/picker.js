// The layer picker: one layer's parameters, its scales, and its weights beside those of its variants.
(() => {
  const { element, svg, load, formats, hashValue, followLinks, widget } = window.autodoc;
  const HEADINGS = ["Tensor", "Type", "Scales", "Scale", "Zero point", "Can stand for"];
  const WIDTH = 460;
  const HEIGHT = 190;
  const LEFT = 62;
  const RIGHT = WIDTH - 8;
  const FLOOR = HEIGHT - 36;
  const GREY = "#8a919c";

  const label = (x, y, anchor, text, more = {}) => svg("text", { x, y, "text-anchor": anchor, ...more }, text);

  // A series is a list of `heights` over an even grid from its `low` to its `high`. `x` and `y` place its values.
  function outline({ low, high, heights, colour }, x, y, isFilled) {
    const edge = (index) => x(low + (index * (high - low)) / heights.length);
    const stairs = heights.map((height, index) => `V${y(height)}H${edge(index + 1)}`).join("");
    const d = `M${edge(0)} ${FLOOR}${stairs}V${FLOOR}`;
    return svg("path", { d, stroke: colour, "stroke-width": 1.4, fill: colour, "fill-opacity": isFilled ? 0.3 : 0 });
  }

  function steps(title, series, [across, up], ends, topLabel) {
    const low = Math.min(...series.map((each) => each.low));
    const high = Math.max(...series.map((each) => each.high));
    const tallest = Math.max(...series.flatMap((each) => each.heights)) || 1;
    const x = (value) => LEFT + ((value - low) / (high - low || 1)) * (RIGHT - LEFT);
    const y = (height) => FLOOR - (height / tallest) * (FLOOR - 10);
    const chart = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title });
    chart.append(
      ...series.map((each, order) => outline(each, x, y, order === 0)),
      svg("path", { d: `M${LEFT} 6V${FLOOR}H${RIGHT}`, fill: "none", stroke: GREY }),
      label(LEFT, FLOOR + 16, "start", ends[0]),
      label(RIGHT, FLOOR + 16, "end", ends[1]),
      label((LEFT + WIDTH) / 2, FLOOR + 30, "middle", across),
      label(LEFT - 5, 14, "end", topLabel),
      label(LEFT - 5, FLOOR, "end", "0"),
      label(-FLOOR / 2, 14, "middle", up, { transform: "rotate(-90)" }),
    );
    const crossesZero = low < 0 && high > 0;
    if (crossesZero) chart.append(svg("path", { d: `M${x(0)} 6V${FLOOR}`, stroke: GREY, "stroke-dasharray": "3 3" }));
    return element("figure", {}, element("figcaption", {}, title), chart);
  }

  function histogram(layer, labels, colours) {
    const series = layer.histograms.flatMap((found, index) => {
      if (!found) return [];
      const [low, high, counts] = found;
      const area = counts.reduce((a, b) => a + b) * (high - low || 1);
      const heights = counts.map((count) => count / area);
      return [{ low, high, heights, colour: colours[index % colours.length], label: labels[index] }];
    });
    if (!series.length) return null;
    const ends = [Math.min(...series.map((s) => s.low)), Math.max(...series.map((s) => s.high))].map(formats.number);
    const figure = steps(`Weights${layer.sampled ? " (a seeded sample)" : ""}`, series, ["value, dequantized", "density"], ends, "");
    const dot = (colour) => element("i", { className: "ad-dot", style: `background:${colour}` });
    const keys = series.map((each) => element("span", {}, dot(each.colour), each.label, " "));
    if (series.length > 1) figure.append(element("p", { className: "ad-legend" }, ...keys));
    return figure;
  }

  function scales(layer, colour) {
    if (!layer.scales.length) return null;
    const across = layer.scales.length < layer.scaleCount ? "in order; each step is the largest of a run" : "in order";
    const series = [{ low: 0, high: 1, heights: layer.scales, colour }];
    const ends = ["1", layer.scaleCount.toLocaleString("en")];
    return steps("Weight scales", series, [across, "scale"], ends, formats.number(Math.max(...layer.scales)));
  }

  function parameters(layer) {
    if (!layer.parts.length) return null;
    const row = (tag, texts) => element("tr", {}, ...texts.map((text) => element(tag, {}, text)));
    return element("div", { className: "ad-scroll", tabIndex: 0 }, element("table", { className: "ad-table" },
      element("thead", {}, row("th", HEADINGS)), element("tbody", {}, ...layer.parts.map((part) => row("td", part)))));
  }

  widget("[data-picker]", async (root) => {
    const { layers, labels, colours } = await load(root.dataset.picker);
    const select = root.querySelector("select");
    const panel = element("div");
    select.append(...layers.map((layer, index) => new Option(`${layer.quantized ? "[Q] " : ""}${layer.name}`, index)));
    const firstQuantized = Math.max(layers.findIndex((layer) => layer.quantized), 0);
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
      } else {
        select.value = firstQuantized; // as a reload of this address would show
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
