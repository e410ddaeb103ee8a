// A card for each decision, with its charts. They are drawn when they come into view, so that a
// page of hundreds of models opens at once.

const backends = distinct(data.decisions.flatMap((decision) => decision.curves.map((curve) => curve.backend)));
const DASHES = [null, "6 3", "2 3", "8 3 2 3"];

// A backend has one colour and shape on the whole page, and its variants differ in their lines.
function seriesOf(decision) {
  const variantName = (curve) => words(curve.member, axisValues(curve, true));
  const variants = distinct(decision.curves.map(variantName));
  return decision.curves.map((curve) => ({
    ...curve,
    ...lookAt(backends.indexOf(curve.backend)),
    dashes: DASHES[variants.indexOf(variantName(curve)) % DASHES.length],
    name: variants.length > 1 ? entrantName(curve) : curve.backend,
    sizes: curve.sizes.filter((size) => size.throughput > 0 && size.batch > 0).map(inTokens),
    failures: curve.failures.filter((point) => point.batch > 0),
  }));
}

const pathThrough = (places) => places.map((place, i) => (i ? "L" : "M") + place.join(" ")).join("");

// `place` gives a size's position; a size whose p99 is over the budget is hollow.
function drawSeries(plot, series, sizes, place) {
  plot.add("path", { d: pathThrough(sizes.map(place)), fill: "none", stroke: series.colour,
    "stroke-width": series.winner ? 2.5 : 1.6, "stroke-dasharray": series.dashes, "stroke-linejoin": "round" });
  for (const size of sizes) {
    const over = size.p99_ms > series.latency_budget_ms || size.ttft_p99_ms > series.ttft_budget_ms ||
      size.tpot_p99_ms > series.tpot_budget_ms;
    plot.mark(...place(size),
      { d: series.shape, fill: over ? "#fff" : series.colour, stroke: series.colour, "stroke-width": 1.3 },
      () => [`${series.name}, batch ${size.batch}`, sizeFacts(size)]);
  }
}

// The label goes `rise` above the ring, on the side that the curves leave free.
function drawRecommendation(plot, decision, place, rise) {
  if (decision.batch == null) return;
  const [x, y] = place(decision);
  plot.add("circle", { class: "recommended", cx: x, cy: y, r: 9.5, fill: "none", stroke: "#1b2430", "stroke-width": 2 });
  plot.note(x, y - rise < plot.bottom ? y - rise : y - 16, `batch ${decision.batch}`);
}

function drawFailures(plot, all) {
  const walls = all.map((series) => series.failures.find((point) => point.status === "oom"));
  walls.forEach((wall, i) => wall && plot.add("path", { class: "limit wall", stroke: all[i].colour,
    d: `M${plot.x(wall.batch)} ${plot.top}V${plot.bottom}` }));
  if (walls.some(Boolean)) {
    const x = plot.x(least(walls.filter(Boolean).map((wall) => wall.batch)));
    const onLeft = x > plot.left + 110;
    plot.note(x + (onLeft ? -10 : 10), plot.bottom - 8, "out of memory", onLeft ? "end" : "start");
  }
  const stacked = new Map();
  for (const series of all) {
    for (const point of series.failures) {
      stacked.set(point.batch, (stacked.get(point.batch) ?? 0) + 1);
      plot.mark(plot.x(point.batch), plot.bottom - 12 * stacked.get(point.batch),
        { d: "M-4-4l8 8M4-4l-8 8", stroke: series.colour, "stroke-width": 2 },
        () => [`${series.name}, batch ${point.batch}: ${point.status}`, [["", point.message]]]);
    }
  }
}

const intervalOf = (size) => size.interval ?? [size.throughput, size.throughput];

// A very wide interval is cut off, so that it cannot flatten the curves.
function throughputScale(sizes) {
  const highest = most(sizes.map((size) => size.throughput));
  const top = Math.min(most(sizes.map((size) => intervalOf(size)[1])), 1.25 * highest);
  const within = (size) => intervalOf(size).map((end) => Math.min(Math.max(end, 0), top));
  return { ...linearScale(top), within };
}

const rateTitle = (decision) => `${generates(decision) ? "tokens" : "items"} per second`;

function throughputChart(decision, all) {
  const scale = throughputScale(all.flatMap((series) => series.sizes));
  const batches = all.flatMap((series) => [...series.sizes, ...series.failures]).map((point) => point.batch);
  const plot = new Plot({ scale: batchScale(batches), title: "batch size", label: batchLabel },
    { scale, title: rateTitle(decision), label: tickLabel });
  const place = (size) => [plot.x(size.batch), plot.y(size.throughput)];
  for (const series of all) {
    const edge = (end) => series.sizes.map((size) => [plot.x(size.batch), plot.y(scale.within(size)[end])]);
    plot.add("path", { class: "interval", d: pathThrough([...edge(0), ...edge(1).reverse()]),
      fill: series.colour, opacity: 0.16 });
  }
  for (const series of all) drawSeries(plot, series, series.sizes, place);
  drawFailures(plot, all);
  drawRecommendation(plot, decision, place, 16);
  return plot.node;
}

// A time's name, and the keys of its p99 and its budget.
const LATENCY = ["latency", "p99_ms", "latency_budget_ms"];
const TTFT = ["TTFT", "ttft_p99_ms", "ttft_budget_ms"];

function latencyChart(decision, all, [name, p99, limit]) {
  const timed = (series) => series.sizes.filter((size) => size[p99] > 0);
  const sizes = all.flatMap(timed);
  if (!sizes.length) return null;
  const budget = decision[limit];
  const scale = throughputScale(sizes);
  const latencies = [...sizes.map((size) => size[p99]), budget].filter((value) => value > 0);
  const plot = new Plot({ scale, title: rateTitle(decision), label: tickLabel },
    { scale: latencyScale(latencies), title: `p99 ${name}, ms`, label: tickLabel });
  const place = (size) => [plot.x(size.throughput), plot.y(size[p99])];
  if (budget > 0) {
    const y = plot.y(budget);
    plot.add("path", { d: `M${plot.left} ${plot.top}H${plot.right}V${y}H${plot.left}z`, fill: "#1b24300a" });
    plot.add("path", { class: "limit budget", stroke: "#1b2430", d: `M${plot.left} ${y}H${plot.right}` });
  }
  for (const series of all) {
    const bars = timed(series).map((size) =>
      pathThrough(scale.within(size).map((end) => [plot.x(end), plot.y(size[p99])])));
    plot.add("path", { class: "interval", d: bars.join(""), stroke: series.colour, "stroke-width": 4, opacity: 0.3 });
  }
  for (const series of all) drawSeries(plot, series, timed(series), place);
  if (budget > 0) plot.note(plot.left + 6, plot.y(budget) - 7, `budget ${milliseconds(budget)}`, "start");
  if (decision[p99] > 0) drawRecommendation(plot, decision, place, -25);
  return plot.node;
}

// One batch size makes no curve, so its backends are bars.
function singleSizeTable(all) {
  const rows = all.map((series) => ({ ...series, ...series.sizes[0] }));
  const fastest = most(rows.map((row) => row.throughput ?? 0));
  return table([
    field("Backend", "name"),
    numberField(generates(all[0]) ? "Tokens/s" : "Items/s", "throughput", (value, row) => withTip(bar(value / fastest, row.colour, plain(value)),
      `${row.name}, batch ${row.batch}`, sizeFacts(row)), { class: "bars" }),
    ...tokenColumns.slice(1),
    numberField("Mean ms", "mean_ms"),
    numberField("p99 ms", "p99_ms"),
    numberField("TFLOP/s", "tflops"),
    numberField("Speedup", "speedup", ratio),
    { name: "Failure", value: (row) => row.failures[0]?.status },
  ], rows);
}

function drawCard(card, decision) {
  const all = seriesOf(decision);
  const batches = distinct(all.flatMap((series) => [...series.sizes, ...series.failures]).map((point) => point.batch));
  if (!all.some((series) => series.sizes.length)) return;
  if (batches.length === 1) return card.append(singleSizeTable(all));
  const keys = all.map((series) =>
    legendKey(series, words(series.name, series.status !== "complete" && `(${series.status})`,
      series.source_only && "(source only)")));
  const times = generates(decision) ? [TTFT, decision.latency_budget_ms && LATENCY].filter(Boolean) : [LATENCY];
  card.append(html("div", { class: "legend" }, keys),
    html("div", { class: "charts" }, throughputChart(inTokens(decision), all),
      times.map((time) => latencyChart(inTokens(decision), all, time))));
}

function verdict(decision) {
  const { closest, tied_batches: tied } = decision;
  if (closest && generates(decision)) return "Nothing meets the budget. ";
  if (closest) {
    return `Nothing meets the budget. The lowest p99 is ${milliseconds(closest.p99_ms)}, ` +
      `on ${entrantName(closest)} at batch ${closest.batch}. `;
  }
  if (decision.batch == null) return "No usable point. ";
  return [
    "Use ", html("b", {}, entrantName(decision)), " at ", html("b", {}, `batch ${decision.batch}`),
    ...(generates(decision) ? [tokenVerdict(decision)] : [
      `: ${plain(decision.throughput)} items/s`, decision.p99_ms != null && `, p99 ${milliseconds(decision.p99_ms)}`,
      decision.latency_budget_ms > 0 && html("span", {}, withCode(", without queueing (see `capacity`)"))]),
    ". ", tied.length > 0 && `Within the noise of batch ${tied.join(", ")}. `,
  ];
}

function modelCards() {
  return data.decisions.map((decision) => {
    const where = words(decision.gpus > 1 && `${decision.gpus} ×`, decision.device_class, decision.device);
    const card = html("article", { class: "card", id: decision.anchor },
      html("h3", {}, taskName(decision), html("small", {}, where)),
      html("p", {}, verdict(decision), badges(decision)),
      decision.converted_file && html("p", { class: "soft cause" }, `Converted file: ${decision.converted_file}`),
      Object.entries(decision.caveat_details).map(([word, detail]) => html("p", { class: "soft cause" }, `${word}: ${detail}`)));
    drawWhenSeen(card, () => drawCard(card, decision));
    return filterable(card, searchText(decision));
  });
}
