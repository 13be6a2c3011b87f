// The map and the search. Texts reach the page only as text nodes, and Plotly only escaped.
"use strict";

const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const clusters = new Map(data.clusters.map((cluster) => [cluster.id, cluster]));
const [map, search, whole, choice, results, more] = ["map", "search", "whole", "choice", "results", "more"].map(element);
const [list, explorer] = [results.parentElement, map.parentElement];
const PAGE = 50;
const EXCERPT = 280; // characters
const NO_THEME = "none";
const WHOLE_MAP = { xaxis: [-0.05, 1.05], yaxis: [-0.05, 1.18] }; // with room for the toolbar
// A letter of a script that puts spaces between its words.
const LETTER = "(?![\\p{sc=Han}\\p{scx=Hira}\\p{scx=Kana}\\p{sc=Thai}])[\\p{L}\\p{N}\\p{M}]";
const isTouch = matchMedia("(pointer: coarse)").matches;
const REACH = isTouch ? 24 : 12; // pixels from a tap to a dot

const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").replaceAll("’", "'").toLowerCase().replaceAll("ς", "σ");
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

const isChosen = (id) => String(id) === choice.value;
const made = (tag, properties) => Object.assign(document.createElement(tag), properties);
// A text's themes with their probabilities: the chosen theme first, then the likeliest.
const themesOf = (i) => [...data.themes[i]].sort(([a, p], [b, q]) => isChosen(b) - isChosen(a) || q - p);
const colourOf = (i) => clusters.get(themesOf(i)[0]?.[0])?.colour ?? themed("--muted");
const namesOf = (i) => themesOf(i).map(([id]) => clusters.get(id).name).join("; ") || "No theme";

function details(i) {
  const chances = themesOf(i).map(([, chance]) => chance.toFixed(2)).join(", ");
  return [
    data.unfitting[i] && chances && "fits no theme well",
    data.labelled[i] ? "labelled" : chances && `probability ${chances}`,
    `row ${data.row[i] + 2}`,
    data.copies[i] > 1 && `${data.copies[i].toLocaleString("en")} copies`,
  ].filter(Boolean).join(" · ");
}

// The text folded as the search reads it, with the place in the text of each folded character.
function withPlaces(text) {
  const places = [];
  let place = 0;
  for (const letter of text) {
    places.push(...Array(fold(letter).length).fill(place));
    place += letter.length;
  }
  return [fold(text), [...places, place]];
}

// Where the search's terms start and end in a text.
function hitsIn(text) {
  if (!terms.length) return [];
  const [plain, places] = withPlaces(text);
  const hits = plain.matchAll(new RegExp(terms.map(pattern).join("|"), "gu"));
  return [...hits].map((hit) => [places[hit.index], places[hit.index + hit[0].length]]);
}

// A long text's start, or the part around its first hit, without cutting an emoji in two.
function excerpt(text, [first = 0, last = 0] = []) {
  const start = text.length <= EXCERPT || last <= EXCERPT ? 0 : Math.max(0, first - EXCERPT / 4);
  const end = Math.max(start + EXCERPT, last);
  const part = text.slice(start, end).replace(/^\p{Cs}|\p{Cs}$/gu, "");
  return `${start ? "…" : ""}${part}${end < text.length ? "…" : ""}`;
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
  rest.hoverinfo = "skip";
  rest.marker.color = "rgba(128, 140, 155, 0.3)";
  front.marker.color = shown.map(colourOf);
  front.marker.line = { color: themed("--ink"), width: shown.map((i) => (i === clicked ? 2.5 : 0)) };
  if (shown.length <= 300) front.marker.size = 10;
  front.hoverinfo = isTouch ? "skip" : "text";
  front.hovertext = shown.map(
    (i) => `<b>${wrapped(namesOf(i))}</b><br>${wrapped(excerpt(data.text[i]))}<br><i>${wrapped(details(i))}</i>`,
  );
  return [rest, front];
}

function shortened(name) {
  const letters = [...name];
  if (letters.length <= 26) return name;
  const start = letters.slice(0, 26).join("");
  if (/^“.*”$/.test(name)) return `${start.replace(/[\s,.]+\S*$/, "")}…”`; // a typical text keeps its closing mark
  return start.includes(",") ? start.slice(0, start.lastIndexOf(",")) : `${start}…`;
}

// Each cluster's name above its middle, largest first, where there is room. Zooming in makes room for more.
function names([left, right], [bottom, top]) {
  const members = new Map(data.clusters.map((cluster) => [cluster.id, []]));
  for (const i of found.filter(isMapped)) members.get(themesOf(i)[0]?.[0])?.push(i);
  const placed = [];
  for (const [id, indices] of [...members].sort(([a], [b]) => isChosen(b) - isChosen(a))) {
    // Names would cover the hits of a search, and on a phone many dots of the chosen theme.
    if (!indices.length || terms.length || (isTouch && choice.value && !isChosen(id))) continue;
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
    name: String(id), text: escaped(text), x, y, xshift, yshift: 16, showarrow: false,
    font: { size: 11, color: themed(!choice.value || isChosen(id) ? "--ink" : "--muted") }, bgcolor: isTouch ? themed("--card") : `${themed("--card")}cc`,
  }));
}

function draw(keepsZoom = true) {
  const [across, up] = ["xaxis", "yaxis"].map((axis) => [...((keepsZoom && map.layout?.[axis].range) || WHOLE_MAP[axis])]);
  const layout = {
    xaxis: { visible: false, range: across }, yaxis: { visible: false, range: up },
    annotations: names(across, up), margin: { l: 0, r: 0, t: 0, b: 0 }, showlegend: false,
    paper_bgcolor: themed("--card"), plot_bgcolor: "rgba(0, 0, 0, 0)",
    font: { color: themed("--ink"), family: getComputedStyle(document.body).fontFamily },
    hovermode: "closest",
    hoverlabel: { align: "left", bgcolor: themed("--card"), bordercolor: themed("--muted"), font: { color: themed("--ink") } },
    dragmode: map.layout?.dragmode ?? (isTouch ? false : "zoom"), // a finger must still scroll the page
  };
  return Plotly.react(map, traces(), layout, {
    responsive: true, displaylogo: false, displayModeBar: true, typesetMath: false, showTips: false, doubleClick: false,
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
  let done = 0;
  const parts = hitsIn(text).flatMap(([start, end]) => [text.slice(done, start), made("mark", { textContent: text.slice(start, (done = end)) })]);
  return [...parts, text.slice(done)];
}

// Shows a long text in part, with a button that shows it all.
function expandable(paragraph, text, marked = (part) => [part]) {
  const short = excerpt(text, marked === withMarks ? hitsIn(text)[0] : undefined);
  const button = made("button", { type: "button", className: "expand" });
  const show = (isWhole) => {
    Object.assign(button, { textContent: isWhole ? "Show less" : "Show all", ariaExpanded: isWhole, onclick: () => show(!isWhole) });
    words.replaceChildren(...marked(isWhole ? text : short));
  };
  const words = made("span");
  show(false);
  paragraph.replaceChildren(words, ...(short === text ? [] : [" ", button]));
  return paragraph;
}

function listMore() {
  for (const i of matches.slice(results.children.length, results.children.length + PAGE)) {
    const [item, note, dot] = [made("li", { className: i === clicked ? "clicked" : "" }), made("small"), made("span", { className: "dot" })];
    dot.style.background = colourOf(i);
    note.append(dot, `${namesOf(i)} · ${details(i)}`);
    item.append(expandable(made("p", { dir: "auto" }), data.text[i], withMarks), note);
    results.append(item);
  }
  more.hidden = results.children.length >= matches.length;
}

const chanceOfChosen = (i) => data.themes[i].find(([id]) => isChosen(id))?.[1];
const isInChoice = (i) => !choice.value || (choice.value === NO_THEME ? data.unfitting[i] : chanceOfChosen(i) !== undefined);
const state = () => ({ words: search.value, isWhole: whole.checked, theme: choice.value, text: clicked });

function update({ text = null, keepsZoom = true } = {}) {
  clicked = text;
  // Keyboards in other languages, and phones, type other quotation marks.
  terms = [...search.value.matchAll(/["“„«「]([^"“”»」]*[^"“”»」\s])\s*["“”»」](?!\S)|\S+/g)]
    .map(([word, phrase]) => fold(phrase ?? word).trim().replace(/\s+/g, " "))
    .filter(Boolean);
  const wanted = terms.map((term) => new RegExp(pattern(term), "u"));
  found = everyText.filter((i) => wanted.every((term) => term.test(folded[i])));
  // A theme opens with the texts that are surest to be in it.
  const rank = (i) => (i === clicked ? 2 : (chanceOfChosen(i) ?? 0));
  matches = found.filter(isInChoice).sort((a, b) => rank(b) - rank(a));
  const count = matches.reduce((sum, i) => sum + data.copies[i], 0);
  const distinct = count > matches.length ? ` (${matches.length.toLocaleString("en")} distinct)` : "";
  const counted = count ? `${count.toLocaleString("en")} ${count === 1 ? "text" : "texts"}${distinct}` : "No text matches";
  element("status").textContent = counted + (element("sampled") ? " in the sample" : "");
  element("picked").textContent = choice.value && choice.selectedOptions[0].text;
  element("all").hidden = !choice.value;
  explorer.classList.toggle("searching", terms.length > 0);
  results.replaceChildren();
  list.scrollTop = 0;
  listMore();
  history.replaceState(state(), "");
  return draw(keepsZoom);
}

// On a narrow screen the list and the map are not side by side.
function updateInView(options) {
  update(options);
  if (list.offsetLeft === map.offsetLeft) (results.firstChild ?? element("status")).scrollIntoView({ block: "nearest" });
}

function restore({ words, isWhole, theme, text }) {
  [search.value, whole.checked, choice.value] = [words, isWhole, theme];
  return update({ text });
}

// A name under the pointer picks its theme; otherwise the nearest dot that the search found picks its text.
function tap(x, y) {
  const holds = ({ left, right, top, bottom }) => left <= x && x <= right && top <= y && y <= bottom;
  const label = [...map.querySelectorAll(".annotation")].find((one) => holds(one.getBoundingClientRect()));
  if (label) {
    choice.value = map.layout.annotations[label.dataset.index].name;
    return updateInView();
  }
  const box = map.querySelector(".main-svg").getBoundingClientRect();
  const along = (value, [from, to]) => (value - from) / (to - from);
  const distance = (i) => Math.hypot(
    box.left + box.width * along(data.x[i], map.layout.xaxis.range) - x,
    box.bottom - box.height * along(data.y[i], map.layout.yaxis.range) - y,
  );
  const near = (texts) => texts.filter((i) => isMapped(i) && distance(i) <= REACH).sort((a, b) => distance(a) - distance(b))[0];
  const text = near(terms.length ? matches : found);
  if (text === undefined) return;
  if (!terms.length && !(choice.value && isInChoice(text))) choice.value = themesOf(text)[0]?.[0] ?? NO_THEME;
  updateInView({ text });
}

// Plotly's own click fires twice for one tap, the second time on the map that the first has redrawn.
const isOnPlot = (event) => !event.target.closest(".modebar");
map.addEventListener("pointerdown", (down) => {
  if (down.button || !isOnPlot(down)) return;
  onpointerup = ({ clientX, clientY }) => {
    onpointerup = null;
    if (Math.hypot(clientX - down.clientX, clientY - down.clientY) < 8) setTimeout(tap, 0, clientX, clientY);
  };
}, true);
map.addEventListener("pointercancel", () => (onpointerup = null));
map.addEventListener("touchend", (event) => isOnPlot(event) && event.cancelable && event.preventDefault(), true);

for (const { id, name } of data.clusters) choice.add(new Option(name, id));
if (data.unfitting.includes(1)) choice.add(new Option("Texts that fit no theme", NO_THEME));
let typing;
search.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(updateInView, 150);
});
whole.addEventListener("change", () => updateInView());
choice.addEventListener("change", () => updateInView({ keepsZoom: false }));
element("all").addEventListener("click", () => {
  choice.value = "";
  update({ keepsZoom: false });
});
more.addEventListener("click", listMore);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw());

// Every jump is a step in the history, also one to the address that is already shown, so Back undoes it.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  history.replaceState({ ...state(), top: scrollY }, "");
  history.pushState(state(), "", link.hash);
  const { cluster } = link.dataset;
  if (cluster) {
    [search.value, choice.value] = ["", cluster];
    update({ keepsZoom: false });
  }
  const target = cluster ? (list.offsetLeft === map.offsetLeft ? list : explorer) : document.querySelector(link.hash);
  document.querySelector(".target")?.classList.remove("target");
  target.classList.add("target");
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
});
addEventListener("popstate", (event) => {
  const { top, ...shown } = event.state ?? state();
  if (JSON.stringify(shown) !== JSON.stringify(state())) restore(shown);
  // Chromium may go to the address's section, not to where the reader was.
  if (top !== undefined) setTimeout(() => scrollTo({ top }));
});

// A table that is wider than the screen opens at the column that a finding cites.
for (const cited of document.querySelectorAll(".scroll thead .cited")) {
  const frame = cited.closest(".scroll");
  new ResizeObserver(() => {
    const [column, names, edge] = [cited, cited.parentElement.cells[0], frame].map((one) => one.getBoundingClientRect());
    if (column.right > edge.right) frame.scrollLeft += column.left - names.right;
  }).observe(frame);
}

// Paper cannot unfold a section, and is narrower than the screen for which the map was drawn.
addEventListener("beforeprint", () => {
  const closed = [...document.querySelectorAll("details:not([open])")];
  const drawings = [...map.querySelectorAll(".main-svg")];
  for (const one of closed) one.open = true;
  for (const one of drawings) one.setAttribute("viewBox", `0 0 ${one.getAttribute("width")} ${one.getAttribute("height")}`);
  onafterprint = () => {
    for (const one of closed) one.open = false;
    for (const one of drawings) one.removeAttribute("viewBox");
  };
});

for (const quote of document.querySelectorAll(".quote")) expandable(quote, quote.textContent);
for (const one of [explorer, ...document.querySelectorAll("a[data-cluster]")]) one.hidden = false;
restore(history.state ?? state()).then(() => {
  map.on("plotly_relayout", (change) => {
    if (!("annotations" in change)) Plotly.relayout(map, { annotations: names(map.layout.xaxis.range, map.layout.yaxis.range) });
  });
});
