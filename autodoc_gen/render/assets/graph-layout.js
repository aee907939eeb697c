// Fits a drawing to a frame: it chooses the scale and the number of columns.
// A drawing's shapes are `boxes`, `sums` and `frames`, which are rectangles, and `lines`, which are lists of points.
(() => {
  const { graphColumns } = window.autodoc;
  const BOX_HEIGHT = 36; // as in geometry.py
  const SUM_SIZE = 16;
  const LINE_KINDS = ["plain", "dashed", "skip"];
  const CURVE_STEPS = 10;
  const MARGIN = 12;
  const MOST_COLUMNS = 6;
  const SCALE = { legible: 0.8, comfortable: 0.9, largest: 1.15 };

  const best = (options, score) => options.reduce((first, each) => (score(each) > score(first) ? each : first));

  function pointOnCurve(controls, t) {
    const u = 1 - t;
    const weights = [u * u * u, 3 * u * u * t, 3 * u * t * t, t * t * t];
    const along = (axis) => controls.reduce((sum, control, index) => sum + weights[index] * control[axis], 0);
    return [along(0), along(1)];
  }

  // The points along a line. It is stored as its start, three more points for each Bézier curve, and its arrow's tip.
  function traced(numbers) {
    const stored = [];
    for (let at = 0; at < numbers.length; at += 2) stored.push(numbers.slice(at, at + 2));
    const tip = stored.pop();
    const points = [stored[0]];
    for (let at = 0; at + 3 < stored.length; at += 3) {
      const controls = stored.slice(at, at + 4);
      for (let step = 1; step <= CURVE_STEPS; step++) points.push(pointOnCurve(controls, step / CURVE_STEPS));
    }
    return [...points, tip];
  }

  function around(x, y, width, height) {
    return { left: x - width / 2, right: x + width / 2, top: y - height / 2, bottom: y + height / 2 };
  }

  // From the lists that geometry.py writes.
  function shapesOf(drawing) {
    const box = ([x, y, width, label, facts, family]) => ({ ...around(x, y, width, BOX_HEIGHT), label, facts, family });
    return {
      boxes: drawing.boxes.map(box),
      sums: drawing.sums.map(([x, y]) => around(x, y, SUM_SIZE, SUM_SIZE)),
      frames: drawing.frames.map(([left, bottom, right, top, label]) => ({ left, bottom, right, top, label })),
      lines: drawing.lines.map(([kind, ...numbers]) => ({ kind: LINE_KINDS[kind], points: traced(numbers) })),
    };
  }

  // The shapes in one column, in two and so on, each with the scales at which its width and all of it fit the frame.
  function optionsFor(shapes, frame) {
    return graphColumns.plans(shapes, MOST_COLUMNS).map((plan) => {
      const widthFits = Math.min((frame.width - 2 * MARGIN) / plan.width, SCALE.largest);
      const allFits = Math.min(widthFits, (frame.height - 2 * MARGIN) / plan.height);
      return { plan, widthFits, allFits };
    });
  }

  function choose(options, showsAll) {
    const [oneColumn] = options;
    const fewest = options.find((option) => option.allFits >= SCALE.comfortable);
    const whole = fewest ?? best(options, (option) => option.allFits);
    if (whole.allFits >= SCALE.legible) return { plan: whole.plan, scale: whole.allFits };
    // It cannot be read whole. Either the reader pans along it, or the frame grows as little as it can.
    if (!showsAll) return { plan: oneColumn.plan, scale: Math.min(Math.max(oneColumn.widthFits, SCALE.legible), 1) };
    const legible = options.filter((option) => option.widthFits >= SCALE.legible);
    const shortest = best([oneColumn, ...legible], (option) => -option.plan.height);
    return { plan: shortest.plan, scale: Math.min(shortest.widthFits, SCALE.comfortable) };
  }

  // Gives the shapes in their places, the scale, and the height that the frame needs.
  // `frame` has a `width`, a usual `height`, and `showsAll` if it should rather grow than hide a part.
  window.autodoc.graphLayout = (drawing, frame) => {
    let shapes = shapesOf(drawing);
    let options = optionsFor(shapes, frame);
    if (frame.showsAll && options[0].widthFits < SCALE.legible) {
      shapes = window.autodoc.graphNarrow(shapes);
      options = optionsFor(shapes, frame);
    }
    const { plan, scale } = choose(options, frame.showsAll);
    const needed = Math.ceil(plan.height * scale + 2 * MARGIN);
    const frameHeight = frame.showsAll ? needed : Math.min(needed, frame.height);
    return { ...graphColumns.wrapped(shapes, plan), scale, frameHeight };
  };
})();
