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
  }

  // On a phone a figure is small, so a tap opens it at full size.
  for (const image of document.querySelectorAll(".cell_output img")) {
    image.addEventListener("click", () => location.assign(image.src));
  }
});

// MathJax does not break an inline formula, so one that is wider than its paragraph has to scroll.
function markWideFormulas() {
  for (const formula of document.querySelectorAll("span.math > mjx-container")) {
    const room = formula.closest("p, li, dd")?.clientWidth ?? Infinity;
    formula.parentElement.classList.toggle("too-wide", formula.getBoundingClientRect().width > room);
  }
}
addEventListener("load", () => window.MathJax?.startup?.promise.then(markWideFormulas));
addEventListener("resize", markWideFormulas);
addEventListener("toggle", markWideFormulas, true);
