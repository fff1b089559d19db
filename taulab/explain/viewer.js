// Every value reaches the page through `element`, as a text node, so nothing that a model wrote is parsed as markup.
(() => {
  const PAGE = 12;
  const MOST_CHOICES = 300;
  const LISTED = ["task_id", "model", "simulator", "mode", "condition", "trial", "success", "failure", "ending", "run",
    "origin"];
  const SETUP = ["condition", "simulator", "model", "mode", "agent_strategy", "user_strategy", "persona", "policy_form",
    "prompt_variant", "reactivity", "protocol", "sampling", "run", "trial"];
  const lower = (value) => String(value).toLowerCase();
  const TESTS = {
    "is": (value, text) => value !== null && lower(value) === text,
    "is not": (value, text) => value === null || lower(value) !== text,
    "contains": (value, text) => value !== null && lower(value).includes(text),
    "at least": (value, text) => value !== null && (typeof value === "number" ? value >= Number(text) : lower(value) >= text),
    "at most": (value, text) => value !== null && (typeof value === "number" ? value <= Number(text) : lower(value) <= text),
    "is unknown": (value) => value === null,
  };
  window.taulabChunks ??= {};

  function element(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children.flat().filter((child) => child || child === 0));
    return node;
  }
  const option = (text, value = text) => element("option", { value }, text);
  const rowOf = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  const folded = (title, open, body) => element("details", { open }, element("summary", {}, title), body);
  const words = (text, className = "text") => element("div", { className }, text);
  const breakable = (text) => text.split(/(?<=[/_:])/).flatMap((piece) => [piece, element("wbr", {})]);

  async function unpack(packed) {
    const binary = atob(packed);
    const bytes = new Uint8Array(binary.length);
    for (let place = 0; place < binary.length; place++) bytes[place] = binary.charCodeAt(place);
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  }

  function loadChunk(index, number) {
    const key = `${index.stamp}/${number}`;
    return new Promise((resolve, reject) => {
      const script = element("script", { src: `${encodeURIComponent(index.folder)}/${number}.js` });
      script.onload = script.onerror = () => {
        script.remove();
        if (window.taulabChunks[key]) resolve(window.taulabChunks[key]);
        else reject(new Error(`This transcript is in ${index.folder}/${number}.js beside the report's page, and that ` +
          "file is missing or newer than the page. Reload the page, or print the episode with “taulab show”."));
      };
      document.head.append(script);
    });
  }

  function drawTurn(turn, position) {
    const title = `${position} · ${turn.speaker}`;
    const long = turn.role === "system" || (turn.role === "tool" && turn.text?.length > 300);
    return element("div", { className: `turn ${turn.role}${turn.broken ? " broke" : ""}` },
      long ? folded(title, false, words(turn.text)) : [words(title, "speaker"),
        turn.reasoning && folded("Reasoning, which the other party does not see", false, words(turn.reasoning)),
        turn.text && words(turn.text)],
      (turn.calls ?? []).map((call) => words(call, "text call")),
      (turn.broken ?? []).map((rule) => words(`Broke the rule ${rule}`, "rule")));
  }

  function drawEpisode(shown) {
    return element("article", {},
      shown.caution && words(shown.caution, "caution"),
      element("h3", { className: `outcome ${shown.success}` }, shown.outcome),
      element("dl", {}, shown.about.map(([name, value]) =>
        element("div", {}, element("dt", {}, name), element("dd", {}, value)))),
      element("ul", {}, shown.remarks.map((remark) => element("li", {}, remark))),
      shown.instruction && folded("The user's instruction", false, words(shown.instruction)),
      shown.tables.map((table) => folded(table.title, table.open, element("table", { className: "fields" },
        rowOf("th", table.header), table.rows.map((row) => rowOf("td", row.map((cell) => cell ?? "(none)")))))),
      shown.turns.map(drawTurn));
  }

  async function start(host) {
    const root = host.attachShadow({ mode: "open" });
    const index = await unpack(host.dataset.index);
    const embedded = host.dataset.chunks.split(" ");
    const columns = new Map(Object.entries(index.columns));
    const everyRow = index.places.map((_, row) => row);
    const code = (name, row) => columns.has(name) ? columns.get(name).codes?.[row] ?? 1 : 0;
    const value = (name, row) => columns.get(name)?.levels[code(name, row)] ?? null;
    const listed = LISTED.filter((name) => columns.has(name) && (columns.get(name).codes || name === "task_id" ||
      (name === "origin" && ["scripted", "synthetic"].includes(value(name, 0)))));
    const filters = element("div", { className: "filters" });
    const [count, list, pairing, panes] = ["count", "list", "pairing", "panes"].map((name) => words("", name));
    const turnPage = (label, step) => element("button", { onclick: () => { first += step; drawList(); } }, label);
    const [back, forward] = [turnPage("Previous", -PAGE), turnPage("Next", PAGE)];
    let [rows, first, chosen, showing] = [everyRow, 0, null, 0];

    function applyFilters() {
      rows = everyRow;
      for (const filter of filters.children) {
        const [name, test, text] = [...filter.children].map((field) => field.value);
        if (text === "" && test !== "is unknown") continue;
        const { levels, codes } = columns.get(name);
        const wanted = text.trim().toLowerCase();
        const passes = levels.map((level) => TESTS[test](level, wanted));
        rows = rows.filter((row) => passes[codes ? codes[row] : 1]);
      }
      first = 0;
      drawList();
    }

    function addFilter(name) {
      const choices = element("datalist", { id: `choices-${Math.random()}` });
      const text = element("input", { ariaLabel: "Value", placeholder: "any", oninput: applyFilters });
      text.setAttribute("list", choices.id);
      const offer = () => choices.replaceChildren(...columns.get(column.value).levels.slice(1, MOST_CHOICES)
        .map((level) => String(level)).filter((level) => level.length < 250).map((level) => option(level)));
      const column = element("select", { ariaLabel: "Column", onchange: () => { text.value = ""; offer(); applyFilters(); } },
        [...columns.keys()].sort().map((each) => option(each)));
      column.value = name;
      const test = element("select", { ariaLabel: "Test", onchange: applyFilters }, Object.keys(TESTS).map((each) => option(each)));
      const remove = element("button", { ariaLabel: "Remove", onclick: () => { filter.remove(); applyFilters(); } }, "×");
      const filter = element("div", { className: "filter" }, column, test, text, remove, choices);
      filters.append(filter);
      offer();
    }

    function drawList() {
      const page = rows.slice(first, first + PAGE);
      const range = page.length ? `${first + 1}–${first + page.length} of ` : "";
      count.textContent = `${range}${rows.length.toLocaleString("en")} episodes`;
      [back.disabled, forward.disabled] = [first === 0, first + PAGE >= rows.length];
      list.replaceChildren(element("table", {}, rowOf("th", listed), page.map((row) => Object.assign(
        rowOf("td", listed.map((name) => breakable(String(value(name, row) ?? "–")))),
        { className: row === chosen ? "episode chosen" : "episode", tabIndex: 0, onclick: () => choose(row),
          onkeydown: (event) => { if (event.key === "Enter") choose(row); } }))));
    }

    // The same task's other episodes, those that differ in the emotion or the simulator alone first.
    function partners(row) {
      const sameTask = (other) => ["task_id", "domain", "benchmark"].every((name) => code(name, other) === code(name, row));
      return everyRow.filter((other) => other !== row && sameTask(other)).map((other) => {
        const differs = SETUP.filter((name) => code(name, other) !== code(name, row));
        const factors = differs.filter((name) => name !== "trial" && name !== "run");
        const rank = factors.length === 1 ? SETUP.indexOf(factors[0]) : SETUP.length + factors.length;
        const outcome = { true: "passed", false: "failed", null: "not scored" }[value("success", other)];
        const label = differs.map((name) => `${name} ${value(name, other) ?? "unknown"}`).join(", ") || "the same set-up";
        return { other, label: `${label} (${outcome})`, rank: 2 * rank + differs.includes("trial") };
      }).sort((a, b) => a.rank - b.rank).slice(0, MOST_CHOICES);
    }

    function choose(row) {
      chosen = row;
      drawList();
      const beside = element("select", { ariaLabel: "Beside it", onchange: () => show([row, beside.value].filter((each) => each !== "")) },
        option("nothing", ""), partners(row).map(({ other, label }) => option(label, other)));
      pairing.replaceChildren(element("label", {}, "Beside it, the same task under ", beside));
      pairing.hidden = beside.length === 1;
      show([row]);
    }

    async function show(shownRows) {
      const request = ++showing;
      const drawn = await Promise.all(shownRows.map(async (row) => {
        const number = Math.floor(index.places[row] / index.perChunk);
        try {
          const chunk = await unpack(index.folder ? await loadChunk(index, number) : embedded[number]);
          return drawEpisode(chunk[index.places[row] % index.perChunk]);
        } catch (error) {
          return words(`${value("run", row)}/${value("episode_id", row)}: ${error.message}`, "caution");
        }
      }));
      if (request === showing) panes.replaceChildren(...drawn);
    }

    const add = element("button", { onclick: () => addFilter("task_id") }, "Add a filter");
    root.append(element("style", {}, host.dataset.style), ...(index.note ? [words(index.note, "caution")] : []),
      filters, element("div", { className: "bar" }, add, count, back, forward), list, pairing, panes);
    addFilter(columns.has("failure") ? "failure" : "task_id");
    choose(0);
  }

  for (const host of document.querySelectorAll(".taulab-viewer")) if (!host.shadowRoot) start(host);
})();
