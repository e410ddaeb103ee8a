// The hardware verdict: one picture of each class against the reference, then the figures behind it.
/* global data, html, svg, groupBy, distinct, least, most, words, counted, plain, ratio, percent, milliseconds,
   lookAt, withTip, table, field, logScale, powers, tickLabel, addSection, classes, taskName, taskColumns,
   entrantName, searchText, generates, rateOf, rateText, tokenFacts */
/* exported addHardware */

const FIGURES = [
  { key: "ratio", title: "Speed", better: "higher", models: "common_models", tie: "tie" },
  { key: "cost_ratio", title: "Cost per item", better: "lower", models: "common_models", tie: "cost_tie" },
  { key: "energy_ratio", title: "Energy per item", better: "lower", models: "energy_models" },
];
const LANE_HEIGHT = 40;
const MAX_RATIO_TICKS = 7;

const meanOf = (verdict, figure) => verdict[`geomean_${figure.key}`];
const classColour = (name) => lookAt(classes.indexOf(name)).colour;
const workloadName = (row) => words(taskName(row), row.gpus > 1 && `on ${row.gpus} GPUs`);
const whyLeftOut = (row) => row.left_out.map((cause) => `${cause.reason} on ${cause.device_class}`).join("; ");
const tieBadge = (tied) => tied && html("span", { class: "badge calm" }, "tie");
const scoreName = (score) => `${entrantName(score)}, batch ${score.batch}`;
const ratioInterval = (row) => row.interval?.map(ratio).join(" to ");

function ratioFacts(row) {
  const uses = (score) => `${scoreName(score)}: ${rateText(score)}`;
  return [
    ["speed", words(ratio(row.ratio), row.tie && "(a tie)")],
    ["95% interval", ratioInterval(row)],
    ["cost per item", ratio(row.cost_ratio)],
    ["energy per item", ratio(row.energy_ratio)],
    ["this class", uses(row.own)],
    ["reference", uses(row.reference)],
    ["notes", row.caveats.join(", ")],
    ["not in the mean", whyLeftOut(row)],
  ];
}

// Logarithmic, so that half as fast is as far from 1 as twice as fast. It gives places as percentages, which lets
// the picture follow the window's width while its text keeps its size.
function ratioScale(values) {
  const { at } = logScale(Math.min(least(values), 0.8), Math.max(most(values), 1.25), []);
  const steps = [[1, 1.2, 1.5, 2, 3, 5, 8], [1, 2, 5], [1, 3], [1]].map((factors) => powers(10, -9, 9, factors));
  const ticks = steps.map((all) => all.filter((tick) => at(tick) > 0.03 && at(tick) < 0.97))
    .find((some) => some.length <= MAX_RATIO_TICKS) ?? [1];
  return { ticks, x: (value) => `${(100 * at(value)).toFixed(2)}%` };
}

function ratioDots(verdict, figure, x) {
  const rows = verdict.models.filter((row) => row[figure.key] != null);
  const colour = classColour(verdict.device_class);
  // Steps of the golden ratio spread any number of dots evenly over the lane's height.
  const y = (index) => 6 + ((0.2 + 0.618034 * index) % 1) * (LANE_HEIGHT - 12);
  return rows.map((row, index) => withTip(
    svg("circle", { class: words("dot", row.left_out.length && "left-out"), cx: x(row[figure.key]), cy: y(index),
      r: rows.length > 60 ? 2.5 : 4, fill: colour, stroke: colour }),
    `${workloadName(row)}: ${verdict.device_class}`, ratioFacts(row)));
}

function lane(verdict, figure, { ticks, x }) {
  const mean = meanOf(verdict, figure);
  const isSpeed = figure === FIGURES[0];
  const upright = (value, name) => svg("line", { class: name, x1: x(value), x2: x(value), y2: LANE_HEIGHT });
  const headline = mean == null
    ? html("span", { class: "soft" }, "no mean")
    : withTip(html("b", {}, ratio(mean)), `Geometric mean of ${counted(verdict[figure.models], "model")}`,
      isSpeed ? [["95% interval", ratioInterval(verdict)], ["notes", verdict.caveats.join(", ")]] : []);
  return html("div", { class: "lane" },
    html("p", {}, html("span", {}, verdict.device_class), tieBadge(verdict[figure.tie]), headline,
      mean != null && figure.tie && html("small", { class: "soft" }, `± ${percent(verdict.margin)}`)),
    svg("svg", { class: "plot", height: LANE_HEIGHT, role: "img",
      "aria-label": `${figure.title} of ${verdict.device_class} over that of ${verdict.reference}, by model` },
    ticks.map((tick) => upright(tick, tick === 1 ? "parity" : "grid")),
    ratioDots(verdict, figure, x),
    mean != null && upright(mean, "mean")));
}

function ratioPanel(figure) {
  const ratiosOf = (verdict) => verdict.models.map((row) => row[figure.key]).filter((value) => value != null);
  const values = data.hardware.flatMap(ratiosOf);
  if (!values.length) return null;
  const scale = ratioScale(values);
  return html("div", { class: "panel" },
    html("h3", {}, figure.title, html("small", {}, `${figure.better} is better`)),
    data.hardware.map((verdict) => lane(verdict, figure, scale)),
    svg("svg", { class: "plot", height: 20 }, scale.ticks.map((tick) =>
      svg("text", { x: scale.x(tick), y: 15, "text-anchor": "middle" }, `${tickLabel(tick)}×`))));
}

function hardwarePicture(reference) {
  const panels = FIGURES.map(ratioPanel).filter(Boolean);
  const key = (mark, label) => html("span", {}, svg("svg", { class: "key", width: 12, height: 14 }, mark), label);
  const dot = (name) => svg("circle", { class: name, cx: 6, cy: 7, r: 4, fill: "#5b6676", stroke: "#5b6676" });
  const line = (name) => svg("line", { class: name, x1: 6, x2: 6, y2: 14 });
  return panels.length > 0 && html("div", { class: "card verdict" },
    html("div", { class: "panels" }, panels),
    html("div", { class: "legend" }, key(line("mean"), "geometric mean"), key(dot("dot"), "a model or variant"),
      key(dot("dot left-out"), "not in the mean"), key(line("parity"), reference)));
}

// Each workload with all its classes. Every verdict lists the workloads in the same order.
function workloadRows(reference) {
  const keyOf = (row) => JSON.stringify([row.model, taskName(row), row.gpus]);
  const decisionsOf = groupBy(data.decisions, keyOf);
  return data.hardware[0].models.map((first, index) => {
    const against = new Map(data.hardware.map((verdict) => [verdict.device_class, verdict.models[index]]));
    const scores = new Map([[reference, first.reference], ...[...against].map(([name, row]) => [name, row.own])]);
    const decisions = decisionsOf.get(keyOf(first));
    const fastest = most([...scores.values()].map((score) => score?.throughput ?? 0));
    const priced = [...scores].filter(([, score]) => score?.cost_per_million != null)
      .sort(([, a], [, b]) => a.cost_per_million - b.cost_per_million);
    const margin = most([0, ...priced.slice(0, 2).map(([name]) => against.get(name)?.margin ?? 0)]);
    const isClear = priced.length > 1 && priced[1][1].cost_per_million > (1 + margin) * priced[0][1].cost_per_million;
    return { ...first, against, scores, fastest, cheapest: isClear ? priced[0][0] : null,
      anchor: decisions[0].anchor, text: decisions.map(searchText).join(" ") };
  });
}

function scoreCell(row, name) {
  const [score, versus] = [row.scores.get(name), row.against.get(name)];
  if (!score) return html("span", { class: "soft" }, row.left_out.find((cause) => cause.device_class === name).reason);
  const width = `${(100 * score.throughput / row.fastest).toFixed(1)}%`;
  const scaling = percent(score.scaling_efficiency);
  const cell = html("div", { class: "score" },
    html("span", { class: "track" }, html("i", { style: `width: ${width}; background: ${classColour(name)}` })),
    html("span", { class: "amount" }, plain(rateOf(score))),
    versus?.ratio != null && [html("b", {}, ratio(versus.ratio)), tieBadge(versus.tie)],
    name === row.cheapest && html("span", { class: "badge calm" }, "cheapest"),
    scaling && html("span", { class: "soft" }, `scaling ${scaling}`));
  if (generates(row)) return withTip(cell, scoreName(score), [["device", score.device], ...tokenFacts(score)]);
  return withTip(cell, scoreName(score), [
    ["device", score.device],
    ["p99", milliseconds(score.p99_ms)],
    ["95% interval", versus && ratioInterval(versus)],
    ["cost/million", words(plain(score.cost_per_million), versus?.cost_ratio && `(${ratio(versus.cost_ratio)})`)],
    ["J/item", words(plain(score.joules_per_item), versus?.energy_ratio && `(${ratio(versus.energy_ratio)})`)],
  ]);
}

// [word, its details], over all classes. A class without a score says why in its own cell.
function workloadNotes(row) {
  const details = [...row.against.values()].filter((versus) => versus.ratio != null)
    .flatMap((versus) => Object.entries(versus.caveat_details));
  if (row.left_out.length) details.unshift(["left out", whyLeftOut(row)]);
  return [...groupBy(details, ([word]) => word)].map(([word, some]) => [word, distinct(some.map(([, text]) => text))]);
}

function workloadTable(reference) {
  const classColumn = (name) => ({
    name: name === reference ? `${name}, the reference` : name,
    number: true,
    class: "bars",
    value: (row) => (name === reference ? rateOf(row.reference) : row.against.get(name).ratio) ?? 0,
    show: (_, row) => scoreCell(row, name),
  });
  const notes = {
    name: "Note",
    value: (row) => workloadNotes(row).map(([word]) => word).join() || null,
    show: (_, row) => workloadNotes(row).map(([word, texts]) =>
      withTip(html("span", { class: "badge" }, word), word, texts.map((text) => ["", text]))),
  };
  const names = [reference, ...data.hardware.map((verdict) => verdict.device_class)];
  const columns = [...taskColumns, ...names.map(classColumn), notes];
  return html("div", { class: "card scroll workloads" }, table(columns, workloadRows(reference), (row) => row.text));
}

function differenceTable(reference) {
  const all = data.hardware.flatMap((verdict) =>
    verdict.differences.map((one) => ({ ...one, name: verdict.device_class })));
  const columns = [field("What", "what", { class: "strong" }), field("Class", "name"),
    { name: "Has", value: (row) => row.own ?? "-", class: "wraps" },
    { name: `${reference} has`, value: (row) => row.reference ?? "-", class: "wraps" }];
  return all.length > 0 && [html("h3", {}, "What else differed", html("small", {}, "any of these may be the cause")),
    html("div", { class: "card scroll differences" }, table(columns, all))];
}

function addHardware() {
  if (!data.hardware.length) return;
  const { reference, common_models: common } = data.hardware[0];
  const means = common
    ? `The means are over the ${counted(common, "model")} that every class ran.`
    : "There is no mean, since no model has a finished result on every class.";
  const kinds = distinct(data.hardware[0].models.map(generates));
  const unit = kinds.length > 1 ? "items per second, or tokens for generation" : `${kinds[0] ? "tokens" : "items"} per second`;
  addSection("Hardware", `Hardware against ${reference}`,
    `Each model at its own best backend and batch on each class. ${means} The table gives ${unit}.`,
    [hardwarePicture(reference), workloadTable(reference), differenceTable(reference)]);
}
