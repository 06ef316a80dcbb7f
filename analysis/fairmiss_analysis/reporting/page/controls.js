const controls = document.getElementById("controls").elements;

function redraw() {
  const view = {
    dataset: controls.dataset.selectedIndex,
    test: controls.test.selectedIndex,
    metric: data.metrics[controls.metric.value],
    show: controls.show.value,
    scale: controls.scale.value,
    inference: controls.inference.value,
  };
  drawCurves(view);
  drawEffects(view);
}

for (const name of ["dataset", "test"]) controls[name].append(...labels[name].map((label) => new Option(label, label)));
controls.metric.append(...Object.entries(data.metrics).map(([key, metric]) => new Option(metric.name, key)));
controls.test.value = data.test;
controls.show.parentElement.hidden = !hasHoles;
controls.scale.parentElement.hidden = labels.model.length === 1;
document.getElementById("controls").addEventListener("change", redraw);
drawLegend(redraw);
redraw();
