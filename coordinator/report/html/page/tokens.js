// Text generation: its table, and each workload's tokens/s for each GPU against tokens/s for each user. A larger batch
// buys the first with the second, so the best line is the one furthest up and to the right.
/* global data, html, groupBy, distinct, least, most, words, plain, milliseconds, lookAt, legendKey, withCode,
   filterable, addSection, drawWhenSeen, numberField, linearScale, tickLabel, Plot, classes, taskName, entrantName,
   searchText, withFacts, backends, DASHES, drawSeries */
/* exported generates, rateOf, rateText, tokenFacts, tokenColumns, tokenCosts, tokenVerdict, inTokens, addTokens */

const FEW_LINES = 3; // more get the page's whole width

const generates = (row) => row.new_tokens != null;
const rateOf = (size) => size?.tokens_per_s ?? size?.throughput;
const rateText = (size) => `${plain(rateOf(size))} ${size.tokens_per_s != null ? "tokens" : "items"}/s`;

// A size whose throughput and interval count tokens, for the charts that draw either kind.
function inTokens(size) {
  if (size.tokens_per_s == null) return size;
  const tokens = size.tokens_per_s / size.throughput;
  return { ...size, throughput: size.tokens_per_s, interval: size.interval?.map((end) => end * tokens) };
}

function tokenFacts(size) {
  const time = (mean, p99) => words(milliseconds(mean), p99 != null && `(p99 ${plain(p99)})`);
  return [
    ["tokens/s", plain(size.tokens_per_s)],
    ["95% interval", inTokens(size).interval?.map(plain).join(" to ")],
    ["for each GPU", size.tokens_per_s_per_gpu < size.tokens_per_s ? plain(size.tokens_per_s_per_gpu) : null],
    ["for each user", plain(size.tokens_per_s_per_user)],
    ["TTFT", time(size.ttft_ms, size.ttft_p99_ms)],
    ["TPOT", time(size.tpot_ms, size.tpot_p99_ms)],
    ["latency", time(size.mean_ms, size.p99_ms)],
    ["cost/M tokens", plain(size.cost_per_million_tokens)],
    ["J/M tokens", plain(size.joules_per_million_tokens)],
  ];
}

// The columns of the decision table that stand for items/s and the p99, and those for the cost.
const tokenColumns = [
  numberField("Tokens/s", "tokens_per_s", withFacts),
  numberField("Per user", "tokens_per_s_per_user", withFacts),
  numberField("TTFT ms", "ttft_ms", withFacts),
  numberField("TPOT ms", "tpot_ms", withFacts),
];
const tokenCosts = [
  numberField("Cost/M tokens", "cost_per_million_tokens"),
  numberField("OOM at", "oom_batch", String),
  numberField("J/M tokens", "joules_per_million_tokens"),
];

function tokenVerdict(decision) {
  const later = decision.tpot_ms != null;
  return words(`: ${rateText(decision)},`, later && `${plain(decision.tokens_per_s_per_user)} for each user,`,
    `TTFT ${milliseconds(decision.ttft_ms)}${later ? `, TPOT ${milliseconds(decision.tpot_ms)}` : ""}`);
}

// A backend keeps its shape. Its colour stays too, unless there are classes to tell apart.
function tokenLines(decisions) {
  const curves = decisions.flatMap((decision) => decision.curves);
  const variantOf = (curve) => words(entrantName({ ...curve, backend: null }), curve.gpus > 1 && `on ${curve.gpus} GPUs`);
  const styleOf = (curve) => words(classes.length > 1 && curve.backend, variantOf(curve));
  const styles = distinct(curves.map(styleOf));
  const variantsDiffer = distinct(curves.map(variantOf)).length > 1;
  return curves.map((curve) => ({
    ...curve,
    shape: lookAt(backends.indexOf(curve.backend)).shape,
    colour: lookAt(classes.length > 1 ? classes.indexOf(curve.device_class) : backends.indexOf(curve.backend)).colour,
    dashes: DASHES[styles.indexOf(styleOf(curve)) % DASHES.length],
    name: words(classes.length > 1 && `${curve.device_class}:`, curve.backend, variantsDiffer && variantOf(curve)),
    sizes: curve.sizes.filter((size) => size.tokens_per_s_per_user > 0 && size.tokens_per_s_per_gpu > 0),
  })).filter((line) => line.sizes.length);
}

// Labels each mark with its batch, on a side where that covers no mark and no earlier label. Else it has none.
function drawBatches(plot, marks) {
  const taken = marks.map(({ x, y, ringed }) => ({ x, y, width: ringed ? 20 : 8, height: ringed ? 20 : 8 }));
  const isFree = (box) => box.x - box.width / 2 > plot.left && box.x + box.width / 2 < plot.right + 10 &&
    box.y < plot.bottom - 6 && !taken.some((other) =>
    Math.abs(box.x - other.x) < (box.width + other.width) / 2 && Math.abs(box.y - other.y) < (box.height + other.height) / 2);
  for (const { x, y, batch, ringed } of [...marks].sort((a, b) => b.ringed - a.ringed)) {
    const [width, height, gap] = [7.4 * String(batch).length, 12, ringed ? 12 : 6];
    const sides = [[1, -1], [1, 0], [0, -1], [-1, 1], [-1, 0], [0, 1]].map(([right, down]) =>
      ({ x: x + right * (gap + width / 2), y: y + down * (gap + (right ? 2 : height / 2)), width, height }));
    const box = sides.find(isFree) ?? (ringed && sides[0]);
    if (!box) continue;
    taken.push(box);
    plot.add("text", { class: words("batch", ringed && "note"), x: box.x, y: box.y + 4, "text-anchor": "middle" }, String(batch));
  }
}

// Only what is over every budget is shaded.
function drawTpotBudgets(plot, budgets) {
  budgets.sort((a, b) => b - a).forEach((budget, i) => {
    const x = plot.x(1000 / budget);
    if (!i) plot.add("path", { d: `M${plot.left} ${plot.top}H${x}V${plot.bottom}H${plot.left}z`, fill: "#1b24300a" });
    plot.add("path", { class: "limit budget", stroke: "#1b2430", d: `M${x} ${plot.top - 4}V${plot.bottom}` });
    const onLeft = x > plot.right - 150;
    plot.note(x + (onLeft ? -6 : 6), plot.top - 2 + 15 * i, `TPOT budget ${milliseconds(budget)}`, onLeft ? "end" : "start");
  });
}

function tokenChart(lines) {
  const sizes = lines.flatMap((line) => line.sizes);
  const budgets = distinct(lines.map((line) => line.tpot_budget_ms)).filter(Boolean);
  const fastest = most([...sizes.map((size) => size.tokens_per_s_per_user), 1000 / least(budgets)]);
  const plot = new Plot(
    { scale: linearScale(fastest), title: "tokens/s for each user", label: tickLabel },
    { scale: linearScale(1.04 * most(sizes.map((size) => size.tokens_per_s_per_gpu))), title: "tokens/s for each GPU", label: tickLabel },
    lines.length > FEW_LINES ? [1240, 480] : [610, 360]);
  const place = (size) => [plot.x(size.tokens_per_s_per_user), plot.y(size.tokens_per_s_per_gpu)];
  drawTpotBudgets(plot, budgets);
  for (const line of lines) drawSeries(plot, line, line.sizes, place);
  const marks = lines.flatMap((line) => line.sizes.map((size) => {
    const [x, y] = place(size);
    return { x, y, batch: size.batch, ringed: line.winner && size.batch === line.recommended_batch };
  }));
  for (const { x, y } of marks.filter((mark) => mark.ringed)) {
    plot.add("circle", { class: "recommended", cx: x, cy: y, r: 9.5, fill: "none", stroke: "#1b2430", "stroke-width": 2 });
  }
  drawBatches(plot, marks);
  return plot.node;
}

function tokenCard(decisions) {
  const lines = tokenLines(decisions);
  if (!lines.length) return null;
  const keys = [...groupBy(lines, (line) => line.name)].map(([name, [line]]) => legendKey(line, name));
  const card = html("article", { class: words("card", lines.length > FEW_LINES && "wide") },
    html("h3", {}, taskName(decisions[0]), classes.length === 1 && html("small", {}, classes[0])),
    html("div", { class: "legend" }, keys));
  drawWhenSeen(card, () => card.append(tokenChart(lines)));
  return filterable(card, decisions.map(searchText).join(" "));
}

function addTokens() {
  const workloads = groupBy(data.decisions.filter(generates), (decision) => JSON.stringify([decision.model, taskName(decision)]));
  const cards = [...workloads.values()].map(tokenCard).filter(Boolean);
  if (!cards.length) return;
  addSection("Tokens", "Tokens/s for each GPU and for each user",
    withCode("Up and to the right is better. Numbers are batch sizes, a ring is a recommendation, and a hollow mark " +
      "has a p99 over a budget. `batchsweep capacity` does not model continuous batching, so it has no plan for these."),
    html("div", { class: "loads" }, cards));
}
