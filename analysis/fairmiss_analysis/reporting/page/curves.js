// Okabe and Ito's colours, which colour-blind readers can tell apart. The markers differ too.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000"];
const MARKERS = [
  "M-3.5,0a3.5,3.5 0 1,0 7,0a3.5,3.5 0 1,0 -7,0", "M-3,-3h6v6h-6z", "M0,-4.2l4,7h-8z",
  "M0,-4.4l4.4,4.4l-4.4,4.4l-4.4,-4.4z", "M0,4.2l4,-7h-8z", "M4.2,0l-7,4v-8z",
];
const CELL = ["dataset", "mechanism", "rate", "imputer", "model", "test"];
const BASELINE = ["dataset", "imputer", "model", "test"];
const FRAME = { width: 350, height: 245, left: 64, right: 16, top: 10, bottom: 38 };
const TESTS = {
  original: "the test rows as they came",
  amputed: "the test rows with holes added, then imputed",
  complete_cases: "only the test rows that are still complete",
};
const hiddenMechanisms = new Set();
const hasHoles = labels.rate.some((rate) => rate > 0);

function marker(mechanism, x, y, isHollow) {
  const colour = COLOURS[mechanism % COLOURS.length];
  const style = { fill: isHollow ? "#fff" : colour, stroke: colour, "stroke-width": 1.2 };
  return svg("path", { d: MARKERS[mechanism % MARKERS.length], transform: `translate(${x},${y})`, ...style });
}

// A ratio stays a logarithm until it is written out, so its axis is logarithmic.
function point(view, columns, at, rate, isConstant) {
  const estimate = columns.estimate[at], margin = columns.margin[view.inference][at];
  if (estimate === null) return null;
  const band = margin === null ? null : [estimate - margin, estimate + margin];
  return { rate, value: estimate, band, isConstant, note: columns.notes[columns.note[at]] };
}

// One mechanism's points, from the baseline on. A cell with no estimate is null, and breaks the line.
function curve(view, cell) {
  const at = place(BASELINE, cell);
  let start = point(view, view.metric.baseline, at, 0, data.constantBaseline[at]);
  if (start && view.show === "change") start = { ...start, value: 0, band: [0, 0] };
  const others = labels.rate.flatMap((rate, position) => {
    const here = place(CELL, { ...cell, rate: position });
    return rate > 0 ? [point(view, view.metric[view.show], here, rate, data.constant[here])] : [];
  });
  return [start, ...others];
}

function references(view) {
  const { metric, show } = view;
  if (show === "change") return [{ value: 0, name: "" }];
  if (metric.isRatio) return [{ value: 0, name: "" }, { value: Math.log(0.8), name: "" }];
  if (metric.isGap) return [{ value: 0, name: "" }];
  const majority = data.majority[view.dataset];
  const applies = metric === data.metrics.accuracy && majority !== null && labels.test[view.test] !== "complete_cases";
  return applies ? [{ value: majority, name: "majority class" }] : [];
}

function axes(view, ticks, x, y) {
  const { width, height, left, right, top, bottom } = FRAME;
  const across = (value, style) => svg("line", { x1: left, x2: width - right, y1: y(value), y2: y(value), ...style });
  const parts = ticks.flatMap(([value, text]) => [
    across(value, { stroke: "#e7eaee" }),
    svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, text),
  ]);
  let last = -Infinity;
  for (const rate of new Set([0, ...labels.rate])) {
    if (x(rate) - last < 30) continue;
    last = x(rate);
    parts.push(svg("text", { x: last, y: height - bottom + 15, "text-anchor": "middle" }, percent(rate)));
  }
  for (const { value, name } of references(view)) {
    parts.push(across(value, { stroke: "#56606b", "stroke-dasharray": "4 3" }));
    if (name) parts.push(svg("text", { x: left + 3, y: y(value) + 12 }, name));
  }
  const change = view.metric.isRatio ? "ratio to no holes" : "change from no holes";
  const upright = { transform: `translate(11,${(top + height - bottom) / 2}) rotate(-90)`, "text-anchor": "middle" };
  parts.push(svg("text", upright, view.show === "change" ? change : view.metric.name));
  parts.push(svg("text", { x: (left + width - right) / 2, y: height - 6, "text-anchor": "middle" }, "rate of missingness"));
  return parts;
}

function drawCurve(view, mechanism, points, x, y) {
  const colour = COLOURS[mechanism % COLOURS.length], bands = [], marks = [];
  const written = (value) => fixed(view.metric.isRatio ? Math.exp(value) : value);
  points.forEach((here, position) => {
    if (!here) return;
    const next = points[position + 1], [x1, y1] = [x(here.rate), y(here.value)];
    if (next) marks.push(svg("line", { x1, y1, x2: x(next.rate), y2: y(next.value), stroke: colour, "stroke-width": 1.6 }));
    if (here.band && next?.band) {
      const corners = [[here, 0], [here, 1], [next, 1], [next, 0]].map(([end, side]) => [x(end.rate), y(end.band[side])]);
      const style = { fill: colour, "fill-opacity": Math.min(0.14, 0.5 / (labels.mechanism.length - hiddenMechanisms.size)), "shape-rendering": "crispEdges" };
      bands.push(svg("polygon", { class: "band", points: corners.join(" "), ...style }));
    } else if (here.band && !points[position - 1]?.band) {
      bands.push(svg("line", { class: "band", x1, x2: x1, y1: y(here.band[0]), y2: y(here.band[1]), stroke: colour }));
    }
    const dot = marker(mechanism, x1, y1, here.isConstant);
    const where = here.rate ? `${labels.mechanism[mechanism]} at ${percent(here.rate)}` : "No holes";
    const interval = here.band ? ` (${written(here.band[0])} to ${written(here.band[1])})` : "";
    dot.append(svg("title", {}, `${where}: ${written(here.value)}${interval}${here.note && "; " + here.note}`));
    if (!here.rate && hasHoles) fill(dot, { d: MARKERS[0], stroke: "#1c2127", fill: here.isConstant ? "#fff" : "#1c2127" }, []);
    marks.push(dot);
  });
  return { bands, marks };
}

function panel(view, title, curves, ticks) {
  const { width, height, left, right, top, bottom } = FRAME;
  const highest = Math.max(...labels.rate), low = ticks[0][0], high = ticks.at(-1)[0];
  const x = (rate) => left + 8 + (highest ? rate / highest : 0.5) * (width - left - right - 16);
  const y = (value) => top + ((high - value) / (high - low)) * (height - top - bottom);
  const drawn = curves.map(({ mechanism, points }) => drawCurve(view, mechanism, points, x, y));
  const marks = drawn.flatMap((each) => each.marks);
  if (!marks.length) marks.push(svg("text", { x: (left + width) / 2, y: height / 2 - 20, "text-anchor": "middle" }, "no estimates"));
  const plotArea = { y: top, width, height: height - top - bottom, viewBox: `0 ${top} ${width} ${height - top - bottom}` };
  const description = `${view.metric.name} against rate, with the imputer ${title}`;
  const picture = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description },
    ...axes(view, ticks, x, y), svg("svg", plotArea, ...drawn.flatMap((each) => each.bands)), ...marks);
  return html("figure", {}, html("figcaption", {}, `imputer: ${title}`), picture);
}

function drawLegend(redraw) {
  document.getElementById("legend").replaceChildren(...(hasHoles ? labels.mechanism : []).map((name, mechanism) => {
    const key = svg("svg", { width: 14, height: 14 }, marker(mechanism, 7, 7, false));
    const button = html("button", { type: "button", "aria-pressed": true, title: "Hide or show" }, key, name);
    button.addEventListener("click", () => {
      if (!hiddenMechanisms.delete(mechanism)) hiddenMechanisms.add(mechanism);
      button.setAttribute("aria-pressed", !hiddenMechanisms.has(mechanism));
      redraw();
    });
    return button;
  }));
}

function drawCurves(view) {
  const shown = [...labels.mechanism.keys()].filter((mechanism) => !hiddenMechanisms.has(mechanism));
  const byModel = labels.model.map((_, model) => labels.imputer.map((_, imputer) => shown.map((mechanism) =>
    ({ mechanism, points: curve(view, { dataset: view.dataset, test: view.test, mechanism, imputer, model }) }))));
  const rows = labels.model.map((name, model) => {
    const panels = byModel[model];
    const points = (view.scale === "shared" ? byModel : panels).flat(2).flatMap((each) => each.points).filter(Boolean);
    const ticks = ticksFor(view, points);
    const figures = panels.map((curves, imputer) => panel(view, labels.imputer[imputer], curves, ticks));
    return html("div", { class: "model" }, html("h3", {}, `model: ${name}`), html("div", { class: "panels" }, ...figures));
  });
  const curves = document.getElementById("curves");
  curves.replaceChildren(...rows);
  // With one imputer, the models stand side by side.
  curves.className = labels.imputer.length === 1 ? "panels" : "";
  document.getElementById("curves-title").textContent = view.metric.name + (hasHoles ? " against the rate of missingness" : "");
  const all = byModel.flat(2).flatMap((each) => each.points.slice(hasHoles ? 1 : 0)), gaps = document.getElementById("gaps");
  const thin = all.filter((each) => !each || each.note.startsWith("no value")).length;
  gaps.hidden = !thin;
  gaps.textContent = `Points that are missing, or rest on fewer seeds than were asked for: ${thin} of ${all.length}. ` +
    "The metric is undefined there, or fits failed or are pending. Hover over a point for its count.";
  const sides = data.sides[view.dataset];
  document.getElementById("caption").textContent = [
    `Means over seeds on ${TESTS[labels.test[view.test]] ?? labels.test[view.test]}, with 95% intervals for`,
    view.inference === "population" ? "the population." : "this dataset alone.",
    view.metric.isRatio ? "Means are geometric, of the unprivileged group's selection rate over the other's." : "",
    view.metric.isRatio && view.show === "value" ? "The dashed lines are at 1 and at four fifths." : "",
    view.metric.isGap && !view.metric.isRatio ? "Gaps are unprivileged minus privileged." : "",
    view.metric.isGap ? `Privileged: ${sides.privileged}. Favourable: ${sides.favourable}.` : "",
    "A hollow marker means that most of its fits are nearly constant.",
  ].join(" ");
}
