// Pans and zooms the picture in the graph's frame.
(() => {
  const MARGIN = 12;

  window.autodoc.graphCamera = (stage) => {
    let x = 0, y = 0, scale = 1, travelled = 0;
    const pointers = new Map();
    const svg = () => stage.querySelector("svg");
    const size = () => [svg().width.baseVal.value, svg().height.baseVal.value];
    const isTallerThanWindow = () => stage.clientHeight > innerHeight * 0.85;

    function apply() {
      if (!svg()) return;
      svg().style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
      // While all of its height is in the frame, a finger that moves up or down scrolls the page.
      stage.classList.toggle("ad-whole", y >= 0 && y + size()[1] * scale <= stage.clientHeight + 1);
    }

    function pan(dx, dy) {
      x += dx;
      y += dy;
      apply();
    }

    function zoom(factor, atX = stage.clientWidth / 2, atY = visibleMiddle()) {
      const ratio = Math.min(Math.max(scale * factor, 0.03), 6) / scale;
      [x, y, scale] = [atX - (atX - x) * ratio, atY - (atY - y) * ratio, scale * ratio];
      apply();
    }

    function visibleMiddle() {
      const { top, bottom } = stage.getBoundingClientRect();
      return (Math.max(top, 0) + Math.min(bottom, innerHeight)) / 2 - top;
    }

    // Centres the picture at this scale, or at one that shows all of it. One that is too tall starts at its top.
    function fit(wanted) {
      if (!svg()) return;
      const [width, height] = size();
      scale = wanted ?? Math.min((stage.clientWidth - 2 * MARGIN) / width, (stage.clientHeight - 2 * MARGIN) / height, 1.15);
      x = (stage.clientWidth - width * scale) / 2;
      y = Math.max((stage.clientHeight - height * scale) / 2, MARGIN);
      apply();
    }

    // Brings a box into the frame.
    function reveal(box) {
      const [inner, outer] = [box.getBoundingClientRect(), stage.getBoundingClientRect()];
      if (inner.left < outer.left || inner.right > outer.right) pan(outer.x + outer.width / 2 - inner.x - inner.width / 2, 0);
      if (inner.top < outer.top || inner.bottom > outer.bottom) pan(0, outer.y + outer.height / 2 - inner.y - inner.height / 2);
    }

    function zoomAt(factor, clientX, clientY) {
      const frame = stage.getBoundingClientRect();
      zoom(factor, clientX - frame.left, clientY - frame.top);
    }

    stage.addEventListener("wheel", (event) => {
      if (isTallerThanWindow() && !event.ctrlKey && !event.metaKey) return; // or the page could not be scrolled past it
      event.preventDefault();
      zoomAt(Math.exp(-Math.max(-100, Math.min(event.deltaY, 100)) / 400), event.clientX, event.clientY);
    }, { passive: false });
    stage.addEventListener("pointerdown", (event) => {
      pointers.set(event.pointerId, event);
      travelled = 0;
    });
    stage.addEventListener("pointermove", (event) => {
      const before = pointers.get(event.pointerId);
      if (!before) return;
      pointers.set(event.pointerId, event);
      const other = [...pointers.values()].find((pointer) => pointer !== event);
      const [dx, dy] = [event.clientX - before.clientX, event.clientY - before.clientY];
      const scrollsThePage = event.pointerType === "touch" && stage.classList.contains("ad-whole");
      travelled += Math.abs(dx) + Math.abs(dy);
      if (!other) return pan(dx, scrollsThePage ? 0 : dy);
      const span = (pointer) => Math.hypot(pointer.clientX - other.clientX, pointer.clientY - other.clientY) || 1;
      zoomAt(span(event) / span(before), other.clientX, other.clientY);
    });
    for (const name of ["pointerup", "pointercancel", "pointerleave"]) {
      stage.addEventListener(name, (event) => pointers.delete(event.pointerId));
    }
    stage.addEventListener("keydown", (event) => {
      if (event.altKey || event.ctrlKey || event.metaKey) return; // the browser's own, such as Back
      const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
      const factor = { "+": 1.25, "=": 1.25, "-": 0.8 }[event.key];
      if (step || factor) event.preventDefault();
      if (step) pan(...step);
      if (factor) zoom(factor);
    });
    return { zoom, fit, reveal, dragged: () => travelled > 5 };
  };
})();
