// The map of devices by relative speed, and the timeline of the workers.

const FULL_TINT = 0.15; // the difference in speed that gets the strongest colour

// Blue for faster than its peers and orange for slower: a pair that colour-blind readers tell apart.
function tint(speed) {
  const strength = Math.min(Math.abs(speed - 1) / FULL_TINT, 1);
  const colour = speed > 1 ? [86, 180, 233] : [240, 140, 40];
  return `rgb(${colour.map((part) => Math.round(248 + (part - 248) * strength)).join()})`;
}

function deviceTile(device) {
  const speed = device.slowdown > 0 ? 1 / device.slowdown : null;
  const tile = html("span", { class: `tile ${device.verdict}`, style: speed && `background: ${tint(speed)}` },
    device.verdict === "failed" ? "failed" : percent(speed) ?? "?");
  return withTip(tile, device.device ?? "", [
    ["host", device.host],
    ["rank", String(device.rank ?? 0)],
    ["verdict", device.verdict],
    ["speed", speed && `${(100 * speed).toFixed(1)}% of its peers'`],
    ["likely cause", device.cause],
    ["driver", device.driver],
  ]);
}

function deviceMap() {
  return [...groupBy(data.health, (device) => device.device_class ?? "")].map(([name, devices]) => {
    const hosts = [...groupBy(devices, (device) => device.host ?? "")].sort(([a], [b]) => collator.compare(a, b));
    const verdicts = [...groupBy(devices, (device) => device.verdict)].map(([word, some]) => `${some.length} ${word}`);
    return html("div", { class: "card" },
      html("h3", {}, name, html("small", {}, verdicts.join(", "))),
      html("div", { class: "hosts" }, hosts.map(([host, own]) =>
        html("div", { class: "host" }, host, html("div", { class: "tiles" }, own.map(deviceTile))))));
  });
}

const ACTIVITIES = {
  search: { colour: COLOURS[0], label: "searching" },
  confirm: { colour: COLOURS[2], label: "confirming" },
  setup: { colour: COLOURS[1], label: "loading and compiling" },
  surplus: { colour: "#b6bfcb", label: "surplus" },
  failed: { colour: "#1b2430", label: "failed" },
};

function spansByRun() {
  const spans = data.work.flatMap(({ label, spans: rows }) =>
    rows.map(([run, rank, start, seconds, setup, batch, status, role, members]) =>
      ({ label, run, rank, start, seconds, setup, batch, status, role, members })));
  return groupBy(spans, (span) => span.run);
}

// A gang's point lies in the lane of each of its members.
function lanesOf(workers, spans) {
  const lanes = new Map(workers.map((worker) => [worker.rank, { ...worker, spans: [] }]));
  const rankOf = new Map([...workers].reverse().map((worker) => [worker.device, worker.rank]));
  for (const span of spans) {
    const members = span.members.split(",").filter(Boolean).map((device) => rankOf.get(device) ?? span.rank);
    for (const rank of distinct([span.rank, ...members])) {
      if (!lanes.has(rank)) lanes.set(rank, { rank, spans: [] });
      lanes.get(rank).spans.push(span);
    }
  }
  return [...lanes.values()].sort((a, b) => a.rank - b.rank);
}

// One path for each activity, however many points there are.
function activityPaths(lanes, x, top, height) {
  const boxes = Object.fromEntries(Object.keys(ACTIVITIES).map((activity) => [activity, []]));
  lanes.forEach((lane, row) => {
    const add = (activity, from, to) => {
      const width = x(to) - x(from);
      const drawn = Math.max(width > 3 ? width - 0.7 : width, 0.2).toFixed(2);
      if (width > 0) boxes[activity].push(`M${x(from).toFixed(2)} ${top(row)}h${drawn}v${0.8 * height}h-${drawn}z`);
    };
    for (const span of lane.spans) {
      const ready = span.start + Math.min(span.setup, span.seconds);
      add("setup", span.start, ready);
      add(["ok", "unstable"].includes(span.status) ? span.role : "failed", ready, span.start + span.seconds);
    }
  });
  return Object.entries(boxes).map(([activity, parts]) =>
    svg("path", { class: activity, d: parts.join(""), fill: ACTIVITIES[activity].colour }));
}

function timelinePlot(lanes, start, seconds) {
  const [width, left, axis] = [1240, 150, 24];
  const height = Math.max(Math.min(26, 520 / lanes.length), 3);
  const [unit, unitName] = timeUnit(seconds);
  const scale = linearScale(seconds / unit);
  const x = (time) => left + scale.at((time - start) / unit) * (width - left);
  const top = (row) => axis + row * height;
  const root = svg("svg", { class: "plot timeline", viewBox: `0 0 ${width} ${top(lanes.length)}` },
    scale.ticks.map((tick) => [
      svg("path", { class: "grid", d: `M${x(start + tick * unit)} ${axis - 6}V${top(lanes.length)}` }),
      svg("text", { x: x(start + tick * unit), y: 12, "text-anchor": "middle" }, `${tickLabel(tick)} ${unitName}`),
    ]),
    lanes.map((lane, row) => row % Math.ceil(14 / height) === 0 &&
      svg("text", { x: left - 10, y: top(row) + 0.4 * height + 4, "text-anchor": "end" },
        words(lane.host?.split(".")[0].slice(0, 14), `#${lane.rank}`))),
    activityPaths(lanes, x, top, height));
  root.addEventListener("pointermove", (event) => {
    const pointer = pointerIn(root, event);
    const lane = lanes[Math.floor((pointer.y - axis) / height)];
    const span = lane?.spans.find((one) => x(one.start) - 0.5 <= pointer.x && pointer.x <= x(one.start + one.seconds) + 0.5);
    if (!span) return hideTip();
    showTip(event, `${span.label}, batch ${span.batch}`, [
      ["worker", words(`rank ${lane.rank}`, lane.device)],
      ["point", `${span.status}, ${span.role}`],
      ["began at", duration(span.start - start)],
      ["took", duration(span.seconds)],
      ["loading and compiling", duration(span.setup)],
    ]);
  });
  root.addEventListener("pointerleave", hideTip);
  return root;
}

function timelines() {
  const [spansOf, workersOf] = [spansByRun(), groupBy(data.workers, (worker) => worker.run)];
  return data.runs.filter((run) => spansOf.has(run.id)).map((run) => {
    const spans = spansOf.get(run.id);
    const lanes = lanesOf(workersOf.get(run.id) ?? [], spans);
    const start = least(spans.map((span) => span.start));
    const seconds = Math.max(most(spans.map((span) => span.start + span.seconds)) - start, 1e-3);
    const busy = lanes.flatMap((lane) => lane.spans).reduce((sum, span) => sum + span.seconds, 0);
    const began = new Date(1000 * (run.started ?? start)).toLocaleString("sv", { dateStyle: "short", timeStyle: "short" });
    const summary = [run.outcome, counted(lanes.length, "worker"), duration(seconds),
      `${percent(busy / seconds / lanes.length)} busy`];
    return html("div", { class: "card" },
      html("h3", {}, words(run.slurm_job && `Job ${run.slurm_job},`, began), html("small", {}, summary.join(", "))),
      html("div", { class: "scroll" }, timelinePlot(lanes, start, seconds)),
      html("div", { class: "legend" }, Object.values(ACTIVITIES).map((activity) => legendKey(activity, activity.label))));
  });
}
