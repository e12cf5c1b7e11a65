"use strict";
// Users' text enters the page through textContent only, never as markup.
const { figures, looks, table } = JSON.parse(document.getElementById("data").textContent);
const ROWS_AT_FIRST = 200;
const ROWS_AT_A_TIME = 2000;
const NARROW = 600;
// The pixels of a row that can take a name in several lines, and those around all rows.
const TALL_ROW = 30;
const FRAME = 80;

// Lines of up to 15 characters, broken after a space or punctuation where there is any.
function wrapped(name) {
  return name.match(/(?:&[^;]+;|.){1,15}(?:$|(?<=[\s_\u2026-]))|(?:&[^;]+;|.){1,15}/gu)?.join("<br>") ?? name;
}

// In a narrow figure a legend at the side would leave no room for the plot, so it goes underneath.
function narrowed(element, { data, layout }) {
  const entries = data.filter((trace) => trace.name).length;
  const height = layout.height + (layout.legend.orientation ? 0 : 12 * Math.min(entries, 24));
  element.style.height = `${height}px`;
  const below = { orientation: "h", x: 0, xref: "container", y: 0, yref: "container", yanchor: "bottom" };
  const legend = { ...layout.legend, ...below, font: { size: 11 }, title: { ...layout.legend.title, side: "top" } };
  const small = Object.keys(layout).filter((key) => /^[xy]axis/.test(key)).map((key) => {
    const title = { ...layout[key].title, font: { size: 11 } };
    return [key, { ...layout[key], title, tickfont: { size: 9 } }];
  });
  const axes = Object.fromEntries(small);
  // Long names would squeeze the plot from beside it, and plotly hides those that overflow below it.
  const { xaxis, yaxis } = axes;
  if (yaxis.fixedrange && layout.height - FRAME >= TALL_ROW * yaxis.ticktext.length) {
    yaxis.ticktext = yaxis.ticktext.map(wrapped);
    Object.assign(xaxis, { ticktext: xaxis.ticktext?.map(wrapped), tickangle: 0, ticklabeloverflow: "allow" });
    axes.margin = { ...layout.margin, r: 24 };
  }
  const annotations = layout.annotations?.map((each) => ({ ...each, font: { size: 9 } }));
  return { data, layout: { ...layout, ...axes, height, legend, annotations } };
}

function plot(element, figure) {
  const { data, layout } = element.clientWidth < NARROW ? narrowed(element, figure) : figure;
  return Plotly.newPlot(element, data, layout, {
    responsive: true,
    displaylogo: false,
    modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
    toImageButtonOptions: { format: "svg", filename: element.dataset.figure },
  });
}

function draw(element) {
  if (!element.data) return plot(element, figures[element.dataset.figure]);
}

function recolour(choice) {
  const name = choice.dataset.for;
  const { cells, columns } = looks[name];
  const { traces, layout } = columns[choice.selectedIndex];
  const pick = (rows) => Object.entries(cells).map(([key, all]) => [key, rows.map((row) => all[row])]);
  const data = traces.map(([trace, rows]) => ({ ...trace, ...Object.fromEntries(pick(rows)) }));
  plot(choice.closest("section").querySelector(".plot"), { data, layout: { ...figures[name].layout, ...layout } });
}

async function drawOpenFigures() {
  for (const element of document.querySelectorAll("section > .plot, details[open] .plot")) {
    await draw(element);
    // Lets the page paint and respond between figures.
    await new Promise((resolve) => setTimeout(resolve));
  }
  for (const card of document.querySelectorAll(".card")) {
    const drawIfOpen = () => card.open && card.querySelectorAll(".plot").forEach(draw);
    card.addEventListener("toggle", drawIfOpen);
    drawIfOpen();
  }
  for (const choice of document.querySelectorAll("select[data-for]")) {
    choice.addEventListener("change", () => recolour(choice));
    // A reloaded page keeps its choice.
    if (choice.selectedIndex) recolour(choice);
  }
  document.body.dataset.ready = "true";
}

const samples = document.getElementById("samples");
const everyRow = [...table.cards.keys()];
const view = { order: everyRow, limit: ROWS_AT_FIRST, query: "" };
const collator = new Intl.Collator("en", { numeric: true });

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// A long name breaks after its punctuation, and not within a word.
function write(element, text) {
  const parts = String(text).split(/(?<=[_:/]|[a-z]\.(?=\w))/i);
  const isWhole = element.closest(".short");
  element.replaceChildren(...(isWhole ? [text] : parts.flatMap((part) => [part, document.createElement("wbr")])));
}

// Never a certainty that the evidence cannot give.
function probabilityText(value) {
  if (value < 0.01) return "< 0.01";
  return value > 0.99 ? "> 0.99" : value.toFixed(2);
}

function addCell(line, { kind, cells }, row) {
  const value = cells[row];
  const cell = add(line, "td", { className: kind });
  if (value === null) return;
  if (value.length <= (kind === "name" ? 30 : 13)) cell.classList.add("short");
  if (kind === "name" && table.cards[row] !== null) {
    const card = document.getElementById(`case-${table.cards[row]}`);
    write(add(cell, "a", { href: `#${card.id}`, onclick: () => { card.open = true; } }), value);
  } else if (kind === "verdict") {
    add(cell, "span", { textContent: value, className: `tag ${value.replace(" ", "-")}` });
  } else if (kind === "probability") {
    cell.textContent = probabilityText(value);
  } else {
    write(cell, kind === "score" ? Number(value.toPrecision(3)) : value);
  }
}

function matches(row) {
  const holds = (cell) => typeof cell === "string" && cell.toLowerCase().includes(view.query);
  return table.columns.some((column) => holds(column.cells[row]));
}

function showRows() {
  const rows = view.query ? view.order.filter(matches) : view.order;
  const shown = rows.slice(0, view.limit);
  const body = document.createElement("tbody");
  for (const row of shown) {
    const line = add(body, "tr");
    table.columns.forEach((column) => addCell(line, column, row));
  }
  samples.tBodies[0].replaceWith(body);
  const [some, all] = [shown, everyRow].map((list) => list.length.toLocaleString("en"));
  document.getElementById("shown").textContent = `Showing ${some} of ${all} samples.`;
  document.getElementById("more").hidden = shown.length === rows.length;
}

function sortBy(column, heading) {
  const current = heading.getAttribute("aria-sort");
  const descending = current ? current === "ascending" : column.numeric;
  samples.querySelectorAll("th").forEach((each) => each.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  view.order = [...everyRow].sort((first, second) => {
    const [a, b] = [column.cells[first], column.cells[second]];
    // Empty cells go last in both directions.
    if (a === null || b === null) return (a === null) - (b === null);
    return (descending ? -1 : 1) * (column.numeric ? a - b : collator.compare(a, b));
  });
  showRows();
}

function buildTable() {
  const line = add(samples.tHead, "tr");
  for (const column of table.columns) {
    column.numeric = column.cells.some((cell) => typeof cell === "number");
    const heading = add(line, "th", { scope: "col", className: column.kind });
    const button = add(heading, "button", { type: "button", onclick: () => sortBy(column, heading) });
    write(button, column.title);
  }
  document.getElementById("search").addEventListener("input", (event) => {
    view.query = event.target.value.trim().toLowerCase();
    showRows();
  });
  document.getElementById("more").addEventListener("click", () => {
    view.limit += ROWS_AT_A_TIME;
    showRows();
  });
  showRows();
}

// Paper cannot be unfolded, so it gets every card.
addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll("details:not([open])")];
  folded.forEach((each) => { each.open = true; });
  document.querySelectorAll(".plot").forEach(draw);
  addEventListener("afterprint", () => folded.forEach((each) => { each.open = false; }), { once: true });
});

document.querySelectorAll(".columns td, .changes :is(td, th), .card strong").forEach((cell) => write(cell, cell.textContent));
// A command wraps between its words, and not after the dashes of an option.
for (const code of document.querySelectorAll("pre code")) {
  const words = code.textContent.split(/( )/);
  code.textContent = "";
  words.forEach((word) => (word === " " ? code.append(word) : add(code, "span", { textContent: word })));
}
buildTable();
drawOpenFigures();
