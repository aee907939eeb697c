// Pans and zooms the picture in the graph's frame.
(() => {
  const MARGIN = 12;
  const SMALLEST = 0.03;
  const LARGEST = 6;
  const LARGEST_FIT = 1.15;
  const ZOOM_STEP = 1.25;
  const LONGEST_CLICK = 5; // in pixels. A pointer that moves further has dragged.
  const PAN_KEYS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };
  const ZOOM_KEYS = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP };

  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
  const apart = (one, other) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;

  window.autodoc.graphCamera = (frame) => {
    const view = { x: 0, y: 0, scale: 1 };
    const pointers = new Map(); // the last event of each that is down
    let travelled = 0;

    const svg = () => frame.querySelector("svg");
    const width = () => svg()?.width.baseVal.value ?? 0;
    const height = () => svg()?.height.baseVal.value ?? 0;
    const hiddenAbove = () => Math.max(-view.y, 0);
    const hiddenBelow = () => Math.max(view.y + height() * view.scale - frame.clientHeight, 0);
    const showsWholeHeight = () => hiddenAbove() + hiddenBelow() <= 1;

    function apply() {
      svg()?.style.setProperty("transform", `translate(${view.x}px, ${view.y}px) scale(${view.scale})`);
      frame.classList.toggle("ad-whole", showsWholeHeight()); // a finger that moves up or down then scrolls the page
    }

    function pan(dx, dy) {
      view.x += dx;
      view.y += dy;
      apply();
    }

    // The point of the window at `clientX` and `clientY` stays where it is.
    function zoomAt(factor, { clientX, clientY }) {
      const { left, top } = frame.getBoundingClientRect();
      const ratio = clamp(view.scale * factor, SMALLEST, LARGEST) / view.scale;
      view.scale *= ratio;
      pan((1 - ratio) * (clientX - left - view.x), (1 - ratio) * (clientY - top - view.y));
    }

    // About the middle of what can be seen of the frame.
    function zoom(factor) {
      const { left, right, top, bottom } = frame.getBoundingClientRect();
      zoomAt(factor, { clientX: (left + right) / 2, clientY: (Math.max(top, 0) + Math.min(bottom, innerHeight)) / 2 });
    }

    // A picture that is too tall at this scale starts at its top.
    function centre(scale) {
      view.scale = scale;
      view.x = (frame.clientWidth - width() * scale) / 2;
      view.y = Math.max((frame.clientHeight - height() * scale) / 2, MARGIN);
      apply();
    }

    function fit() {
      const across = (frame.clientWidth - 2 * MARGIN) / width();
      const down = (frame.clientHeight - 2 * MARGIN) / height();
      centre(Math.min(across, down, LARGEST_FIT));
    }

    // Brings a part of the picture to the middle, along each axis on which it is out of the frame.
    function reveal(part) {
      const inner = part.getBoundingClientRect();
      const outer = frame.getBoundingClientRect();
      const isOutSideways = inner.left < outer.left || inner.right > outer.right;
      const isOutUpOrDown = inner.top < outer.top || inner.bottom > outer.bottom;
      if (isOutSideways) pan((outer.left + outer.right - inner.left - inner.right) / 2, 0);
      if (isOutUpOrDown) pan(0, (outer.top + outer.bottom - inner.top - inner.bottom) / 2);
    }

    // The wheel scrolls the picture to its end, and then the page. With Ctrl, as a touchpad's pinch is, it zooms.
    function onWheel(event) {
      if (event.ctrlKey || event.metaKey) {
        event.preventDefault();
        zoomAt(Math.exp(-clamp(event.deltaY, -100, 100) / 400), event);
        return;
      }
      const hidden = event.deltaY < 0 ? hiddenAbove() : hiddenBelow();
      if (hidden <= 1) return;
      event.preventDefault();
      pan(0, -clamp(event.deltaY, -hidden - MARGIN, hidden + MARGIN));
    }

    function onPointerDown(event) {
      if (event.button === 0) pointers.set(event.pointerId, event);
      travelled = 0;
    }

    // One pointer drags, and two pinch.
    function onPointerMove(event) {
      const before = pointers.get(event.pointerId);
      if (!before) return;
      pointers.set(event.pointerId, event);
      const dx = event.clientX - before.clientX;
      const dy = event.clientY - before.clientY;
      travelled += Math.abs(dx) + Math.abs(dy);
      const other = [...pointers.values()].find((pointer) => pointer !== event);
      const scrollsThePage = event.pointerType === "touch" && showsWholeHeight();
      if (other) zoomAt(apart(event, other) / apart(before, other), other);
      else pan(dx, scrollsThePage ? 0 : dy);
    }

    function onKey(event) {
      if (event.altKey || event.ctrlKey || event.metaKey) return; // the browser's own, such as Back
      if (event.key in PAN_KEYS) pan(...PAN_KEYS[event.key]);
      else if (event.key in ZOOM_KEYS) zoom(ZOOM_KEYS[event.key]);
      else return;
      event.preventDefault();
    }

    frame.addEventListener("wheel", onWheel, { passive: false });
    frame.addEventListener("keydown", onKey);
    frame.addEventListener("pointerdown", onPointerDown);
    frame.addEventListener("pointermove", onPointerMove);
    for (const name of ["pointerup", "pointercancel", "pointerleave"]) {
      frame.addEventListener(name, (event) => pointers.delete(event.pointerId));
    }
    return {
      centre,
      fit,
      reveal,
      zoomIn: () => zoom(ZOOM_STEP),
      zoomOut: () => zoom(1 / ZOOM_STEP),
      wasDragged: () => travelled > LONGEST_CLICK,
    };
  };
})();
