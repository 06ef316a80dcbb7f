function effectCells(view, at) {
  const { estimate, margin, p } = view.metric.effects;
  const number = (text, isClear) => html("td", { class: isClear ? "number clear" : "number" }, text);
  const plusMinus = (kind) => (margin[kind][at] === null ? "" : `± ${fixed(margin[kind][at])}`);
  const chance = p.population[at], isClear = chance !== null && chance < 0.05;
  return [
    number(estimate[at] === null ? "n/a" : signed(estimate[at]), isClear),
    number(plusMinus("population"), isClear),
    number(plusMinus("dataset")),
    number(chance === null ? "" : chance < 0.001 ? "< 0.001" : fixed(chance)),
  ];
}

// Terms come in pairs: a mean change, then its slope.
function effectsTable(view, wantContrasts) {
  const hasSlopes = labels.rate.filter((rate) => rate > 0).length > 1;
  const heads = (hasSlopes ? ["mean change", "slope"] : ["mean change"]).flatMap((name) => [name, "±\u00a0population", "±\u00a0this dataset", "p"]);
  const head = html("tr", {}, ...["model", "imputer", "mechanism"].map((name) => html("th", {}, name)),
    ...heads.map((name) => html("th", { class: "number" }, name)), html("th"));
  const body = html("tbody");
  labels.model.forEach((modelName, model) => labels.imputer.forEach((imputerName, imputer) => {
    const first = place(BASELINE, { ...view, imputer, model }) * data.terms.length;
    let isFirst = true;
    for (let term = 0; term < data.terms.length; term += 2) {
      const [mechanism, name] = data.terms[term], at = first + term, { note, notes } = view.metric.effects;
      if ((name !== "mean_change") !== wantContrasts) continue;
      const names = [isFirst ? modelName : "", isFirst ? imputerName : "", mechanism + name.replace("mean_change", "")];
      body.append(html("tr", { class: isFirst ? "first" : "" }, ...names.map((text) => html("td", { class: "prose" }, text)),
        ...effectCells(view, at), ...(hasSlopes ? effectCells(view, at + 1) : []),
        html("td", { class: "aside prose note" }, notes[note[at]])));
      isFirst = false;
    }
  }));
  return html("table", {}, html("thead", {}, head), body);
}

function drawEffects(view) {
  if (!hasHoles) return;
  document.getElementById("log-note").hidden = !view.metric.isRatio;
  document.getElementById("effects").replaceChildren(effectsTable(view, false));
  document.getElementById("contrasts").replaceChildren(effectsTable(view, true));
  document.getElementById("contrasts-box").hidden = !data.terms.some(([, name]) => name.includes(" vs "));
}
