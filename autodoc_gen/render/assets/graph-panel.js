// The panel beside the graph: all that is known of the selected node, or else the sum of the open picture.
(() => {
  const { element, pageUrl } = window.autodoc;
  const MOST_LISTED = 8, MOST_READERS = 4;

  const heading = (words) => element("p", { className: "ad-heading" }, words);
  const note = (...parts) => element("p", { className: "ad-aside" }, ...parts);
  const titled = (words, content) => (content.childElementCount ? [heading(words), content] : []);
  const pairs = (rows) => element("dl", {}, ...rows.flatMap(([term, ...value]) => [element("dt", {}, term), element("dd", {}, ...value)]));
  const plural = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

  // `address` gives the link to a node or a picture, and `table` is the operators page.
  window.autodoc.graphPanel = (model, colours, address, table) => {
    const link = (node, words) => element("a", { href: address({ node }), title: node.name }, words);

    function costs(members) {
      const share = members !== model.nodes && colours.flops.total(members).sum ? colours.flops.share(members) : "";
      const time = colours.given.find((each) => each.kind === "time")?.total(members);
      return [
        ["Parameters", colours.params.total(members).text],
        ["MACs", colours.macs.total(members).text],
        ["FLOPs", `${colours.flops.total(members).text}${share && ` (${share})`}`],
        ...(time?.sum ? [["Measured time", time.text]] : []),
      ];
    }

    function tensorList(tensors, shapes, sought, neighbours) {
      const shapeOf = shapes.split(", ");
      return element("ul", {}, ...tensors.map((tensor, index) => {
        const type = tensor.type === "unknown" ? "" : tensor.type;
        const stored = tensor.values ? `= ${tensor.values}` : "· stored";
        const form = [type, shapeOf[index], tensor.isStored ? stored : ""].filter(Boolean).join(" ");
        return element("li", { className: tensor.name === sought ? "ad-sought" : "" },
          element("code", {}, tensor.name), element("span", {}, form, ...neighbours(tensor)));
      }));
    }

    const producer = (tensor) => (tensor.producer && !tensor.isStored ? [" · from ", link(tensor.producer, tensor.producer.operator)] : []);

    function readers(tensor) {
      const more = tensor.readers.length - MOST_READERS;
      const links = tensor.readers.slice(0, MOST_READERS).flatMap((node, index) => [index ? ", " : " · to ", link(node, node.operator)]);
      return more > 0 ? [...links, ` and ${more} more`] : links;
    }

    function scales(codings) {
      return element("ul", {}, ...codings.map(([role, type, granularity, scale, zero]) => element("li", {},
        `${role}: ${[type, granularity].filter(Boolean).join(", ")}`, scale ? element("span", {}, `scale ${scale} · zero point ${zero}`) : null)));
    }

    function ofNode(node, sought) {
      const findings = colours.given.filter((each) => each.kind !== "time" && each.figure(node));
      const attributes = node.attributes.split(/, (?=[\w.]+=)/).filter(Boolean).map((pair) => pair.split(/=(.*)/s, 2));
      const hidden = node.outputShapes === "not run" ? "Not drawn, since its branch is not run." : "Not drawn: it holds a constant, or works on one or on shapes.";
      return [
        element("p", { className: "ad-title" }, element("i", { className: "ad-dot", style: `background:${model.familyColours[node.family]}` }), node.operator),
        element("p", { className: "ad-name" }, element("code", {}, node.name)),
        node.block ? note(`In ${node.block}`) : null,
        node.home ? null : note(hidden, ...(node.host ? [" The nearest box is ", link(node.host, node.host.operator), "."] : [])),
        pairs(costs([node])),
        ...titled("Attributes", pairs(attributes)),
        ...(node.facts ? [heading(node.params ? "Weights" : "Quantization"), element("p", {}, node.facts)] : []),
        ...titled("Scales", scales(node.codings ?? [])),
        ...titled("Inputs", tensorList(node.inputs, node.inputShapes, sought, producer)),
        ...titled("Outputs", tensorList(node.outputs, node.outputShapes, sought, readers)),
        ...titled("Findings", element("ul", {}, ...findings.map((each) =>
          element("li", {}, `${each.title}: ${each.figure(node)}`, each.reason ? element("span", {}, each.reason(node)) : null)))),
        element("p", { className: "ad-onward" },
          element("a", { href: pageUrl(`${table}#node=${encodeURIComponent(node.name)}`) }, "Show its row in the table")),
      ];
    }

    function repeats(picture) {
      const all = picture.parent?.boxes.find((box) => box.opens.includes(picture))?.opens ?? [];
      const at = all.indexOf(picture);
      const step = (to, words) => (all[to] ? [" · ", element("a", { href: address({ picture: all[to] }) }, words)] : []);
      return all.length > 1 ? note(`Repeat ${at + 1} of ${all.length}`, ...step(at - 1, "Previous"), ...step(at + 1, "Next")) : null;
    }

    function ofPicture(picture, colouring) {
      const members = picture.parent ? picture.members : model.nodes;
      const inside = new Set(members);
      const ranked = model.nodes
        .filter((node) => colouring.rank(node) !== null && (inside.has(node) || (colouring.marks && inside.has(node.host))))
        .sort((a, b) => colouring.rank(b) - colouring.rank(a));
      const rows = ranked.slice(0, MOST_LISTED).map((node) => element("li", { className: "ad-ranked" },
        link(node, node.operator), element("b", {}, colouring.figure(node)), element("code", {}, element("bdi", {}, node.name))));
      return [
        element("p", { className: "ad-title" }, picture.parent ? picture.title : "The whole model"),
        repeats(picture),
        pairs([["Nodes", members.length.toLocaleString("en")], ...costs(members)]),
        ...titled(colouring.heading, element("ul", {}, ...rows)),
        colouring.marks && ranked.length > MOST_LISTED ? note(`And ${plural(ranked.length - MOST_LISTED, "more node")}.`) : null,
        note(picture.boxes.some((box) => box.opens.length) ? "Select a block to open it." : "Select an operator for its details."),
      ];
    }

    return ({ picture, node, tensor }, colouring) => (node ? ofNode(node, tensor) : ofPicture(picture, colouring)).filter(Boolean);
  };
})();
