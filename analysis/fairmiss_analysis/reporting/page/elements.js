const data = JSON.parse(document.getElementById("data").textContent);
const labels = data.labels;

// Children are appended as nodes or as text, so a name is never parsed as markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// The place of a cell in an array that is flattened along these dimensions.
const place = (dimensions, cell) => dimensions.reduce((sum, name) => sum * labels[name].length + cell[name], 0);

function fixed(value, digits = 3) {
  const text = value.toFixed(digits);
  return (Number(text) === 0 ? text.replace("-", "") : text).replace("-", "−");
}
const signed = (value) => (Number(value.toFixed(3)) > 0 ? "+" : "") + fixed(value);
const percent = (rate) => Number((100 * rate).toPrecision(4)) + "%";
