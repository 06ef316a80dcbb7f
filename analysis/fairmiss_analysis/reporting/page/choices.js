// `under` is 0 for all the mechanisms together, and otherwise one more than a mechanism's place.
function standings(view, metric, under) {
  const block = metric.contests[view.between][under ? "each" : "all"];
  return labels[view.between].map((name, series) => {
    const cell = { ...view, imputer: view.with, mechanism: Math.max(under - 1, 0), [view.between]: series };
    const found = estimate(block, cell);
    const note = isInapplicable(cell) ? "not applicable" : found.isConstant ? "nearly constant, so not ranked" : found.note;
    return { ...found, name, series, note, rank: found[`rank_${view.inference}`] };
  });
}

function measureName(metric) {
  const name = (metric.isRatio ? "log " : "") + metric.name;
  return { value: name, size: `size of ${name}`, distortion: `size of change in ${name}` }[metric.measure];
}

function drawChoices(view) {
  const { metric, between } = view;
  const gap = metric.isGap ? metric : data.metrics[data.focus.metric], score = metric.isGap ? data.metrics.accuracy : metric;
  const [gaps, scores] = [gap, score].map((each) => standings(view, each, view.under));
  const points = gaps.map((x, series) => {
    const title = `${x.name}: ${withInterval(x)} and ${withInterval(scores[series])}`;
    return { series, x, y: scores[series], title, isHollow: x.isConstant };
  });
  const [across, up] = [[gaps, gap], [scores, score]].map(([found, each]) => ({ ticks: ticksFor(found, { floor: 0 }), name: measureName(each) }));
  put("tradeoff", chart("", across, up, crosses(points), { width: 400, height: 280 }));

  const [picked, other] = metric.isGap ? [gaps, scores] : [scores, gaps];
  const ordered = picked.toSorted((a, b) => (a.rank ?? 1e9) - (b.rank ?? 1e9) || metric.direction * (b.estimate - a.estimate));
  const rows = ordered.map((each) => {
    const isTied = picked.filter(({ rank }) => rank === each.rank).length > 1;
    const rank = each.rank === null ? "" : (isTied ? "=" : "") + each.rank;
    const values = [each, other[each.series]].map((found) => number(withInterval(found)));
    return [number(rank, each.rank === 1), prose(key(each.series), each.name), ...values, remark(each.note)];
  });
  put("ranking", table(["rank", between, ...[metric, metric.isGap ? score : gap].map(measureName), ""], rows));
  say("ranking-caption", `Means over seeds${hasHoles ? " and rates" : ""}, with 95% intervals. The best corner is the ` +
    `${score.direction > 0 ? "top" : "bottom"} left. A rank is 1 plus the number of ${between}s that are clearly better on the ` +
    `${measureName(metric)}, in paired tests with Holm's correction. Pairing can separate two whose intervals overlap.`);

  const winners = labels.mechanism.map((name, mechanism) => {
    const found = standings(view, metric, mechanism + 1);
    const names = (test) => prose(found.filter(({ rank }) => rank !== null && test(rank)).map((each) => each.name).join(", "));
    return [prose(name), names((rank) => rank === 1), names((rank) => rank > 1)];
  });
  put("winners", ...(winners.length > 1 ? [table(["mechanism", "best, or tied for best", "clearly beaten"], winners)] : []));
}
