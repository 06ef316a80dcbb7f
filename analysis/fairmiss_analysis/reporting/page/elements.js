// Children are appended as nodes or as text, so a name is never parsed as markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const byId = (id) => document.getElementById(id);
const put = (id, ...children) => byId(id).replaceChildren(...children);
function say(id, text) {
  byId(id).textContent = text;
  byId(id).hidden = !text;
}

const prose = (...children) => html("td", { class: "prose" }, ...children);
const number = (text, isClear) => html("td", { class: isClear ? "number clear" : "number" }, text);
const remark = (text) => html("td", { class: "aside prose note" }, text);

// A heading is aligned as the first row's cell is. A row is a list of cells, or an element already.
function table(heads, rows, attributes = {}) {
  const body = html("tbody");
  for (const row of rows) body.append(Array.isArray(row) ? html("tr", {}, ...row) : row);
  const isNumber = (column) => body.rows[0]?.cells[column].classList.contains("number");
  const head = html("tr", {}, ...heads.map((text, column) => html("th", { class: isNumber(column) ? "number" : "" }, text)));
  return html("table", attributes, html("thead", {}, head), body);
}

// A row for each imputer, and a column for each mechanism.
function matrix(view, cellOf) {
  const rows = labels.imputer.map((name, imputer) => [prose(name), ...labels.mechanism.map((_, mechanism) => {
    const cell = { ...view, imputer, mechanism };
    return isInapplicable(cell) ? html("td", { class: "faint" }, "not applicable") : cellOf(cell);
  })]);
  return table(["imputer", ...(hasHoles ? labels.mechanism : [NO_HOLES])], rows, { class: "matrix" });
}
