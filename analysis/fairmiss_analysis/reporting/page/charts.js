// Okabe and Ito's colours, which colour-blind readers can tell apart. The markers differ too.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000"];
const MARKERS = [
  "M-3.5,0a3.5,3.5 0 1,0 7,0a3.5,3.5 0 1,0 -7,0", "M-3,-3h6v6h-6z", "M0,-4.2l4,7h-8z",
  "M0,-4.4l4.4,4.4l-4.4,4.4l-4.4,-4.4z", "M0,4.2l4,-7h-8z", "M4.2,0l-7,4v-8z",
];
const INK = "#1c2127", WIDTH = 350, ROW = 21, LONGEST_NAME = 20;
// Series -1 is the baseline.
const colourOf = (series) => (series < 0 ? INK : COLOURS[series % COLOURS.length]);

function marker(series, x, y, title, isHollow) {
  const style = { fill: isHollow ? "#fff" : colourOf(series), stroke: colourOf(series), "stroke-width": 1.2 };
  const shape = { d: MARKERS[Math.max(series, 0) % MARKERS.length], transform: `translate(${x},${y})` };
  return svg("path", { ...shape, ...style }, ...(title ? [svg("title", {}, title)] : []));
}
const key = (series) => svg("svg", { width: 14, height: 14, class: "key" }, marker(series, 7, 7));
const legend = (names) => names.map((name, series) => html("span", {}, key(series), name));
const line = (x1, y1, x2, y2, stroke, more = {}) => svg("line", { x1, y1, x2, y2, stroke, ...more });
const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
const DASHED = { "stroke-dasharray": "4 3" };

// `across` and `up` each have ticks, a name and perhaps marks to rule. `up` may have the names of rows instead.
// `draw` is given the two scales, and returns what is cut off at the frame and what is not.
function chart(title, across, up, draw, { width = WIDTH, height = up.rows ? up.rows.length * ROW + 50 : 245 } = {}) {
  const rows = up.rows?.map((name) => (name.length > LONGEST_NAME ? `${name.slice(0, 10)}…${name.slice(-9)}` : name));
  const left = rows ? 14 + 6.4 * Math.max(...rows.map((name) => name.length)) : 64;
  const right = width - 18, top = 10, bottom = height - 40;
  const scale = ({ ticks, range = [ticks[0][0], ticks.at(-1)[0]] }, from, to) =>
    (value) => from + ((value - range[0]) / (range[1] - range[0])) * (to - from);
  const x = scale(across, left + 6, right), y = rows ? (row) => top + ROW * (row + 0.5) : scale(up, bottom, top);

  const parts = [text(Math.min((left + right) / 2, width - 3 * across.name.length), height - 7, "middle", across.name)];
  const room = 6.6 * Math.max(...across.ticks.map(([, words]) => words.length)) + (across.range ? 12 : 4);
  let last = -Infinity;
  for (const [value, words] of across.ticks) {
    if (!across.range) parts.push(line(x(value), top, x(value), bottom, "#e7eaee"));
    if (x(value) - last < room) continue;
    last = x(value);
    parts.push(text(last, bottom + 15, "middle", words));
  }
  for (const [value, words] of rows?.entries() ?? up.ticks) {
    if (!rows) parts.push(line(left, y(value), right, y(value), "#e7eaee"));
    parts.push(text(left - 6, y(value) + 4, "end", words));
  }
  if (!rows) parts.push(svg("text", { transform: `translate(11,${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" }, up.name));
  for (const value of across.marks ?? []) parts.push(line(x(value), top, x(value), bottom, "#56606b", DASHED));
  for (const value of up.marks ?? []) parts.push(line(left, y(value), right, y(value), "#56606b", DASHED));

  const { behind, marks } = draw(x, y);
  if (!marks.length) marks.push(text((left + right) / 2, (top + bottom) / 2 - 8, "middle", "no estimates"));
  const frame = { x: left, y: top, width: right - left + 6, height: bottom - top };
  const cut = svg("svg", { ...frame, viewBox: Object.values(frame).join(" ") }, ...behind);
  const description = [title, up.name, across.name].filter(Boolean).join(", ");
  const picture = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description }, ...parts, cut, ...marks);
  return html("figure", {}, ...(title ? [html("figcaption", {}, title)] : []), picture);
}

// One chart for each imputer, from a list of what each draws.
function panels(id, view, byImputer, chartOf) {
  put(id, ...labels.imputer.map((name, imputer) => {
    const applies = labels.mechanism.some((_, mechanism) => !isInapplicable({ ...view, imputer, mechanism }));
    return chartOf(`imputer: ${name}${applies ? "" : " (not applicable)"}`, byImputer[imputer]);
  }));
}

// Points with an interval in each direction.
const crosses = (points) => (x, y) => {
  const drawn = points.filter((each) => each.x.estimate !== null && each.y.estimate !== null);
  const behind = drawn.flatMap(({ series, x: across, y: up }) => [
    across.ends.length && line(x(across.ends[0]), y(up.estimate), x(across.ends[1]), y(up.estimate), colourOf(series), { class: "band" }),
    up.ends.length && line(x(across.estimate), y(up.ends[0]), x(across.estimate), y(up.ends[1]), colourOf(series), { class: "band" }),
  ]).filter(Boolean);
  return { behind, marks: drawn.map((each) => marker(each.series, x(each.x.estimate), y(each.y.estimate), each.title, each.isHollow)) };
};

// Points along rows. Each may have a `thick` interval within its own.
const dots = (points) => (x, y) => {
  const drawn = points.filter((each) => each.estimate !== null);
  const behind = drawn.flatMap(({ row, series, ends, thick = [] }) => [[ends, 1], [thick, 3.5]].filter(([each]) => each.length)
    .map(([[low, high], width]) => line(x(low), y(row), x(high), y(row), colourOf(series), { class: "band", "stroke-width": width })));
  return { behind, marks: drawn.map((each) => marker(each.series, x(each.estimate), y(each.row), each.title)) };
};

const changeName = (metric) => (metric.isRatio ? `${metric.name}, ratio to no holes` : `change in ${metric.name}`);
const rowNames = () => [NO_HOLES, ...(hasHoles ? labels.mechanism : [])];
