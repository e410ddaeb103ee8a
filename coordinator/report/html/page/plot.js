// Scales, axes and hovering, for charts in SVG.

// A scale has `ticks`, and `at(value)` from 0 to 1.
function linearScale(high) {
  const rough = (high || 1) / 7;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 2.5, 5, 10].find((factor) => factor * decade >= rough);
  const top = 1.04 * (high || 1);
  const ticks = Array.from({ length: Math.floor(top / step) + 1 }, (_, i) => i * step);
  return { ticks, at: (value) => value / top };
}

function logScale(low, high, candidates) {
  const padding = Math.max(0.04 * Math.log(high / low), 0.15);
  const [from, to] = [Math.log(low) - padding, Math.log(high) + padding];
  const at = (value) => (Math.log(value) - from) / (to - from);
  const within = candidates.map((ticks) => ticks.filter((tick) => at(tick) >= 0 && at(tick) <= 1));
  return { at, ticks: within.find((ticks) => ticks.length <= 11) ?? [low, high] };
}

function powers(base, from, to, factors = [1]) {
  return Array.from({ length: to - from + 1 }, (_, i) => factors.map((f) => f * base ** (from + i))).flat();
}

function batchScale(batches) {
  const sizes = distinct(batches);
  const scale = logScale(least(sizes), most(sizes), [2, 4, 16].map((base) => powers(base, 0, 40)));
  return scale.ticks.length < 2 ? { ...scale, ticks: [least(sizes), most(sizes)] } : scale;
}

function latencyScale(values) {
  const steps = [[1, 1.5, 2, 3, 4, 5, 6, 8], [1, 2, 5], [1]];
  return logScale(least(values), most(values), steps.map((factors) => powers(10, -7, 9, factors)));
}

const tickLabel = (value) => (value >= 1e3 ? shortFormat.format(value) : String(+value.toPrecision(4)));
const batchLabel = (value) => (value > 8192 && value % 1024 === 0 ? `${value / 1024}Ki` : String(value));

// The pointer's place in an SVG's own coordinates.
function pointerIn(root, event) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(root.getScreenCTM().inverse());
}

// An axis is {scale, title, label(tick)}.
class Plot {
  constructor(xAxis, yAxis, [width, height] = [610, 300]) {
    Object.assign(this, { left: 52, right: width - 12, top: 34, bottom: height - 42, targets: [] });
    this.x = (value) => this.left + xAxis.scale.at(value) * (this.right - this.left);
    this.y = (value) => this.bottom - yAxis.scale.at(value) * (this.bottom - this.top);
    this.node = svg("svg", { class: "plot", viewBox: `0 0 ${width} ${height}`, role: "img",
      "aria-label": `${yAxis.title} against ${xAxis.title}` });
    this.drawAxes(xAxis, yAxis);
    this.focus = this.add("circle", { class: "focus", r: 7, visibility: "hidden" });
    this.node.addEventListener("pointermove", (event) => this.hover(event));
    this.node.addEventListener("pointerleave", () => this.leave());
  }

  add(tag, attributes, ...children) {
    return this.node.appendChild(svg(tag, attributes, ...children));
  }

  drawAxes(xAxis, yAxis) {
    for (const tick of yAxis.scale.ticks) {
      const y = this.y(tick);
      this.add("path", { class: "grid", d: `M${this.left} ${y}H${this.right}` });
      this.add("text", { x: this.left - 8, y: y + 4, "text-anchor": "end" }, yAxis.label(tick));
    }
    for (const tick of xAxis.scale.ticks) {
      const x = this.x(tick);
      this.add("path", { class: "axis", d: `M${x} ${this.bottom}v4` });
      this.add("text", { x, y: this.bottom + 18, "text-anchor": "middle" }, xAxis.label(tick));
    }
    this.add("path", { class: "axis", d: `M${this.left} ${this.bottom}H${this.right}` });
    this.add("text", { x: 4, y: 16 }, yAxis.title);
    this.add("text", { x: (this.left + this.right) / 2, y: this.bottom + 37, "text-anchor": "middle" }, xAxis.title);
  }

  // `describe` gives the tooltip's title and facts.
  mark(x, y, attributes, describe) {
    this.add("path", { class: "mark", transform: `translate(${x} ${y})`, ...attributes });
    this.targets.push({ x, y, describe });
  }

  // Text that stays within the plot's width.
  note(x, y, text, anchor = "middle") {
    const half = anchor === "middle" ? 3.6 * text.length : 0;
    const within = Math.min(Math.max(x, this.left + half), this.right - half);
    this.add("text", { class: "note", x: within, y, "text-anchor": anchor }, text);
  }

  hover(event) {
    const pointer = pointerIn(this.node, event);
    const distance = (target) => Math.hypot(target.x - pointer.x, target.y - pointer.y);
    const near = this.targets.filter((target) => distance(target) < 30);
    if (!near.length) return this.leave();
    const target = near.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    fill(this.focus, { cx: target.x, cy: target.y, visibility: "visible" }, []);
    showTip(event, ...target.describe());
  }

  leave() {
    this.focus.setAttribute("visibility", "hidden");
    hideTip();
  }
}
