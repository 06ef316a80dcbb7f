function drawSpread(view) {
  const { isRatio, isGap, name } = view.metric;
  const byImputer = labels.imputer.map((_, imputer) => rowNames().map((rowName, row) =>
    ({ ...read(row ? view.metric.spread : view.metric.baselineSpread, { ...view, imputer, mechanism: row - 1 }), row, rowName }))
    .filter((each) => each.median !== null || each.infinite));
  const marks = isGap ? [0] : [];
  const extremes = byImputer.flat().flatMap((each) => [each.least, each.most]).map((value) => ({ estimate: value, ends: [] }));
  const across = { ticks: ticksFor(extremes, { isRatio, marks }), marks, name };
  const box = (each, x, y) => {
    const colour = colourOf(each.row - 1), middle = y(each.row);
    if (each.median === null) return text(x(across.ticks[0][0]), middle + 4, "start", "all at 0 or infinity");
    const numbers = [each.least, each.lower, each.median, each.upper, each.most].map((value) => fixed(isRatio ? Math.exp(value) : value));
    const title = `${each.rowName}: ${numbers.join(", ")}${each.infinite ? `; and ${each.infinite} at 0 or infinity` : ""}`;
    const frame = { x: x(each.lower), y: middle - 6, width: x(each.upper) - x(each.lower), height: 12 };
    return svg("g", { class: "box" }, svg("title", {}, title), line(x(each.least), middle, x(each.most), middle, colour),
      svg("rect", { ...frame, fill: "#fff", stroke: colour }), line(x(each.median), middle - 6, x(each.median), middle + 6, colour, { "stroke-width": 2.5 }),
      ...(each.infinite ? [text(x(each.most) + 4, middle + 4, "start", `+${each.infinite} off`)] : []));
  };
  panels("spread", view, byImputer, (title, boxes) =>
    chart(title, across, { rows: rowNames() }, (x, y) => ({ behind: [], marks: boxes.map((each) => box(each, x, y)) })));
}

function drawShares(view) {
  const shares = labels.source.map((name, source) => ({ ...read(view.metric.shares[view.inference], { ...view, source }), name }));
  const share = (value) => fixed(100 * value, 1) + "%";
  const rows = shares.filter((each) => each.estimate !== null).map((each) => [
    prose(each.name), number(share(each.estimate)), number(each.ci_low === null ? "" : `${share(each.ci_low)} to ${share(each.ci_high)}`),
    html("td", {}, html("span", { class: "bar", style: `width: ${Math.round(160 * each.estimate)}px` })),
  ]);
  const reason = shares.find((each) => each.name === "seed").note;
  const note = html("p", { class: "aside", style: "max-width: 30rem" }, reason && `Note: ${reason}.`);
  put("shares", ...(rows.length ? [table(["source", "share", "95% interval", ""], rows)] : []), note);
}

function drawSeedsNeeded(view) {
  const count = (value) => value.toLocaleString("en");
  const needs = labels.target.map((error, target) => ({ ...read(view.metric.seeds, { ...view, target }), error }));
  const rows = needs.filter((each) => each.estimate !== null).map((each) =>
    [number(String(each.error)), number(count(each.estimate)), number(`${count(each.ci_low)} to ${count(each.ci_high)}`)]);
  const head = `Monte Carlo error${hasHoles ? " of a change" : ""}${view.metric.isRatio ? ", log scale" : ""}`;
  put("seeds", rows.length ? table([head, "seeds", "95% interval"], rows) : html("p", { class: "aside" }, "No cell has the two seeds that this takes."));
}
