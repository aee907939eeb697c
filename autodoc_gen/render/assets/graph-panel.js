// The panel beside the graph: all that is known of the selected node, or else the sum of the open picture.
(() => {
  const { element, pageUrl } = window.autodoc;
  const MOST_RANKED = 8;
  const MOST_READERS = 4;

  const paragraph = (className, ...parts) => element("p", { className }, ...parts);
  const note = (...parts) => paragraph("ad-aside", ...parts);
  const list = (items) => element("ul", {}, ...items);
  const item = (first, ...below) => element("li", {}, first, element("span", {}, ...below));
  const pair = ([term, value]) => [element("dt", {}, term), element("dd", {}, value)];
  const pairs = (rows) => element("dl", {}, ...rows.flatMap(pair));
  const section = (heading, content) => (content.hasChildNodes() ? [paragraph("ad-heading", heading), content] : []);

  function codingItem([role, type, granularity, scale, zeroPoint]) {
    const form = [type, granularity].filter(Boolean).join(", ");
    return item(`${role}: ${form}`, scale ? `scale ${scale} · zero point ${zeroPoint}` : "");
  }

  // Such as `int64 2 = 1, -1`.
  function formOf(tensor, shape) {
    const parts = [tensor.type === "unknown" ? "" : tensor.type, shape];
    if (tensor.isStored) parts.push(tensor.values ? `= ${tensor.values}` : "· stored");
    return parts.filter(Boolean).join(" ");
  }

  // `linkTo` gives the address of a place, and `tableUrl` is that of the operators page.
  window.autodoc.graphPanel = (model, colours, linkTo, tableUrl) => {
    const nodeLink = (node) => element("a", { href: linkTo({ node }), title: node.name }, node.operator);
    const pictureLink = (picture, words) => element("a", { href: linkTo({ picture }) }, words);

    function costRows(members) {
      const flops = colours.flops.total(members).text;
      const share = members === model.nodes ? "" : colours.flops.share(members);
      const rows = [
        ["Parameters", colours.params.total(members).text],
        ["MACs", colours.macs.total(members).text],
        ["FLOPs", share ? `${flops} (${share})` : flops],
      ];
      const time = colours.time?.total(members);
      if (time?.sum) rows.push([members.length > 1 ? "Time in profiled nodes" : "Measured time", time.text]);
      return rows;
    }

    function cameFrom(tensor) {
      return tensor.producer && !tensor.isStored ? [" · from ", nodeLink(tensor.producer)] : [];
    }

    function goesTo(tensor) {
      const listed = tensor.readers.slice(0, MOST_READERS);
      const parts = listed.flatMap((reader, index) => [index ? ", " : " · to ", nodeLink(reader)]);
      if (tensor.readers.length > listed.length) parts.push(` and ${tensor.readers.length - listed.length} more`);
      return parts;
    }

    // `sought` is the name of the tensor that a search led to.
    function tensorList(tensors, shapes, neighbours, sought) {
      return list(tensors.map((tensor, index) => {
        const row = item(element("code", {}, tensor.name), formOf(tensor, shapes[index]), ...neighbours(tensor));
        row.classList.toggle("ad-sought", tensor.name === sought);
        return row;
      }));
    }

    function whyNotDrawn(node) {
      const reason = node.runs ? "it holds a constant, or works on one or on shapes" : "its branch is not run";
      const nearest = node.host ? [" The nearest box is ", nodeLink(node.host), "."] : [];
      return note(`Not drawn: ${reason}.`, ...nearest);
    }

    function findingsOn(node) {
      const found = colours.findings.filter((colouring) => colouring.figure(node));
      return list(found.map((each) => item(`${each.title}: ${each.figure(node)}`, each.reason?.(node) ?? "")));
    }

    function ofNode({ picture, node, tensor }) {
      const dot = element("i", { className: "ad-dot", style: `background:${model.familyColours[node.family]}` });
      const close = element("a", { href: linkTo({ picture }), className: "ad-close", ariaLabel: "Clear the selection" }, "×");
      const row = pageUrl(`${tableUrl}#node=${encodeURIComponent(node.name)}`);
      return [
        paragraph("ad-title", close, dot, node.operator),
        paragraph("ad-name", element("code", {}, node.name)),
        node.block ? note(`In ${node.block}`) : null,
        node.home ? null : whyNotDrawn(node),
        pairs(costRows([node])),
        ...section("Findings", findingsOn(node)),
        ...section("Attributes", pairs(node.attributes)),
        ...section("Inputs", tensorList(node.inputs, node.inputShapes, cameFrom, tensor)),
        ...section("Outputs", tensorList(node.outputs, node.outputShapes, goesTo, tensor)),
        ...section(node.params ? "Weights" : "Quantization", element("p", {}, node.weights)),
        ...section("Scales", list(node.codings.map(codingItem))),
        paragraph("ad-onward", element("a", { href: row }, "Show its row in the table")),
      ];
    }

    function repeatLinks(picture) {
      const block = picture.parent?.boxes.find((box) => box.opens.includes(picture));
      if (!block || block.opens.length === 1) return null;
      const at = block.opens.indexOf(picture);
      const step = (to, words) => (to ? [" · ", pictureLink(to, words)] : []);
      const steps = [...step(block.opens[at - 1], "Previous"), ...step(block.opens[at + 1], "Next")];
      return note(`Repeat ${at + 1} of ${block.opens.length}`, ...steps);
    }

    // The nodes that stand out in this colouring. A mark also counts on a node that is shown at one of the members.
    function ranking(members, colouring) {
      const inside = new Set(members);
      const isInside = (node) => inside.has(node) || (colouring.marks && inside.has(node.host));
      const ranked = model.nodes.filter((node) => isInside(node) && colouring.rank(node) !== null);
      ranked.sort((a, b) => colouring.rank(b) - colouring.rank(a));
      const rows = ranked.slice(0, MOST_RANKED).map((node) => {
        const name = element("code", {}, element("bdi", {}, node.name));
        return element("li", { className: "ad-ranked" }, nodeLink(node), element("b", {}, colouring.figure(node)), name);
      });
      const more = ranked.length - rows.length;
      const rest = colouring.marks && more ? note(`And ${more.toLocaleString("en")} more.`) : null;
      return [...section(colouring.heading, list(rows)), rest];
    }

    function ofPicture({ picture, missingNode }, colouring) {
      const members = picture.parent ? picture.members : model.nodes;
      const hasBlocks = picture.boxes.some((box) => box.opens.length);
      return [
        missingNode ? paragraph("ad-missing", "This model has no node named ", element("code", {}, missingNode), ".") : null,
        paragraph("ad-title", picture.parent ? picture.title : "The whole model"),
        repeatLinks(picture),
        pairs([[picture.parent ? "Nodes drawn" : "Nodes", members.length.toLocaleString("en")], ...costRows(members)]),
        ...ranking(members, colouring),
        note(hasBlocks ? "Select a block to open it." : "Select an operator for its details."),
      ];
    }

    return (place, colouring) => (place.node ? ofNode(place) : ofPicture(place, colouring)).filter(Boolean);
  };
})();
