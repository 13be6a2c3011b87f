// The review widget. The kernel sends `state`, with the next few cards, so that no key waits for a reply.
// Users' words reach the page only as text nodes and property values.

const TABS = { labels: "Label", themes: "Themes", audit: "Audit" };
const DIGITS = "1234567890";
const POLL_MS = 400;
const PATIENCE_MS = 3000;

function h(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

const newId = () => `${Date.now()} ${Math.random()}`;
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

function button(name, onclick, { key, ...properties } = {}) {
  return h("button", { type: "button", onclick, ...properties }, name, key && h("kbd", { ariaHidden: "true" }, key));
}

class Review {
  unanswered = []; // the messages that the kernel has not answered yet
  ticks = new Map(); // by tab and row. Kept, so that learning never changes a card on show, and undo brings it back.
  visited = []; // the tab of each step that can be undone

  constructor(model, el) {
    this.model = model;
    this.state = model.get("state");
    const { n_audited, n_drawn } = this.state;
    this.tab = n_audited > 0 && n_audited < n_drawn ? "audit" : "labels";
    this.header = h("header");
    this.alert = h("p", { className: "alert", role: "alert" });
    this.body = h("div", { className: "body" });
    this.result = h("div", { className: "result" });
    this.status = h("p", { className: "status", role: "status" });
    this.root = h(
      "div",
      { className: "shorttext-review tex2jax_ignore mathjax_ignore", tabIndex: 0, role: "group", ariaLabel: "Review" },
      this.header, this.alert, this.body, this.result, this.status,
    );
    // Otherwise the notebook takes the keys: in JupyterLab, "1" turns the cell into a heading.
    this.root.dataset.lmSuppressShortcuts = "true";
    this.root.addEventListener("keydown", (event) => this.onKey(event));
    el.append(this.root);
    this.draw();
  }

  get cards() {
    const isSent = (card) => this.unanswered.some((sent) => sent.sheet === this.tab && sent.row === card.row);
    // After an undo or an edit, only the kernel knows which card is next.
    const isKnown = this.unanswered.every((sent) => sent.action === "label");
    return isKnown ? (this.state.cards[this.tab] ?? []).filter((card) => !isSent(card)) : [];
  }

  get names() {
    return this.state.themes.map((theme) => theme.name);
  }

  get ticked() {
    const [card] = this.cards;
    const key = `${this.tab} ${card.row}`;
    if (!this.ticks.has(key)) this.ticks.set(key, new Set(card.names));
    return this.ticks.get(key);
  }

  send(message) {
    const sent = { ...message, id: newId() };
    this.unanswered.push({ ...sent, at: Date.now() });
    if (message.action !== "undo") this.visited.push(this.tab);
    this.draw();
    this.root.focus({ preventScroll: true });
    this.model.send(sent);
  }

  receive() {
    const before = JSON.stringify(this.names);
    this.state = this.model.get("state");
    const answered = this.unanswered.splice(0, this.unanswered.findIndex((sent) => sent.id === this.state.answers) + 1);
    if (this.state.error && answered.length && answered.at(-1).action !== "undo") this.visited.pop();
    if (before !== JSON.stringify(this.names)) this.ticks.clear();
    this.draw();
  }

  // Colab drops what a kernel sends of its own accord, so the page asks whether learning has ended.
  tick() {
    if (this.unanswered.length) this.drawFrame();
    else if (this.state.is_learning && this.polled !== this.state) {
      this.polled = this.state;
      this.model.send({ action: "poll", id: newId() });
    }
  }

  label(isSkipped) {
    if (!this.cards.length) return;
    const names = isSkipped ? null : this.names.filter((name) => this.ticked.has(name));
    this.send({ action: "label", sheet: this.tab, row: this.cards[0].row, names });
  }

  undo() {
    if (!this.state.can_undo && !this.unanswered.length) return;
    this.tab = this.visited.pop() ?? this.tab;
    this.send({ action: "undo" });
  }

  edit(call, ...values) {
    this.send({ action: "edit", call, values });
  }

  toggle(name) {
    if (name === undefined || !this.cards.length) return;
    const wasTicked = this.ticked.delete(name);
    if (!this.state.multi_label) this.ticked.clear();
    // With one theme a text, a theme's key always means that theme, even if it was the suggestion.
    if (!wasTicked || !this.state.multi_label) this.ticked.add(name);
    this.drawTicks();
  }

  clear() {
    if (!this.cards.length) return;
    this.ticked.clear();
    this.drawTicks();
  }

  onKey(event) {
    if (event.key === "Tab") return;
    event.stopPropagation();
    const isTyping = event.target.matches("input[type=text]");
    const isPressing = event.target.matches("button") && ["Enter", " "].includes(event.key);
    const isRunningCell = event.shiftKey && event.key === "Enter"; // a notebook user's habit, which accepts nothing
    if (isTyping || isPressing || isRunningCell || event.ctrlKey || event.metaKey || event.altKey) return;
    const digit = DIGITS.indexOf(event.code.match(/^(?:Digit|Numpad)(\d)$/)?.[1] ?? event.key);
    const onCard = {
      enter: () => this.label(false),
      s: () => this.label(true),
      n: () => this.clear(),
      "/": () => this.body.querySelector(".find")?.focus(),
    };
    const actions = { u: () => this.undo(), ...(this.tab === "themes" ? {} : onCard) };
    const action = actions[event.key.toLowerCase()] ?? (digit >= 0 && (() => this.toggle(this.names[digit])));
    if (!action) return;
    event.preventDefault();
    if (!event.repeat) action(); // a key held down must not accept texts that nobody read
  }

  draw() {
    const hadFocus = this.root.matches(":focus-within");
    this.drawFrame();
    // The body is redrawn only for another card or other themes, so that what is being typed stays.
    const shown = JSON.stringify([this.tab, this.cards[0]?.row ?? this.unanswered.length, this.names]);
    if (shown !== this.shown) this.body.replaceChildren(...(this.tab === "themes" ? this.editor() : this.card()));
    this.shown = shown;
    this.body.querySelectorAll(".size").forEach((size, place) => {
      const theme = this.state.themes[place];
      size.textContent = this.tab === "themes" ? `${counted(theme.size, "row")}, ${theme.n_labels} labelled` : theme.size;
    });
    this.drawTicks();
    this.result.replaceChildren(...(this.tab === "audit" && !this.cards.length ? this.shares() : []));
    if (hadFocus && !this.root.matches(":focus-within")) this.root.focus({ preventScroll: true });
  }

  drawFrame() {
    const { n_labelled, n_audited, n_drawn, is_learning, error, path } = this.state;
    if (!this.header.children.length) {
      const open = (tab) => () => {
        this.tab = tab;
        this.draw();
        this.root.focus({ preventScroll: true });
      };
      this.header.append(
        h("nav", {}, ...Object.entries(TABS).map(([tab, name]) => button(name, open(tab), { value: tab }))),
        h("span", { className: "count" }),
        button("Undo", () => this.undo(), { key: "U", className: "undo" }),
      );
    }
    for (const tab of this.header.querySelectorAll("nav button")) tab.ariaPressed = tab.value === this.tab;
    this.header.querySelector(".undo").disabled = !this.state.can_undo;
    this.header.querySelector(".count").textContent = `${n_labelled} labelled · ${n_audited} of ${n_drawn} audited`;

    const unsaved = this.unanswered.filter((sent) => sent.action === "label");
    this.alert.textContent =
      unsaved.length && Date.now() - unsaved[0].at > PATIENCE_MS
        ? `${counted(unsaved.length, "label")} not saved yet: the kernel is busy or has stopped. After a restart, run the cell again.`
        : error;
    this.status.textContent = this.unanswered.length ? "Saving…" : `Saved in ${path}.${is_learning ? " Learning…" : ""}`;
  }

  drawTicks() {
    if (!this.cards.length) return;
    for (const box of this.body.querySelectorAll(".choices input")) box.checked = this.ticked.has(box.value);
    const names = this.names.filter((name) => this.ticked.has(name));
    const chips = names.map((name) => h("bdi", {}, name));
    this.body.querySelector(".chosen").replaceChildren(...(chips.length ? chips : ["No theme"]));
  }

  card() {
    if (!this.cards.length) {
      const done = this.tab === "audit" ? "The audit is complete." : "No response is left to label.";
      return [h("p", { className: "hint" }, this.unanswered.length ? "Waiting for the kernel…" : done)];
    }
    const choices = this.state.themes.map(({ name, description }, place) =>
      h(
        "label",
        { title: description },
        h("input", {
          type: "checkbox",
          value: name,
          onchange: () => (this.state.multi_label || !this.ticked.has(name) ? this.toggle(name) : this.clear()),
        }),
        h("kbd", { ariaHidden: "true" }, DIGITS[place]),
        h("bdi", {}, name),
        this.tab === "labels" && h("span", { className: "size", title: "Rows with this theme" }),
      ),
    );
    const find = h("input", { type: "text", className: "find", placeholder: "Find a theme ( / )", ariaLabel: "Find a theme" });
    const matches = () => this.names.filter((name) => folded(name).includes(folded(find.value.trim())));
    const best = () => matches().sort((a, b) => a.length - b.length).find((name) => folded(name).startsWith(folded(find.value.trim()))) ?? matches()[0];
    find.oninput = () =>
      choices.forEach((choice, place) => {
        choice.hidden = !matches().includes(this.names[place]);
        choice.classList.toggle("best", Boolean(find.value.trim()) && this.names[place] === best());
      });
    find.onkeydown = (event) => {
      if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
      if (event.key === "Enter" && !matches().length) return;
      if (event.key === "Enter" && find.value.trim()) this.toggle(best());
      find.value = "";
      find.oninput();
      this.root.focus({ preventScroll: true });
    };
    const hint =
      this.tab === "audit"
        ? "This is a random row, and the model's guess is hidden. Your label checks the model, which does not learn from it."
        : "The model's suggestion is ticked. Change it if it is wrong, and accept.";
    return [
      h("p", { className: "hint" }, hint),
      h("blockquote", { dir: "auto", ariaLive: "polite" }, this.cards[0].text),
      h("p", { className: "chosen" }),
      h(
        "div",
        { className: "actions" },
        button("Accept", () => this.label(false), { key: "Enter", className: "main" }),
        button("Skip", () => this.label(true), { key: "S" }),
        button("No theme", () => (this.clear(), this.root.focus({ preventScroll: true })), { key: "N" }),
        find,
      ),
      h("div", { className: "choices" }, ...choices),
    ];
  }

  editor() {
    const field = (ariaLabel, properties) => h("input", { type: "text", dir: "auto", ariaLabel, ...properties });
    const form = (submit, ...children) => h("form", { onsubmit: (event) => (event.preventDefault(), submit()) }, ...children);
    const selected = () => [...this.body.querySelectorAll("input:checked")].map((box) => box.value);
    const merged = field("Name of the merged theme", { placeholder: "Name of the merged theme" });
    const merge = h("button", { disabled: true }, "Merge the ticked themes");
    const rows = this.names.map((name) => {
      const rename = h("button", { hidden: true, className: "main" }, "Rename");
      const typed = field(`Name of ${name}`, { value: name, required: true, oninput: () => (rename.hidden = typed.value === name) });
      return form(
        () => typed.value.trim() !== name && this.edit("rename_themes", { [name]: typed.value.trim() }),
        h("input", { type: "checkbox", value: name, ariaLabel: `Merge ${name}`, onchange: () => (merge.disabled = selected().length < 2) }),
        typed,
        rename,
        h("span", { className: "size" }),
        button("Split", () => this.edit("split_theme", name), { ariaLabel: `Split ${name}` }),
        button("Drop", () => this.edit("drop_theme", name), { ariaLabel: `Drop ${name}` }),
      );
    });
    const name = field("New theme", { placeholder: "New theme", required: true });
    const description = field("Its description", { placeholder: "Its description (optional)" });
    return [
      h("p", { className: "hint" }, "Type over a name to rename it. Undo takes back any change."),
      ...rows,
      h("hr"),
      this.state.n_audited > 0 && h("p", { className: "hint" }, "The rows audited so far will lack a theme that is added now, so its share will come out too low."),
      form(() => this.edit("merge_themes", selected(), merged.value.trim() || null), merged, merge),
      form(() => this.edit("add_theme", name.value.trim(), description.value.trim()), name, description, h("button", {}, "Add")),
    ].filter(Boolean);
  }

  shares() {
    const { shares, notes, is_learning } = this.state;
    if (is_learning || this.unanswered.length || !shares.length) return [];
    const row = (tag, cells) => h("tr", {}, ...cells.map((cell) => h(tag, {}, cell)));
    const rows = shares.map(([name, share, low, high]) => row("td", [name, percent(share), `${percent(low)} to ${percent(high)}`]));
    return [...notes.map((note) => h("p", {}, note)), h("table", {}, row("th", ["Theme", "Share", "95% interval"]), ...rows)];
  }
}

export default {
  render({ model, el }) {
    const review = new Review(model, el);
    model.on("change:state", () => review.receive());
    const timer = setInterval(() => review.tick(), POLL_MS);
    return () => clearInterval(timer);
  },
};
