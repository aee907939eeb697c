// The ways to colour the graph. Each gives every box a look and a figure, and has a legend.
(() => {
  const { element, formats } = window.autodoc;
  const HEAT = "#e8590c", PLAIN = "#8a919c";
  const TONES = { new: "#009e73", changed: "#d98a00", refused: "#d9412b", "on CPU": "#d98a00", unsure: "#8877dd" };
  const FAINTEST = 0.05, STRONGEST = 0.52; // of the hue in a box, so that text on it can still be read
  const CLEAN_DB = 50, RUINED_DB = 10;
  const BLANK = { hue: PLAIN, strength: FAINTEST, figure: "" };

  const heat = (share, figure) => ({ hue: HEAT, strength: FAINTEST + (STRONGEST - FAINTEST) * Math.min(Math.max(share, 0), 1), figure });
  const swatch = (hue, words, kind = "") => element("span", {}, element("i", { className: `ad-swatch ${kind}`, style: `--ad-hue:${hue}` }), words);
  const blank = (words) => swatch(PLAIN, words, "ad-blank");
  const ramp = (low, high) => element("span", {}, low, element("i", { className: "ad-ramp", style: `--ad-hue:${HEAT}` }), high);

  // A cost that adds up over a block. `valueOf` gives null where it is not known, and undefined where there is none to know.
  function cost(about, nodes, valueOf, format, isBound = () => false) {
    function total(members) {
      const values = members.map(valueOf);
      const sum = values.reduce((all, value) => all + (value ?? 0), 0);
      const isPartial = values.includes(null) || members.some(isBound);
      return { sum, isPartial, text: isPartial && !sum ? "not known" : `${isPartial ? "≥ " : ""}${format(sum)}` };
    }
    const whole = total(nodes);
    const share = (members) => (whole.isPartial || !whole.sum ? "" : formats.share(total(members).sum / whole.sum));
    return {
      ...about,
      total,
      share,
      isKnown: whole.sum > 0,
      rank: (node) => valueOf(node) || null,
      figure: (node) => total([node]).text,
      paint(boxes) {
        const totals = boxes.map((box) => total(box.members));
        const most = Math.max(0, ...totals.map(({ sum }) => sum));
        const looks = totals.map(({ sum, isPartial, text }) => {
          if (sum) return heat(sum / most, text);
          return isPartial ? { ...BLANK, figure: "?", isUnknown: true } : BLANK;
        });
        const unknown = looks.some((look) => look.isUnknown) ? swatch(PLAIN, "not known", "ad-unknown") : null;
        return { looks, legend: [most ? ramp("0", `${format(most)}${about.unit}`) : blank("none in this picture"), unknown] };
      },
    };
  }

  function error(about) {
    const figure = (decibels) => `${decibels.toFixed(1)} dB`;
    const valueOf = (node) => about.values[node.number];
    return {
      ...about,
      heading: "Most error",
      rank: (node) => (valueOf(node) === undefined ? null : -valueOf(node)),
      figure: (node) => (valueOf(node) === undefined ? "" : figure(valueOf(node))),
      paint(boxes) {
        const looks = boxes.map((box) => {
          const worst = Math.min(...box.members.map(valueOf).filter((value) => value !== undefined));
          return worst === Infinity ? BLANK : heat((CLEAN_DB - worst) / (CLEAN_DB - RUINED_DB), figure(worst));
        });
        return { looks, legend: [ramp(`${CLEAN_DB} dB, little error`, `${RUINED_DB} dB, much`), blank("no figure")] };
      },
    };
  }

  // The gravest mark comes first. One on a node that is not drawn shows on its host.
  function marks(about) {
    const own = new Map(about.marks.flatMap((mark) => mark.nodes.map((node) => [node, mark])));
    const hosts = about.marks.map((mark) => new Set(mark.nodes.map((node) => node.host)));
    const isChanges = about.id === "changes";

    function wordFor(members) {
      const word = about.marks.find((_, index) => members.some((node) => hosts[index].has(node)))?.word;
      const isOnlyPartlyNew = word === "new" && members.some((node) => own.get(node)?.word !== "new" && node.params);
      return isOnlyPartlyNew ? "changed" : word;
    }

    return {
      ...about,
      heading: isChanges ? "New and changed nodes" : "Nodes that it does not take",
      wordFor,
      rank: (node) => (own.has(node) ? node.flops ?? 0 : null),
      figure: (node) => own.get(node)?.word ?? "",
      reason: (node) => own.get(node)?.text,
      paint(boxes) {
        const words = boxes.map((box) => wordFor(box.members));
        const looks = words.map((word) => (word ? { hue: TONES[word], strength: 0.35, figure: isChanges ? "" : word } : BLANK));
        const all = new Set(about.marks.filter((mark) => mark.nodes.length).map((mark) => mark.word));
        return { looks, legend: [...[...all].map((word) => swatch(TONES[word], word)), blank(isChanges ? "the same" : "not held back")] };
      },
    };
  }

  function families(model, flops) {
    return {
      ...flops,
      id: "family",
      title: "Kind of operator",
      note: flops.share(model.nodes) ? "Percentages are shares of the model's FLOPs." : "",
      figure: (node) => flops.share([node]) || flops.figure(node),
      paint(boxes) {
        const looks = boxes.map((box) => ({
          hue: model.familyColours[box.family] ?? PLAIN,
          strength: box.family === "port" ? FAINTEST : 0.2,
          figure: flops.total(box.members).sum ? flops.share(box.members) : "",
        }));
        const present = [...new Set(boxes.map((box) => box.family))].filter((family) => family !== "port").sort();
        return { looks, legend: present.map((family) => swatch(model.familyColours[family], family)) };
      },
    };
  }

  // `offered` are those that are known for this model, with the default first.
  window.autodoc.graphColours = (model) => {
    const counted = "Counted from the file. A folded block has those of all its repeats.";
    const flops = cost({ id: "flops", title: "FLOPs", unit: " FLOPs", heading: "Most FLOPs", note: counted }, model.nodes, (node) => node.flops, formats.count);
    const params = cost({ id: "params", title: "Parameters", unit: " parameters", heading: "Most parameters", note: counted },
      model.nodes, (node) => node.params, formats.count, (node) => node.hasMoreParams);
    const macs = cost({}, model.nodes, (node) => node.macs, formats.count);
    const brief = (ms) => (ms && ms < 1 ? `${formats.number(1000 * ms)} µs` : formats.duration(ms));
    const time = (about) => cost({ ...about, unit: "", heading: "Slowest" }, model.nodes, (node) => about.values[node.number], brief);
    const given = model.colourings.map((about) => ({ time, sqnr: error, marks })[about.kind](about));
    const offered = [families(model, flops), ...[flops, params].filter((each) => each.isKnown), ...given];
    return { offered, given, flops, params, macs, changes: given.find((each) => each.id === "changes"), tones: TONES };
  };
})();
