// Draws a picture as SVG, once graph-layout.js has placed its shapes. Its colours come from graph.css.
(() => {
  const { svg } = window.autodoc;
  const LINE_CLASSES = { plain: "ad-line", dashed: "ad-line ad-side", skip: "ad-line ad-skip" };
  const FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif";
  const INSET = 9;
  const FIGURE_WIDTH = 48;
  const CORNER = 6;
  const ARROWHEAD = "0,0 -5,-2.6 -5,2.6";
  let ruler = null;

  // Boxes were sized without this reader's fonts, so a text may have to be squeezed into its `room`.
  function fittedText(words, { room, size, weight = 400, ...attributes }) {
    ruler ??= document.createElement("canvas").getContext("2d");
    ruler.font = `${weight} ${size}px ${FONT}`;
    const squeezed = ruler.measureText(words).width > room ? { textLength: room, lengthAdjust: "spacingAndGlyphs" } : {};
    return svg("text", { "font-size": size, "font-weight": weight, ...squeezed, ...attributes }, words);
  }

  // The point at that distance along the way, but no further than half of it.
  function towards([x1, y1], [x2, y2], distance) {
    const share = Math.min(distance / (Math.hypot(x2 - x1, y2 - y1) || 1), 0.5);
    return [x1 + (x2 - x1) * share, y1 + (y2 - y1) * share];
  }

  function drawLine({ kind, points }) {
    let path = `M${points[0]}`;
    for (let at = 1; at < points.length - 1; at++) {
      const corner = points[at];
      path += `L${towards(corner, points[at - 1], CORNER)}Q${corner} ${towards(corner, points[at + 1], CORNER)}`;
    }
    const [last, tip] = points.slice(-2);
    path += `L${towards(tip, last, 2)}`;
    const degrees = (Math.atan2(tip[1] - last[1], tip[0] - last[0]) * 180) / Math.PI;
    const head = svg("polygon", { points: ARROWHEAD, transform: `translate(${tip}) rotate(${degrees})` });
    return svg("g", { class: LINE_CLASSES[kind] }, svg("path", { d: path }), head);
  }

  // Gives the model's box with its `element` and its texts.
  function drawBox(shape, box) {
    const { x, y, width, height, facts, family } = shape;
    const label = box.label ?? shape.label;
    const isPort = family === "port";
    const room = width - 2 * INSET;
    const labelRoom = box.members.length ? room - FIGURE_WIDTH : room;
    const baseline = facts ? 15 : 22;
    const element = svg("g", { class: "ad-box", transform: `translate(${x} ${y})` });
    if (box.opens.length > 1) element.append(svg("path", { class: "ad-stack", d: `M6 ${height + 3}H${width - 6}` }));
    element.append(svg("rect", { width, height, rx: isPort ? 14 : 5 }));
    const texts = [
      fittedText(label, { room: labelRoom, size: 12, weight: isPort ? 400 : 600, x: INSET, y: baseline }),
      fittedText(facts, { room, size: 11, class: "ad-facts", x: INSET, y: 29 }),
      svg("text", { class: "ad-figure", x: width - INSET + 2, y: baseline, "font-size": 11, "text-anchor": "end" }),
    ];
    for (const text of texts) element.append(text, " "); // or assistive tools would run their words together
    return { ...box, element, label, facts, family, width };
  }

  function drawSum({ x, y, width }) {
    const radius = width / 2;
    const parts = [svg("circle", { r: radius }), svg("path", { d: "M-4 0H4M0 -4V4" })];
    return svg("g", { class: LINE_CLASSES.skip, transform: `translate(${x + radius} ${y + radius})` }, ...parts);
  }

  function drawFrame({ x, y, width, height, label }) {
    const title = fittedText(label, { room: width - 12, size: 12, weight: 600, x: x + 8, y: y + 16 });
    return svg("g", { class: "ad-frame" }, svg("rect", { x, y, width, height, rx: 8 }), title);
  }

  // A word on a drawn box's upper edge.
  function addBadge(box, word, hue) {
    const width = 10 + 6 * word.length;
    const badge = svg("g", { class: "ad-tag", style: `--ad-hue:${hue}`, transform: `translate(${box.width - width - 5} -9)` });
    badge.append(
      svg("rect", { width, height: 13, rx: 6.5 }),
      svg("text", { x: width / 2, y: 10, "font-size": 10, "text-anchor": "middle" }, word),
    );
    box.element.append(badge);
  }

  // On the box itself, a title would replace its text as the name that assistive tools read.
  const addTooltip = (box, words) => box.element.querySelector("rect").append(svg("title", {}, words));

  // `boxes` has the model's box for each of the layout's. They come back in the order of the signal, as Tab takes them.
  function draw(layout, boxes) {
    const placed = layout.boxes.map((shape, index) => ({ shape, box: boxes[index] }));
    placed.sort((a, b) => a.shape.top - b.shape.top || a.shape.left - b.shape.left);
    const drawn = placed.map(({ shape, box }) => drawBox(shape, box));
    const picture = svg("svg", { width: layout.width, height: layout.height, "font-family": FONT });
    picture.append(...layout.frames.map(drawFrame), ...layout.lines.map(drawLine), ...layout.sums.map(drawSum));
    picture.append(...drawn.map((box) => box.element));
    return { svg: picture, boxes: drawn };
  }

  window.autodoc.graphPicture = { draw, addBadge, addTooltip };
})();
