const spaced = (name) => name.replaceAll("_", " ");
const ERRORS = { imputation_rmse: "root mean square error", imputation_mean_error: "mean error", imputation_error_rate: "wrong category" };

function drawGroups(view) {
  const blocks = data.groups[view.groupRate];
  const byImputer = labels.imputer.map((_, imputer) => rowNames().flatMap((name, row) => labels.group.map((groupName, group) => {
    const found = estimate(row ? blocks.value : blocks.baseline, { ...view, imputer, group, mechanism: Math.max(row - 1, 0) });
    return { ...found, row: row + (group - 0.5) / 4, series: group, title: described(`${groupName}, ${name}`, found) };
  })));
  const across = { ticks: ticksFor(byImputer.flat(), { floor: 0 }), name: spaced(view.groupRate) };
  put("groups-legend", ...legend(labels.group));
  panels("groups", view, byImputer, (title, points) => chart(title, across, { rows: rowNames() }, dots(points)));
}

function drawLevels(view) {
  const { names, kinds, rates: byRate } = data.levels[view.dataset], blocks = byRate?.[view.groupRate];
  const levels = names.map((name, level) => ({ ...estimate(blocks.value, { ...view, level }), name, level }))
    .sort((a, b) => (a.estimate ?? 2) - (b.estimate ?? 2));
  const isSmall = (each) => each.rows !== null && each.rows < data.fewRows;
  const worst = levels.find((each) => each.isWorst);
  // The lowest mean need not be clearly lowest.
  const rivals = levels.filter((each) => worst && each !== worst && each.estimate !== null && !isSmall(each) && !(each.ends[0] > worst.ends[1]));
  const ties = levels.filter((each) => each.isWorst).length - 1;
  const doubt = ties > 0 ? ` It is tied with ${ties} more.` : rivals.length ? ` Its interval overlaps ${rivals.length === 1 ? `that of ${rivals[0].name}` : `those of ${rivals.length} others`}.` : "";
  const which = worst && !isSmall(worst) && levels.some(isSmall) ? "Of those that are not small, the worst off is" : "The worst off is";
  const none = isInapplicable(view) ? "This imputer is not applicable with this model." : "No level has an estimate here.";
  say("worst", worst ? `${which} ${worst.name}, whose ${spaced(view.groupRate)} is ${withInterval(worst)}.${worst.ends.length ? doubt : ""}` : none);
  const rows = levels.map((each) => {
    const [baseline, change] = [blocks.baseline, blocks.change].map((block) => estimate(block, { ...view, level: each.level }));
    const paired = hasHoles ? [number(withInterval(baseline)), number(withInterval(change), change.isClear)] : [];
    const marks = [each.isWorst && "worst off", isSmall(each) && "small", each.margin !== 0 && each.note].filter(Boolean).join("; ");
    return html("tr", { class: isSmall(each) ? "faint" : "" }, prose(each.name), prose(kinds[each.level]),
      number(each.rows === null ? "" : fixed(each.rows, each.rows < 10 ? 1 : 0)), number(withInterval(each), each.isWorst), ...paired, remark(marks));
  });
  put("levels", ...(worst ? [table(["level", "kind", "test rows", spaced(view.groupRate), ...(hasHoles ? [NO_HOLES, "change"] : []), ""], rows)] : []));
}

function drawImputation(view) {
  const rows = labels.imputer.flatMap((name, imputer) => data.imputation[view.dataset].flatMap((each, position) => {
    const [first, second, gap] = [each.unprivileged, each.privileged, each.difference].map((block) => estimate(block, { ...view, imputer }));
    if (first.estimate === null && second.estimate === null) return [];
    const isSigned = each.error === "imputation_mean_error";
    const verdict = gap.isClear && !isSigned ? `${gap.estimate > 0 ? "unprivileged" : "privileged"} imputed worse` : "";
    return [html("tr", { class: position ? "" : "first" }, prose(name), prose(each.column), prose(ERRORS[each.error]), number(withInterval(first)),
      number(withInterval(second)), number(withInterval(gap), gap.isClear), remark([verdict, gap.note].filter(Boolean).join("; ")))];
  }));
  const heads = ["imputer", "column", "error", "unprivileged", "privileged", "difference", ""];
  put("imputation", rows.length ? table(heads, rows) : html("p", {}, "No test value was blanked and filled here."));
}
