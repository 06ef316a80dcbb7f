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

// With few seeds a t interval can be far wider than a metric's range. Such an interval runs off the axis.
function ticksFor(found, { isRatio = false, marks = [], floor = -1 } = {}) {
  const values = [...found.map((each) => each.estimate).filter((value) => value !== null), ...marks];
  const [low, high] = extent(values);
  const [least, most] = isRatio ? [low - 1.5, high + 1.5] : [Math.min(floor, low), Math.max(1, high)];
  const ends = found.flatMap((each) => each.ends).map((end) => Math.min(Math.max(end, least), most));
  return (isRatio && values.length ? ratioTicks : roundTicks)(values.concat(ends));
}
