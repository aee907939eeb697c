// Fits a drawing to a frame. Networks are tall and frames are wide, so a drawing is wrapped into columns, as text is.
(() => {
  const BOX_HEIGHT = 36, SUM_RADIUS = 8;
  const MARGIN = 12, GUTTER = 12, LANE = 6;
  const MOST_COLUMNS = 6, MOST_CUT_LINES = 4, CURVE_STEPS = 10;
  const LARGEST = 1.15, COMFORTABLE = 0.9, LEGIBLE = 0.8;
  const LINE_KINDS = ["plain", "dashed", "skip"];

  // The points along a line, from its start, the control points of its curves, and its tip.
  function traced(numbers) {
    const given = numbers.flatMap((x, index) => (index % 2 ? [] : [[x, numbers[index + 1]]]));
    const points = [given[0]];
    for (let at = 0; at + 4 < given.length; at += 3) {
      for (let step = 1; step <= CURVE_STEPS; step++) {
        const t = step / CURVE_STEPS, u = 1 - t;
        const weights = [u * u * u, 3 * u * u * t, 3 * u * t * t, t * t * t];
        points.push([0, 1].map((axis) => weights.reduce((sum, weight, n) => sum + weight * given[at + n][axis], 0)));
      }
    }
    return [...points, given.at(-1)];
  }

  // All that has an area is a rectangle here.
  function shapesOf(drawing) {
    const around = (x, y, width, height) => ({ left: x - width / 2, right: x + width / 2, top: y - height / 2, bottom: y + height / 2 });
    return {
      boxes: drawing.boxes.map(([x, y, width, label, facts, family]) => ({ ...around(x, y, width, BOX_HEIGHT), label, facts, family })),
      sums: drawing.sums.map(([x, y]) => around(x, y, 2 * SUM_RADIUS, 2 * SUM_RADIUS)),
      frames: drawing.frames.map(([left, bottom, right, top, label]) => ({ left, bottom, right, top, label })),
      lines: drawing.lines.map(([kind, ...numbers]) => ({ kind: LINE_KINDS[kind], points: traced(numbers) })),
    };
  }

  const solids = (shapes) => [...shapes.boxes, ...shapes.sums, ...shapes.frames];

  // Each line that passes a height, with where it does so. Lines that go upwards have no `x`.
  function crossings(lines, y) {
    return lines.flatMap((line) => line.points.slice(1).flatMap(([x2, y2], index) => {
      const [x1, y1] = line.points[index];
      if (y1 < y === y2 < y) return [];
      return [{ line, x: y1 < y2 ? x1 + ((x2 - x1) * (y - y1)) / (y2 - y1) : null }];
    }));
  }

  // The heights at which only a few lines would be cut, and nothing else.
  function possibleCuts(shapes) {
    const all = solids(shapes);
    const heights = new Set(all.map((shape) => shape.bottom + 2.5));
    return [...heights]
      .filter((y) => all.some((shape) => shape.top > y) && !all.some((shape) => shape.top < y && y < shape.bottom))
      .map((y) => ({ y, cut: crossings(shapes.lines, y).sort((a, b) => b.x - a.x) }))
      .filter(({ cut }) => cut.length <= MOST_CUT_LINES && cut.every(({ x }) => x !== null));
  }

  // Near to equal heights, where one line less is worth a box's height.
  function chosenCuts(possible, height, count) {
    const chosen = new Set();
    for (let number = 1; number < count && possible.length; number++) {
      const cost = ({ y, cut }) => Math.abs(y - (height * number) / count) + BOX_HEIGHT * cut.length;
      chosen.add(possible.reduce((best, each) => (cost(each) < cost(best) ? each : best)));
    }
    return [...chosen].sort((a, b) => a.y - b.y);
  }

  // How far to move what lies between each two cuts. Cut lines go round to the next column, in lanes side by side.
  function columnsFor(shapes, cuts) {
    const corners = solids(shapes).flatMap((shape) => [[shape.left, shape.top], [shape.right, shape.bottom]]);
    const points = [...corners, ...shapes.lines.flatMap((line) => line.points)];
    const lanes = (cut) => (cut ? LANE * cut.cut.length + LANE : 0);
    const headroom = Math.max(0, ...cuts.map(lanes));
    let width = 2, height = 0;
    const columns = [null, ...cuts].map((above, index) => {
      const below = cuts[index];
      const inside = points.filter(([, y]) => y >= (above?.y ?? -Infinity) && y < (below?.y ?? Infinity));
      const xs = [...inside.map(([x]) => x), ...[above, below].flatMap((cut) => cut?.cut.map(({ x }) => x) ?? [])];
      const ys = inside.map(([, y]) => y);
      const column = { dx: width - Math.min(...xs), dy: 2 + headroom - (above?.y ?? Math.min(...ys)), below };
      column.right = Math.max(...xs) + column.dx;
      width = column.right + (below ? 2 * GUTTER + lanes(below) - 2 * LANE : 2);
      height = Math.max(height, (below?.y ?? Math.max(...ys)) + column.dy + lanes(below) + 2);
      return column;
    });
    return { columns, width, height };
  }

  function moved(shapes, { columns, width, height }) {
    const indexAt = (y) => columns.findIndex(({ below }) => !below || y < below.y);
    const move = (shape) => {
      const { dx, dy } = columns[indexAt(shape.top)];
      return { ...shape, x: shape.left + dx, y: shape.top + dy, width: shape.right - shape.left, height: shape.bottom - shape.top };
    };

    // The rightmost line takes the innermost lane on its way out and the outermost on its way in, so none cross.
    function detour(line, index) {
      const [from, to] = columns.slice(index);
      const { y, cut } = from.below;
      const lane = cut.findIndex((each) => each.line === line);
      const [low, high] = [y + from.dy + LANE * (lane + 1), y + to.dy - LANE * (cut.length - lane)];
      const [out, across, back] = [cut[lane].x + from.dx, from.right + GUTTER + LANE * lane, cut[lane].x + to.dx];
      return [[out, y + from.dy], [out, low], [across, low], [across, high], [back, high], [back, y + to.dy]];
    }

    function moveLine(line) {
      let index = indexAt(line.points[0][1]);
      const points = [];
      for (const [x, y] of line.points) {
        for (; index < indexAt(y); index++) points.push(...detour(line, index));
        points.push([x + columns[index].dx, y + columns[index].dy]);
      }
      return { ...line, points };
    }

    return { width, height, boxes: shapes.boxes.map(move), sums: shapes.sums.map(move), frames: shapes.frames.map(move), lines: shapes.lines.map(moveLine) };
  }

  // The drawing's shapes in their places, its scale, and the height that the frame needs.
  // If it cannot be read whole at `height`, the frame grows where it `mayGrow`, and otherwise shows its top.
  window.autodoc.graphColumns = (drawing, width, height, mayGrow) => {
    let shapes = shapesOf(drawing);
    if (mayGrow && columnsFor(shapes, []).width * LEGIBLE > width - 2 * MARGIN) shapes = window.autodoc.graphNarrow(shapes);
    const possible = possibleCuts(shapes);
    const tall = Math.max(...solids(shapes).map((shape) => shape.bottom));
    const options = Array.from({ length: MOST_COLUMNS }, (_, index) => {
      const option = columnsFor(shapes, chosenCuts(possible, tall, index + 1));
      option.across = Math.min((width - 2 * MARGIN) / option.width, LARGEST);
      option.whole = Math.min(option.across, (height - 2 * MARGIN) / option.height);
      return option;
    });
    const best = (some, score) => some.reduce((first, each) => (score(each) > score(first) ? each : first));

    let chosen = options.find((option) => option.whole >= COMFORTABLE) ?? best(options, (option) => option.whole);
    let scale = chosen.whole;
    if (scale < LEGIBLE && mayGrow) {
      chosen = best([options[0], ...options.filter((option) => option.across >= LEGIBLE)], (option) => -option.height);
      scale = Math.min(chosen.across, Math.max(chosen.whole, 0.9));
    } else if (scale < LEGIBLE) {
      chosen = options[0];
      scale = Math.min(Math.max(chosen.across, LEGIBLE), 1);
    }
    const needed = Math.ceil(chosen.height * scale + 2 * MARGIN);
    return { ...moved(shapes, chosen), scale, frameHeight: mayGrow ? needed : Math.min(needed, height) };
  };
})();
