// Puts the sections together.

function addDecisions() {
  const models = counted(distinct(data.decisions.map((decision) => decision.model)).length, "model");
  const where = classes.length === 1 ? classes[0] : `${classes.length} classes of device`;
  const budget = sharedBudget() ? `, for a p99 ${sharedBudget()}` : "";
  addSection("Decisions", "What to deploy",
    [`${models} on ${where}${budget}. `, withCode(words(data.about.scope, data.about.queueing))],
    [...groupBy(data.decisions, generates).values()].map(decisionTable));
  addTokens();
  addHardware();
  addLoadPreview(data.capacity);
  addSection("Models", "Models",
    "Shading shows 95% intervals, a ring the recommendation, a hollow mark a p99 over the budget, " +
    "and a cross a failed size.", modelCards());
}

function addFleet() {
  if (data.health.length) {
    addSection("Devices", "Devices by relative speed", "Each device's speed against the others of its class on the " +
      "same points: orange is slower, blue is faster, and ? has too few peers to tell.", deviceMap());
  }
  const runs = timelines();
  const { sustained_runs: sustained, sustained_seconds: seconds } = data.about;
  if (runs.length) {
    addSection("Timeline", "Timeline of the workers",
      sustained > 0 && `${counted(sustained, "sustained run")} took ${duration(seconds)} of device time.`, runs);
  }
}

function addRemarks(name, title, failure) {
  const groups = data.remarks.filter((group) => group.failure === failure);
  if (groups.length) addSection(name, title, null, remarkTable(groups));
}

if (data.missing.length) {
  addSection("Missing", "This sweep is incomplete", null,
    html("ul", {}, data.missing.map((line) => html("li", {}, line))));
}
if (data.decisions.length) addDecisions();
else addSection("Decisions", "What to deploy", "There are no curves to report.");
addFleet();
addRemarks("Failures", "Failures, by cause", true);
addRemarks("Remarks", "Remarks", false);
document.querySelector("footer").append(`Made by batchsweep ${data.about.version}.`);
