// Terms come in pairs, a mean change and then its slope: first each mechanism's own, and then the contrasts.
const meanChange = (cell) => estimate(cell.metric.effects, { ...cell, term: 2 * cell.mechanism });
const isBent = (cell) => read(cell.metric.bends, cell).isBent;
const settings = (view) => labels.imputer.map((_, imputer) => labels.mechanism.map((_, mechanism) => ({ ...view, imputer, mechanism })));

function drawForest(view) {
  const byImputer = settings(view).map((cells) => cells.map((cell) => {
    const found = meanChange({ ...cell, inference: "population" });
    const title = described(labels.mechanism[cell.mechanism], found, view.metric.isRatio);
    return { ...found, thick: meanChange({ ...cell, inference: "dataset" }).ends, row: cell.mechanism, series: cell.mechanism, title };
  }));
  const across = { ticks: ticksFor(byImputer.flat(), { isRatio: view.metric.isRatio, marks: [0] }), marks: [0], name: changeName(view.metric) };
  panels("forest", view, byImputer, (title, points) => chart(title, across, { rows: labels.mechanism }, dots(points)));
}

function drawHeatmap(view) {
  const { isRatio } = view.metric;
  const reach = Math.max(1e-3, ...settings(view).flat().map((cell) => Math.abs(meanChange(cell).estimate ?? 0)));
  put("heatmap", matrix(view, (cell) => {
    const found = meanChange(cell);
    if (found.estimate === null) return html("td", { class: "faint", title: found.note }, "n/a");
    const style = `background: rgba(${found.estimate > 0 ? "230, 140, 20" : "128, 105, 185"}, ${(0.75 * Math.abs(found.estimate)) / reach})`;
    const interval = (found.margin ? found.ends : []).map((end) => fixed(isRatio ? Math.exp(end) : end)).join(", ");
    const value = isRatio ? `×${fixed(Math.exp(found.estimate))}` : signed(found.estimate);
    return html("td", { style, class: found.isClear ? "clear" : "", title: found.note }, value, html("small", {}, interval));
  }));
}

// Where the response bends, the cell means come first, and the slope is marked.
function drawCells(view) {
  const cells = settings(view).flat().filter((cell) => !isInapplicable(cell)), bent = cells.filter(isBent);
  const names = bent.map((cell) => `${labels.mechanism[cell.mechanism]} with ${labels.imputer[cell.imputer]}`);
  const named = names.slice(0, 5).join("; ") + (names.length > 5 ? `; and ${names.length - 5} more` : "");
  say("bends", bent.length ? `The response bends, so a slope misleads: ${named}. Read the change at each rate first.` : "");
  if (bent.length) byId("cells-box").open = true;
  const rows = [...bent, ...cells.filter((cell) => !isBent(cell))].map((cell) => [
    prose(labels.imputer[cell.imputer]),
    prose(labels.mechanism[cell.mechanism]),
    ...rates.map((rate) => estimate(view.metric.change, { ...cell, rate })).map((found) => number(withInterval(found, view.metric.isRatio), found.isClear)),
    remark(isBent(cell) ? "bends" : ""),
  ]);
  put("cells", table(["imputer", "mechanism", ...rates.map((at) => percent(labels.rate[at])), ""], rows));
}

function effectCells(cell) {
  const [population, dataset] = ["population", "dataset"].map((inference) => estimate(cell.metric.effects, { ...cell, inference }));
  const plusMinus = (found) => (found.margin === null ? "" : `± ${fixed(found.margin)}`);
  const chance = population[`p_${cell.inference}`], isClear = chance !== null && chance < 0.05;
  const value = population.estimate === null ? "n/a" : signed(population.estimate);
  return [number(value, isClear), number(plusMinus(population)), number(plusMinus(dataset)), number(pValue(chance), isClear)];
}

function effectsTable(view, wantContrasts) {
  const hasSlopes = rates.length > 1;
  const heads = (hasSlopes ? ["mean change", "slope"] : ["mean change"]).flatMap((name) => [name, "±\u00a0population", "±\u00a0this dataset", "p"]);
  const terms = [...data.terms.keys()].filter((term) => term % 2 === 0 && term >= 2 * labels.mechanism.length === wantContrasts);
  const rows = labels.imputer.flatMap((imputerName, imputer) => terms.map((term, position) => {
    const [name, termName] = data.terms[term], cell = { ...view, imputer, term, mechanism: labels.mechanism.indexOf(name) };
    const notes = [read(view.metric.effects, cell).note, !wantContrasts && isBent(cell) ? "bends: the slope misleads" : ""];
    return html("tr", { class: position ? "" : "first" }, prose(position ? "" : imputerName), prose(name + termName.replace("mean_change", "")),
      ...effectCells(cell), ...(hasSlopes ? effectCells({ ...cell, term: term + 1 }) : []),
      remark(isInapplicable(cell) ? "not applicable" : notes.filter(Boolean).join("; ")));
  }));
  return table(["imputer", "mechanism", ...heads, ""], rows);
}

function drawEffects(view) {
  drawCells(view);
  drawForest(view);
  drawHeatmap(view);
  byId("log-note").hidden = !view.metric.isRatio;
  put("effects", effectsTable(view, false));
  put("contrasts", effectsTable(view, true));
  byId("contrasts-box").hidden = data.terms.length === 2 * labels.mechanism.length;
}
