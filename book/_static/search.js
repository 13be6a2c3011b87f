// The search: ranking the sections that book/sections.py lists, and opening a page at the passage that was found.
// Stemmer and stopwords are Sphinx's, from language_data.js.
(() => {
  const PASSAGES = "p, pre, tr, dt";
  const UNSEARCHED = ".set-up, .tag_set-up, .toctree-wrapper, .headerlink, div.math, script, style, svg";
  const WORD = /[\p{L}\p{N}]+/gu;
  const FORMULA = /(\\\(.*?\\\))/;
  const GLOSSARY = "glossary.html";
  const EXCERPT_WORDS = 36;
  // Sections that lack a term fill a list that would be shorter than FEWEST.
  const [FEWEST, MOST] = [10, 50];

  const stems = new Map();
  function stem(word) {
    if (!stems.has(word)) {
      const plain = word.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
      // The book spells "normalise", and the stemmer knows "normalize". It also leaves "installation" as "instal".
      const american = plain.replace(/(?<=...)is(e[drs]?|ing|ations?)$/, "iz$1").replace(/(?<=...)our(?=s?$)/, "or");
      stems.set(word, new Stemmer().stemWord(american));
    }
    return stems.get(word);
  }
  const stemsOf = (text) => (text.match(WORD) ?? []).map(stem);
  const outsideFormulas = (text) => text.split(FORMULA).filter((_, index) => index % 2 === 0).join(" ");

  function termsOf(query) {
    const words = query.toLowerCase().replace(/['’]s\b/g, "").match(WORD) ?? [];
    const telling = words.filter((word) => !stopwords.includes(word) && !["how", "what", "do", "i"].includes(word));
    return [...new Set((telling.length ? telling : words).map(stem))];
  }

  // A word that only begins with a term counts for less, so that "sinkh" finds Sinkhorn.
  const match = (word, term) => (word === term ? 1 : term.length > 3 && word.startsWith(term) ? 0.3 : 0);
  const count = (words, term) => words.reduce((sum, word) => sum + match(word, term), 0);
  const isWanted = (word, terms) => terms.some((term) => match(stem(word), term));

  // The first passage with the most terms. Prose wins a tie with code.
  function bestPassage(passages, terms) {
    const scores = passages.map(({ text, isCode }) => {
      const words = stemsOf(outsideFormulas(text));
      return terms.filter((term) => count(words, term)).length * (isCode ? 0.9 : 1);
    });
    const best = Math.max(0, ...scores);
    return best ? passages[scores.indexOf(best)] : undefined;
  }

  // The glossary's entry with the shortest name that begins with the terms. A heading may list several names.
  function definitionOf(terms) {
    const names = SECTIONS.filter((section) => section.page === GLOSSARY && section.title !== section.pageTitle)
      .flatMap((section) => section.title.split(",").map((name) => ({ section, name, words: termsOf(name) })))
      .filter(({ words }) => terms.every((term, index) => words[index] === term));
    return names.sort((a, b) => a.name.trim().length - b.name.trim().length)[0]?.section;
  }

  // BM25, with a section's title counting most and its code least. A definition comes first, and then the sections
  // with every term.
  function rank(terms) {
    const read = SECTIONS.map((section) => {
      const [title, pageTitle, prose, code] = [[section.title], [section.pageTitle], section.prose, section.code].map(
        (texts) => stemsOf(texts.map(outsideFormulas).join(" ")),
      );
      const inText = terms.map((term) => count(prose, term) + 0.2 * count(code, term));
      const inTitle = terms.map((term) => Math.min(1, count(title, term)));
      const inPageTitle = terms.map((term) => Math.min(1, count(pageTitle, term)));
      return { section, inText, inTitle, inPageTitle, titleLength: title.length, length: prose.length };
    });
    const has = (each, index) => each.inText[index] + each.inTitle[index] > 0;
    const meanLength = read.reduce((sum, each) => sum + each.length, 0) / read.length;
    const rarity = terms.map((_, index) => Math.log(1 + read.length / (1 + read.filter((each) => has(each, index)).length)));
    const definition = definitionOf(terms);
    for (const each of read) {
      const damping = 1.2 * (0.5 + (0.5 * each.length) / meanLength);
      each.covered = terms.filter((_, index) => has(each, index)).length;
      each.score = terms.reduce((sum, _, index) => {
        const inText = each.inText[index] / (each.inText[index] + damping);
        const inTitle = each.inTitle[index] * (0.6 + 1 / Math.max(1, each.titleLength));
        return sum + rarity[index] * (inText + inTitle + 0.2 * each.inPageTitle[index]);
      }, 0);
      if (each.section === definition) each.score = Infinity;
    }
    const found = read.filter((each) => each.covered).sort((a, b) => b.covered - a.covered || b.score - a.score);
    const whole = found.filter((each) => each.covered === terms.length).length;
    return { shown: found.slice(0, Math.min(MOST, Math.max(whole, FEWEST))).map((each) => each.section), whole };
  }

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function markWords(root, terms) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    const texts = [];
    while (walker.nextNode()) texts.push(walker.currentNode);
    for (const text of texts.filter((each) => !each.parentElement.closest(`.math, ${UNSEARCHED}`))) {
      for (const found of [...text.data.matchAll(WORD)].filter(([word]) => isWanted(word, terms)).reverse()) {
        const range = new Range();
        range.setStart(text, found.index);
        range.setEnd(text, found.index + found[0].length);
        range.surroundContents(element("mark", { className: "found" }));
      }
    }
  }

  function withFormulas(text) {
    return text.split(FORMULA).map((part, index) =>
      index % 2 ? element("span", { className: "math" }, MathJax.tex2chtml(part.slice(2, -2), { display: false })) : part,
    );
  }

  function excerpt(section, terms) {
    if (section.page === GLOSSARY) return element("p", { className: "excerpt" }, ...withFormulas(section.prose[0] ?? ""));
    const passages = [...section.prose.map((text) => ({ text })), ...section.code.map((text) => ({ text, isCode: true }))];
    // An opening sentence says more than code that only repeats the title's words.
    const best = bestPassage(passages, terms);
    const titleSaysIt = best?.isCode && !bestPassage([{ text: section.title }, best], terms).isCode;
    const { text, isCode } = (titleSaysIt ? passages[0] : (best ?? passages[0])) ?? { text: "" };
    const words = text.match(/(?:\\\(.*?\\\)|\S)+/g) ?? [];
    const first = words.findIndex((word) => outsideFormulas(word).match(WORD)?.some((each) => isWanted(each, terms)));
    const start = Math.max(0, Math.min(first - EXCERPT_WORDS / 3, words.length - EXCERPT_WORDS));
    const end = start + EXCERPT_WORDS;
    const shown = `${start ? "… " : ""}${words.slice(start, end).join(" ")}${end < words.length ? " …" : ""}`;
    return element("p", { className: "excerpt" }, ...(isCode ? [element("code", {}, shown)] : withFormulas(shown)));
  }

  async function showResults(list, query) {
    for (const field of document.querySelectorAll("input[name=q]")) field.value = query;
    const terms = termsOf(query);
    if (!terms.length) return document.querySelector(".bd-search-container input").focus();
    await MathJax.startup.promise;
    const { shown, whole } = rank(terms);
    for (const section of shown) {
      const href = `${section.page}?${new URLSearchParams({ find: query })}#${section.anchor}`;
      const place = section.title === section.pageTitle ? [] : [element("small", {}, section.pageTitle)];
      const result = element("li", {}, element("a", { href }, ...withFormulas(section.title)), ...place, excerpt(section, terms));
      markWords(result, terms);
      list.append(result);
    }
    MathJax.startup.document.reset().updateDocument();
    const number = whole ? `Found in ${whole} ${whole === 1 ? "section" : "sections"}.` : "No section has every word.";
    const rest = whole > MOST ? ` The best ${MOST} are shown.` : shown.length > whole ? " The others below have some of the words." : "";
    document.getElementById("search-status").textContent = shown.length
      ? number + rest
      : `Nothing was found for “${query}”. Try fewer words, or the start of one.`;
  }

  // Runs before MathJax has replaced the formulas, so that the passages read as they do in the index.
  function openAtPassage(query) {
    const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
    const section = target?.closest("section, dl.py");
    if (!section) return;
    const terms = termsOf(query);
    const passages = [...section.querySelectorAll(PASSAGES)]
      .filter((each) => each.closest("section, dl.py") === section)
      .filter((each) => !each.closest(UNSEARCHED) && !each.parentElement.closest("tr"))
      .map((node) => ({ node, text: node.textContent, isCode: node.matches("pre, dt.sig") }));
    const title = { node: target, text: target.matches("dt") ? target.id : target.querySelector("h1, h2, h3, h4, h5, h6").textContent };
    const { node } = bestPassage([title, ...passages], terms) ?? title;
    markWords(document.querySelector(".bd-article"), terms);
    for (let fold = node.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;

    // Formulas and pictures change the page's height as they arrive, so the scroll waits for them.
    addEventListener("load", async () => {
      await window.MathJax?.startup?.promise;
      await document.fonts.ready;
      if (performance.getEntriesByType("navigation")[0].type !== "navigate") return;
      const room = innerHeight / 4;
      const top = (each) => each.getBoundingClientRect().top;
      const mark = node.querySelector("mark.found") ?? node;
      const start = [target, node, mark].find((each) => top(mark) - top(each) < innerHeight / 2);
      scrollBy({ top: top(start) - room, behavior: "instant" });
      mark.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
    });
  }

  addEventListener("DOMContentLoaded", () => {
    const parameters = new URLSearchParams(location.search);
    const list = document.getElementById("search-results");
    if (list) showResults(list, parameters.get("q") ?? "");
    else if (parameters.has("find")) openAtPassage(parameters.get("find"));
  });
})();
