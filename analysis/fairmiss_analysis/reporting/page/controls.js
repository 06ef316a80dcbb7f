const controls = byId("controls").elements;
const BY_PLACE = ["dataset", "model", "test", "mechanism", "imputer", "under", "with"];

// A picker within a section is hidden if it offers no choice.
function offer(name, options, chosen) {
  const select = controls[name];
  if (!select) return;
  select.append(...options.map((each) => (Array.isArray(each) ? new Option(each[1], each[0]) : new Option(each, each))));
  if (chosen !== undefined) select.value = chosen;
  select.parentElement.hidden = options.length < 2 && !select.closest("#pickers");
}

function redraw() {
  const picks = [...controls].filter((each) => each.name).map((each) => [each.name, BY_PLACE.includes(each.name) ? each.selectedIndex : each.value]);
  const view = { mechanism: 0, imputer: 0, ...Object.fromEntries(picks), metric: data.metrics[controls.metric.value] };
  if (controls.with) controls.with.parentElement.hidden = view.between !== "model" || labels.imputer.length < 2;
  const sections = {
    values: drawValues, curves: drawCurves, forest: drawEffects, ranking: drawChoices, crossings: drawCrossings, audit: drawAudit,
    groups: drawGroups, levels: drawLevels, imputation: drawImputation, spread: drawSpread, shares: drawShares, seeds: drawSeedsNeeded,
  };
  for (const [id, draw] of Object.entries(sections)) if (byId(id)) draw(view);
}

for (const name of ["dataset", "model", "test", "mechanism", "imputer"]) offer(name, labels[name], data.focus[name]);
offer("metric", Object.entries(data.metrics).map(([name, metric]) => [name, metric.name]), data.focus.metric);
offer("between", Object.keys(data.metrics.accuracy.contests).map((name) => [name, `${name}s`]));
offer("under", [["", "all mechanisms"], ...(labels.mechanism.length > 1 ? labels.mechanism : [])]);
offer("with", labels.imputer, data.focus.imputer);
offer("groupRate", Object.keys(data.groups).map((name) => [name, spaced(name)]));

// Of the datasets' sections, the first stands for all.
const headings = [...document.querySelectorAll("section:not(.dataset + .dataset) > h2")];
put("contents", ...headings.map((heading, position) => {
  heading.id = `section-${position}`;
  return html("a", { href: `#${heading.id}` }, heading.parentElement.className ? "The data" : heading.textContent);
}));
byId("controls").addEventListener("change", redraw);
if (hasHoles) drawLegend(redraw);
redraw();
