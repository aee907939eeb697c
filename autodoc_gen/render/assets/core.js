// What the page scripts share. They are classic scripts, since modules do not load from file://.
// Text from a model only ever reaches the page through textContent.
window.autodoc = (() => {
  const widgets = [];

  function element(tag, properties = {}, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children.filter((child) => child !== null && child !== ""));
    return made;
  }

  function svg(tag, attributes, ...children) {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  }

  function load(source) {
    return new Promise((resolve, reject) => {
      const script = element("script", { src: source });
      script.onload = () => resolve(window.autodocData);
      script.onerror = () => reject(new Error(`${source} could not be loaded`));
      document.head.append(script);
    });
  }

  function digits(value) {
    const rounded = Number(value.toPrecision(3)), size = Math.abs(rounded);
    if (size === 0) return "0";
    if (size < 1e-3 || size >= 1e6) return rounded.toExponential(2);
    return size >= 100 ? rounded.toLocaleString("en") : rounded.toPrecision(3);
  }

  function scaled(value, prefixes) {
    let step = 0;
    for (; Math.abs(value) >= 999.5 && step < prefixes.length - 1; step++) value /= 1000;
    return `${step || !Number.isInteger(value) ? digits(value) : value} ${prefixes[step]}`.trim();
  }

  const formats = {
    integer: String,
    number: digits,
    count: (value) => scaled(value, ["", "k", "M", "G", "T", "P"]),
    size: (value) => scaled(value, ["B", "kB", "MB", "GB", "TB", "PB"]),
    duration: (ms) => (ms >= 999.5 ? `${digits(ms / 1000)} s` : `${digits(ms)} ms`),
    share: (value) => (value > 0 && value < 0.0005 ? "<0.1%" : `${(100 * value).toFixed(1)}%`),
  };

  // Opened from a file, a link to a folder would show a listing.
  function pageUrl(url) {
    return location.protocol === "file:" ? url.replace(/\/([?#].*)?$/, "/index.html$1") : url;
  }

  const hashValue = (key) => new URLSearchParams(location.hash.slice(1)).get(key);

  // A page's state is kept in its address, so that Back, a reload and a shared link all hold.
  const state = {
    get: (key) => new URLSearchParams(location.search).get(key),
    set(key, value) {
      const url = new URL(location);
      if (value) url.searchParams.set(key, value);
      else url.searchParams.delete(key);
      if (url.href !== location.href) history.replaceState(history.state, "", url);
    },
  };

  // The parts of the page that its address has filtered or sorted.
  let addressed = [];
  const openAt = (part) => addressed.push(part);

  // A shared link opens at the first of them. A fragment, Back and a reload have places of their own.
  function showAddressed() {
    const [first] = addressed.toSorted((a, b) => a.getBoundingClientRect().top - b.getBoundingClientRect().top);
    const isFreshVisit = performance.getEntriesByType("navigation")[0]?.type === "navigate";
    if (!first || !isFreshVisit || location.hash || scrollY > 0) return;
    const { top } = first.getBoundingClientRect();
    if (top > innerHeight / 2) scrollTo(0, top - innerHeight / 4);
  }

  // Keeps the named controls inside `root` in that state, and calls `draw` now and whenever one changes.
  function remember(root, draw) {
    const controls = [...root.querySelectorAll("input[name], select[name]")];
    const isSelect = (control) => control instanceof HTMLSelectElement;
    const initial = (control) =>
      isSelect(control) ? ([...control.options].find((option) => option.defaultSelected) ?? control.options[0])?.value : "";
    for (const control of controls) {
      control.autocomplete = "off"; // or the browser would put back a choice that the figures do not follow
      const value = state.get(control.name);
      const isValid = value !== null && (!isSelect(control) || [...control.options].some((option) => option.value === value));
      control.value = isValid ? value : initial(control);
      if (value && control.type === "search") openAt(control);
    }
    root.addEventListener("input", () => {
      for (const control of controls) state.set(control.name, control.value === initial(control) ? "" : control.value);
      draw();
    });
    draw();
  }

  // Calls `follow` now, and whenever a link names a part of this page: also the one that the address already names.
  function followLinks(root, follow) {
    const ifStillShown = () => root.isConnected && follow();
    window.addEventListener("hashchange", ifStillShown);
    document.addEventListener("click", (event) => {
      if (event.target.closest("a")?.href === location.href) ifStillShown();
    });
    follow();
  }

  function start() {
    for (const link of location.protocol === "file:" ? document.querySelectorAll("a[href]") : []) {
      if (link.protocol === "file:") link.href = pageUrl(link.href);
    }
    addressed = [];
    const starting = [];
    for (const [selector, setUp] of widgets) {
      for (const root of document.querySelectorAll(selector)) {
        if (root.autodocReady) continue;
        root.autodocReady = true;
        starting.push(Promise.resolve(setUp(root)).catch((error) => root.append(element("p", {}, error.message))));
      }
    }
    Promise.all(starting).then(showAddressed); // only then has the page its height
  }

  // With instant navigation, Material swaps the page without loading scripts again.
  const begin = () => (window.document$ ? document$.subscribe(start) : start());
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", begin);
  else setTimeout(begin);
  const widget = (selector, setUp) => widgets.push([selector, setUp]);
  widget("details[data-name]", (fold) => {
    fold.open = state.get(fold.dataset.name) === "open";
    fold.addEventListener("toggle", () => state.set(fold.dataset.name, fold.open ? "open" : ""));
  });
  return { element, svg, load, formats, pageUrl, hashValue, state, remember, followLinks, openAt, widget };
})();
