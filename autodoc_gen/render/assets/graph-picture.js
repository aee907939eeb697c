// Draws a picture, once graph-columns.js has placed its shapes.
(() => {
  const LINE_CLASSES = { plain: "ad-line", dashed: "ad-line ad-side", skip: "ad-line ad-skip" };
  const FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif";
  const INSET = 9, FIGURE_WIDTH = 48, CORNER = 6, ARROW = 5;
  let ruler = null;

  function shape(tag, attributes, ...children) {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  }

  // The box was sized without this reader's fonts, so a text may have to be squeezed into its room.
  function text(words, room, size, weight, attributes) {
    ruler ??= document.createElement("canvas").getContext("2d");
    ruler.font = `${weight} ${size}px ${FONT}`;
    const squeezed = ruler.measureText(words).width > room ? { textLength: room, lengthAdjust: "spacingAndGlyphs" } : {};
    return shape("text", { "font-size": size, "font-weight": weight, ...squeezed, ...attributes }, words);
  }

  function towards([x1, y1], [x2, y2], distance) {
    const share = Math.min(distance / (Math.hypot(x2 - x1, y2 - y1) || 1), 0.5);
    return [x1 + (x2 - x1) * share, y1 + (y2 - y1) * share];
  }

  function line({ kind, points }) {
    const tip = points.at(-1);
    const corners = points.slice(1, -1).map((point, index) =>
      `L${towards(point, points[index], CORNER)}Q${point} ${towards(point, points[index + 2], CORNER)}`);
    const [x, y] = points.at(-2);
    const angle = (Math.atan2(tip[1] - y, tip[0] - x) * 180) / Math.PI;
    return shape("g", { class: LINE_CLASSES[kind] },
      shape("path", { d: `M${points[0]}${corners.join("")}L${towards(tip, [x, y], 2)}` }),
      shape("polygon", { points: `0,0 ${-ARROW},-2.6 ${-ARROW},2.6`, transform: `translate(${tip}) rotate(${angle})` }));
  }

  function box({ x, y, width, height, label, facts, family }, meaning) {
    const room = width - 2 * INSET;
    const baseline = facts ? 15 : 22;
    const isStack = meaning.opens.length > 1;
    const drawn = shape("g", { class: family === "port" ? "ad-box ad-port" : "ad-box", transform: `translate(${x} ${y})` },
      ...(isStack ? [shape("path", { class: "ad-stack", d: `M6 ${height + 3}H${width - 6}` })] : []),
      shape("rect", { width, height, rx: family === "port" ? 14 : 5 }),
      text(label, room - (meaning.members.length ? FIGURE_WIDTH : 0), 12, family === "port" ? 400 : 600, { x: INSET, y: baseline }),
      text(facts, room, 11, 400, { class: "ad-facts", x: INSET, y: 29 }),
      shape("text", { class: "ad-figure", x: width - INSET + 2, y: baseline, "font-size": 11, "text-anchor": "end" }));
    return { ...meaning, element: drawn, label, facts, family, width };
  }

  const sum = ({ x, y, width }) => shape("g", { class: "ad-line ad-skip", transform: `translate(${x + width / 2} ${y + width / 2})` },
    shape("circle", { r: width / 2 }), shape("path", { d: "M-4 0H4M0 -4V4" }));

  const frame = ({ x, y, width, height, label }) => shape("g", { class: "ad-frame" },
    shape("rect", { x, y, width, height, rx: 8 }), text(label, width - 12, 12, 600, { x: x + 8, y: y + 16 }));

  // A word on a box's upper edge.
  function badge(drawn, word, tone) {
    const width = 10 + 6 * word.length;
    drawn.element.append(shape("g", { class: "ad-tag", style: `--ad-hue:${tone}`, transform: `translate(${drawn.width - width - 5} -9)` },
      shape("rect", { width, height: 13, rx: 6.5 }), shape("text", { x: width / 2, y: 10, "font-size": 10, "text-anchor": "middle" }, word)));
  }

  // `meanings` says what each box stands for. The boxes come back in the order of the signal, as the keyboard takes them.
  function draw(placed, meanings) {
    const order = placed.boxes.map((_, index) => index);
    order.sort((a, b) => placed.boxes[a].top - placed.boxes[b].top || placed.boxes[a].left - placed.boxes[b].left);
    const boxes = order.map((index) => box(placed.boxes[index], meanings[index]));
    const svg = shape("svg", { width: placed.width, height: placed.height, "font-family": FONT },
      ...placed.frames.map(frame), ...placed.lines.map(line), ...placed.sums.map(sum), ...boxes.map((each) => each.element));
    return { svg, boxes };
  }

  window.autodoc.graphPicture = { draw, badge, shape };
})();
