// Draws an answer in the markup of a card's examples, words it, and says whether two agree.
window.autodoc.answers = (() => {
  const { element, formats } = window.autodoc;
  const MOST_BARS = 6;
  const SCORE_TOLERANCE = 0.03;

  const isShare = (score) => score >= 0 && score <= 1;
  const percent = (score) => (score >= 0.9995 && score < 1 ? ">99.9%" : formats.share(score));
  const scoreText = (score) => (score === null ? "" : isShare(score) ? percent(score) : formats.number(score));
  const dot = (first, second) => first.reduce((total, value, place) => total + value * second[place], 0);
  const cosine = (first, second) => dot(first, second) / Math.sqrt(dot(first, first) * dot(second, second));

  // As `label_colours` in Python.
  function coloursOf(labels, colours) {
    const tones = new Map();
    for (const label of new Set(labels)) {
      const start = new TextEncoder().encode(label).reduce((sum, byte) => sum + byte, 0) % colours.length;
      const choices = [...colours.slice(start), ...colours.slice(0, start)];
      const taken = new Set(tones.values());
      tones.set(label, choices.find((colour) => !taken.has(colour)) ?? choices[0]);
    }
    return tones;
  }

  function toned(made, colour) {
    if (colour) made.style.setProperty("--ad-tone", colour);
    return made;
  }

  const sixDigits = (value) => value.toLocaleString("en", { maximumSignificantDigits: 6 });

  function gistOfVector(vector) {
    const first = vector.slice(0, 4).map((value) => value.toFixed(3));
    return `${vector.length} numbers: ${first.join(", ")}, …`;
  }

  function gistOfObjects(objects) {
    const byLabel = Map.groupBy(objects, (each) => each.label);
    return [...byLabel].map(([label, own]) => `${own.length} × ${label}`).join(", ");
  }

  function gist(output) {
    if (output.embedding) return gistOfVector(output.embedding);
    if ("value" in output) return [output.value].flat().map(sixDigits).join(", ");
    if (!Array.isArray(output)) return (output.text ?? output.generated_text).trim() || "No text.";
    if (!output.length) return "Nothing found.";
    if (output[0].box) return gistOfObjects(output);
    if (output[0].entity_group) return output.map((each) => `${each.word} (${each.entity_group})`).join(", ");
    return `${output[0].label} ${scoreText(output[0].share ?? output[0].score)}`;
  }

  function bars(output, colours) {
    const tones = coloursOf(output.map((each) => each.label), colours);
    const made = output.slice(0, MOST_BARS).map((each) => {
      const amount = each.share ?? each.score;
      const bar = element("div", { className: "ad-score" }, element("span", {}, each.label), " ", element("span", {}, scoreText(amount)), " ");
      bar.style.setProperty("--ad-length", `${100 * Math.min(Math.max(amount, 0), 1)}%`);
      return toned(bar, each.box || "share" in each ? tones.get(each.label) : null);
    });
    return output.length > MOST_BARS ? [...made, element("p", {}, `And ${output.length - MOST_BARS} more.`)] : made;
  }

  // The kinds in the examples come first, so that they have the colours of the card.
  function marked(text, entities, { colours, examples }) {
    const known = examples.flatMap((example) => example.output);
    const tones = coloursOf([...known, ...entities].map((each) => each.entity_group), colours);
    const characters = [...text];
    const pieces = entities.flatMap((each, place) => [
      characters.slice(entities[place - 1]?.end ?? 0, each.start).join(""),
      toned(element("mark", {}, `${each.word} `, element("small", {}, each.entity_group)), tones.get(each.entity_group)),
    ]);
    return [...pieces, characters.slice(entities.at(-1).end).join("")];
  }

  function shown(input, output, about) {
    const given = (...pieces) => [element("p", { className: "ad-given" }, ...pieces)];
    if ("generated_text" in output) {
      const continuation = output.generated_text.replace(/\n{3,}/g, "\n\n").trimEnd();
      return given(input, element("mark", {}, continuation));
    }
    if (output[0]?.entity_group) return given(...marked(input, output, about));
    return output[0]?.label === undefined ? [element("p", {}, gist(output))] : bars(output, about.colours);
  }

  // The picture with its boxes, or tinted by its mask.
  async function drawn(file, output, mask, colours) {
    const bitmap = await createImageBitmap(file);
    const longest = Math.max(bitmap.width, bitmap.height);
    const ratio = Math.min(Math.max(longest, 480), 960) / longest;
    const canvas = element("canvas", { width: bitmap.width * ratio, height: bitmap.height * ratio, role: "img", ariaLabel: gist(output) });
    const pen = canvas.getContext("2d");
    pen.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
    const tones = coloursOf(output.map((each) => each.label), colours);
    if (mask) tint(pen, mask, output.map((each) => tones.get(each.label)));
    const size = Math.round((longest * ratio) / 36);
    Object.assign(pen, { font: `${size}px sans-serif`, lineWidth: size / 7, textBaseline: "top" });
    for (const { label, score, box } of output.filter((each) => each.box).reverse()) {
      const [left, top, right, bottom] = Object.values(box).map((edge) => edge * ratio);
      const caption = `${label} ${Math.round(100 * score)}%`;
      const width = pen.measureText(caption).width + 6;
      const [x, y] = [Math.max(Math.min(left, canvas.width - width), 0), Math.max(top - size - 4, 0)];
      pen.strokeStyle = pen.fillStyle = tones.get(label);
      pen.strokeRect(left, top, right - left, bottom - top);
      pen.fillRect(x, y, width, size + 4);
      pen.fillStyle = "white";
      pen.fillText(caption, x + 3, y + 2);
    }
    return canvas;
  }

  // `order` has the classes in the order of their `colours`.
  function tint(pen, { width, height, classes, order }, colours) {
    const channels = (colour) => colour.match(/\w\w/g).map((pair) => Number.parseInt(pair, 16));
    const tones = new Map(order.map((index, place) => [index, [...channels(colours[place]), 140]]));
    const tints = new ImageData(width, height);
    for (const [pixel, index] of classes.entries()) tints.data.set(tones.get(index) ?? [0, 0, 0, 140], 4 * pixel);
    const layer = new OffscreenCanvas(width, height);
    layer.getContext("2d").putImageData(tints, 0, 0);
    pen.drawImage(layer, 0, 0, pen.canvas.width, pen.canvas.height);
  }

  function haveCloseValues(ours, theirs) {
    const others = [theirs.value].flat();
    const isClose = (value, place) => Math.abs(value - others[place]) <= 1e-3 * Math.max(Math.abs(value), 1);
    return [ours.value].flat().every(isClose);
  }

  // Two classes or objects.
  function areTwins(a, b) {
    const gap = a.score === null || b.score === null ? 0 : Math.abs((a.share ?? a.score) - (b.share ?? b.score));
    const slack = a.box && 1 + 0.03 * Math.max(a.box.xmax - a.box.xmin, a.box.ymax - a.box.ymin);
    const isInPlace = Object.keys(a.box ?? {}).every((edge) => Math.abs(a.box[edge] - b.box[edge]) <= slack);
    return a.label === b.label && gap <= SCORE_TOLERANCE && isInPlace;
  }

  // Every object counts, but of classes only the best.
  function isFoundIn(own, other) {
    const telling = own[0].box ? own : own.slice(0, 1);
    return telling.every((a) => other.some((b) => areTwins(a, b)));
  }

  // Processors round differently, so scores need only be close.
  function agree(ours, theirs) {
    if (ours.embedding) return cosine(ours.embedding, theirs.embedding) > 0.999;
    if ("value" in ours) return haveCloseValues(ours, theirs);
    const isWords = !Array.isArray(ours) || ours[0]?.entity_group;
    if (isWords || !ours.length || !theirs.length) return gist(ours) === gist(theirs);
    return isFoundIn(ours, theirs) && isFoundIn(theirs, ours);
  }

  return { gist, shown, drawn, agree, cosine };
})();
