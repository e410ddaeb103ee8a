// The page of `capacity`: a table of the plans, and their charts.
/* global data, html, distinct, words, plain, milliseconds, table, field, numberField, addSection, LOAD_KEY, loadCards,
   planBadges, planText */

const assumptions = distinct(data.plans.map((plan) => plan.assumed));
const beaten = new Set(data.plans.filter((plan) => plan.cheapest === false).map((plan) => plan.workload));
const isCheapest = (plan) => plan.cheapest && beaten.has(plan.workload);

const planColumns = [
  field("Model", "workload", { class: "strong" }),
  field("Class", "device_class", {
    show: (name, plan) => [name, " ", isCheapest(plan) && html("span", { class: "badge calm" }, "cheapest")],
  }),
  field("Device", "device"),
  field("Backend", "choice"),
  numberField("Max batch", "max_batch", String),
  numberField("Delay ms", "queue_delay_ms"),
  numberField("Requests/s", "rate_per_replica", plain, { class: "strong" }),
  numberField("p99 ms", "p99_ms"),
  numberField("Replicas", "replicas", plain, { class: "strong" }),
  numberField("Cost/hour", "cost_per_hour"),
  numberField("Cost/million", "cost_per_million"),
  { name: "Note", value: (plan) => plan.caveats.join() || null, show: (_, plan) => planBadges(plan) },
  { name: "Assumed", value: (plan) => (assumptions.length > 1 ? plan.assumed : null), class: "wraps" },
];

const { slo_ms: slo, rate: wanted } = data.plans[0];
addSection("Plans", `What one replica sustains at a p99 of ${milliseconds(slo)}`,
  words(wanted != null && `The replicas are for ${plain(wanted)} requests/s.`,
    assumptions.length === 1 && `Assumed: ${assumptions[0]}.`, data.scope),
  html("div", { class: "card scroll" }, table(planColumns, data.plans, planText)));
addSection("Load", "p99 against offered load", `Each line keeps its plan's settings. ${LOAD_KEY}`, loadCards(data.plans));
if (data.skipped.length) {
  const columns = [field("Model", "workload"), field("Class", "device_class"), field("Why", "reason")];
  addSection("Skipped", "Not planned", null, html("div", { class: "card scroll" }, table(columns, data.skipped)));
}
document.querySelector("footer").append(`Made by batchsweep ${data.version}.`);
