"use strict";
// Users' text reaches the page only through textContent.
const data = JSON.parse(document.getElementById("data").textContent);
const [PUZZLE, CONFIG, REPEAT, STATUS, KEY, COST, TOTAL, ENCODE, LOAD, SOLVE, CONFLICTS, MEMORY,
  COMMAND, MESSAGE] = Array(14).keys();
const find = (selector) => document.querySelector(selector);

function add(parent, tag, text = "", attributes = {}) {
  const element = document.createElementNS(parent.namespaceURI, tag);
  element.textContent = text;
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return parent.appendChild(element);
}

function onChoice(element, action) {
  element.onclick = action;
  element.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    action();
  };
}

function showRuns(name) {
  find("#search").value = name;
  find("#search").oninput();
  find("#runs").scrollIntoView();
  find("#runs tbody tr")?.focus({ preventScroll: true });
}

function duration(seconds) {
  const short = (value) => Number(value.toPrecision(3));
  return seconds < 1 ? `${short(seconds * 1000)} ms` : `${short(seconds)} s`;
}

// Makes a button for each configuration, which highlights its curves.
function setUpChips() {
  const kept = new Set();
  function emphasise(pointedAt) {
    for (const line of document.querySelectorAll("[id*='-series-']")) {
      const config = Number(line.id.split("-").pop());
      const nothingChosen = !kept.size && pointedAt === undefined;
      line.style.opacity = nothingChosen || kept.has(config) || config === pointedAt ? 1 : 0.08;
    }
  }
  for (const config of data.ranked) {
    const chip = add(find("#chips"), "button", data.configs[config].label);
    chip.style.borderLeftColor = data.configs[config].colour;
    chip.onmouseenter = () => emphasise(config);
    chip.onmouseleave = () => emphasise();
    chip.onclick = () => {
      if (!kept.delete(config)) kept.add(config);
      chip.setAttribute("aria-pressed", kept.has(config));
      emphasise();
    };
  }
}

const showCost = (cost) =>
  data.isTime ? duration(cost) : Math.round(cost).toLocaleString("en");

// Returns each puzzle's mean cost, and whether any of its runs was censored.
// A puzzle is left out if one of its runs has no cost.
function meanCosts(config) {
  const runsOf = new Map();
  for (const run of data.runs.filter((run) => run[CONFIG] === config)) {
    runsOf.set(run[PUZZLE], [...(runsOf.get(run[PUZZLE]) ?? []), run]);
  }
  const means = new Map();
  for (const [puzzle, runs] of runsOf) {
    if (runs.some((run) => run[COST] === null)) continue;
    means.set(puzzle, {
      cost: runs.reduce((total, run) => total + run[COST], 0) / runs.length,
      censored: runs.some((run) => ["timeout", "memout"].includes(run[STATUS])),
    });
  }
  return means;
}

// matplotlib drew the frame; the points go on it here, so that any pair can be chosen.
function setUpScatter() {
  const MAX_POINTS = 5000;
  const svg = find("#scatter svg");
  const layer = add(svg, "g");
  const side = svg.viewBox.baseVal.width;
  const [left, bottom, width, height] = data.box;
  const [low, high] = data.limits.map(Math.log);
  const share = (cost) => (Math.log(cost) - low) / (high - low);
  const menus = [find("#across"), find("#up")];

  function draw() {
    const chosen = menus.map((menu) => Number(menu.value));
    const [first, second] = chosen.map((config) => data.configs[config]);
    const [xs, ys] = chosen.map(meanCosts);
    const shared = [...xs.keys()].filter((puzzle) => ys.has(puzzle));
    const stride = Math.ceil(shared.length / MAX_POINTS);
    layer.replaceChildren();
    for (const puzzle of shared.filter((_, index) => index % stride === 0)) {
      const [x, y] = [xs.get(puzzle).cost, ys.get(puzzle).cost];
      const colour = x === y ? "#2f3b4a" : (x < y ? first : second).colour;
      const censored = xs.get(puzzle).censored || ys.get(puzzle).censored;
      const point = add(layer, "circle", "", {
        cx: side * (left + width * share(x)),
        cy: side * (1 - bottom - height * share(y)),
        r: 3,
        tabindex: 0,
        role: "button",
        fill: censored ? "white" : colour,
        stroke: colour,
        opacity: 0.7,
      });
      add(point, "title", `${data.puzzles[puzzle][0]}: ${showCost(x)} and ${showCost(y)}`);
      onChoice(point, () => showRuns(data.puzzles[puzzle][0]));
    }
    const style = { "text-anchor": "middle", "font-size": 9 };
    const cut = (label) => (label.length > 44 ? `${label.slice(0, 26)}...${label.slice(-15)}` : label);
    add(layer, "text", cut(first.label), { ...style, x: side * (left + width / 2), y: side * 0.97 });
    const turned = `translate(${side * 0.03} ${side * (1 - bottom - height / 2)}) rotate(-90)`;
    add(layer, "text", cut(second.label), { ...style, transform: turned });
    const wins = shared.filter((puzzle) => xs.get(puzzle).cost < ys.get(puzzle).cost).length;
    find("#scatter-summary").textContent =
      `Both axes show ${data.measure}. ${first.label} is ahead on ${wins} of the ${shared.length} ` +
      "puzzles with known costs: those above the line. A hollow point is censored, and counts as " +
      `twice the limit.${stride > 1 ? ` One point in ${stride} is drawn.` : ""}`;
  }

  menus.forEach((menu, index) => {
    for (const config of data.ranked) add(menu, "option", data.configs[config].label, { value: config });
    menu.selectedIndex = Math.min(index, data.ranked.length - 1);
    menu.onchange = draw;
  });
  // After Back, a browser restores the menus only once this script has run.
  if (data.ranked.length) addEventListener("pageshow", () => setTimeout(draw));
  if (data.ranked.length) draw();
}

// Makes the table of runs, which can be filtered and sorted and shows one page at a time.
function setUpRuns() {
  const PAGE = 25;
  const puzzle = (run) => data.puzzles[run[PUZZLE]];
  const field = (index) => (run) => run[index];
  const timed = Object.entries({ total: TOTAL, encode: ENCODE, load: LOAD, solve: SOLVE });
  const columns = [
    { name: "puzzle", value: (run) => puzzle(run)[0] },
    { name: "family", value: (run) => puzzle(run)[1] },
    { name: "configuration", value: (run) => data.configs[run[CONFIG]].label },
    { name: "status", value: field(STATUS) },
    { name: "key", value: field(KEY) },
    { name: "cells", value: (run) => puzzle(run)[2] * puzzle(run)[3], show: String },
    { name: "repeat", value: field(REPEAT), show: String },
    ...timed.map(([name, index]) => ({ name, value: field(index), show: duration })),
    { name: "conflicts", value: field(CONFLICTS), show: String },
    { name: "MB", value: field(MEMORY), show: String },
  ];
  let shown = data.runs;
  let start = 0;

  function draw(from) {
    start = from;
    const body = find("#runs tbody");
    body.replaceChildren();
    for (const run of shown.slice(start, start + PAGE)) {
      const row = add(body, "tr", "", { tabindex: 0 });
      onChoice(row, () => describe(run));
      for (const { value, show } of columns) {
        const text = value(run) === null ? "" : (show ?? String)(value(run));
        add(row, "td", text, show ? { class: "right" } : {});
      }
    }
    const end = Math.min(start + PAGE, shown.length);
    find("#position").textContent = `${Math.min(start + 1, end)} to ${end} of ${shown.length}`;
    find("#previous").disabled = start === 0;
    find("#next").disabled = end === shown.length;
  }

  function describe(run) {
    const [panel, command] = [find("#chosen"), data.commands[run[COMMAND]]];
    const what = `${data.configs[run[CONFIG]].label} on ${puzzle(run)[0]}: ${run[STATUS]}`;
    panel.replaceChildren();
    add(panel, "p", run[MESSAGE] ? `${what} (${run[MESSAGE]})` : what);
    if (command) add(panel, "pre", command[0].replace(`id=${command[1]}`, `id=${puzzle(run)[4]}`));
    panel.scrollIntoView({ block: "nearest" });
  }

  // A whole name matches only itself. Any other word matches a part of a name.
  const names = (run) => columns.slice(0, 5).map(({ value }) => value(run).toLowerCase());
  const known = new Set(data.runs.flatMap(names));
  function filter() {
    const text = find("#search").value.toLowerCase().trim();
    const words = known.has(text) ? [text] : text.split(/\s+/).filter(Boolean);
    const matches = (word, name) => (known.has(word) ? name === word : name.includes(word));
    shown = data.runs.filter((run) =>
      words.every((word) => names(run).some((name) => matches(word, name))),
    );
    draw(0);
  }

  for (const { name, value, show } of columns) {
    const header = add(find("#runs thead tr"), "th", "", show ? { class: "right" } : {});
    add(header, "button", name);
    header.onclick = () => {
      const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of header.parentNode.children) other.removeAttribute("aria-sort");
      header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const key = (run) => value(run) ?? sign * Infinity;
      data.runs.sort((a, b) => sign * ((key(a) > key(b)) - (key(a) < key(b))));
      filter();
    };
  }
  find("#search").oninput = filter;
  addEventListener("pageshow", () => setTimeout(filter));
  for (const cell of document.querySelectorAll("td:not(.right)")) {
    const name = cell.textContent;
    if (!known.has(name.toLowerCase())) continue;
    cell.replaceChildren();
    add(cell, "button", name).onclick = () => showRuns(name);
  }
  find("#previous").onclick = () => draw(start - PAGE);
  find("#next").onclick = () => draw(start + PAGE);
  draw(0);
}

setUpChips();
setUpScatter();
setUpRuns();
