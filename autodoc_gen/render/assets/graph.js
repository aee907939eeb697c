// The graph viewer. The address holds the place in its fragment, and the search and the colouring in its query.
(() => {
  const { element, load, hashValue, state, remember, followLinks, widget } = window.autodoc;
  const { graphCamera, graphColours, graphColumns, graphModel, graphPanel, graphPicture, graphSearch } = window.autodoc;
  const SHARE_OF_WINDOW = 0.68, LEAST_HEIGHT = 360;
  const WHOLE_VIEWS = ["blocks", "operators"];

  // A node's own picture need not be named.
  function address({ picture, node, tensor }) {
    const parts = { picture: picture !== node?.host?.home && picture?.id, node: node?.name, tensor };
    return `#${Object.entries(parts).filter(([, value]) => value).map(([key, value]) => `${key}=${encodeURIComponent(value)}`).join("&")}`;
  }

  function placeInAddress(model) {
    const node = model.named.get(hashValue("node"));
    const picture = model.pictures.get(hashValue("picture")) ?? node?.host?.home ?? model.overview;
    return { picture, node, tensor: hashValue("tensor") };
  }

  function trail(picture, model) {
    const link = (to) => element("a", { href: address({ picture: to }) }, to.title);
    const steps = [element("strong", {}, picture.title)];
    for (let above = picture.parent; above; above = above.parent) steps.unshift(link(above), " › ");
    const others = picture.parent ? [] : WHOLE_VIEWS.map((id) => model.pictures.get(id)).filter(Boolean);
    return [...steps, ...others.flatMap((other) => [" · ", link(other)])];
  }

  widget("[data-graph]", async (root) => {
    const model = graphModel(...(await Promise.all([load(root.dataset.graph), load(root.dataset.nodes)])));
    const [stage, panel, key, status, nav, up, search, select] =
      [".ad-stage", ".ad-panel", ".ad-key", ".ad-status", "nav", "[data-action=up]", "input", "select"].map((each) => root.querySelector(each));
    const colours = graphColours(model);
    const camera = graphCamera(stage);
    const colouring = () => colours.offered.find((each) => each.id === select.value);
    let place = null, boxes = [], matches = new Set(), drawnWidth = 0;

    // A node that the open picture shows is selected there, so that "All operators" stays open.
    function staying(to) {
      const isHere = to.node && place.picture.boxes.some((box) => box.node && box.node === to.node.host);
      return address(isHere ? { ...to, picture: place.picture } : to);
    }

    function go(to) {
      const target = new URL(staying(to), location);
      if (target.href !== location.href) history.pushState(null, "", target);
      show(true);
    }

    const describe = graphPanel(model, colours, staying, root.dataset.target);
    const findMatches = graphSearch(search, model, go);
    const goUp = () => place.picture.parent && go({ picture: place.picture.parent });

    // Of a block's repeats, the first that has what the reader is looking for.
    function choose(box) {
      if (box.node) return go({ node: box.node });
      const marks = colouring().wordFor ?? colours.changes?.wordFor;
      const found = box.opens.find((picture) => picture.members.some((node) => matches.has(node)));
      go({ picture: found ?? box.opens.find((picture) => marks?.(picture.members)) ?? box.opens[0] });
    }

    function makeButton(box) {
      const change = colours.changes?.wordFor(box.members);
      if (change) graphPicture.badge(box, change, colours.tones[change]);
      box.change = change;
      box.element.setAttribute("role", "button");
      box.element.setAttribute("tabindex", "0");
      box.element.prepend(graphPicture.shape("title", {}, box.node ? box.node.name : `Open ${box.opens[0].title}`));
      box.element.addEventListener("click", () => camera.dragged() || choose(box));
      box.element.addEventListener("keydown", (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        choose(box);
      });
    }

    function draw() {
      const { picture } = place;
      drawnWidth = stage.clientWidth;
      if (!picture.drawing) {
        boxes = [];
        return stage.replaceChildren(element("p", {}, "This picture could not be laid out in time."));
      }
      const height = Math.max(Math.round(SHARE_OF_WINDOW * innerHeight), LEAST_HEIGHT);
      const placed = graphColumns(picture.drawing, drawnWidth, height, picture === model.overview);
      const drawn = graphPicture.draw(placed, picture.boxes);
      boxes = drawn.boxes;
      boxes.filter((box) => box.members.length).forEach(makeButton);
      root.style.setProperty("--ad-usual", `${height}px`);
      root.style.setProperty("--ad-needed", `${placed.frameHeight}px`);
      stage.replaceChildren(drawn.svg);
      camera.fit(placed.scale);
    }

    function paint() {
      const { looks, legend } = colouring().paint(boxes);
      boxes.forEach((box, index) => {
        const { hue, strength, figure, isUnknown = false } = looks[index];
        const isMatch = box.members.some((node) => matches.has(node));
        box.element.style.setProperty("--ad-hue", hue);
        box.element.style.setProperty("--ad-strength", strength);
        box.element.querySelector(".ad-figure").textContent = figure;
        box.element.classList.toggle("ad-unknown", isUnknown);
        box.element.classList.toggle("ad-match", isMatch);
        box.element.classList.toggle("ad-current", Boolean(box.node) && box.node === place.node?.host);
        if (!box.members.length) return;
        const words = [box.label, box.node?.name, box.facts, figure, box.change, isMatch && "matches the search"];
        box.element.setAttribute("aria-label", words.filter(Boolean).join(", "));
      });
      const found = matches.size ? element("span", {}, element("i", { className: "ad-swatch ad-match" }), "has a match") : null;
      const since = colours.changes && colouring() !== colours.changes ? colours.changes.note : "";
      key.replaceChildren(element("p", {}, ...legend, found), element("p", {}, [colouring().note, since].filter(Boolean).join(" ")));
      panel.replaceChildren(...describe(place, colouring()));
    }

    function bringIntoView(box) {
      camera.reveal(box);
      box.scrollIntoView({ block: "nearest" });
    }

    // The box that had the focus may be gone, and the keyboard would start again from the top of the page.
    function show(hasMoved) {
      const before = place;
      const hadFocus = root.contains(document.activeElement) && ![search, select].includes(document.activeElement);
      place = placeInAddress(model);
      const isNewPicture = place.picture !== before?.picture;
      if (isNewPicture) draw();
      paint();
      up.disabled = !place.picture.parent;
      nav.replaceChildren(...trail(place.picture, model));
      status.textContent = place.node ? `Selected: ${place.node.name}` : `Showing ${place.picture.title}`;
      panel.scrollTop = 0;

      const cameFrom = isNewPicture && before && boxes.find((box) => box.opens.some((inner) => holds(inner, before.picture)));
      const box = (place.node ? boxes.find((each) => each.node && each.node === place.node.host) : cameFrom)?.element;
      if (hadFocus || cameFrom) (box ?? stage).focus({ preventScroll: true });
      if (!hasMoved) return;
      if (box) bringIntoView(box);
      else if (nav.getBoundingClientRect().top < 0 || stage.getBoundingClientRect().top > innerHeight) nav.scrollIntoView();
    }

    const holds = (outer, inner) => Boolean(inner) && (outer === inner || holds(outer, inner.parent));

    select.append(...colours.offered.map(({ id, title }) => element("option", { value: id }, title)));
    remember(root, () => {
      matches = findMatches();
      if (place) paint();
    });
    const actions = { up: goUp, in: () => camera.zoom(1.25), out: () => camera.zoom(0.8), fit: () => camera.fit() };
    for (const button of root.querySelectorAll("[data-action]")) button.addEventListener("click", actions[button.dataset.action]);
    stage.addEventListener("keydown", (event) => event.key === "Escape" && goUp());
    stage.addEventListener("focusin", ({ target }) => target !== stage && target.matches(":focus-visible") && bringIntoView(target));
    new ResizeObserver(() => {
      if (!place || stage.clientWidth === drawnWidth) return;
      draw();
      paint();
    }).observe(root);
    // An earlier step of the history may have had another search and colouring.
    window.addEventListener("popstate", () => {
      if (!root.isConnected) return;
      search.value = state.get(search.name) ?? "";
      select.value = (colours.offered.find((each) => each.id === state.get(select.name)) ?? colours.offered[0]).id;
      matches = findMatches();
      paint();
    });
    followLinks(root, () => show(Boolean(hashValue("node") || hashValue("picture")) || (place && !location.hash)));
  });
})();
