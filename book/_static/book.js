// The layout decisions that a style sheet cannot make, because they depend on the content.
addEventListener("DOMContentLoaded", () => {
  // pandas aligns every column to the right, which suits numbers only.
  for (const table of document.querySelectorAll(".cell_output table")) {
    const rows = [...table.rows].map((row) => [...row.cells].reverse());
    const body = rows.slice(table.tHead?.rows.length ?? 0);
    const isProse = (cell) => cell && /\p{L}{2}/u.test(cell.textContent) && cell.textContent !== "NaN";
    const proseColumns = (body[0] ?? []).map(
      (_, column) => body.filter((row) => isProse(row[column])).length > body.length / 2,
    );
    for (const row of rows) row.forEach((cell, column) => cell.classList.toggle("prose", !!proseColumns[column]));
  }
  for (const cell of document.querySelectorAll(".bd-article td")) {
    cell.classList.toggle("long", cell.textContent.length > 40);
    cell.classList.toggle("number", cell.textContent.length <= 20 && !/\p{L}/u.test(cell.textContent));
  }

  // On a phone a figure is small, so a tap opens it at full size.
  for (const image of document.querySelectorAll(".cell_output img")) {
    image.addEventListener("click", () => location.assign(image.src));
  }
});

// MathJax does not break a formula. One that is too wide shrinks while it stays legible, and then scrolls.
const SMALLEST_SCALE = 0.75;

// An inline element, such as a paragraph in a card, has no width of its own.
function roomFor(formula) {
  let box = formula.querySelector(".eqno ~ mjx-container") ?? formula.closest("div, p, li, dd");
  while (getComputedStyle(box).display === "inline") box = box.parentElement;
  return box.clientWidth;
}

function fitFormulas(formulas) {
  const scales = formulas.map((formula) => {
    const { width } = formula.querySelector("mjx-math").getBoundingClientRect();
    // A paragraph in a table's cell may be exactly as wide as its formula.
    return Math.round(width) <= roomFor(formula) ? 1 : (roomFor(formula) - 2) / width;
  });
  formulas.forEach((formula, index) => {
    if (scales[index] < 1) formula.style.fontSize = `${Math.max(scales[index], SMALLEST_SCALE)}em`;
    formula.classList.toggle("too-wide", scales[index] < SMALLEST_SCALE);
  });
}

// A table of sentences that is too wide shows each row as a card. One of numbers is read down its columns, so it
// scrolls, and gets the formulas' dotted edge because a phone shows no scroll bar.
function fitTables() {
  for (const table of document.querySelectorAll(".bd-article table")) {
    const scroller = table.closest(".pst-scrollable-table-container, .text_html");
    if (!scroller) continue;
    const isTooWide = () => table.offsetWidth > scroller.offsetWidth + 1;
    table.classList.remove("cards");
    scroller.classList.remove("too-wide");
    if (isTooWide() && isOfSentences(table)) showAsCards(table);
    scroller.classList.toggle("too-wide", isTooWide());
  }
}

function isOfSentences(table) {
  if (!table.tHead || table.querySelector("[rowspan], [colspan]")) return false;
  const rows = [...table.tBodies[0].rows];
  const endsInWords = rows.filter((row) => /\p{L}{2}/u.test(row.lastElementChild.textContent.replace("NaN", "")));
  return endsInWords.length > rows.length / 2 || table.querySelector("td.long:not(:first-child)") !== null;
}

function showAsCards(table) {
  const headings = table.tHead.rows[0].cells;
  for (const cell of table.querySelectorAll("tbody td:not(:first-child, :has(> .column-name))")) {
    const name = Object.assign(document.createElement("span"), { className: "column-name" });
    name.append(...headings[cell.cellIndex].cloneNode(true).childNodes);
    cell.prepend(name);
  }
  table.classList.add("cards");
}

// Each pass starts from the formulas' full size, so that the layout depends on the width and not on earlier widths.
function fitPage() {
  for (const formula of document.querySelectorAll(".math")) {
    formula.style.fontSize = "";
    formula.classList.remove("too-wide");
  }
  fitTables();
  fitFormulas([...document.querySelectorAll(".math:has(> mjx-container)")]);
}
addEventListener("load", () => Promise.resolve(window.MathJax?.startup?.promise).then(fitPage));
addEventListener("resize", fitPage);
addEventListener("toggle", fitPage, true);

// A link to a section of the same page loads nothing, so the theme would leave its drawer open over that section.
addEventListener("click", (event) => event.target.closest("dialog a[href]")?.closest("dialog").close(), true);
