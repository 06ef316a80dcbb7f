const data = JSON.parse(byId("data").textContent);
const questions = byId("questions");
const caution = (text) => html("p", { class: "caution" }, text);
const datasetCount = (count) => `${count} dataset${count === 1 ? "" : "s"}`;

function quadrantOf(rows, impact) {
  const size = rows >= data.largeRows ? "large" : "small";
  return [size, Math.min(impact, 1 / impact) < data.veryUnfair ? "very unfair" : "less unfair"];
}

function copyButton(block) {
  const button = html("button", { type: "button" }, "Copy");
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(block);
    try {
      await navigator.clipboard.writeText(block.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected: now copy it";
    }
  });
  return button;
}

function mitigatorsInWords(setup, datasets) {
  if (!setup.mitigators.some(Boolean)) return "";
  const uses = setup.mitigators.map((mitigator, place) => `${mitigator} on ${datasets[place]}`);
  return ` Mitigator: ${uses.join("; ")}.` + (datasets.length > 1 ? ` The snippet is the one for ${setup.example}.` : "");
}

function card(entry, place, quadrant, goal) {
  const setup = quadrant.setups[entry.setup];
  const title = html("h3", {}, `${place + 1}. `, html("code", {}, entry.setup));
  if (entry.tied) title.append(html("span", { class: "tied" }, "tied with the first"));
  const snippet = html("pre", { class: "snippet" }, setup.snippet);
  const topThird = setup.topThird
    ? `In the top third on both fairness and F1 on ${setup.topThird} of ${datasetCount(quadrant.datasets.length)}.`
    : `In no dataset's top third on both fairness and F1${goal === "fairest" ? "" : ": it came nearest, and fills a short list"}.`;
  const recipe = setup.lacksScores
    ? [caution("reject_option needs scores that vary, which this tree does not give. Search again with a min_samples_leaf of 5 or more.")]
    : [snippet, copyButton(snippet)];
  const facts = [
    html("p", {}, setup.words),
    html("p", { class: "score" }, "Ranked by its scaled mean, ", html("strong", {}, entry.scaled), `. Unscaled ${data.units[goal]}: `, html("span", {}, entry.raw)),
    html("p", { class: "aside" }, setup.levels),
    html("p", { class: "aside" }, topThird + mitigatorsInWords(setup, quadrant.datasets)),
  ];
  return html("div", { class: "setup" }, html("div", {}, title, ...facts), html("div", {}, ...recipe));
}

function advice() {
  if (!questions.checkValidity()) return [caution("Give a whole number of rows, and a disparate impact of 0 or more.")];
  const { rows, impact, goal, inference } = questions.elements;
  const place = quadrantOf(rows.valueAsNumber, impact.valueAsNumber);
  const rankingOf = (quadrant) => quadrant.rankings[inference.value][goal.value];
  const own = data.quadrants[place.join(" ")];
  const quadrant = rankingOf(own) ? own : data.quadrants["any any"];
  const ranking = rankingOf(quadrant), count = quadrant.datasets.length;

  const parts = [html("p", { id: "basis" }, `Your data are ${place.join(" and ")}.`)];
  if (quadrant !== own) {
    const reason = own.datasets.length ? "No set-up can be ranked on all the datasets like yours" : "No dataset here is like yours";
    parts.push(caution(ranking ? `${reason}, so this is from all of them.` : `${reason}, and there is nothing to recommend.`));
  }
  if (!ranking) return parts;
  parts[0].append(` This advice rests on ${quadrant.datasets.join(", ")}.`);
  if (count < data.few) parts.push(caution(`Only ${datasetCount(count)} stand${count === 1 ? "s" : ""} behind this advice. Take it as a place to start.`));

  const cards = ranking.map((entry, rank) => card(entry, rank, quadrant, goal.value));
  parts.push(html("div", { id: "best" }, ...cards.slice(0, data.best)));
  if (cards.length > data.best) {
    const ties = ranking.slice(data.best).filter((entry) => entry.tied).length;
    const summary = html("summary", {}, `${cards.length - data.best} more on the shortlist, ${ties} tied with the first`);
    parts.push(html("details", { id: "others" }, summary, ...cards.slice(data.best)));
  }
  const fairest = quadrant.rankings[inference.value].fairest?.[0];
  if (goal.value === "fairness" && fairest.setup !== ranking[0].setup) {
    const reason = html("p", {}, "Those also keep a good F1. Without that demand, the fairest is:");
    parts.push(html("div", { id: "fairest" }, reason, card(fairest, 0, quadrant, "fairest")));
  }
  return parts;
}

const advise = () => put("advice", ...advice());
questions.addEventListener("input", advise);
questions.addEventListener("submit", (event) => event.preventDefault());
advise();
