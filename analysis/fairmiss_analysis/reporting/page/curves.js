const TESTS = {
  original: "the test rows as they came",
  amputed: "the test rows with holes added, then imputed",
  complete_cases: "only the test rows that are still complete",
};
const hiddenMechanisms = new Set();

// One mechanism's points, from the baseline on.
function curve(view, cell) {
  let start = { ...estimate(view.metric.baseline, cell), isConstant: read(data.constant, { ...cell, rate: 0 }).baseline };
  if (view.show === "change" && start.estimate !== null) start = { ...start, estimate: 0, ends: [0, 0] };
  const others = rates.map((rate) => ({
    ...estimate(view.metric[view.show], { ...cell, rate }),
    rate: labels.rate[rate],
    isConstant: read(data.constant, { ...cell, rate }).holes,
    applies: !isInapplicable({ ...cell, rate }),
  }));
  return [{ ...start, rate: 0 }, ...others];
}

function majority(view) {
  const applies = view.metric === data.metrics.accuracy && view.show === "value" && labels.test[view.test] !== "complete_cases";
  return applies ? read(data.majority, view).share : null;
}

function references(view) {
  if (view.show === "value" && view.metric.isRatio) return [0, Math.log(0.8)];
  if (view.show === "change" || view.metric.isGap) return [0];
  return majority(view) === null ? [] : [majority(view)];
}

// A cell with no estimate breaks the line.
function drawCurve(view, { mechanism, points }, x, y) {
  const colour = colourOf(mechanism), behind = [], marks = [];
  points.forEach((here, position) => {
    if (here.estimate === null) return;
    const next = points[position + 1], [x1, y1] = [x(here.rate), y(here.estimate)];
    if (next && next.estimate !== null) marks.push(line(x1, y1, x(next.rate), y(next.estimate), colour, { "stroke-width": 1.6 }));
    if (here.ends.length && next?.ends.length) {
      const corners = [[here, 0], [here, 1], [next, 1], [next, 0]].map(([end, side]) => [x(end.rate), y(end.ends[side])]);
      const opacity = Math.min(0.14, 0.5 / (labels.mechanism.length - hiddenMechanisms.size));
      behind.push(svg("polygon", { class: "band", points: corners.join(" "), fill: colour, "fill-opacity": opacity, "shape-rendering": "crispEdges" }));
    } else if (here.ends.length && !points[position - 1]?.ends.length) {
      behind.push(line(x1, y(here.ends[0]), x1, y(here.ends[1]), colour, { class: "band" }));
    }
    const where = here.rate ? `${labels.mechanism[mechanism]} at ${percent(here.rate)}` : NO_HOLES;
    marks.push(marker(here.rate ? mechanism : -1, x1, y1, described(where, here, view.metric.isRatio), here.isConstant));
  });
  return { behind, marks };
}

function drawLegend(redraw) {
  put("legend", ...labels.mechanism.map((name, mechanism) => {
    const button = html("button", { type: "button", "aria-pressed": true, title: "Hide or show" }, key(mechanism), name);
    button.addEventListener("click", () => {
      if (!hiddenMechanisms.delete(mechanism)) hiddenMechanisms.add(mechanism);
      button.setAttribute("aria-pressed", !hiddenMechanisms.has(mechanism));
      redraw();
    });
    return button;
  }));
}

function drawCurves(view) {
  const { metric, show } = view, marks = references(view);
  const shown = [...labels.mechanism.keys()].filter((mechanism) => !hiddenMechanisms.has(mechanism));
  const byImputer = labels.imputer.map((_, imputer) => shown.map((mechanism) => ({ mechanism, points: curve(view, { ...view, mechanism, imputer }) })));
  const all = byImputer.flat().flatMap((each) => each.points);
  const ticks = ticksFor(all, { isRatio: metric.isRatio, marks, floor: metric.isGap || show === "change" ? -1 : 0 });
  const tried = [0, ...rates.map((at) => labels.rate[at])];
  const across = { ticks: tried.map((rate) => [rate, percent(rate)]), range: [0, tried.at(-1)], name: "rate of missingness" };
  const name = show === "value" ? metric.name : metric.isRatio ? "ratio to no holes" : "change from no holes";
  panels("curves", view, byImputer, (title, curves) => chart(title, across, { ticks, marks, name }, (x, y) => {
    const drawn = curves.map((each) => drawCurve(view, each, x, y));
    const label = majority(view) === null ? [] : [text(x(0), y(majority(view)) - 4, "start", "majority class")];
    return { behind: [...drawn.flatMap((each) => each.behind), ...label], marks: drawn.flatMap((each) => each.marks) };
  }));

  const asked = all.filter((each) => each.applies);
  const thin = asked.filter((each) => each.estimate === null || each.note.startsWith("no value")).length;
  const hasNoLogarithm = asked.some((each) => each.note.endsWith("logarithm"));
  say("gaps", thin ? `Points that are missing, or rest on fewer seeds than were asked for: ${thin} of ${asked.length}. ` + (hasNoLogarithm
    ? "In some seeds one group has no favourable decision, so the ratio is 0 or infinite. The parity difference shows those."
    : "The metric is undefined there, or fits failed or are pending. Hover over a point for its count.") : "");
  const sides = data.sides[view.dataset], test = labels.test[view.test];
  say("caption", [
    `Means over seeds on ${Object.hasOwn(TESTS, test) ? TESTS[test] : `the test rows with holes added by ${test}, then imputed`},`,
    `with 95% intervals for ${view.inference === "population" ? "the population" : "this dataset alone"}.`,
    metric.isRatio ? "Means are geometric, of the unprivileged group's selection rate over the other's." : "",
    metric.isRatio && show === "value" ? "The dashed lines are at 1 and at four fifths." : "",
    metric.isGap && !metric.isRatio ? "Gaps are unprivileged minus privileged." : "",
    metric.isGap ? `Privileged: ${sides.privileged}. Favourable: ${sides.favourable}.` : "",
    "A hollow marker means that most of its fits are nearly constant.",
  ].join(" "));
}

// A study that adds no holes has only the point at which each curve would start.
function drawValues(view) {
  const { isRatio, isGap, name } = view.metric, marks = references({ ...view, show: "value" });
  const points = labels.imputer.map((imputerName, imputer) => {
    const found = estimate(view.metric.baseline, { ...view, imputer });
    return { ...found, row: imputer, series: imputer, title: described(imputerName, found, isRatio) };
  });
  const across = { ticks: ticksFor(points, { isRatio, marks, floor: isGap ? -1 : 0 }), marks, name };
  put("values", chart("", across, { rows: labels.imputer }, dots(points), { width: 400 }));
}
