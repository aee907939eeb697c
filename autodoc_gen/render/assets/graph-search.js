// Finds nodes, operators, tensors and blocks by their names, and offers them in a list under the search box.
(() => {
  const { element } = window.autodoc;
  const MOST_OFFERED = 40;

  // A tensor leads to the node that makes it. A weight or an input leads to the first one that reads it.
  function index(model) {
    const entry = (kind, name, detail, place, ...names) => ({ kind, name, detail, place, names: [name, ...names].map((each) => each.toLowerCase()) });
    const nodes = model.nodes.map((node) => entry(node.operator, node.name, node.block, { node }, node.operator));
    const tensors = model.tensors.map((tensor) => {
      const node = (tensor.isStored ? tensor.readers[0] : tensor.producer) ?? tensor.producer ?? tensor.readers[0];
      return entry("Tensor", tensor.name, `${node === tensor.producer ? "from" : "into"} ${node.operator}`, { node, tensor: tensor.name });
    });
    const blocks = [...model.pictures.values()].map((picture) => entry("Block", picture.title, "", { picture }, picture.title.split(" · ")[0]));
    const isDrawn = (each) => each.place.node.home;
    return [...nodes.filter(isDrawn), ...blocks, ...tensors, ...nodes.filter((each) => !isDrawn(each))];
  }

  // Every word must be in one of the names. Whole names come first.
  function find(entries, query) {
    const whole = query.trim().toLowerCase();
    if (!whole) return [];
    const words = whole.split(/\s+/);
    const found = entries.filter(({ names }) => words.every((word) => names.some((name) => name.includes(word))));
    const closeness = ({ name, names }) => (name === query.trim() ? 2 : Number(names.includes(whole)));
    return found.sort((a, b) => closeness(b) - closeness(a));
  }

  // Gives a function for the nodes that the search box now finds. `go` takes the place that the reader chooses.
  window.autodoc.graphSearch = (input, model, go) => {
    const list = element("ul", { id: `ad-found-${document.querySelectorAll(".ad-found").length}`, tabIndex: -1 });
    const count = element("p", {});
    const popup = element("div", { className: "ad-found", hidden: true }, count, list);
    const attributes = (target, values) => Object.entries(values).forEach(([name, value]) => target.setAttribute(name, value));
    attributes(input, { role: "combobox", "aria-controls": list.id, "aria-autocomplete": "list", "aria-expanded": false });
    attributes(list, { role: "listbox", "aria-label": "Matches" });
    attributes(count, { role: "status" });
    input.after(popup);
    let entries = null, offered = [], active = 0;
    const found = () => find(input.value.trim() ? (entries ??= index(model)) : [], input.value);

    function activate(number) {
      active = number;
      [...list.children].forEach((option, at) => option.setAttribute("aria-selected", at === active));
      input.setAttribute("aria-activedescendant", list.children[active].id);
      list.children[active].scrollIntoView({ block: "nearest" });
    }

    function close() {
      popup.hidden = true;
      input.setAttribute("aria-expanded", false);
      input.removeAttribute("aria-activedescendant");
    }

    function choose({ place }) {
      close();
      go(place);
    }

    function open() {
      close();
      if (!input.value.trim()) return;
      const all = found();
      offered = all.slice(0, MOST_OFFERED);
      const total = all.length === 1 ? "1 match" : `${all.length.toLocaleString("en")} matches`;
      count.textContent = all.length > offered.length ? `The first ${offered.length} of ${total}` : total;
      list.replaceChildren(...offered.map((each, number) => {
        const option = element("li", { id: `${list.id}-${number}`, onclick: () => choose(each) },
          element("code", {}, each.name), element("span", {}, [each.kind, each.detail].filter(Boolean).join(" · ")));
        option.setAttribute("role", "option");
        return option;
      }));
      list.hidden = !offered.length;
      popup.hidden = false;
      input.setAttribute("aria-expanded", offered.length > 0);
      if (offered.length) activate(0);
    }

    input.addEventListener("input", open);
    input.addEventListener("click", open);
    input.addEventListener("blur", close);
    popup.addEventListener("mousedown", (event) => event.preventDefault()); // the box keeps the focus, and the list stays
    input.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step && event.key !== "Enter" && (event.key !== "Escape" || popup.hidden)) return;
      event.preventDefault();
      if (event.key === "Escape") close();
      else if (popup.hidden) open();
      else if (offered.length && step) activate((active + step + offered.length) % offered.length);
      else if (offered.length) choose(offered[active]);
    });
    return () => new Set(found().flatMap(({ place }) => (place.node ? [place.node.host] : place.picture.members)));
  };
})();
