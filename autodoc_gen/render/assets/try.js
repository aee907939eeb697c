// The page that tries a model. Nothing large is fetched until the reader presses Run, and a worker does the work.
window.autodoc.widget(".ad-try", async (root) => {
  const { element, formats, answers } = window.autodoc;
  const find = (selector) => root.querySelector(selector);
  const [form, output, status, bar] = ["form", "output", ".ad-status", "progress"].map(find);
  const [variants, providers] = root.querySelectorAll("select[name]");
  const [runButton, stopButton] = find(".ad-go").children;
  const STORE = "onnx-autodoc";

  let worker = null; // with the `key` of the variant and the provider that it has loaded
  let run = null; // the one in progress
  let inputs = 0; // counts them, since only answers to one input can be compared
  let lastEmbedding = null;
  const results = new Map();
  const picked = new Map(); // they add up, since one dialog cannot choose from two folders

  function say(text, isFailure = false) {
    status.textContent = text;
    status.classList.toggle("ad-failure", isFailure);
  }

  if (location.protocol === "file:" || !window.isSecureContext) {
    form.hidden = true;
    return say("A browser runs a model only on a page that is served over HTTPS, or from localhost.", true);
  }

  async function chosenTask() {
    const option = variants.selectedOptions[0];
    const source = new URL(option.dataset.source, location).href;
    const task = await import(source).catch(() => {
      throw new Error(`${option.text} cannot be tried here. Its card says why.`);
    });
    const located = (file) => file && { ...file, url: file.url && new URL(file.url, source).href };
    const { script, binary } = task.about.runtimes[providers.value] ?? {};
    if (!script) throw new Error(`${option.text} does not run on ${providers.selectedOptions[0].text}.`);
    const job = {
      source,
      provider: providers.value,
      files: task.about.files.map(located),
      runtime: { script: located(script), binary: located(binary) },
      tokenizer: located(task.about.tokenizer),
    };
    return { ...task, job, title: option.text, key: `${source} ${providers.value}` };
  }

  function askForFiles(files, why) {
    const links = files.flatMap(({ name, url }, place) => [place ? ", " : "", url ? element("a", { href: url }, name) : name]);
    const field = find(".ad-own-files input") ?? element("input", { type: "file", multiple: true, onchange: addPicked });
    find(".ad-own-files").replaceChildren(element("label", {}, `${why} `, ...links, ". ", field));
  }

  function addPicked({ target }) {
    for (const file of target.files) picked.set(`${file.size} ${file.name}`, file);
    if (!run) say(`Chosen so far: ${[...picked.values()].map((file) => file.name).join(", ")}.`);
  }

  async function showCost() {
    const { job, key } = await chosenTask();
    const store = await caches.open(STORE).catch(() => null);
    const kept = await Promise.all(job.files.map(({ sha256 }) => store?.match(`${location.origin}/sha256/${sha256}`)));
    const needed = worker?.key === key ? [] : [...job.files.filter((_, place) => !kept[place]), ...Object.values(job.runtime)];
    const byHost = Map.groupBy(needed.filter((file) => file.url), (file) => new URL(file.url).host);
    const amounts = [...byHost].map(([host, own]) => {
      const size = formats.size(own.reduce((bytes, file) => bytes + file.size, 0));
      return `${size} from ${host === location.host ? "this site" : host}`;
    });
    find("#ad-cost").textContent = amounts.length ? `downloads ${amounts.join(" and ")}` : "";
    const unlinked = needed.filter((file) => !file.url);
    if (unlinked.length) askForFiles(unlinked, "This site has no link to the model. Choose your own copy of");
  }

  function showTimes() {
    const headings = ["Variant", "On", "Answer", "Load", "Median call", "Whole answer"];
    const cell = (tag, text, place) => element(tag, { className: place > 2 ? "ad-number" : "" }, text);
    const rows = [...results.values()].map(({ title, on, gist, input, times }) => {
      const call = times.callMs === null ? "–" : `${formats.duration(times.callMs)}, of ${times.calls}`;
      const answer = input === inputs ? gist : "(to an earlier input)";
      const texts = [title, on, answer, formats.duration(times.loadMs), call, formats.duration(times.answerMs)];
      return element("tr", {}, ...texts.map((text, place) => cell("td", text, place)));
    });
    const head = element("thead", {}, element("tr", {}, ...headings.map((text, place) => cell("th", text, place))));
    const caption = element("caption", {}, "Timed on this device. WebAssembly has one thread here.");
    const forget = element("button", { type: "button" }, "Remove the downloaded models from this browser");
    forget.onclick = () => caches.delete(STORE).then(() => forget.replaceWith("Removed."));
    const table = element("table", { className: "ad-table" }, caption, head, element("tbody", {}, ...rows));
    find(".ad-times").replaceChildren(...(rows.length ? [table, element("p", { className: "ad-controls" }, forget)] : []));
    find(".ad-times").tabIndex = rows.length ? 0 : -1; // it scrolls on a phone
  }

  function setRun(next) {
    run = next;
    const hadFocus = document.activeElement === stopButton;
    runButton.ariaDisabled = output.ariaBusy = String(Boolean(run)); // a disabled button would lose the focus
    stopButton.hidden = !run;
    bar.hidden = true;
    if (hadFocus && !run) runButton.focus();
    if (!run) showCost().catch((error) => say(error.message, true));
  }

  function endWorker() {
    worker?.terminate();
    worker = null;
  }

  function stop() {
    if (!run) return;
    if (run.canEndItself) return worker.postMessage({ stop: true });
    endWorker();
    setRun(null);
    say("Stopped.");
  }

  function verdict({ task, example }, found) {
    const expected = example && task.about.examples.find((each) => each.input === example.input)?.output;
    if (expected && answers.agree(found, expected)) return "This agrees with the build's answer.";
    const why = task.about.isQuantized ? "A quantized model's arithmetic varies between processors. " : "";
    if (expected) return `${why}This differs from the build's answer, which is: ${answers.gist(expected)}`;
    const isComparable = found.embedding && found.embedding.length === lastEmbedding?.length;
    return isComparable ? `Cosine similarity to the answer before: ${answers.cosine(found.embedding, lastEmbedding).toFixed(3)}` : "";
  }

  async function showAnswer(own, { output: found, isStopped }) {
    const { about } = own.task;
    Object.assign(own, { gist: answers.gist(found), canEndItself: true });
    if (own.input !== inputs) return;
    output.replaceChildren(...answers.shown(own.given, found, about));
    output.ariaBusy = "false";
    say(isStopped ? "Stopped." : verdict(own, found));
    lastEmbedding = found.embedding;
    if (own.mask || found[0]?.box) find(".ad-preview").replaceChildren(await answers.drawn(own.given, found, own.mask, about.colours));
  }

  function hear({ data }) {
    if (data.progress) {
      Object.assign(bar, { hidden: false, max: data.progress[1], value: data.progress[0] });
      say("Downloading…");
    }
    if (data.phase) {
      bar.hidden = true;
      say(data.phase);
    }
    if (data.note) find(".ad-own-files").append(element("small", {}, data.note));
    if (data.mask) run.mask = data.mask;
    if (data.partial) {
      run.canEndItself = true;
      if (run.input === inputs) output.replaceChildren(...answers.shown(run.given, data.partial, run.task.about));
    }
    if (data.output) showAnswer(run, data).catch((error) => say(error.message, true));
    if (data.times) {
      results.set(run.task.key, { ...run, title: run.task.title, times: data.times });
      showTimes();
      const { waits } = run;
      setRun(null);
      if (waits) form.requestSubmit();
    }
    if (data.failure) fail(data);
  }

  function fail({ failure, needsFiles, isLoaded }) {
    const files = needsFiles ? run.task.job.files : [];
    if (files.some((file) => file.url)) askForFiles(files, "You can also get the files yourself, and choose them here:");
    if (!isLoaded) endWorker();
    setRun(null);
    say(failure, true);
  }

  async function start(own) {
    const task = await chosenTask();
    Object.assign(own, await input.current(), { task });
    const given = task.decodeSound ? await task.decodeSound(own.given) : own.given;
    if (run !== own) return;
    if (worker?.key !== task.key) {
      endWorker();
      worker = new Worker(new URL(root.dataset.worker, location), { type: "module" });
      worker.key = task.key;
      worker.onmessage = hear;
      worker.onerror = () => fail({ failure: "The model stopped. This device may have too little memory for it." });
    }
    worker.postMessage({ ...task.job, input: given, picked: [...picked.values()] });
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (run) {
      // A double click asks for nothing new. Another input or variant waits only for the timing to end.
      const isNew = run.input !== inputs || run.choice !== variants.value + providers.value;
      if (isNew && run.canEndItself) {
        run.waits = true;
        stop();
      }
      return;
    }
    output.replaceChildren();
    say("Starting…");
    setRun({ input: inputs, choice: variants.value + providers.value, on: providers.selectedOptions[0].text });
    start(run).catch((error) => fail({ failure: error.message, isLoaded: true }));
  });
  form.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit());
  stopButton.addEventListener("click", stop);
  window.addEventListener("pagehide", () => {
    endWorker();
    if (run) say("Stopped.");
    setRun(null);
  });

  // Instant navigation leaves the page without a `pagehide`, and the worker would keep the model in memory.
  window.document$?.subscribe(() => {
    if (root.isConnected) return;
    run = null;
    endWorker();
  });
  find(".ad-controls").addEventListener("input", () => {
    if (run) return;
    output.replaceChildren(); // it was another variant's, and the table keeps it
    say("");
  });

  const first = await chosenTask();
  const input = window.autodoc.inputOf(root, first.about, first.job.source, () => {
    inputs += 1;
    output.replaceChildren();
    if (!run) say("");
    showTimes();
  });
  const adapter = first.about.runtimes.webgpu && (await navigator.gpu?.requestAdapter());
  if (adapter) providers.append(new Option("WebGPU", "webgpu"));
  providers.parentElement.hidden = !adapter;
  window.autodoc.remember(find(".ad-controls"), () => showCost().catch((error) => say(error.message, true)));
});
