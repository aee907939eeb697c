// The ways to colour the graph. A colouring has:
//   id, title, note   for the address, the list of choices and the key
//   paint(boxes)      a look for each box, and a legend
//   figure(node)      what it says of one node, or ""
//   rank(node)        its place in the panel's list under `heading`: the highest first, and null if it is left out
(() => {
  const { element, formats } = window.autodoc;
  const HEAT = "#e8590c";
  const PLAIN = "#8a919c";
  const TONES = { new: "#009e73", changed: "#d98a00", refused: "#d9412b", "on CPU": "#d98a00", unsure: "#8877dd" };
  // How much of the hue a box has. Text can still be read on the strongest.
  const STRENGTH = { faintest: 0.05, family: 0.2, marked: 0.35, strongest: 0.52 };
  const CLEAN_DB = 50;
  const RUINED_DB = 10;
  const BLANK = { hue: PLAIN, strength: STRENGTH.faintest, figure: "" };

  function heat(share, figure) {
    const range = STRENGTH.strongest - STRENGTH.faintest;
    return { hue: HEAT, strength: STRENGTH.faintest + range * Math.min(Math.max(share, 0), 1), figure };
  }

  const chip = (className, hue) => element("i", { className, style: `--ad-hue:${hue}` });
  const swatch = (hue, words, kind = "") => element("span", {}, chip(`ad-swatch ${kind}`, hue), words);
  const blankSwatch = (words) => swatch(PLAIN, words, "ad-blank");
  const ramp = (low, high) => element("span", {}, low, chip("ad-ramp", HEAT), high);
  const briefTime = (ms) => (ms && ms < 1 ? `${formats.number(1000 * ms)} µs` : formats.duration(ms));

  // A cost that adds up over nodes. `figureOf` gives null where it is not known, and undefined where a node has none.
  function costOver(nodes, { figureOf, format = formats.count, isLowerBound = () => false }) {
    function total(members) {
      const values = members.map(figureOf);
      const sum = values.reduce((all, value) => all + (value ?? 0), 0);
      const isPartial = values.includes(null) || members.some(isLowerBound);
      if (!isPartial) return { sum, isPartial, text: format(sum) };
      return { sum, isPartial, text: sum ? `≥ ${format(sum)}` : "not known" };
    }

    const whole = total(nodes);
    // Of the whole model's, or "" if they have none or the whole is not known.
    function share(members) {
      const { sum } = total(members);
      return sum && !whole.isPartial ? formats.share(sum / whole.sum) : "";
    }
    return { figureOf, format, total, share, isKnown: whole.sum > 0 };
  }

  function byCost(cost, about) {
    function paint(boxes) {
      const totals = boxes.map((box) => cost.total(box.members));
      const most = Math.max(0, ...totals.map(({ sum }) => sum));
      const looks = totals.map(({ sum, isPartial, text }) => {
        if (sum) return heat(sum / most, text);
        return isPartial ? { ...BLANK, figure: "?", isUnknown: true } : BLANK;
      });
      const legend = [most ? ramp("0", cost.format(most)) : blankSwatch("none in this picture")];
      if (looks.some((look) => look.isUnknown)) legend.push(swatch(PLAIN, "not known", "ad-unknown"));
      return { looks, legend };
    }
    return { ...about, cost, paint, figure: (node) => cost.total([node]).text, rank: (node) => cost.figureOf(node) || null };
  }

  function byTime(about, model) {
    const time = costOver(model.nodes, { figureOf: (node) => about.values[node.number], format: briefTime });
    return byCost(time, { ...about, heading: "Slowest" });
  }

  // The values are ratios of signal to noise, so the lowest is the worst.
  function byError(about) {
    const hasValue = (node) => node.number in about.values;
    const figureOf = (node) => about.values[node.number];
    const inDecibels = (value) => `${value.toFixed(1)} dB`;

    function lookOf(box) {
      const values = box.members.filter(hasValue).map(figureOf);
      if (!values.length) return BLANK;
      const worst = Math.min(...values);
      return heat((CLEAN_DB - worst) / (CLEAN_DB - RUINED_DB), inDecibels(worst));
    }

    const legend = () => [ramp(`${CLEAN_DB} dB, little error`, `${RUINED_DB} dB, much`), blankSwatch("no figure")];
    return {
      ...about,
      heading: "Most error",
      paint: (boxes) => ({ looks: boxes.map(lookOf), legend: legend() }),
      figure: (node) => (hasValue(node) ? inDecibels(figureOf(node)) : ""),
      reason: () => "Signal over error, so higher is better.",
      rank: (node) => (hasValue(node) ? -figureOf(node) : null),
    };
  }

  // A mark is a word for some nodes, with its reason. The gravest comes first.
  function byMarks(about) {
    const isChanges = about.id === "changes";
    const markOn = new Map(about.marks.flatMap((mark) => mark.nodes.map((node) => [node, mark])));
    const hostsOf = new Map(about.marks.map((mark) => [mark, new Set(mark.nodes.map((node) => node.host))]));
    const toneOf = (word) => TONES[word];
    const offPicture = about.marks.flatMap((mark) => mark.nodes.filter((node) => !node.host));

    // The word for a box. A mark on a node that is not drawn shows on its host.
    function markOf(members) {
      const gravest = about.marks.find((mark) => members.some((node) => hostsOf.get(mark).has(node)));
      if (gravest?.word !== "new") return gravest?.word;
      const keepsOldWeights = members.some((node) => node.params && markOn.get(node) !== gravest);
      return keepsOldWeights ? "changed" : "new";
    }

    function lookOf(box) {
      const word = markOf(box.members);
      if (!word) return BLANK;
      return { hue: toneOf(word), strength: STRENGTH.marked, figure: isChanges ? "" : word }; // a change has a badge
    }

    function paint(boxes) {
      const shown = new Set(boxes.map((box) => markOf(box.members)).filter(Boolean));
      const swatches = [...shown].map((word) => swatch(toneOf(word), word));
      return { looks: boxes.map(lookOf), legend: [...swatches, blankSwatch(isChanges ? "the same" : "no obstacle known")] };
    }

    return {
      ...about,
      heading: isChanges ? "New and changed nodes" : "Nodes that it does not take",
      paint,
      markOf,
      offPicture,
      toneOf,
      figure: (node) => markOn.get(node)?.word ?? "",
      reason: (node) => markOn.get(node)?.text,
      rank: (node) => (markOn.has(node) ? (node.flops ?? 0) : null),
    };
  }

  function byFamily(model, flops) {
    function lookOf(box) {
      if (box.family === "port") return BLANK;
      return { hue: model.familyColours[box.family], strength: STRENGTH.family, figure: flops.share(box.members) };
    }

    function paint(boxes) {
      const families = new Set(boxes.map((box) => box.family));
      families.delete("port");
      const legend = [...families].sort().map((family) => swatch(model.familyColours[family], family));
      return { looks: boxes.map(lookOf), legend };
    }

    return {
      id: "family",
      title: "Kind of operator",
      note: flops.share(model.nodes) ? "Percentages are shares of the model's FLOPs." : "",
      heading: "Most FLOPs",
      paint,
      figure: (node) => flops.share([node]) || flops.total([node]).text,
      rank: (node) => node.flops || null,
    };
  }

  // Gives the costs, and the colourings: `offered` is all that are known for this model, with the default first, and
  // `findings` is those that the page's data brings, on errors, runtimes and changes.
  window.autodoc.graphColours = (model) => {
    const flops = costOver(model.nodes, { figureOf: (node) => node.flops });
    const macs = costOver(model.nodes, { figureOf: (node) => node.macs });
    const params = costOver(model.nodes, { figureOf: (node) => node.params, isLowerBound: (node) => node.hasMoreParams });
    const note = (what) => `${what}, counted from the file. A folded block has those of all its repeats.`;
    const counted = [
      byCost(flops, { id: "flops", title: "FLOPs", heading: "Most FLOPs", note: note("FLOPs") }),
      byCost(params, { id: "params", title: "Parameters", heading: "Most parameters", note: note("Parameters") }),
    ];
    const makers = { time: byTime, sqnr: byError, marks: byMarks };
    const given = model.colourings.map((about) => makers[about.kind](about, model));
    return {
      flops,
      macs,
      params,
      time: given.find((each) => each.id === "time")?.cost,
      offered: [byFamily(model, flops), ...counted.filter((each) => each.cost.isKnown), ...given],
      findings: given.filter((each) => each.id !== "time"),
      changes: given.find((each) => each.id === "changes"),
      matchSwatch: () => swatch(PLAIN, "has a match", "ad-blank ad-match"),
    };
  };
})();
