const data = JSON.parse(byId("data").textContent);
const labels = data.labels;
// The places of the rates above 0, in rising order.
const rates = [...labels.rate.keys()].filter((at) => labels.rate[at] > 0).sort((a, b) => labels.rate[a] - labels.rate[b]);
const hasHoles = rates.length > 0, highestRate = rates.at(-1) ?? 0;
const NO_HOLES = "no holes added";

// A number that is not finite is null.
function valueAt(column, at) {
  if (column.distinct) return column.distinct[column.places?.[at] ?? 0];
  column.bytes ??= new DataView(Uint8Array.from(atob(column.float32), (byte) => byte.charCodeAt(0)).buffer);
  const value = column.bytes.getFloat32(4 * at, true);
  return Number.isFinite(value) ? value : null;
}

// A block's columns for one cell, which gives a place along each of the block's dimensions.
function read(block, cell) {
  const at = block.sizes.reduce((sum, [name, size]) => sum * size + cell[name], 0);
  return Object.fromEntries(Object.entries(block.columns).map(([name, column]) => [name, valueAt(column, at)]));
}

// The same with the ends of its interval, if it has one. For the population, that has Nadeau and Bengio's factor.
function estimate(block, cell) {
  const found = read(block, cell);
  if (found.estimate === null || found.margin === null) return { ...found, margin: null, ends: [], isClear: false };
  // Less than this is rounding error: every seed gave the same value.
  const margin = found.margin < 1e-10 ? 0 : found.margin * Math.sqrt(1 + (cell.inference === "population" ? found.seeds * data.testTrainRatio : 0));
  const isClear = margin > 0 && Math.abs(found.estimate) > margin;
  const ends = [Math.max(found.estimate - margin, block.limits[0] ?? -Infinity), Math.min(found.estimate + margin, block.limits[1] ?? Infinity)];
  return { ...found, margin, ends, isClear };
}

const isInapplicable = (cell) => read(data.status, { rate: highestRate, ...cell }).isInapplicable;

function fixed(value, digits = 3) {
  const text = value.toFixed(digits);
  return (Number(text) === 0 ? text.replace("-", "") : text).replace("-", "−");
}
const signed = (value, digits = 3) => (Number(value.toFixed(digits)) > 0 ? "+" : "") + fixed(value, digits);
const percent = (rate) => Number((100 * rate).toPrecision(4)) + "%";
const wholePercent = (share) => fixed(100 * share, 0) + "%";
const pValue = (chance) => (chance === null ? "" : chance < 0.001 ? "<0.001" : fixed(chance));

// A ratio stays a logarithm until it is written out.
function withInterval(found, isRatio = false) {
  if (found.estimate === null) return "n/a";
  const [value, low, high] = [found.estimate, ...found.ends].map((each) => (isRatio ? Math.exp(each) : each));
  if (!(high > low)) return fixed(value);
  let digits = Math.min(Math.max(-Math.floor(Math.log10((high - low) / 7)), 2), 5);
  // An interval that leaves out no change must be seen to.
  const none = isRatio ? 1 : 0, clearance = Math.max(low - none, none - high);
  digits += [0, 1, 2].find((more) => clearance > 0.5 * 10 ** -(digits + more)) ?? 0;
  return `${fixed(value, digits)} (${fixed(low, digits)}, ${fixed(high, digits)})`;
}
const described = (name, found, isRatio) => `${name}: ${withInterval(found, isRatio)}${found.note && "; " + found.note}`;
