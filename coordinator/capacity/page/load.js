// The p99 against the offered load: a card for each workload, with a line for each class.
/* global html, groupBy, distinct, most, words, counted, plain, percent, milliseconds, lookAt, legendKey, withTip,
   withCode, filterable, addSection, linearScale, tickLabel, Plot, drawWhenSeen */
/* exported LOAD_KEY, loadCards, planBadges, planText, addLoadPreview */

const LOAD_KEY = "A ring marks the highest rate within the bound, and a hollow mark the items/s without queueing.";

const planText = (plan) => words(plan.workload, plan.device_class, plan.device, plan.choice, ...plan.caveats);

function planBadges(plan) {
  return plan.caveats.map((word) =>
    withTip(html("span", { class: "badge" }, word), word, [["", plan.caveat_details[word]]]));
}

function planSettings(plan) {
  const delay = plan.queue_delay_ms > 0 ? `a delay of ${milliseconds(plan.queue_delay_ms)}` : "no delay";
  return `${plan.choice}, max batch ${plan.max_batch}, ${delay}`;
}

// The runs of points that lie under `top`, each continued to where its line leaves the chart.
function visibleRuns(load, top) {
  const points = load.map(({ rate, p99_ms: p99 }) => [rate, p99 ?? 2 * top]);
  const runs = [];
  points.forEach(([rate, p99], i) => {
    const [lastRate, last] = points[i - 1] ?? [rate, p99];
    if (p99 <= top && (i === 0 || last > top)) runs.push([]);
    if (p99 > top !== last > top) runs.at(-1).push([lastRate + (rate - lastRate) * (top - last) / (p99 - last), top]);
    if (p99 <= top) runs.at(-1).push([rate, p99]);
  });
  return runs;
}

function drawLoadLine(plot, plan, runs, top) {
  const { colour, shape } = plan.look;
  const path = runs.map((run) => `M${run.map(([rate, p99]) => `${plot.x(rate)} ${plot.y(p99)}`).join("L")}`);
  plot.add("path", { class: "load", d: path.join(""), fill: "none", stroke: colour, "stroke-width": 2.2,
    "stroke-linejoin": "round" });
  for (const { rate, p99_ms: p99 } of plan.load) {
    if (p99 == null || p99 > top) continue;
    plot.mark(plot.x(rate), plot.y(p99), { d: shape, fill: colour }, () => [plan.device_class, [
      ["requests/s", plain(rate)],
      ["of the plan's rate", percent(rate / plan.rate_per_replica)],
      ["p99", milliseconds(p99)],
      ["with", planSettings(plan)],
    ]]);
  }
  if (plan.rate_without_queueing == null) return;
  plot.mark(plot.x(plan.rate_without_queueing), plot.y(plan.slo_ms),
    { class: "mark promised", d: shape, fill: "#fff", stroke: colour, "stroke-width": 1.5 },
    () => [`${plan.device_class}, without queueing`, [["items/s", plain(plan.rate_without_queueing)]]]);
}

// A rate's label is left out where it would cover another's.
function drawPlans(plot, plans) {
  let free = -Infinity;
  for (const plan of [...plans].sort((a, b) => a.rate_per_replica - b.rate_per_replica)) {
    const [x, y] = [plot.x(plan.rate_per_replica), plot.y(plan.p99_ms)];
    plot.add("circle", { class: "planned", cx: x, cy: y, r: 9.5, fill: "none", stroke: "#1b2430", "stroke-width": 2 });
    const label = `${plain(plan.rate_per_replica)}/s`;
    const fitsLeft = x - 8 - 7.2 * label.length > Math.max(free, plot.left);
    if (fitsLeft) plot.note(x - 8, y - 12, label, "end");
    else if (free === -Infinity) plot.note(x + 12, y + 20, label, "start");
    free = x;
  }
}

function loadChart(plans) {
  const bound = plans[0].slo_ms;
  const top = 2 * bound;
  const runs = plans.map((plan) => visibleRuns(plan.load, top));
  const rates = [...runs.flat(2).map(([rate]) => rate), ...plans.map((plan) => plan.rate_without_queueing ?? 0)];
  const plot = new Plot(
    { scale: linearScale(most(rates)), title: "offered load, requests per second to one replica", label: tickLabel },
    { scale: linearScale(top), title: "p99 latency, ms", label: tickLabel });
  const y = plot.y(bound);
  plot.add("path", { d: `M${plot.left} ${plot.top}H${plot.right}V${y}H${plot.left}z`, fill: "#1b24300a" });
  plot.add("path", { class: "limit bound", stroke: "#1b2430", d: `M${plot.left} ${y}H${plot.right}` });
  plans.forEach((plan, i) => drawLoadLine(plot, plan, runs[i], top));
  drawPlans(plot, plans);
  plot.note(plot.left + 6, plot.top + 16, `over the bound of ${milliseconds(bound)}`, "start");
  return plot.node;
}

function planLine(plan) {
  const answer = plan.rate_per_replica == null ? "no plan. " : [
    html("b", {}, `${plain(plan.rate_per_replica)} requests/s`), ` with ${planSettings(plan)}. `];
  return html("p", {}, legendKey(plan.look, `${plan.device_class}: `), answer, planBadges(plan));
}

// Charts are drawn when they come into view, so that a page of a thousand opens at once.
function loadCards(allPlans) {
  const classNames = distinct(allPlans.map((plan) => plan.device_class));
  const looks = allPlans.map((plan) => ({ ...plan, look: lookAt(classNames.indexOf(plan.device_class)) }));
  const groups = groupBy(looks, (plan) => JSON.stringify([plan.model, plan.workload, plan.slo_ms]));
  const cards = [...groups.values()].map((plans) => {
    const planned = plans.filter((plan) => plan.load);
    const reasons = plans.filter((plan) => !plan.load).flatMap((plan) => Object.values(plan.caveat_details));
    const card = html("article", { class: "card" },
      html("h3", {}, plans[0].workload), plans.map(planLine),
      distinct(reasons).map((reason) => html("p", { class: "soft cause" }, `No plan: ${reason}.`)));
    if (planned.length) drawWhenSeen(card, () => card.append(loadChart(planned)));
    return filterable(card, plans.map(planText).join(" "));
  });
  return html("div", { class: "loads" }, cards);
}

function addLoadPreview({ plans, more }) {
  if (!plans.length) return;
  addSection("Load", "What a server sustains",
    withCode(words("Requests queue, so a server meets the budget only at a lower rate. These plans are simulated, for",
      "Poisson arrivals and no server overhead.", LOAD_KEY, "`batchsweep capacity` takes your traffic and server into",
      more ? `account, and also plans the other ${counted(more, "row")}.` : "account.")),
    loadCards(plans));
}
