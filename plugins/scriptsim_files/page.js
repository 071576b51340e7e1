"use strict";
// All that a run holds goes in through textContent, so none of it can become markup.
const { turns, readings } = JSON.parse(document.getElementById("data").textContent);
const [script, card, choice] = ["script", "card", "reading"].map((id) => document.getElementById(id));
const FIELDS = ["text", "part", "turn", "author", "stop", "logprob", "rank", "entropy", "top", "decoder"];
const EDGES = [0.5, 0.2, 0.05, 0.005];
const tokenOf = new WeakMap();

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  for (const child of children) made.append(child);
  return made;
}

function chance(logprob) {
  const p = Math.exp(logprob);
  return p < 1e-4 ? p.toExponential(0) : `${(100 * p).toFixed(p < 0.01 ? 2 : 1)}%`;
}

const visible = (text) => text.replaceAll(" ", "·").replaceAll("\n", "↵").replaceAll("\t", "→");

function span(token, text) {
  const heat = token.logprob === null ? 0 : EDGES.filter((edge) => Math.exp(token.logprob) <= edge).length;
  const made = element("span", `token h${heat}`, text);
  made.tabIndex = text ? 0 : -1;
  tokenOf.set(made, token);
  return made;
}

function cleanTurn(turn, index) {
  const row = element("p", turn.speaker === null ? "narration" : "");
  row.dir = "auto";
  const others = turn.heardBy?.filter((name) => name !== turn.speaker);
  if (turn.speaker !== null) row.append(element("b", "", `${turn.speaker}: `));
  if (others) row.append(element("span", "muted", `(to ${others.join(", ") || "nobody"}) `));
  const [bytes, decoder] = [new TextEncoder().encode(turn.text), new TextDecoder("utf-8", { ignoreBOM: true })];
  let done = 0;
  for (const token of readings[turn.home]?.byTurn.get(index) ?? []) {
    if (token.part === "cue" || token.stop <= done) continue;
    row.append(span(token, decoder.decode(bytes.slice(done, token.stop))));
    done = token.stop;
  }
  row.append(decoder.decode(bytes.slice(done)));
  return row;
}

function show() {
  const reading = choice?.value ? readings[choice.value] : null;
  const raw = element("p", "raw");
  for (const token of reading?.tokens ?? []) raw.append(span(token, token.text.replaceAll("\n", "↵\n")));
  script.replaceChildren();
  for (const row of reading ? [raw] : turns.map(cleanTurn)) script.append(row);
  card.hidden = true;
}

function inspect({ target }) {
  const token = tokenOf.get(target);
  card.hidden = !token;
  if (!token) return;
  const numbers = token.logprob === null
    ? "Nothing predicts the first token."
    : `${chance(token.logprob)}, rank ${token.rank ?? "–"}, entropy ${token.entropy?.toFixed(2) ?? "–"}`;
  const writer = `by ${token.author}${token.decoder === null ? "" : `; the decoder gave it ${chance(token.decoder)}`}`;
  card.replaceChildren(element("b", "", visible(token.text)), element("div", "", numbers), element("div", "muted", writer));
  token.top.forEach(([text, logprob], place) => {
    const bar = element("div", "bar");
    bar.style.width = `${100 * Math.exp(logprob)}%`;
    const cells = [element("span", "", visible(text)), bar, element("span", "", chance(logprob))];
    card.append(element("div", place + 1 === token.rank ? "row taken" : "row", ...cells));
  });
  const box = target.getBoundingClientRect();
  const below = box.bottom + card.offsetHeight + 8 < innerHeight || box.top < card.offsetHeight;
  card.style.left = `${scrollX + Math.max(Math.min(box.left, innerWidth - card.offsetWidth - 20), 0)}px`;
  card.style.top = `${scrollY + (below ? box.bottom + 6 : box.top - card.offsetHeight - 6)}px`;
}

readings.forEach((reading, number) => {
  reading.tokens = reading.tokens.map((values) => Object.fromEntries(FIELDS.map((name, n) => [name, values[n]])));
  reading.byTurn = new Map();
  for (const token of reading.tokens) {
    if (!reading.byTurn.has(token.turn)) reading.byTurn.set(token.turn, []);
    reading.byTurn.get(token.turn).push(token);
  }
  choice.append(new Option(`${reading.view.join(", ")}, by ${reading.reader}`, number));
});
choice?.addEventListener("change", show);
document.addEventListener("mouseover", inspect);
document.addEventListener("focusin", inspect);
script.addEventListener("keydown", ({ key, target }) => {
  const tokens = [...script.querySelectorAll(".token[tabindex='0']")];
  tokens[tokens.indexOf(target) + { ArrowRight: 1, ArrowLeft: -1 }[key]]?.focus();
  if (key === "Escape") card.hidden = true;
});
show();
