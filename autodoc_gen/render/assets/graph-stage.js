// The frame that shows one picture of the graph, with its boxes as buttons.
(() => {
  const { element, graphCamera, graphLayout, graphPicture } = window.autodoc;
  const SHARE_OF_WINDOW = 0.68;
  const LEAST_HEIGHT = 360;

  const holds = (outer, inner) => Boolean(inner) && (outer === inner || holds(outer, inner.parent));

  // `changes` is the colouring by changes, if there is one. `choose` takes a box that is pressed, and `repaint` is
  // called when a new width has given the picture new boxes.
  window.autodoc.graphStage = (frame, { changes, choose, repaint }) => {
    const camera = graphCamera(frame);
    let picture = null;
    let boxes = [];
    let drawnWidth = 0;

    function makeButton(box) {
      box.change = changes?.markOf(box.members);
      if (box.change) graphPicture.addBadge(box, box.change, changes.toneOf(box.change));
      graphPicture.addTooltip(box, box.node ? box.node.name : `Open ${box.opens[0].title}`);
      box.element.setAttribute("role", "button");
      box.element.setAttribute("tabindex", "0");
      box.element.addEventListener("click", () => {
        if (!camera.wasDragged()) choose(box);
      });
      box.element.addEventListener("keydown", (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        choose(box);
      });
    }

    function draw(wanted) {
      picture = wanted;
      drawnWidth = frame.clientWidth;
      if (!picture.drawing) {
        boxes = [];
        frame.replaceChildren(element("p", {}, "This picture could not be laid out in time."));
        return;
      }
      const height = Math.max(Math.round(SHARE_OF_WINDOW * innerHeight), LEAST_HEIGHT);
      const layout = graphLayout(picture.drawing, { width: drawnWidth, height, showsAll: !picture.parent });
      const drawn = graphPicture.draw(layout, picture.boxes);
      boxes = drawn.boxes;
      boxes.filter((box) => box.members.length).forEach(makeButton);
      frame.style.setProperty("--ad-usual", `${height}px`);
      frame.style.setProperty("--ad-needed", `${layout.frameHeight}px`);
      frame.replaceChildren(drawn.svg);
      camera.centre(layout.scale);
    }

    // `looks` has one for each box. `matches` is a set of nodes.
    function paint(looks, matches, selected) {
      const current = selected && boxOf(selected);
      boxes.forEach((box, index) => {
        const { hue, strength, figure, isUnknown = false } = looks[index];
        const isMatch = box.members.some((node) => matches.has(node));
        box.element.style.setProperty("--ad-hue", hue);
        box.element.style.setProperty("--ad-strength", strength);
        box.element.querySelector(".ad-figure").textContent = figure;
        box.element.classList.toggle("ad-unknown", isUnknown);
        box.element.classList.toggle("ad-match", isMatch);
        box.element.classList.toggle("ad-current", box === current);
        box.element.ariaDescription = isMatch ? "matches the search" : null;
      });
    }

    // The box that stands for a node in this picture, and the block that leads down to another picture.
    const boxOf = (node) => node.host && boxes.find((box) => box.node === node.host);
    const boxAbove = (inner) => boxes.find((box) => box.opens.some((opened) => holds(opened, inner)));

    // Without a box, the frame takes the focus.
    const focus = (box) => (box?.element ?? frame).focus({ preventScroll: true });

    // Pans the box into the frame, and scrolls the page to it.
    function reveal(box) {
      camera.reveal(box.element);
      box.element.scrollIntoView({ block: "nearest" });
    }

    function followWidth() {
      if (!picture || frame.clientWidth === drawnWidth) return;
      const focusedAt = boxes.findIndex((box) => box.element === document.activeElement);
      draw(picture);
      repaint();
      if (focusedAt >= 0) focus(boxes[focusedAt]);
      const inSight = boxes[focusedAt]?.element ?? frame.querySelector(".ad-current");
      if (inSight) camera.reveal(inSight);
    }

    // A box that is focused by the mouse is in sight, and must not move from under the pointer.
    frame.addEventListener("focusin", ({ target }) => {
      const box = boxes.find((each) => each.element === target);
      if (box && target.matches(":focus-visible")) reveal(box);
    });
    // Drawing changes the frame's height, which must wait until the browser has reported this size.
    new ResizeObserver(() => requestAnimationFrame(followWidth)).observe(frame);
    return { camera, draw, paint, boxes: () => boxes, boxOf, boxAbove, focus, reveal };
  };
})();
