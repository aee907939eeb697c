// The twins of the steps in detection.py and segmentation.py. What is found is a list of { box, score, index }.

const fromCentres = ([x, y, width, height]) => [x - width / 2, y - height / 2, x + width / 2, y + height / 2];

const fromCornerAndSize = ([x, y, width, height]) => [x, y, x + width, y + height];

const fromCorners = (box) => Array.from(box.slice(0, 4));

const fromCornersYFirst = ([top, left, bottom, right]) => [left, top, right, bottom];

const withBestClass = (box, scores) => ({ box, score: scores[argmax(scores)], index: argmax(scores) });

const YoloGrid = ({ output, anchorsLast = true, objectness = false }) => (outputs) => {
  let rows = rowsOf(outputs[output]);
  if (anchorsLast) rows = range(0, rows[0].length).map((anchor) => rows.map((each) => each[anchor]));
  return rows.map((own) => withBestClass(fromCentres(own), objectness ? own.slice(5).map((score) => score * own[4]) : own.slice(4)));
};

const FinishedRows = ({ output, corners }) => (outputs) =>
  rowsOf(outputs[output]).map((own) => ({ box: corners(own), score: own[4], index: own[5] }));

// DETR's form. The last class stands for no object.
const SoftmaxQueries = ({ logits, boxes }) => (outputs) => {
  const centres = rowsOf(outputs[boxes]);
  return rowsOf(outputs[logits]).map((own, query) => withBestClass(fromCentres(centres[query]), softmax(own).slice(0, -1)));
};

const SigmoidQueries = ({ logits, boxes }) => (outputs) => {
  const centres = rowsOf(outputs[boxes]);
  const scores = sigmoid(outputs[logits].data);
  const classes = outputs[logits].dims.at(-1);
  const found = (place) => ({ box: fromCentres(centres[Math.floor(place / classes)]), score: scores[place], index: place % classes });
  return bestFirst(scores).slice(0, centres.length).map(found);
};

const PlainBoxes = ({ boxes, scores, classes, corners }) => (outputs) => {
  const all = rowsOf(outputs[boxes]).map(corners);
  if (classes) return all.map((box, place) => ({ box, score: outputs[scores].data[place], index: outputs[classes].data[place] }));
  const byBox = rowsOf(tensor(outputs[scores].data, outputs[scores].data.length / all.length));
  return all.map((box, place) => withBestClass(box, byBox[place]));
};

const everyBox = (found) => found;

// Drops each box that overlaps a better one of its class by more than `iou`.
const Suppression = ({ iou, most = 300 }) => (found) => {
  const area = ([left, top, right, bottom]) => Math.max(right - left, 0) * Math.max(bottom - top, 0);
  function overlaps(a, b) {
    const shared = area(a.map((edge, side) => (side < 2 ? Math.max(edge, b[side]) : Math.min(edge, b[side]))));
    return shared > iou * (area(a) + area(b) - shared);
  }
  const kept = [];
  for (const each of found) {
    if (kept.length < most && !kept.some((better) => better.index === each.index && overlaps(better.box, each.box))) kept.push(each);
  }
  return kept;
};

// The objects, the surest first, with boxes in the picture's own pixels.
const Detector = ({ model, prepare, decode, select, label, threshold }) => async (file) => {
  const picture = await openPicture(file);
  const { feeds, size, corner, extent } = prepare.fitted(picture);
  const found = decode(await model(feeds));
  const areShares = found.every(({ box }) => Math.max(...box) <= 2);
  const ranked = found.filter(({ score }) => score > threshold).sort((a, b) => b.score - a.score);
  return select(ranked).map(({ box, score, index }) => {
    const [xmin, ymin, xmax, ymax] = box.map((edge, side) => {
      const share = (edge * (areShares ? size[side % 2] : 1) - corner[side % 2]) / extent[side % 2];
      return round(10 * clip(share, 0, 1) * (side % 2 ? picture.height : picture.width)) / 10;
    });
    return { label: label(index), score, box: { xmin, ymin, xmax, ymax } };
  });
};

const WithPictureSize = ({ model, picture, maskSize }) => (feeds) => {
  const [height, width] = feeds[picture].dims.slice(2);
  const [rows, columns] = maskSize ?? [height, width];
  const everyPixel = tensor(new Uint8Array(rows * columns).fill(1), 1, rows, columns);
  return model({ ...feeds, pixel_mask: everyPixel, orig_target_sizes: row([width, height]) });
};

// Each of these three gives the class at a point, which is a share of the canvas across and one down.
const ScoreMaps = ({ output, classAxis = 0 }) => (outputs) => {
  const { data, dims } = outputs[output];
  const [classes, height, width] = classAxis ? [dims[3], dims[1], dims[2]] : dims.slice(1);
  const [classStep, pixelStep] = classAxis ? [1, classes] : [width * height, 1];
  const maps = range(0, classes).map((index) => (x, y) => data[index * classStep + (y * width + x) * pixelStep]);
  return (across, down) => argmax(maps.map((at) => between(at, across * width, down * height, width, height)));
};

const ForegroundMap = ({ output, threshold }) => (outputs) => {
  const { data, dims } = outputs[output];
  const [height, width] = dims.filter((size) => size > 1);
  return (across, down) => Number(between((x, y) => data[y * width + x], across * width, down * height, width, height) > threshold);
};

const ClassMap = ({ output }) => (outputs) => {
  const { data, dims } = outputs[output];
  const [height, width] = dims.filter((size) => size > 1);
  return (across, down) => data[Math.floor(down * height) * width + Math.floor(across * width)];
};

// Each class with its share of the pixels. `tell` gets the mask, which has up to 640 pixels a side.
const Segmenter = ({ model, prepare, decode, label }) => async (file, tell) => {
  const picture = await openPicture(file);
  const { feeds, size, corner, extent } = prepare.fitted(picture);
  const classAt = decode(await model(feeds));
  const shrink = Math.min(640 / Math.max(picture.width, picture.height), 1);
  const [width, height] = [picture.width, picture.height].map((side) => Math.max(round(side * shrink), 1));
  const counts = new Map();
  const classes = new Int32Array(width * height).map((_, pixel) => {
    const shares = [((pixel % width) + 0.5) / width, (Math.floor(pixel / width) + 0.5) / height];
    const point = shares.map((share, axis) => (corner[axis] + share * extent[axis]) / size[axis]);
    if (point.some((share) => share < 0 || share >= 1)) return -1; // it was cropped off
    const index = classAt(...point);
    counts.set(index, (counts.get(index) ?? 0) + 1);
    return index;
  });
  const present = [...counts].sort(([a, first], [b, second]) => second - first || a - b);
  await tell?.({ mask: { width, height, classes, order: present.map(([index]) => index) } });
  return present.map(([index, count]) => ({ label: label(index), share: count / sum([...counts.values()]) }));
};
