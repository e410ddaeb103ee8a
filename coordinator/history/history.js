// The page of `batchsweep history`: a table of the curves, their lasting changes, and a plot for each curve.
/* global data, html, svg, distinct, least, most, words, counted, plain, ratio, legendKey, filterable, addSection,
   drawWhenSeen, table, field, numberField, Plot, tickLabel */

const VERDICT_COLOURS = { slower: "#d55e00", faster: "#009e73", steady: "#0072b2" };
const NIGHT_COLOUR = "#5b6676";
const MARKS = {
  night: "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
  noLevel: "M-3.5-3.5l7 7M3.5-3.5l-7 7",
  setup: "M0-4.5L4.5 3.5H-4.5z",
};
const LASTING = 3; // nights
const MIN_SPAN = 0.2; // of the level, so that a little noise does not look like a change

const verdictRank = (curve) => Object.keys(VERDICT_COLOURS).indexOf(curve.verdict);
const curves = data.curves.map((curve, index) => ({ ...curve, anchor: `curve-${index}` }))
  .sort((a, b) => verdictRank(a) - verdictRank(b) || (a.verdict === "steady" ? 0 : a.change - b.change));
const ends = curves.flatMap((curve) => [curve.runs[0], curve.runs.at(-1)]).sort((a, b) => a.started - b.started);
const placeOf = (curve) => words(curve.device_class, curve.device);
const allPlaces = distinct(curves.map(placeOf));
const searchWords = (curve) => words(curve.label, placeOf(curve), curve.verdict);
const polyline = (places) => `M${places.map((place) => place.join(" ")).join("L")}`;
const dayOf = (night) => night.date?.slice(0, 10) ?? "unknown";
const levelLabel = (level) => (level >= 1e3 && level < 1e5 ? plain(level) : tickLabel(level));
const unitOf = (curve) => (curve.new_tokens ? "tokens" : "items");
const levelled = (curve) => curve.runs.filter((night) => night.level != null);

// Outliers do not stretch it. They are drawn at its edge.
function levelScale(curve) {
  const levels = levelled(curve).filter((night) => !night.outlier).map((night) => night.level);
  const middle = (least(levels) + most(levels)) / 2;
  const span = Math.max(1.4 * (most(levels) - least(levels)), MIN_SPAN * middle);
  const low = Math.max(middle - span / 2, 0);
  const decade = 10 ** Math.floor(Math.log10(span / 6));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= span / 6);
  const ticks = Array.from({ length: 7 }, (_, i) => (Math.ceil(low / step) + i) * step);
  const at = (level) => (level - low) / span;
  return { at, ticks: ticks.filter((tick) => at(tick) <= 1), shown: (level) => Math.min(Math.max(level, low), low + span) };
}

// The ticks are at nights, so that their labels are the dates that the command printed.
function timeAxis(nights) {
  const [first, last] = [nights[0].started, nights.at(-1).started];
  const at = (time) => (last > first ? 0.02 + (0.93 * (time - first)) / (last - first) : 0.5);
  const labels = new Map();
  const withinDays = last - first < 4 * 86400;
  let taken = -Infinity;
  for (const night of nights) {
    if (at(night.started) - taken < 0.18) continue;
    taken = at(night.started);
    labels.set(night.started, withinDays ? (night.date?.slice(5) ?? "") : dayOf(night));
  }
  return { scale: { at, ticks: [...labels.keys()] }, title: "night", label: (time) => labels.get(time) };
}

function describeNight(curve, night) {
  return [words(night.date, night.outlier && "(outlier)"), [
    [curve.new_tokens ? "Tokens/s" : "Items/s", plain(night.level)],
    ["Over the first level", night.level && ratio(night.level / curve.first_level)],
    ["Note", night.note],
    ["Recommended batch", night.recommended_batch],
    ["Host", night.host],
    ["Changed", night.what_changed],
    ["File", night.file],
  ]];
}

// A step is drawn upright, on the night when it came.
function fittedLine(curve, plot) {
  const steps = new Set(curve.changes.filter((change) => change.kind === "step").map((change) => change.since));
  const nights = curve.runs.filter((night) => night.fitted != null);
  return nights.flatMap((night, i) => (i && steps.has(night.started) ? [nights[i - 1], night] : [night])
    .map((source) => [plot.x(night.started), plot.y(source.fitted)]));
}

function drawChanges(plot, curve) {
  let labelled = -Infinity;
  for (const change of curve.changes) {
    const colour = VERDICT_COLOURS[change.change < 1 ? "slower" : "faster"];
    const [x, from, to] = [change.since, ...change.since_range].map(plot.x);
    plot.add("rect", { x: from, y: plot.top, width: to - from, height: plot.bottom - plot.top, fill: colour, opacity: 0.1 });
    plot.add("path", { class: "limit change", stroke: colour, d: `M${x} ${plot.top + 18}V${plot.bottom}` });
    if (x - labelled < 80) continue;
    labelled = x;
    plot.note(x, plot.top + 13, `${change.kind} ${ratio(change.change)}`);
  }
}

function drawNights(plot, curve, scale) {
  const size = curve.runs.length > 100 ? 0.6 : 1;
  for (const night of curve.runs) {
    const x = plot.x(night.started);
    const describe = () => describeNight(curve, night);
    if (night.what_changed) plot.mark(x, plot.bottom - 4, { class: "mark setup", d: MARKS.setup, fill: "#e69f00" }, describe);
    if (night.level == null) {
      plot.mark(x, plot.bottom - 12, { class: "mark no-level", d: MARKS.noLevel, stroke: "#a84300", "stroke-width": 1.8 }, describe);
      continue;
    }
    const y = plot.y(scale.shown(night.level));
    const look = night.outlier ? { class: "mark outlier", fill: "#fff", stroke: NIGHT_COLOUR, "stroke-width": 1.4 }
      : { class: "mark night", fill: NIGHT_COLOUR, transform: `translate(${x} ${y}) scale(${size})` };
    plot.mark(x, y, { d: MARKS.night, ...look }, describe);
  }
}

function levelPlot(curve) {
  const scale = levelScale(curve);
  const plot = new Plot(timeAxis(curve.runs), { scale, title: `${unitOf(curve)} per second at batch ${curve.batch}`, label: levelLabel });
  const line = fittedLine(curve, plot);
  drawChanges(plot, curve);
  if (line.length) {
    plot.add("path", { class: "fitted", d: polyline(line), fill: "none", stroke: VERDICT_COLOURS[curve.verdict], "stroke-width": 2.5 });
  }
  drawNights(plot, curve, scale);
  return plot.node;
}

// All share one time scale, so that a curve that has ended stops short.
function miniature(curve) {
  const scale = levelScale(curve);
  const time = timeAxis([ends[0], ends.at(-1)]).scale;
  const nights = levelled(curve);
  const stride = Math.ceil(nights.length / 60);
  const places = nights.filter((_, i) => (nights.length - 1 - i) % stride === 0)
    .map((night) => [140 * time.at(night.started), 23 - 22 * scale.at(scale.shown(night.level))]);
  return svg("svg", { width: 140, height: 24, style: "display: block", "aria-hidden": true },
    svg("path", { d: polyline(places), fill: "none", stroke: VERDICT_COLOURS[curve.verdict], "stroke-width": 1.4 }));
}

const verdictWord = (verdict) => html("b", { style: verdict === "steady" ? "font-weight: 400" : `color: ${VERDICT_COLOURS[verdict]}` }, verdict);

const identityColumns = [
  field("Curve", "label", { class: "wraps", show: (label, row) => (row.nights ? html("a", { href: `#${row.anchor}` }, label) : label) }),
  { name: "Class", value: (row) => (allPlaces.length > 1 ? placeOf(row) : null) },
];
const scrolling = (node) => html("div", { class: "card scroll" }, node);

function curveTable() {
  return scrolling(table([
    ...identityColumns,
    field("Verdict", "verdict", { show: verdictWord }),
    numberField("Change", "change", ratio, { class: "strong" }),
    field("Since", "since_date"),
    numberField("Levels", "change", (_, curve) => miniature(curve), { class: "bars" }),
    ...["items", "tokens"].map((unit) =>
      ({ name: `Latest ${unit}/s`, number: true, value: (curve) => (unitOf(curve) === unit ? curve.latest_level : null) })),
    numberField("Batch", "batch"),
    numberField("Nights", "nights"),
    numberField("Noise", "noise", (noise) => `${(100 * noise).toFixed(1)}%`),
    field("Note", "note", { class: "wraps soft" }),
  ], curves, searchWords));
}

function changeTable(rows) {
  return scrolling(table([
    field("Since", "since_date"),
    ...identityColumns,
    field("Kind", "kind"),
    numberField("Change", "change", ratio, { class: "strong" }),
    field("What changed then", "what_changed", { class: "wraps", show: (_, change) => withArrows(change) }),
  ], rows, (row) => words(searchWords(row), row.what_changed)));
}

function withArrows(change) {
  return change.differences.map(({ what, before, after }) => `${what}: ${before ?? "none"} → ${after ?? "none"}`).join("; ");
}

function changeSentence(change) {
  const when = change.kind === "step" ? `on ${change.since_date}` : `from ${change.since_date} to ${change.until_date}`;
  return html("p", { class: "soft" }, `A ${change.kind} of ${ratio(change.change)} ${when}. `,
    change.differences.length ? `Changed then: ${withArrows(change)}.` : "Nothing on record changed then.");
}

function curveCards() {
  return html("div", { class: "charts", style: "column-gap: 14px; grid-template-columns: repeat(auto-fill, minmax(min(480px, 100%), 1fr))" },
    curves.filter((curve) => curve.nights).map((curve) => {
      const levels = `: ${plain(curve.first_level)} → ${plain(curve.latest_level)} ${unitOf(curve)}/s, ${ratio(curve.change)}`;
      const card = html("article", { class: "card", id: curve.anchor },
        html("h3", {}, curve.label, html("small", {}, placeOf(curve))),
        html("p", {}, verdictWord(curve.verdict), levels, curve.note && html("span", { class: "soft" }, ` (${curve.note})`)),
        curve.changes.map(changeSentence));
      drawWhenSeen(card, () => card.querySelector("p").after(levelPlot(curve)));
      return filterable(card, searchWords(curve));
    }));
}

function plotLegend() {
  const key = (label, attributes) => html("span", {},
    svg("svg", { class: "key", width: 12, height: 12, viewBox: "-6 -6 12 12" }, svg("path", attributes)), label);
  return html("div", { class: "legend" },
    key("a night", { d: MARKS.night, fill: NIGHT_COLOUR }),
    key("an outlier, at the edge if it is off the scale", { d: MARKS.night, fill: "#fff", stroke: NIGHT_COLOUR, "stroke-width": 1.4 }),
    key("failed, unfinished or at other batch sizes", { d: MARKS.noLevel, stroke: "#a84300", "stroke-width": 1.8 }),
    key("software, power limit or model changed", { d: MARKS.setup, fill: "#e69f00" }),
    legendKey({ colour: "#d55e0030" }, "when a change may have begun"));
}

function summary() {
  const also = (what, test) => (curves.some(test) ? `${what}: ${counted(curves.filter(test).length, "curve")}. ` : "");
  const tally = Object.keys(VERDICT_COLOURS).map((verdict) => [curves.filter((curve) => curve.verdict === verdict).length, verdict]);
  return `${counted(curves.length, "curve")}${allPlaces.length === 1 ? ` on ${allPlaces[0]}` : ""}, from ${dayOf(ends[0])} to ` +
    `${dayOf(ends.at(-1))}: ${tally.filter(([count]) => count).map((pair) => pair.join(" ")).join(", ")}. ` +
    also(`Failing for ${LASTING} nights or more`, (curve) => curve.failed_nights >= LASTING) +
    also("No longer measured", (curve) => curve.missed_nights) +
    "A change is the latest level over the first.";
}

const changes = curves.flatMap((curve) => curve.changes.map((change) => ({ ...curve, ...change })))
  .sort((a, b) => b.since - a.since);
addSection("Curves", "Each curve over time", summary(), curveTable());
if (changes.length) {
  addSection("Changes", "Lasting changes", "The latest first. What changed on the same night may be the cause.", changeTable(changes));
}
addSection("Plots", "Night by night", "The line is the fitted level. The scales do not start at zero.", [plotLegend(), curveCards()]);
document.querySelector("footer").append(`Made by batchsweep ${data.version}.`);
