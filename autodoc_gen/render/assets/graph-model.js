// Joins the graph page's data with the operators page's, into nodes, tensors and pictures that point at each other.
(() => {
  // Runs of numbers are stored as a start and a length, one pair after another.
  const unpacked = (spans) => spans.flatMap((start, at) => (at % 2 ? [] : Array.from({ length: spans[at + 1] }, (_, n) => start + n)));

  function nodesOf({ columns, rows }) {
    const [name, operator, shapes, params, macs, flops] = ["Node and block", "Operator", "Output shape", "Parameters", "MACs", "FLOPs"]
      .map((heading) => columns.findIndex((column) => column.heading === heading));
    return rows.map(({ cells, family }, number) => ({
      number,
      family,
      name: cells[name][0],
      block: cells[name][1],
      operator: cells[operator][0],
      attributes: cells[operator][1],
      outputShapes: cells[shapes][0],
      inputShapes: cells[shapes][1].replace(/^from /, ""),
      params: Array.isArray(cells[params]) ? cells[params][0] : cells[params],
      hasMoreParams: Array.isArray(cells[params]),
      macs: cells[macs],
      flops: cells[flops],
    }));
  }

  function wire(nodes, { given, made, makes, reads, typeNames, types, stored }) {
    const tensors = [];
    const add = (name, producer) => {
      const number = tensors.length;
      tensors.push({ name, producer, readers: [], type: typeNames[types[number]], isStored: number in stored, values: stored[number] });
      return tensors[number];
    };
    given.forEach((name) => add(name, null));
    for (const node of nodes) {
      node.outputs = Array.from({ length: makes[node.number] }, (_, n) => add(made[tensors.length - given.length] || `${node.name}_output_${n}`, node));
    }
    for (const node of nodes) {
      node.inputs = reads[node.number].map((number) => tensors[number]);
      for (const tensor of new Set(node.inputs)) tensor.readers.push(node);
    }
    return tensors;
  }

  function picturesOf(data, nodes) {
    const pictures = new Map(data.pictures.map(([id, title, , drawing]) => [id, { id, title, drawing: data.drawings[drawing] }]));
    for (const [id, , parent, , boxes] of data.pictures) {
      const picture = pictures.get(id);
      picture.parent = pictures.get(parent);
      picture.boxes = boxes.map((box) => {
        if (typeof box === "number") return { node: nodes[box], members: [nodes[box]], opens: [] };
        const [spans, ...opens] = box ?? [[]];
        return { members: unpacked(spans).map((number) => nodes[number]), opens: opens.map((each) => pictures.get(each)) };
      });
      picture.members = picture.boxes.flatMap((box) => box.members);
      for (const { node } of picture.boxes) if (node) node.home ??= picture;
    }
    return pictures;
  }

  // A node that is not drawn is shown at its host: the drawn one that it leads to, or else the one that it comes from.
  function findHosts(nodes) {
    for (const node of [...nodes].reverse()) {
      node.host = node.home ? node : node.outputs.flatMap((tensor) => tensor.readers).find((reader) => reader.host)?.host;
    }
    for (const node of nodes) node.host ??= node.inputs.find((tensor) => tensor.producer?.host)?.producer.host;
  }

  window.autodoc.graphModel = (data, table) => {
    const nodes = nodesOf(table);
    const tensors = wire(nodes, data.wiring);
    const pictures = picturesOf(data, nodes);
    findHosts(nodes);
    for (const [number, [facts, ...codings]] of Object.entries(data.layers)) Object.assign(nodes[number], { facts, codings });
    const given = data.colourings.map((each) => ({
      ...each,
      marks: each.marks?.map((mark) => ({ ...mark, nodes: unpacked(mark.nodes).map((number) => nodes[number]) })),
    }));
    const named = new Map(nodes.map((node) => [node.name, node]));
    return { nodes, tensors, pictures, named, overview: pictures.get("overview"), colourings: given, familyColours: table.colours };
  };
})();
