// Lines up a drawing that is too wide to read, as on a phone: one box to a row, with the longer lines in lanes beside them.
(() => {
  const GAP = 14, LANE = 7, PADDING = 6, LABEL = 18;

  const distance = (shape, [x, y]) => Math.hypot(Math.max(shape.left - x, 0, x - shape.right), Math.max(shape.top - y, 0, y - shape.bottom));
  const nearest = (shapes, point) => shapes.reduce((best, each) => (distance(each, point) < distance(best, point) ? each : best));
  const isIn = (frame, shape) => shape.left >= frame.left && shape.right <= frame.right && shape.top >= frame.top && shape.bottom <= frame.bottom;

  // The boxes come in the order of the signal, with those of a frame together. A sum follows the box that it belongs to.
  function inOrder({ boxes, sums }, links) {
    const sumOf = (box) => links.find(({ from, to, kind }) => from === box && sums.includes(to) && kind === "plain")?.to;
    return boxes.flatMap((box) => [box, sumOf(box)].filter(Boolean));
  }

  function rowsOf(order, { frames, sums }, width) {
    const rows = new Map(), framed = new Map();
    let y = 0;
    for (const shape of order) {
      const frame = frames.find((each) => isIn(each, shape));
      if (frame && !framed.has(frame)) {
        framed.set(frame, { ...frame, left: -PADDING, right: width + PADDING, top: y - 2 });
        y += LABEL + 2;
      }
      const size = shape.bottom - shape.top;
      const inset = sums.includes(shape) ? (width - size) / 2 : 0;
      rows.set(shape, { ...shape, left: inset, right: width - inset, top: y, bottom: y + size });
      y += size + GAP;
      if (frame) framed.get(frame).bottom = y - GAP + PADDING;
    }
    return { rows, frames: [...framed.values()] };
  }

  // Short lines get the inner lanes. Lines of one kind from one box share theirs.
  function linesOf(links, order, rows, width) {
    const middle = (shape, offset) => (rows.get(shape).top + rows.get(shape).bottom) / 2 + offset;
    const lanes = [];
    const spans = links.map((link) => ({ ...link, ends: [order.indexOf(link.from), order.indexOf(link.to)] }));
    const length = ({ ends }) => Math.abs(ends[1] - ends[0]);
    return spans.sort((a, b) => length(a) - length(b)).map((span) => {
      const { from, to, kind, ends } = span;
      if (ends[1] === ends[0] + 1) return { kind, points: [[width / 2, rows.get(from).bottom], [width / 2, rows.get(to).top]] };
      const overlaps = (other) => Math.min(...other.ends) < Math.max(...ends) && Math.min(...ends) < Math.max(...other.ends);
      const isFree = (lane) => lane.every((other) => !overlaps(other) || (other.from === from && other.kind === kind));
      if (!lanes.some(isFree)) lanes.push([]);
      const lane = lanes.findIndex(isFree);
      lanes[lane].push(span);
      const x = width + PADDING + LANE * (lane + 1);
      const [start, end] = [middle(from, 3), middle(to, -3)];
      return { kind, points: [[rows.get(from).right, start], [x, start], [x, end], [rows.get(to).right, end]] };
    });
  }

  // It takes and gives shapes as graph-columns.js has them.
  window.autodoc.graphNarrow = (shapes) => {
    const ends = [...shapes.boxes, ...shapes.sums];
    const links = shapes.lines.map(({ kind, points }) => ({ kind, from: nearest(ends, points[0]), to: nearest(ends, points.at(-1)) }));
    const order = inOrder(shapes, links);
    const width = Math.max(...shapes.boxes.map((box) => box.right - box.left));
    const { rows, frames } = rowsOf(order, shapes, width);
    const placed = (some) => some.map((shape) => rows.get(shape));
    return { boxes: placed(shapes.boxes), sums: placed(shapes.sums), frames, lines: linesOf(links, order, rows, width) };
  };
})();
