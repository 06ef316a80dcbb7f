const extent = (values) => values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);

function roundTicks(values) {
  let [low, high] = extent(values);
  if (!(high - low > 1e-4)) [low, high] = values.length ? [low - 0.01, high + 0.01] : [0, 1];
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = power * [1, 2, 5, 10].find((factor) => (high - low) / (power * factor) <= 6);
  const first = Math.floor(low / step), count = Math.ceil(high / step) - first + 1;
  const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  return Array.from({ length: count }, (_, position) => (first + position) * step).map((value) => [value, fixed(value, digits)]);
}

function ratioTicks(logarithms) {
  const ratios = logarithms.map(Math.exp), linear = roundTicks(ratios);
  if (linear[0][0] > 0 && linear.at(-1)[0] / linear[0][0] <= 4) return linear.map(([ratio, text]) => [Math.log(ratio), text]);
  const [low, high] = extent(logarithms).map((value) => value / Math.LN2), step = Math.ceil((high - low) / 6) || 1;
  const first = Math.floor(low / step), count = Math.max(Math.ceil(high / step) - first, 1) + 1;
  return Array.from({ length: count }, (_, position) => 2 ** ((first + position) * step))
    .map((ratio) => [Math.log(ratio), String(Number(ratio.toPrecision(3)))]);
}

// With few seeds a t interval can be far wider than the metric's range. Such a band runs off the axis.
function ticksFor(view, points) {
  const values = [...points, ...references(view)].map((each) => each.value), [low, high] = extent(values);
  const floor = view.metric.isGap || view.show === "change" ? -1 : 0;
  const [least, most] = view.metric.isRatio ? [low - 1.5, high + 1.5] : [Math.min(floor, low), Math.max(1, high)];
  const ends = points.flatMap((each) => each.band ?? []).map((end) => Math.min(Math.max(end, least), most));
  return (view.metric.isRatio ? ratioTicks : roundTicks)([...values, ...ends]);
}
