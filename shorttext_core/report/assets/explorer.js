// The map and the search. Texts reach the page only as text nodes, and Plotly only escaped.
"use strict";

const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const clusters = new Map(data.clusters.map((cluster) => [cluster.id, cluster]));
const [map, search, choice, results, more] = ["map", "search", "choice", "results", "more"].map(element);
const PAGE = 50;
const isTouch = matchMedia("(pointer: coarse)").matches;

const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").replaceAll("’", "'").toLowerCase();
const folded = data.text.map(fold);
const everyText = data.text.map((_, i) => i).sort((a, b) => data.row[a] - data.row[b]);
const isMapped = (i) => i < data.x.length;
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

let terms = [];
let matches = everyText;

function details(i) {
  const copies = data.copies[i] > 1 ? ` · ${data.copies[i].toLocaleString("en")} copies` : "";
  return `confidence ${data.confidence[i].toFixed(2)} · row ${data.row[i] + 2}${copies}`;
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
    marker: { size, opacity: 0.85 },
  };
}

function traces() {
  const shown = matches.filter(isMapped);
  const isShown = new Set(shown);
  const rest = dots(everyText.filter((i) => isMapped(i) && !isShown.has(i)));
  const front = dots(shown);
  rest.hoverinfo = "skip";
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
  for (const i of matches.filter(isMapped)) members.get(data.cluster[i]).push(i);
  const placed = [];
  for (const [id, indices] of members) {
    if (!indices.length) continue;
    const text = shortened(clusters.get(id).name);
    const [x, y] = [data.x, data.y].map((axis) => median(indices.map((i) => axis[i])));
    if (x < left || x > right || y < bottom || y > top) continue;
    const half = 3.3 * text.length + 6;
    const across = ((x - left) / (right - left)) * map.clientWidth;
    const centre = Math.min(Math.max(across, half), map.clientWidth - half);
    const up = ((y - bottom) / (top - bottom)) * map.clientHeight;
    if (placed.every((other) => Math.abs(other.centre - centre) > other.half + half || Math.abs(other.up - up) > 24)) {
      placed.push({ text, x, y, half, centre, up, xshift: centre - across });
    }
  }
  return placed.map(({ text, x, y, xshift }) => ({
    text: escaped(text), x, y, xshift, yshift: 16, showarrow: false, font: { size: 11 },
    bgcolor: `${themed("--card")}cc`,
  }));
}

function draw() {
  const whole = [-0.05, 1.08];
  const [across, up] = ["xaxis", "yaxis"].map((axis) => [...(map.layout?.[axis].range ?? whole)]);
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

function withMarks(text) {
  const pattern = terms.map((term) => term.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")).join("|");
  const parts = pattern ? text.split(new RegExp(`(${pattern})`, "i")) : [text];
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
    item.append(text, note);
    results.append(item);
  }
  more.hidden = results.children.length >= matches.length;
}

function update() {
  terms = search.value.split(/\s+/).filter(Boolean);
  const wanted = terms.map(fold);
  matches = everyText.filter(
    (i) => (!choice.value || data.cluster[i] === Number(choice.value)) && wanted.every((term) => folded[i].includes(term)),
  );
  const count = matches.reduce((sum, i) => sum + data.copies[i], 0);
  const distinct = count > matches.length ? ` (${matches.length.toLocaleString("en")} distinct)` : "";
  element("status").textContent = count
    ? `${count.toLocaleString("en")} ${count === 1 ? "text" : "texts"}${distinct}`
    : "No text matches";
  results.replaceChildren();
  results.parentElement.scrollTop = 0;
  listMore();
  return draw();
}

for (const { id, name } of data.clusters) choice.add(new Option(name, id));
for (const button of document.querySelectorAll("button[data-cluster]")) {
  button.hidden = false;
  button.addEventListener("click", () => {
    [search.value, choice.value] = ["", button.dataset.cluster];
    update();
    element("explore").scrollIntoView();
  });
}
let typing;
search.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(update, 150);
});
choice.addEventListener("change", update);
more.addEventListener("click", listMore);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);

document.querySelector(".explorer").hidden = false;
update().then(() =>
  map.on("plotly_relayout", (change) => {
    if (!("annotations" in change)) Plotly.relayout(map, { annotations: names(map.layout.xaxis.range, map.layout.yaxis.range) });
  }),
);
