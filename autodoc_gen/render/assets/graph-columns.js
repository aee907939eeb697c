// Wraps a drawing into columns, as text is, since networks are tall and frames are wide. graph-layout.js has the shapes.
// A cut is a height `y` at which one column ends and the next begins, with the `crossings` of the lines that it cuts.
(() => {
  const EDGE = 2; // round the whole drawing
  const GUTTER = 12;
  const LANE = 6; // between cut lines, on their way round to the next column
  const CUT_CLEARANCE = 2.5; // below a shape. Shapes lie on whole pixels, so no cut touches one.
  const MOST_CUT_LINES = 4;
  const COST_OF_CUT_LINE = 36; // a column may be a box's height too long or short, to cut one line less

  const solids = (shapes) => [...shapes.boxes, ...shapes.sums, ...shapes.frames];
  const laneRoom = (cut) => (cut ? LANE * (cut.crossings.length + 1) : 0);

  // From right to left.
  function crossingsAt(lines, y) {
    const crossings = [];
    for (const line of lines) {
      for (let at = 1; at < line.points.length; at++) {
        const [x1, y1] = line.points[at - 1];
        const [x2, y2] = line.points[at];
        const staysOnOneSide = (y1 < y) === (y2 < y);
        if (!staysOnOneSide) crossings.push({ line, x: x1 + ((x2 - x1) * (y - y1)) / (y2 - y1), goesDown: y1 < y2 });
      }
    }
    return crossings.sort((a, b) => b.x - a.x);
  }

  // Those that pass through a few downward lines, and nothing else.
  function possibleCuts(shapes) {
    const all = solids(shapes);
    const hasShapeBelow = (y) => all.some((shape) => shape.top > y);
    const cutsShape = (y) => all.some((shape) => shape.top < y && y < shape.bottom);
    const heights = new Set(all.map((shape) => shape.bottom + CUT_CLEARANCE));
    return [...heights]
      .filter((y) => hasShapeBelow(y) && !cutsShape(y))
      .map((y) => ({ y, crossings: crossingsAt(shapes.lines, y) }))
      .filter(({ crossings }) => crossings.length <= MOST_CUT_LINES && crossings.every((each) => each.goesDown));
  }

  // For columns of about equal heights.
  function chosenCuts(possible, height, columnCount) {
    if (!possible.length) return [];
    const chosen = new Set();
    for (let number = 1; number < columnCount; number++) {
      const ideal = (height * number) / columnCount;
      const cost = (cut) => Math.abs(cut.y - ideal) + COST_OF_CUT_LINE * cut.crossings.length;
      chosen.add(possible.reduce((best, cut) => (cost(cut) < cost(best) ? cut : best)));
    }
    return [...chosen].sort((a, b) => a.y - b.y);
  }

  // The rectangle round what lies between two cuts. The first column has none above, and the last none below.
  function extentBetween(points, above, below) {
    const inside = points.filter(([, y]) => (!above || y >= above.y) && (!below || y < below.y));
    const crossings = [...(above?.crossings ?? []), ...(below?.crossings ?? [])];
    const xs = [...inside.map(([x]) => x), ...crossings.map(({ x }) => x)];
    const ys = inside.map(([, y]) => y);
    const top = above?.y ?? Math.min(...ys);
    const bottom = below?.y ?? Math.max(...ys);
    return { left: Math.min(...xs), right: Math.max(...xs), top, bottom };
  }

  // A plan says how far each column moves, as `dx` and `dy`, and how large the whole then is.
  function planFor(shapes, cuts) {
    const corners = solids(shapes).flatMap((shape) => [[shape.left, shape.top], [shape.right, shape.bottom]]);
    const points = [...corners, ...shapes.lines.flatMap((line) => line.points)];
    const top = EDGE + Math.max(0, ...cuts.map(laneRoom));
    const columns = [];
    let left = EDGE;
    let height = 0;
    for (let index = 0; index <= cuts.length; index++) {
      const below = cuts[index];
      const extent = extentBetween(points, cuts[index - 1], below);
      const dx = left - extent.left;
      const dy = top - extent.top;
      const right = extent.right + dx;
      columns.push({ dx, dy, right, below });
      height = Math.max(height, extent.bottom + dy + laneRoom(below) + EDGE);
      if (below) left = right + 2 * GUTTER + LANE * (below.crossings.length - 1);
    }
    return { columns, width: columns.at(-1).right + EDGE, height };
  }

  // For one column, two, and so on up to `most`.
  function plans(shapes, most) {
    const possible = possibleCuts(shapes);
    const height = Math.max(...solids(shapes).map((shape) => shape.bottom));
    return Array.from({ length: most }, (_, index) => planFor(shapes, chosenCuts(possible, height, index + 1)));
  }

  // A cut line's way from the foot of one column to the head of the next.
  // The rightmost takes the innermost lane on its way out and the outermost on its way in, so that none cross.
  function detour(line, from, to) {
    const { y, crossings } = from.below;
    const lane = crossings.findIndex((crossing) => crossing.line === line);
    const foot = { x: crossings[lane].x + from.dx, y: y + from.dy };
    const head = { x: crossings[lane].x + to.dx, y: y + to.dy };
    const under = foot.y + LANE * (lane + 1);
    const over = head.y - LANE * (crossings.length - lane);
    const between = from.right + GUTTER + LANE * lane;
    return [[foot.x, foot.y], [foot.x, under], [between, under], [between, over], [head.x, over], [head.x, head.y]];
  }

  // Rectangles gain `x`, `y`, `width` and `height`. Their `top` and `left` stay, and still tell the order of the signal.
  function wrapped(shapes, { columns, width, height }) {
    const columnAt = (y) => columns.findIndex(({ below }) => !below || y < below.y);

    function move(shape) {
      const { dx, dy } = columns[columnAt(shape.top)];
      const size = { width: shape.right - shape.left, height: shape.bottom - shape.top };
      return { ...shape, ...size, x: shape.left + dx, y: shape.top + dy };
    }

    function moveLine(line) {
      const points = [];
      let at = columnAt(line.points[0][1]);
      for (const [x, y] of line.points) {
        for (; at < columnAt(y); at++) points.push(...detour(line, columns[at], columns[at + 1]));
        points.push([x + columns[at].dx, y + columns[at].dy]);
      }
      return { ...line, points };
    }

    const { boxes, sums, frames, lines } = shapes;
    return { width, height, boxes: boxes.map(move), sums: sums.map(move), frames: frames.map(move), lines: lines.map(moveLine) };
  }

  window.autodoc.graphColumns = { plans, wrapped };
})();
