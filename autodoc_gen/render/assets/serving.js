// A language model on the chosen device, by context and users. The figures were worked out at build time.
(() => {
  const { element, load, formats, remember, widget } = window.autodoc;
  const WEIGHTS = [["own", "as stored"], ["16", "16 bits"], ["8", "8 bits"], ["4", "4 bits"]];
  const whole = (value) => value.toLocaleString("en");
  const contextName = (tokens) => (tokens % 1024 ? whole(tokens) : `${tokens / 1024}k`);
  const usersName = (count) => `${whole(count)} ${count === 1 ? "user" : "users"}`;

  // One cell's figures. `render/hardware/serving.py` writes the lists that are unpacked here.
  function planOf(model, [memoryIndex, remarkIndex, firstTokens, rates, mostUsers, longest], row, column) {
    const users = model.users[column];
    const memory = model.memories[memoryIndex];
    const eachUser = memory[model.contexts.length + row];
    const causes = memory[row].map((shared, part) => shared + users * eachUser[part]);
    const remark = model.remarks[remarkIndex];
    const fits = users <= mostUsers[row];
    return {
      ...remark, users, causes, fits,
      runs: fits && !remark.obstacle,
      context: model.contexts[row],
      bytes: causes.reduce((sum, each) => sum + each),
      firstToken: firstTokens[row][column],
      rate: rates[row][column],
      mostUsers: mostUsers[row],
      longest: longest[column],
    };
  }

  const memoryText = (model, plan) => (model.allStored ? "" : "≥ ") + formats.size(plan.bytes);

  function answer(model, device, plan) {
    const demand = `On ${device.name}, a context of ${contextName(plan.context)} for ${usersName(plan.users)}`;
    if (!plan.fits) return `${demand} does not fit: it needs ${memoryText(model, plan)} of ${formats.size(device.memory_bytes)}.`;
    const fits = model.allStored ? "fits" : "may fit";
    if (plan.obstacle) return `${demand} ${fits}, but the model ${plan.obstacle.label}: ${plan.obstacle.reason}.`;
    return `${demand} ${fits}, at about ${formats.count(plan.rate)} tokens a second${plan.users > 1 ? " each" : ""}.`;
  }

  function tile([label, value, note]) {
    return element("div", {}, element("span", {}, label), element("strong", {}, value), element("small", {}, note));
  }

  function tiles(model, device, plan) {
    const [low, high] = device.range_factors;
    const most = model.allStored ? "" : "≤ ";
    const span = (format, from, to) => `${format(from)} to ${format(to)}`;
    const { firstToken, rate } = plan;
    const speeds = [
      ["First token", formats.duration(firstToken), span(formats.duration, firstToken * low, firstToken * high)],
      ["Tokens/s each", formats.count(rate), span(formats.count, rate / high, rate / low)],
      ["Tokens/s in all", formats.count(Number((rate * plan.users).toPrecision(4))), `in ${plan.precision}`],
    ];
    const byMemory = `for ${usersName(plan.users)}${model.limit ? "" : ", by memory alone"}`;
    return [
      ["Memory", memoryText(model, plan), `of ${formats.size(device.memory_bytes)}`],
      ...(plan.runs ? speeds : []),
      ["Most users", most + whole(plan.mostUsers), `that fit at ${contextName(plan.context)}`],
      ["Longest context", most + whole(plan.longest), plan.longest === model.limit ? "the model's limit" : byMemory],
    ].map(tile);
  }

  function causesText(model, plan) {
    const causes = model.causes.flatMap((words, part) => (plan.causes[part] ? [`${words} ${formats.size(plan.causes[part])}`] : []));
    return [`Memory: ${causes.join(", ")}.`, ...plan.notes].join(" ");
  }

  function cell(model, plan, isChosen, choose) {
    const button = element("button", { type: "button", onclick: () => choose(plan) });
    button.setAttribute("aria-pressed", isChosen);
    if (plan.runs) button.append(element("strong", {}, formats.count(plan.rate)), element("small", {}, formats.duration(plan.firstToken)));
    else button.append(plan.fits ? plan.obstacle.label : "does not fit");
    button.append(element("small", {}, memoryText(model, plan)));
    const tone = plan.fits ? "ad-warning" : "ad-error";
    return element("td", { className: `ad-number ${plan.runs ? "ad-good" : tone}` }, button);
  }

  function deviceOptions(devices, chosen) {
    return [...new Set(devices.map((each) => each.group))].map((label) => {
      const members = devices.filter((each) => each.group === label);
      return element("optgroup", { label }, ...members.map((each) => new Option(each.name, each.id, each.id === chosen)));
    });
  }

  widget("[data-serving]", async (root) => {
    const { devices } = await load(root.dataset.devices);
    const model = await load(root.dataset.serving);
    const [deviceChoice, context, users, weights] = root.querySelectorAll("select");
    deviceChoice.append(...deviceOptions(devices, model.chosen.device));
    context.append(...model.contexts.map((each) => new Option(contextName(each), each, each === model.chosen.context)));
    users.append(...model.users.map((each) => new Option(each, each, each === model.chosen.users)));
    weights.append(...WEIGHTS.map(([key, words]) => new Option(words, key)));

    const headings = model.users.map((each) => element("th", { className: "ad-number", scope: "col" }, usersName(each)));
    const head = element("thead", {}, element("tr", {}, element("th", { scope: "col" }, "Context"), ...headings));
    const body = element("tbody");
    root.querySelector(".ad-scroll").append(element("table", { className: "ad-table" }, head, body));

    function choose(plan) {
      context.value = plan.context;
      users.value = plan.users;
      root.dispatchEvent(new Event("input"));
      body.querySelector('[aria-pressed="true"]').focus(); // drawing replaced the button that was pressed
    }

    remember(root, () => {
      const index = devices.findIndex((each) => each.id === deviceChoice.value);
      const device = devices[index];
      const grid = model.grids[index][weights.value];
      const plans = model.contexts.map((_, row) => model.users.map((_, column) => planOf(model, grid, row, column)));
      const chosen = plans[context.selectedIndex][users.selectedIndex];
      root.querySelector(".ad-lead").textContent = answer(model, device, chosen);
      root.querySelector(".ad-tiles").replaceChildren(...tiles(model, device, chosen));
      root.querySelector("[data-causes]").textContent = causesText(model, chosen);
      body.replaceChildren(...plans.map((row) => element("tr", {},
        element("th", { scope: "row" }, contextName(row[0].context)),
        ...row.map((plan) => cell(model, plan, plan === chosen, choose)))));
      const ownFlags = model.precision ? ` --precision ${model.precision}` : "";
      const whatIf = weights.value === "own" ? ownFlags : ` --weight-bits ${weights.value}`;
      root.querySelector("[data-command]").textContent =
        `onnx-autodoc inspect MODEL --hardware ${device.id} --context ${chosen.context} --users ${chosen.users}${whatIf}`;
    });
  });
})();
