// Shows a Page (see page.h) as a tree of scopes. Only the lines in view are in the document, so its
// size does not grow with the model. The model's texts are set as text, and never as markup.
"use strict";

const LINE_HEIGHT = 24;
const INDENT = 16;
const MAX_DEPTH = 32;
const LINES_AT_FIRST = 200;
const MARKS = ["none", "fine", "unchecked", "warned", "blocked"];
const COMBINE = { count: (a, b) => a + b, least: Math.min, greatest: Math.max };
const NAME_COLUMN = -1;

const byId = (id) => document.getElementById(id);
const { title, summary, chart, columns, rows } = JSON.parse(byId("data").textContent);
const table = byId("table");

const unfolded = new Set(); // The paths of scopes.
const foldedInSearch = new Set(); // A search starts with every scope open.
let words = [];
let order = null; // A column and a direction, while the rows are sorted.
let root; // The scope of all rows that match the search.
let lines = []; // What is not folded away, as { item, depth }.
let selected = null;

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children) made.append(child);
  return made;
}

/** Spells out the characters that are invisible, or that reorder the text around them. */
function printable(text) {
  const spelt = (letter) => `\\u{${letter.codePointAt(0).toString(16)}}`;
  return text.replace(/(?!\n)[\p{Cc}\p{Cf}]/gu, spelt);
}

const oneLine = (text) => printable(text).replaceAll("\n", "\\n");
const isNumeric = (column) => column !== NAME_COLUMN && columns[column].kind !== "text";
const isScope = (item) => "children" in item;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

function cellText(value, column) {
  if (typeof value !== "number") return oneLine(value ?? "");
  if (columns[column].kind !== "count") return String(Number(value.toPrecision(4)));
  // Formatted compactly, a billion is B, which reads as bytes.
  return value === 0 ? "" : compact.format(value).replace(/B$/, "G");
}

// The tree.

function newScope(name, path) {
  return { name, path, mark: "none", cells: [], size: 0, children: [], scopes: new Map() };
}

function include(scope, row) {
  scope.size += 1;
  if (MARKS.indexOf(row.mark) > MARKS.indexOf(scope.mark)) scope.mark = row.mark;
  row.cells.forEach((value, column) => {
    if (typeof value !== "number" || !isNumeric(column)) return;
    const sofar = scope.cells[column];
    scope.cells[column] = sofar === undefined ? value : COMBINE[columns[column].kind](sofar, value);
  });
}

/** The scopes around a row, outermost first. It adds those that `top` lacks. */
function scopesOf(row, top) {
  let scope = top;
  return row.scope.split("/", MAX_DEPTH).filter(Boolean).map((name) => {
    if (!scope.scopes.has(name)) {
      scope.scopes.set(name, newScope(name, `${scope.path}/${name}`));
      scope.children.push(scope.scopes.get(name));
    }
    return (scope = scope.scopes.get(name));
  });
}

function treeOf(shown) {
  const top = newScope("", "");
  for (const row of shown) {
    const around = [top, ...scopesOf(row, top)];
    around.forEach((scope) => include(scope, row));
    around.at(-1).children.push(row);
  }
  return top;
}

const isOpen = (scope) => (words.length ? !foldedInSearch.has(scope.path) : unfolded.has(scope.path));

function setOpen(scope, open) {
  const [paths, isListed] = words.length ? [foldedInSearch, !open] : [unfolded, open];
  if (isListed) paths.add(scope.path);
  else paths.delete(scope.path);
}

function scopesIn(scope) {
  return [...scope.scopes.values()].flatMap((inner) => [inner, ...scopesIn(inner)]);
}

/** A scope of one row is shown as that row. */
function linesOf(scope, depth) {
  return scope.children.flatMap((child) => {
    let item = child;
    while (isScope(item) && item.size === 1) item = item.children[0];
    const inner = isScope(item) && isOpen(item) ? linesOf(item, depth + 1) : [];
    return [{ item, depth }, ...inner];
  });
}

function sortedLines(shown) {
  const { column, direction } = order;
  const keyOf = (row) => (column === NAME_COLUMN ? row.name : row.cells[column]);
  const collator = new Intl.Collator("en", { numeric: true });
  const compare = isNumeric(column) ? (a, b) => a - b : collator.compare;
  const hasKey = (row) => (keyOf(row) ?? "") !== "" && !Number.isNaN(keyOf(row));
  const ranked = shown.filter(hasKey).sort((a, b) => direction * compare(keyOf(a), keyOf(b)));
  return [...ranked, ...shown.filter((row) => !hasKey(row))].map((item) => ({ item, depth: 0 }));
}

// Drawing.

function lineElement({ item, depth }, index) {
  const name = element("div", { role: "rowheader", title: oneLine(item.name) }, oneLine(item.name));
  name.style.paddingLeft = `${4 + depth * INDENT}px`;
  const line = element("div", { role: "row", class: `line ${item.mark}` }, name);
  line.style.top = `${index * LINE_HEIGHT}px`;
  line.ariaRowIndex = index + 2;
  line.ariaLevel = depth + 1;
  line.ariaSelected = item === selected;
  if (isScope(item)) {
    line.classList.add("scope");
    line.ariaExpanded = isOpen(item);
    name.append(element("span", { class: "path" }, ` (${item.size})`));
  }
  columns.forEach((_, column) => {
    const text = cellText(item.cells[column], column);
    const look = isNumeric(column) ? "number" : "";
    line.append(element("div", { role: "gridcell", class: look, title: text }, text));
  });
  line.onclick = () => (isScope(item) ? toggle(item) : select(item));
  return line;
}

function draw() {
  byId("lines").style.height = `${lines.length * LINE_HEIGHT}px`;
  const first = Math.floor(table.scrollTop / LINE_HEIGHT);
  const inView = lines.slice(first, first + Math.ceil(table.clientHeight / LINE_HEIGHT) + 1);
  byId("lines").replaceChildren(...inView.map((line, at) => lineElement(line, first + at)));
}

const matches = (row) => words.every((word) => row.text.includes(word));

function layOut() {
  lines = order ? sortedLines(rows.filter(matches)) : linesOf(root, 0);
  table.ariaRowCount = lines.length + 1;
  draw();
}

function linksTo(indices) {
  return indices.map((index) => {
    const link = element("a", { href: "#" }, oneLine(rows[index].name));
    link.onclick = (event) => {
      event.preventDefault();
      reveal(rows[index]);
    };
    return link;
  });
}

/** Bars whose heights are from 0 to 1, with a caption and a label at each end. */
function figureOf(caption, bars, ends) {
  const labels = element("div", { class: "ends" }, ...ends.map((end) => element("span", {}, end)));
  const plot = element("div", { class: "bars", role: "img", "aria-label": caption });
  for (const { height, look, tip, onclick } of bars) {
    const bar = element("div", { class: look, title: tip }, element("div", {}));
    bar.firstChild.style.height = `${100 * height}%`;
    bar.onclick = onclick;
    plot.append(bar);
  }
  return element("figure", {}, element("figcaption", {}, caption), plot, labels);
}

const brief = (number) => String(Number(number.toPrecision(4)));

/** A bar for each row. */
function chartOf({ title: caption, levels }) {
  const top = levels.reduce((a, b) => Math.max(a, b), 1);
  const bars = levels.map((level, at) => ({
    height: Math.max(level, 0) / top,
    look: rows[at].mark === "warned" ? "poor" : "",
    tip: `${oneLine(rows[at].name)}: ${brief(level)}`,
    onclick: () => reveal(rows[at]),
  }));
  return figureOf(`${caption} (0 to ${brief(top)})`, bars, ["first", "last"]);
}

/** The bins that lie wholly outside the band are set off. */
function histogramOf({ title: caption, counts, ends: [lo, hi], band }) {
  const top = Math.log1p(Math.max(1, ...counts));
  const edge = (at) => lo + ((hi - lo) * at) / counts.length;
  const bars = counts.map((count, at) => ({
    height: Math.log1p(count) / top,
    look: edge(at + 1) < band[0] || edge(at) > band[1] ? "outside" : "inside",
    tip: `${brief(edge(at))} to ${brief(edge(at + 1))}: ${brief(count)}`,
  }));
  return figureOf(caption, bars, [brief(lo), brief(hi)]);
}

function showDetails(row) {
  const list = element("dl", {});
  const add = (label, parts) => {
    if (parts.length === 0) return;
    const value = element("dd", {});
    for (const part of parts) value.append(part);
    list.append(element("dt", {}, oneLine(label)), value);
  };
  const addText = (label, text) => add(label, text === "" ? [] : [printable(text)]);
  addText("Scope", row.scope);
  columns.forEach(({ name }, at) => addText(name, row.cells[at]?.toLocaleString("en", { maximumSignificantDigits: 15 }) ?? ""));
  for (const [label, text] of row.details) addText(label, text);
  add("Reads", linksTo(row.sources));
  add("Read by", linksTo(row.readers));
  byId("details").replaceChildren(element("h2", {}, oneLine(row.name)), list);
  if (row.histogram) list.before(histogramOf(row.histogram));
}

// What the user does.

function select(item) {
  selected = item;
  if (!isScope(item)) showDetails(item);
  const top = lines.findIndex((line) => line.item === item) * LINE_HEIGHT;
  const least = top + 2 * LINE_HEIGHT - table.clientHeight; // The head takes one line.
  table.scrollTop = Math.min(Math.max(table.scrollTop, least), top);
  draw();
}

function toggle(scope) {
  setOpen(scope, !isOpen(scope));
  selected = scope;
  layOut();
}

function search(query) {
  words = query.toLowerCase().split(/\s+/).filter(Boolean);
  foldedInSearch.clear();
  root = treeOf(rows.filter(matches));
  byId("count").textContent = `${words.length ? `${root.size} of ` : ""}${rows.length} rows`;
  table.scrollTop = 0;
  layOut();
}

function reveal(row) {
  if (!matches(row)) search((byId("search").value = ""));
  scopesOf(row, root).forEach((scope) => setOpen(scope, true));
  layOut();
  select(row);
}

/** The most telling order first, then the opposite one, then the tree again. */
function sortBy(column) {
  const first = isNumeric(column) && columns[column].kind !== "least" ? -1 : 1;
  if (order?.column !== column) order = { column, direction: first };
  else order = order.direction === first ? { column, direction: -first } : null;
  [...byId("head").children].forEach((cell, at) => {
    const direction = order?.column === at - 1 ? order.direction : 0;
    cell.ariaSort = ["descending", "none", "ascending"][direction + 1];
  });
  table.scrollTop = 0;
  layOut();
}

function setAllOpen(open) {
  scopesIn(root).forEach((scope) => setOpen(scope, open));
  layOut();
}

function onKey(event) {
  const at = lines.findIndex((line) => line.item === selected);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const opens = { ArrowRight: true, ArrowLeft: false }[event.key];
  if (step && lines[at + step]) select(lines[at + step].item);
  else if (opens !== undefined && at >= 0 && isScope(selected) && isOpen(selected) !== opens) toggle(selected);
  else return;
  event.preventDefault();
}

/** Opens as many whole levels as fit a short list, and the way to each blocked row. */
function unfoldAtFirst() {
  let count = root.children.length;
  for (let level = [...root.scopes.values()]; level.length > 0; ) {
    count += level.reduce((sum, scope) => sum + (scope.size > 1 ? scope.children.length : 0), 0);
    if (count > LINES_AT_FIRST) break;
    level.forEach((scope) => setOpen(scope, true));
    level = level.flatMap((scope) => [...scope.scopes.values()]);
  }
  const blocked = rows.find((row) => row.mark === "blocked");
  scopesIn(root).filter(({ mark }) => mark === "blocked").forEach((scope) => setOpen(scope, true));
  layOut();
  if (blocked) select(blocked);
}

function start() {
  for (const row of rows) {
    row.cells = row.cells.map((value, at) => (value !== null && isNumeric(at) ? Number(value) : value));
    const texts = [...row.cells.filter((value) => typeof value === "string"), ...row.details.map(([, text]) => text)];
    row.text = [row.name, row.scope, ...texts].join("\n").toLowerCase();
    row.sources = [...new Set(row.sources)];
    row.readers = [];
  }
  rows.forEach((row, index) => row.sources.forEach((source) => rows[source].readers.push(index)));

  document.title = byId("title").textContent = oneLine(title);
  for (const line of summary) byId("summary").append(element("li", {}, printable(line)));
  if (chart) byId("summary").after(chartOf(chart));
  const widths = columns.map((_, at) => (isNumeric(at) ? "140px" : "minmax(0, 1fr)"));
  table.style.setProperty("--columns", ["minmax(0, 2fr)", ...widths].join(" "));
  ["Name", ...columns.map(({ name }) => name)].forEach((name, at) => {
    const look = isNumeric(at - 1) ? "number" : "";
    const cell = element("div", { role: "columnheader", class: look, title: "Sort" }, oneLine(name));
    cell.onclick = () => sortBy(at - 1);
    byId("head").append(cell);
  });

  byId("search").oninput = (event) => search(event.target.value);
  byId("unfold").onclick = () => setAllOpen(true);
  byId("fold").onclick = () => setAllOpen(false);
  table.onscroll = window.onresize = draw;
  table.onkeydown = onKey;
  document.onkeydown = (event) => {
    if (event.key !== "/" || event.target === byId("search")) return;
    event.preventDefault();
    byId("search").focus();
  };
  search(byId("search").value); // A browser may keep it over a reload.
  unfoldAtFirst();
}

start();
