// What every part of the page uses: elements, numbers, colours, the tooltip and the filter.
// Users' text only ever becomes text nodes, never markup.

const data = JSON.parse(document.getElementById("data").textContent);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat(2)) {
    if (child != null && child !== false) node.append(child);
  }
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// For our own sentences, whose `commands` are in backticks.
const withCode = (text) => text.split("`").map((part, i) => (i % 2 ? html("code", {}, part) : part));

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const distinct = (values) => [...new Set(values)];
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const words = (...parts) => parts.filter(Boolean).join(" ");
const counted = (count, noun) => `${plain(count)} ${noun}${count === 1 ? "" : "s"}`;

const wholeFormat = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const shortFormat = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

// Each gives null for a value that is not known.
const known = (format) => (value) => (value == null ? null : format(value));
const plain = known((value) =>
  Math.abs(value) >= 99.95 || Number.isInteger(value) ? wholeFormat.format(value) : value.toPrecision(3));
const ratio = known((value) => `${value > 0 && value < 0.1 ? value.toPrecision(2) : value.toFixed(2)}×`);
const percent = known((value) => `${(100 * value).toFixed(0)}%`);
const milliseconds = known((value) => `${plain(value)} ms`);
const bytes = known((value) => {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(value, 1)) / 10));
  return `${plain(value / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
});

function timeUnit(seconds) {
  return seconds >= 3 * 3600 ? [3600, "h"] : seconds >= 300 ? [60, "min"] : [1, "s"];
}

function duration(seconds) {
  const [size, name] = timeUnit(seconds);
  return `${plain(seconds / size)} ${name}`;
}

// Okabe and Ito's palette for colour-blind readers. Shapes repeat what the colours say.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#333333"];
const SHAPES = [
  "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  "M-3.6-3.6h7.2v7.2h-7.2z",
  "M0-4.8L4.6 3.6H-4.6z",
  "M0-5L5 0 0 5-5 0z",
  "M0 4.8L4.6-3.6H-4.6z",
];

const lookAt = (index) => ({ colour: COLOURS[index % COLOURS.length], shape: SHAPES[index % SHAPES.length] });

function legendKey({ colour, shape, dashes }, label) {
  const line = svg("path", { d: "M-11 0h22", stroke: colour, "stroke-width": 2, "stroke-dasharray": dashes });
  const key = svg("svg", { class: "key", width: 22, height: 12, viewBox: "-11 -6 22 12" },
    shape ? [line, svg("path", { d: shape, fill: colour })] : svg("path", { d: "M-9-6h18v12h-18z", fill: colour }));
  return html("span", {}, key, label);
}

const tip = document.getElementById("tip");

// `facts` are [name, value] pairs; those without a value are left out.
function showTip(event, title, facts = []) {
  const rows = facts.filter(([, value]) => value != null && value !== "");
  tip.replaceChildren(html("b", {}, title),
    html("dl", {}, rows.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)])));
  tip.hidden = false;
  const place = (at, size, room) => `${Math.max(4, at + size + 24 > room ? at - size - 14 : at + 14)}px`;
  tip.style.left = tip.style.top = "0";
  const { width, height } = tip.getBoundingClientRect();
  tip.style.left = place(event.clientX, width, innerWidth);
  tip.style.top = place(event.clientY, height, innerHeight);
}

function hideTip() {
  tip.hidden = true;
}

function withTip(node, title, facts) {
  node.addEventListener("pointermove", (event) => showTip(event, title, facts));
  node.addEventListener("pointerleave", hideTip);
  return node;
}

const filterables = [];

// The node is shown while the text holds every word of the filter.
function filterable(node, text) {
  filterables.push([node, text.toLowerCase()]);
  return node;
}

function applyFilter(query) {
  const wanted = query.toLowerCase().split(/\s+/);
  for (const [node, text] of filterables) node.hidden = !wanted.every((word) => text.includes(word));
}

document.getElementById("filter").addEventListener("input", (event) => applyFilter(event.target.value));

const undrawn = new Map();
const cardWatcher = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => drawNow(entry.target)),
  { rootMargin: "800px" });
addEventListener("beforeprint", () => [...undrawn.keys()].forEach(drawNow));

function drawNow(card) {
  card.classList.remove("waiting");
  undrawn.get(card)?.();
  undrawn.delete(card);
  cardWatcher.unobserve(card);
}

// A card is drawn when it comes into view, so that a page of hundreds opens at once.
function drawWhenSeen(card, draw) {
  card.classList.add("waiting");
  undrawn.set(card, draw);
  cardWatcher.observe(card);
}

function addSection(name, title, lead, content) {
  const id = name.toLowerCase();
  document.querySelector("nav").append(html("a", { href: `#${id}` }, name));
  document.querySelector("main").append(
    html("section", { id }, html("h2", {}, title), lead && html("p", { class: "lead" }, lead), content));
}
