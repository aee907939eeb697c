// What the reader gives a model: an example, a file, a text, a pair of texts or a row.
// `current()` gives { given, example }, where a file is a Blob and anything else is text, as `predict` takes it.
window.autodoc.inputOf = (root, about, source, changed) => {
  const { element } = window.autodoc;
  const fields = root.querySelector(".ad-fields");
  const preview = root.querySelector(".ad-preview");
  const takesFile = ["picture", "recording"].includes(about.takes);
  const addressOf = (example) => new URL(example.url, source).href;
  let example = null;

  function files() {
    const field = fields.querySelector("input");
    let address = null;
    function show(next) {
      if (address) URL.revokeObjectURL(address);
      address = next;
      const media = about.takes === "picture"
        ? element("img", { src: address, alt: "Your input" })
        : element("audio", { src: address, controls: true });
      media.onerror = () => media.remove(); // running it says what is wrong
      media.onload = () => media.classList.toggle("ad-pixels", media.naturalWidth <= 96);
      preview.replaceChildren(media);
    }
    field.addEventListener("change", () => field.files.length && show(URL.createObjectURL(field.files[0])));
    root.addEventListener("dragover", (event) => event.preventDefault());
    root.addEventListener("drop", (event) => {
      if (event.target.closest(".ad-own-files")) return;
      event.preventDefault();
      field.files = event.dataTransfer.files;
      for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
    });
    return {
      fill(chosen) {
        field.value = "";
        show(addressOf(chosen));
      },
      async read() {
        if (example) return (await fetch(addressOf(example))).blob();
        if (!field.files.length) throw new Error(`Choose a ${about.takes} first.`);
        return field.files[0];
      },
    };
  }

  function texts() {
    // As in `TextOrPair`.
    const isPair = (text) => /^\s*\[\s*"(?:[^"\\\n]|\\["\\/bfnrtu])*"\s*,\s*"(?:[^"\\\n]|\\["\\/bfnrtu])*"\s*\]\s*$/.test(text);
    const hasPairs = about.examples.some((each) => isPair(each.input));
    if (hasPairs) fields.append(element("label", {}, "Second text ", element("textarea", { rows: 4 })));
    if (about.takes === "row") fields.append(element("label", {}, "Values, with commas between them ", element("textarea", { rows: 3 })));
    const [first, second] = fields.querySelectorAll("textarea");
    return {
      fill({ input }) {
        const [one, other = ""] = isPair(input) ? JSON.parse(input) : [input];
        first.value = one;
        if (second) second.value = other;
      },
      read() {
        if (!first.value.trim()) throw new Error("Type something first.");
        return second?.value ? JSON.stringify([first.value, second.value]) : first.value;
      },
    };
  }

  function cells() {
    const inputs = about.columns.map(([name, categories]) => {
      const options = categories.map((each) => new Option(each));
      const field = options.length ? element("select", {}, ...options) : element("input", { type: "text" });
      fields.append(element("label", {}, `${name} `, field));
      return [name, field];
    });
    fields.classList.add("ad-row");
    return {
      fill({ input }) {
        for (const [name, field] of inputs) field.value = JSON.parse(input)[name] ?? "";
      },
      read: () => JSON.stringify(Object.fromEntries(inputs.map(([name, field]) => [name, field.value]))),
    };
  }

  const kind = takesFile ? files() : about.columns.length ? cells() : texts();
  const picks = about.examples.map((each, place) => {
    const face = about.takes === "picture" ? element("img", { src: addressOf(each), alt: `Example ${place + 1}` }) : `Example ${place + 1}`;
    return element("button", { type: "button", onclick: () => choose(each) }, face);
  });

  function choose(chosen) {
    example = chosen;
    if (chosen) kind.fill(chosen);
    for (const [place, pick] of picks.entries()) pick.ariaPressed = String(about.examples[place] === chosen);
    changed();
  }

  root.querySelector(".ad-picks").append(...picks);
  fields.addEventListener("input", () => choose(null));
  if (picks.length) choose(about.examples[0]);
  return { current: async () => ({ example, given: await kind.read() }) };
};
