function crossingCell(found) {
  const note = { title: found.note };
  if (found.answer === "unknown") {
    const reached = found.estimate === null ? "unknown" : wholePercent(found.estimate);
    return html("td", { class: "faint" }, reached, html("small", {}, found.note.endsWith("logarithm") ? "a ratio is 0 or infinite" : found.note));
  }
  if (found.ci_low === null) return html("td", { class: "faint", ...note }, "not within the rates tried", html("small", {}, `stays ${found.starts}`));
  if (found.ci_low === 0 && found.ci_high === null) return html("td", { class: "faint", ...note }, "too close to tell");
  const range = found.ci_high === null ? `${wholePercent(found.ci_low)} or more` : `${wholePercent(found.ci_low)} to ${wholePercent(found.ci_high)}`;
  if (found.estimate === null) return html("td", { class: "faint", ...note }, `the mean stays ${found.starts}`, html("small", {}, `may cross at ${range}`));
  const verb = found.starts === "above" ? "falls" : "rises";
  return html("td", { class: found.answer === "crosses" ? "clear" : "", ...note }, `${verb} at ${wholePercent(found.estimate)}`, html("small", {}, range));
}

// The rule's upper end is shown only where some band reaches it.
function drawCrossings(view) {
  put("crossings", ...data.crossings[view.inference].flatMap((block, end) => {
    const found = settings(view).flat().filter((cell) => !isInapplicable(cell)).map((cell) => read(block, cell));
    const threshold = ["0.8", "1.25"][end];
    if (end && found.every((each) => each.ci_low === null && each.starts !== "above")) return [];
    if (found.length && found.every((each) => each.answer.startsWith("not within") && each.starts === found[0].starts)) {
      return [html("p", {}, `Disparate impact does not cross ${threshold} within the rates tried. It is ${found[0].starts} that with no holes added, and stays so in every setting.`)];
    }
    const body = html("div", { class: "scrolls" }, matrix(view, (cell) => crossingCell(read(block, cell))));
    const failing = ["below", "above"][end], failsAlready = found.length && found.every((each) => each.starts === failing);
    const start = failsAlready ? [html("p", {}, `With no holes added, the mean is already ${failing} ${threshold}.`)] : [];
    return [html("h3", {}, `The rate at which disparate impact crosses ${threshold}`), ...start, body];
  }));
}

function drawAudit(view) {
  const { isRatio } = view.metric;
  const byImputer = settings(view).map((cells) => cells.map((cell) => {
    const x = estimate(view.metric.change, { ...cell, rate: highestRate, test: labels.test.indexOf("amputed") });
    const y = estimate(view.metric.mismeasurement, cell);
    const title = `${labels.mechanism[cell.mechanism]}: harm ${withInterval(x, isRatio)}, ${described("mismeasurement", y, isRatio)}`;
    return { series: cell.mechanism, x, y, title };
  }));
  const axis = (side, name) => ({ ticks: ticksFor(byImputer.flat().map((each) => each[side]), { isRatio, marks: [0] }), marks: [0], name });
  const [across, up] = [axis("x", `harm to ${view.metric.name}`), axis("y", "mismeasurement")];
  put("audit-legend", ...legend(hasHoles ? labels.mechanism : []));
  panels("audit", view, byImputer, (title, points) => chart(title, across, up, crosses(points)));

  put("passes", matrix(view, (cell) => {
    const found = read(data.falsePasses[view.inference], cell);
    if (!found.n_failing) return html("td", { class: "faint" }, found.n_seeds ? "none fails" : "n/a");
    const range = found.ci_low === null ? "" : `${wholePercent(found.ci_low)} to ${wholePercent(found.ci_high)}`;
    return html("td", { class: found.n_passed ? "" : "faint" }, `${found.n_passed} of ${found.n_failing}`, html("small", {}, range));
  }));
}
