// The map and the search. Texts reach the page only as text nodes, and Plotly only escaped.
"use strict";

const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const clusters = new Map(data.clusters.map((cluster) => [cluster.id, cluster]));
const [map, search, whole, choice, results, more] = ["map", "search", "whole", "choice", "results", "more"].map(element);
const list = results.parentElement;
const PAGE = 50;
const NO_THEME = "none";
const WHOLE_MAP = { xaxis: [-0.05, 1.05], yaxis: [-0.05, 1.18] }; // with room for the toolbar
// A letter of a script that puts spaces between its words.
const LETTER = "(?![\\p{sc=Han}\\p{scx=Hira}\\p{scx=Kana}\\p{sc=Thai}])[\\p{L}\\p{N}\\p{M}]";
const isTouch = matchMedia("(pointer: coarse)").matches;

const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").replaceAll("’", "'").toLowerCase();
const folded = data.text.map(fold);
const everyText = data.text.map((_, i) => i).sort((a, b) => data.row[a] - data.row[b]);
const isMapped = (i) => i < data.x.length;
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

let terms = [];
let found = everyText; // by the search alone
let matches = everyText; // and in the chosen theme
let clicked = null;

function details(i) {
  const copies = data.copies[i] > 1 ? ` · ${data.copies[i].toLocaleString("en")} copies` : "";
  const second = data.second[i] >= 0 ? `also ${clusters.get(data.second[i]).name} · ` : "";
  return `${data.unfitting[i] ? "fits no theme well · " : second}confidence ${data.confidence[i].toFixed(2)} · row ${data.row[i] + 2}${copies}`;
}

function wrapped(text) {
  const width = map.clientWidth < 500 ? 26 : 48;
  const lines = text.match(new RegExp(`.{1,${width}}(?:\\s|$)|.{1,${width >> 1}}`, "gu")) ?? [];
  return lines.map(escaped).join("<br>");
}

function dots(indices) {
  const size = data.x.length > 1500 ? 5 : data.x.length > 300 ? 7 : 10;
  return {
    type: "scatter", mode: "markers", x: indices.map((i) => data.x[i]), y: indices.map((i) => data.y[i]),
    customdata: indices, marker: { size, opacity: 0.85 },
  };
}

function traces() {
  const shown = matches.filter(isMapped);
  const isShown = new Set(shown);
  const rest = dots(everyText.filter((i) => isMapped(i) && !isShown.has(i)));
  const front = dots(shown);
  rest.hoverinfo = "none"; // unlike "skip", this lets a click through
  rest.marker.color = themed("--line");
  front.marker.color = shown.map((i) => clusters.get(data.cluster[i]).colour);
  if (shown.length <= 300) front.marker.size = 10;
  front.hoverinfo = "text";
  front.hovertext = shown.map(
    (i) => `<b>${wrapped(clusters.get(data.cluster[i]).name)}</b><br>${wrapped(data.text[i])}<br><i>${wrapped(details(i))}</i>`,
  );
  return [rest, front];
}

function shortened(name) {
  const letters = [...name];
  if (letters.length <= 26) return name;
  const start = letters.slice(0, 26).join("");
  return start.includes(",") ? start.slice(0, start.lastIndexOf(",")) : `${start}…`;
}

// Each cluster's name above its middle, largest first, where there is room. Zooming in makes room for more.
function names([left, right], [bottom, top]) {
  const members = new Map(data.clusters.map((cluster) => [cluster.id, []]));
  for (const i of found.filter(isMapped)) members.get(data.cluster[i]).push(i);
  const isChosen = (id) => String(id) === choice.value;
  const placed = [];
  for (const [id, indices] of [...members].sort(([a], [b]) => isChosen(b) - isChosen(a))) {
    if (!indices.length) continue;
    const text = shortened(clusters.get(id).name);
    const [x, y] = [data.x, data.y].map((axis) => median(indices.map((i) => axis[i])));
    if (x < left || x > right || y < bottom || y > top) continue;
    const half = 3.3 * text.length + 6;
    const across = ((x - left) / (right - left)) * map.clientWidth;
    const centre = Math.min(Math.max(across, half), map.clientWidth - half);
    const up = ((y - bottom) / (top - bottom)) * map.clientHeight;
    if (placed.every((other) => Math.abs(other.centre - centre) > other.half + half || Math.abs(other.up - up) > 24)) {
      placed.push({ id, text, x, y, half, centre, up, xshift: centre - across });
    }
  }
  return placed.map(({ id, text, x, y, xshift }) => ({
    name: String(id), text: escaped(text), x, y, xshift, yshift: 16, showarrow: false, captureevents: true,
    font: { size: 11, color: themed(!choice.value || isChosen(id) ? "--ink" : "--muted") }, bgcolor: `${themed("--card")}cc`,
  }));
}

function draw(keepsZoom = true) {
  const [across, up] = ["xaxis", "yaxis"].map((axis) => [...((keepsZoom && map.layout?.[axis].range) || WHOLE_MAP[axis])]);
  const layout = {
    xaxis: { visible: false, range: across }, yaxis: { visible: false, range: up },
    annotations: names(across, up), margin: { l: 0, r: 0, t: 0, b: 0 }, showlegend: false,
    paper_bgcolor: themed("--card"), plot_bgcolor: themed("--card"),
    font: { color: themed("--ink"), family: getComputedStyle(document.body).fontFamily },
    hovermode: "closest",
    hoverlabel: { align: "left", bgcolor: themed("--card"), bordercolor: themed("--muted"), font: { color: themed("--ink") } },
    dragmode: map.layout?.dragmode ?? (isTouch ? false : "zoom"), // a finger must still scroll the page
  };
  return Plotly.react(map, traces(), layout, {
    responsive: true, displaylogo: false, displayModeBar: true, typesetMath: false, showTips: false,
    modeBarButtons: [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "resetScale2d", "toImage"]],
  });
}

function pattern(term) {
  const literal = term.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  // A word ends wherever there is not a letter on both sides.
  const edge = `(?:(?<!${LETTER})|(?!${LETTER}))`;
  return whole.checked ? edge + literal + edge : literal;
}

function withMarks(text) {
  const parts = terms.length ? text.split(new RegExp(`(${terms.map(pattern).join("|")})`, "iu")) : [text];
  return parts.map((part, n) => (n % 2 ? Object.assign(document.createElement("mark"), { textContent: part }) : part));
}

function listMore() {
  for (const i of matches.slice(results.children.length, results.children.length + PAGE)) {
    const [item, text, note, dot] = ["li", "p", "small", "span"].map((tag) => document.createElement(tag));
    const cluster = clusters.get(data.cluster[i]);
    text.dir = "auto";
    text.append(...withMarks(data.text[i]));
    dot.className = "dot";
    dot.style.background = cluster.colour;
    note.append(dot, `${cluster.name} · ${details(i)}`);
    item.classList.toggle("clicked", i === clicked);
    item.append(text, note);
    results.append(item);
  }
  more.hidden = results.children.length >= matches.length;
}

const isInChoice = (i) => !choice.value || (choice.value === NO_THEME ? data.unfitting[i] : data.cluster[i] === Number(choice.value));
let drawnChoice = "";

function update(text = null) {
  clicked = text;
  terms = [...search.value.matchAll(/["“]([^"”]*\S[^"”]*)["”](?!\S)|\S+/g)].map(([word, phrase]) => phrase ?? word);
  const wanted = terms.map((term) => new RegExp(pattern(fold(term)), "u"));
  found = everyText.filter((i) => wanted.every((term) => term.test(folded[i])));
  // A theme opens with the texts that are surest to be in it.
  const rank = (i) => (i === clicked ? 2 : choice.value && choice.value !== NO_THEME ? data.confidence[i] : 0);
  matches = found.filter(isInChoice).sort((a, b) => rank(b) - rank(a));
  const count = matches.reduce((sum, i) => sum + data.copies[i], 0);
  const distinct = count > matches.length ? ` (${matches.length.toLocaleString("en")} distinct)` : "";
  element("status").textContent = count
    ? `${count.toLocaleString("en")} ${count === 1 ? "text" : "texts"}${distinct}`
    : "No text matches";
  element("picked").textContent = choice.value && choice.selectedOptions[0].text;
  element("all").hidden = !choice.value;
  results.replaceChildren();
  list.scrollTop = 0;
  listMore();
  const keepsZoom = drawnChoice === choice.value;
  drawnChoice = choice.value;
  return draw(keepsZoom);
}

function pick(theme, text = null) {
  choice.value = theme;
  if (text !== null && !found.includes(text)) search.value = "";
  return update(text);
}

for (const { id, name } of data.clusters) choice.add(new Option(name, id));
if (data.unfitting.includes(1)) choice.add(new Option("Texts that fit no theme", NO_THEME));
for (const button of document.querySelectorAll("button[data-cluster]")) {
  button.hidden = false;
  button.addEventListener("click", () => {
    search.value = "";
    pick(button.dataset.cluster);
    // On a narrow screen the list is under the map.
    (list.offsetTop > map.offsetTop ? list : list.parentElement).scrollIntoView();
  });
}
let typing;
search.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(update, 150);
});
for (const control of [choice, whole]) control.addEventListener("change", () => update());
element("all").addEventListener("click", () => pick(""));
more.addEventListener("click", listMore);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw());

document.querySelector(".explorer").hidden = false;
update().then(() => {
  map.on("plotly_relayout", (change) => {
    if (!("annotations" in change)) Plotly.relayout(map, { annotations: names(map.layout.xaxis.range, map.layout.yaxis.range) });
  });
  // Plotly finishes with a click before the map is drawn again.
  map.on("plotly_click", ({ points: [{ customdata: i }] }) => setTimeout(pick, 0, data.cluster[i], i));
  map.on("plotly_clickannotation", ({ annotation }) => setTimeout(pick, 0, annotation.name));
});
