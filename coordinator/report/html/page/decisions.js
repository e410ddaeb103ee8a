// The decision table and the failures.

const classes = distinct(data.decisions.map((decision) => decision.device_class));
const hasGangs = data.decisions.some((decision) => decision.gpus > 1);
data.decisions.forEach((decision, index) => (decision.anchor = `model-${index}`));

const axisNames = (competing) => variantAxes.filter(([, competes]) => !!competes === competing).map(([name]) => name);
const axisValue = (row, name) => (name === "generate" && generates(row) ? `${row.prompt_tokens}+${row.new_tokens} tokens` : row[name]);
const axisValues = (row, competing) => words(...axisNames(competing).map((name) => axisValue(row, name)));
const taskName = (decision) => words(decision.model, axisValues(decision, false));
const entrantName = (entrant) => words(entrant.member, entrant.backend, axisValues(entrant, true));

// Whether its curves run different files or precisions of the model.
const hasConversions = (decision) => decision.curves.some((curve) =>
  curve.converted_file || curve.group || (curve.sizes.length && decision.source && (curve.dtype ?? null) !== decision.source.dtype));

function searchText(decision) {
  return words(taskName(decision), decision.device_class, decision.device,
    distinct(decision.curves.map(entrantName)).join(" "), decision.caveats.join(" "));
}

function badges(decision) {
  return decision.caveats.map((word) =>
    withTip(html("span", { class: "badge" }, word), word, [["", decision.caveat_details[word] ?? data.about.caveats[word]]]));
}

function runnerUp(second, decision) {
  const differences = ["member", "backend", ...axisNames(true)].filter((key) => second[key] !== (decision[key] ?? null));
  const name = words(...differences.map((key) => second[key])) || `batch ${second.batch}`;
  const margin = second.tie
    ? html("span", { class: "badge calm" }, "tie")
    : html("span", { class: "soft" }, ratio(second.ratio));
  return withTip(html("span", {}, name, " ", margin), entrantName(second), [
    ["batch", plain(second.batch)],
    ...(generates(decision) ? tokenFacts(second) : [["items/s", plain(second.throughput)], ["p99", milliseconds(second.p99_ms)]]),
  ]);
}

function sizeFacts(size) {
  const shared = [
    ["output error", plain(size.output_error)],
    ["samples", plain(size.samples)],
    ["memory", bytes(size.memory_bytes)],
    ["headroom", percent(size.headroom)],
  ];
  if (size.tokens_per_s != null) return [...tokenFacts(size), ...shared];
  return [
    ["items/s", plain(size.throughput)],
    ["95% interval", size.interval?.map(plain).join(" to ")],
    ["mean", milliseconds(size.mean_ms)],
    ["p50", milliseconds(size.p50_ms)],
    ["p99", milliseconds(size.p99_ms)],
    ...shared,
    ["TFLOP/s", plain(size.tflops)],
    ["message", bytes(size.message_bytes)],
    ["algbw GB/s", plain(size.algbw_gb_s)],
    ["busbw GB/s", plain(size.busbw_gb_s)],
    ["J/item", plain(size.joules_per_item)],
    ["cost/million", plain(size.cost_per_million)],
  ];
}

const withFacts = (value, row) => withTip(html("span", {}, plain(value)), `batch ${row.batch}`, sizeFacts(row));

const taskColumns = [
  {
    name: "Model",
    value: taskName,
    show: (name, row) => [html("a", { class: "strong", href: `#${row.anchor}` }, row.model),
      axisValues(row, false) && html("span", { class: "soft" }, ` ${axisValues(row, false)}`)],
  },
  { name: "GPUs", number: true, value: (row) => (hasGangs ? row.gpus : null) },
];

function budgetText(row) {
  const limits = [["TTFT", row.ttft_budget_ms], ["TPOT", row.tpot_budget_ms], [generates(row) && "latency", row.latency_budget_ms]];
  return limits.filter(([, limit]) => limit).map(([name, limit]) => words(name, `within ${limit} ms`)).join(" and ");
}

// The budget that every decision has, if there is one.
function sharedBudget() {
  const budgets = distinct(data.decisions.map(budgetText));
  return budgets.length === 1 ? budgets[0] : null;
}

// The decisions all generate text, or none does.
function decisionTable(decisions) {
  const budgetsDiffer = !sharedBudget();
  const byKind = (forItems, forTokens = []) => (generates(decisions[0]) ? forTokens : forItems);
  const budget = (name, key) => ({ name, number: true, value: (row) => (budgetsDiffer ? row[key] : null), show: plain });
  const columns = [
    ...taskColumns,
    { name: "Class", value: (row) => (classes.length > 1 ? row.device_class : null) },
    field("Device", "device"),
    field("Member", "member"),
    field("Backend", "backend", { class: "strong" }),
    { name: decisions.some((row) => row.options) ? "Variant" : "Precision", value: (row) => axisValues(row, true) || null },
    numberField("Batch", "batch", (batch, row) => withTip(html("span", {}, String(batch)), `batch ${batch}`,
      [...sizeFacts(row), ["within the noise of", row.tied_batches.join(", ")]]), { class: "strong" }),
    ...byKind([numberField("Items/s", "throughput", withFacts), numberField("p99 ms", "p99_ms")], tokenColumns),
    { name: "Note", value: (row) => row.caveats.join() || null, show: (_, row) => badges(row) },
    numberField("Memory", "memory_bytes", bytes),
    ...byKind([numberField("Cost/million", "cost_per_million")], tokenCosts),
    { name: "Max batch", number: true, value: (row) => (row.mode ? row.max_batch : null), show: plain },
    { name: "Error", number: true, value: (row) => (hasConversions(row) ? row.output_error : null), show: plain },
    {
      name: "Over source",
      number: true,
      value: (row) => (hasConversions(row) ? row.speedup_over_source : null),
      show: (value, row) =>
        withTip(html("span", {}, ratio(value)), `over ${entrantName(row.source)} at batch ${row.source.batch}`),
    },
    {
      name: "Speedup",
      number: true,
      value: (row) => (row.curves.length > 1 ? row.speedup : null),
      show: (value, row) => withTip(html("span", {}, ratio(value)), `over ${row.baseline}`),
    },
    { name: "Runner-up", value: (row) => row.runner_up?.backend, show: (_, row) => runnerUp(row.runner_up, row) },
    budget("Budget ms", "latency_budget_ms"),
    budget("TTFT budget", "ttft_budget_ms"),
    budget("TPOT budget", "tpot_budget_ms"),
    numberField("Scaling", "scaling_efficiency", percent),
    numberField("algbw GB/s", "algbw_gb_s"),
    numberField("busbw GB/s", "busbw_gb_s"),
    ...byKind([numberField("J/item", "joules_per_item")]),
  ];
  return html("div", { class: "card scroll" }, table(columns, decisions, searchText));
}

function remarkTable(groups) {
  const rows = groups.flatMap((group) => group.curves.map((curve) => ({ ...curve, cause: group.cause })));
  const wraps = { class: "wraps" };
  const columns = [
    field("Cause", "cause", wraps),
    field("Curve", "curve", wraps),
    { name: "Class", value: (row) => (classes.length > 1 ? row.device_class : null) },
    { name: "Batch", value: (row) => row.batches.join(", ") || null, ...wraps },
    field("Host", "host"),
    field("Detail", "detail", wraps),
    field("Log", "log", wraps),
  ];
  return html("div", { class: "card scroll" },
    table(columns, rows, (row) => words(row.cause, row.curve, row.device_class, row.host)));
}
