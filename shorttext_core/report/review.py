"""The kernel's half of the review widget. It saves each label at once, and learns on another thread."""

import copy
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .._checks import check_choice, check_integer, optional_import
from .._inputs import TextWarning, as_texts
from ..themes import audit
from ..themes.model import ThemeModel
from ..themes.names import theme_key
from .review_files import Labels, ReviewFiles, Work
from .wording import some

with optional_import("anywidget", "review"):
    import anywidget
    import traitlets

_BATCH = 10
_EDITS = ("rename_themes", "merge_themes", "split_theme", "add_theme", "drop_theme")

# The learner's thread would repeat, under any cell, what was said of the texts when the widget opened.
warnings.filterwarnings("ignore", category=TextWarning, module="concurrent.futures")


def _given(labels: Labels) -> set[str]:
    return {text for text, names in labels.items() if names is not None}


def _in_todays_names(labels: Labels, model: ThemeModel) -> Labels:
    """After renames and merges, and without the themes that were dropped."""
    ids = model.former_names_ | dict(zip(model.themes_, model.theme_ids_, strict=True))
    id_of, themes = {theme_key(name): ids[name] for name in ids}, model.themes_
    if unknown := {name for names in labels.values() for name in names or () if theme_key(name) not in id_of}:
        raise ValueError(
            f"The labels name {some(sorted(unknown))}, which the model lacks. Add them, or pass another path."
        )
    meant = {text: {id_of[theme_key(name)] for name in names or ()} for text, names in labels.items()}
    return {text: labels[text] and [name for name in themes if ids[name] in meant[text]] for text in labels}


class Review(anywidget.AnyWidget):
    """What ``ThemeModel.review`` returns. It teaches that model, and is not made directly."""

    _esm = (Path(__file__).with_name("assets") / "review.js").read_text(encoding="utf-8")
    _css = (Path(__file__).with_name("assets") / "review.css").read_text(encoding="utf-8")
    state = traitlets.Dict().tag(sync=True)

    def __init__(self, model: ThemeModel, X: Any, path: Path, n_audited: int, embeddings: Any) -> None:
        check_integer("n_audited", n_audited, 1)
        self._model, self._n_audited, self._embeddings = model, n_audited, embeddings
        self._files = files = ReviewFiles(path, as_texts(X))
        self._texts, self._row_of = files.texts, {text: row for row, text in enumerate(files.texts)}
        labels, audited, edits = files.read()
        draft, given = self._draft(), _given(labels)
        for edit in edits if edits and draft.themes_ != edits[-1]["after"] else ():
            if draft.themes_ == edit["before"]:
                then = {text: names for text, names in edit["labels"].items() if text in given}
                self._edit(self._teach(draft, then), edit["call"], edit["values"])
                # A name that the model made up may come out differently the second time.
                pairs = zip(draft.themes_, edit["after"], strict=True)
                draft.rename_themes({now: stored for now, stored in pairs if now != stored})
        self._work = Work(_in_todays_names(labels, draft), _in_todays_names(audited, draft), edits)
        self._adopt(draft)
        self._asked, self._history = list[int](), list[tuple[Work, ThemeModel | None]]()
        self._learnt, self._learner = Labels(), ThreadPoolExecutor(1)
        self._learn()
        self._learning = self._learner.submit(self._learn)
        super().__init__(state=self._state())
        self.on_msg(lambda _, message, buffers: self._receive(message))

    def wait(self) -> ThemeModel:
        """The model, once it has learnt from every label so far."""
        self._learning.result()
        return self._model

    @property
    def audited(self) -> dict[int, list[str] | None]:
        """The audit as ``ThemeModel.shares`` takes it."""
        return self._audited(self._work)

    def _audited(self, work: Work) -> dict[int, list[str] | None]:
        """With any rows of an earlier draw first, such as a larger one."""
        drawn = {self._texts[row] for row in self._drawn}
        earlier = [self._row_of[text] for text in work.audit if text not in drawn]
        return {row: work.audit.get(self._texts[row]) for row in earlier + self._drawn}

    def _draft(self) -> ThemeModel:
        return copy.copy(self._model).set_params(verbose=False)

    def _adopt(self, draft: ThemeModel) -> None:
        self._model.__dict__.update(vars(draft), verbose=self._model.verbose)

    def _teach(self, draft: ThemeModel, labels: Labels) -> ThemeModel:
        # Given embeddings cover only these texts.
        examples = {t: names for t, names in labels.items() if t in self._row_of or self._embeddings is None}
        return draft.update(self._texts, examples=examples, embeddings=self._embeddings)

    def _edit(self, draft: ThemeModel, call: str, values: list[Any]) -> None:
        check_choice("An edit", call, _EDITS)
        where = {"X": self._texts, "embeddings": self._embeddings} if call == "split_theme" else {}
        getattr(draft, call)(*values, **where)

    def _learn(self) -> None:
        """Bring the model, the audit's draw and the questions up to the latest work."""
        if (work := self._work).labels is self._learnt:
            return
        undone = list(_given(self._learnt) - _given(work.labels))
        draft = self._teach(self._draft().forget(undone) if undone else self._draft(), work.labels)
        self._adopt(draft)
        described = draft.describe(self._texts, embeddings=self._embeddings)
        self._drawn = audit.audit_rows(described, self._n_audited, random_state=0).tolist()
        self._described, self._learnt = described, work.labels
        if len(self._unseen(self._asked)) < _BATCH:
            # The model knows nothing of rows that were skipped or audited, and may ask for them again.
            passed_over = len(work.labels) - len(_given(work.labels)) + len(work.audit)
            fresh = described.questions(2 * _BATCH + min(passed_over, 5 * _BATCH)).tolist()
            self._asked += self._unseen([row for row in fresh if row not in self._asked])[:_BATCH]

    def _unseen(self, rows: list[int]) -> list[int]:
        """One row for each text that is neither labelled, skipped nor audited, even as a copy."""
        places, done = self._described.positions, self._work.labels.keys() | self._work.audit.keys()
        seen = {places[self._row_of[text]] for text in done if text in self._row_of}
        firsts: dict[int, int] = {}
        for row in rows:
            firsts.setdefault(places[row], row)
        return [row for place, row in firsts.items() if place not in seen]

    def _state(self, answers: str = "", error: str = "") -> dict[str, Any]:
        is_learning = not self._learning.done()
        described, work, themes = self._described, self._work, self._described.themes
        if len(self._unseen(self._asked)) < 3:
            # The user is ahead of the learner, and gets random rows meanwhile.
            spare = audit.audit_rows(described, _BATCH + len(work.labels) + len(work.audit), 1).tolist()
            self._asked += self._unseen([row for row in spare if row not in self._asked])[:3]
        to_audit = {self._texts[row]: row for row in self._drawn if self._texts[row] not in work.audit}
        cards = {
            "labels": [
                (row, themes["name"][described.assigned[row]].tolist()) for row in self._unseen(self._asked)
            ],
            "audit": [(row, []) for text, row in to_audit.items() if work.labels.get(text) is None][:_BATCH],
        }
        result = audit.check(described, self.audited) if work.audit and not cards["audit"] else None
        return {
            "answers": answers,
            "error": error or ("" if is_learning else str(self._learning.exception() or "")),
            "is_learning": is_learning,
            "can_undo": bool(self._history),
            "path": self._files.labels.name,
            "multi_label": described.multi_label,
            "themes": themes[["name", "description", "size", "n_labels"]].to_dict("records"),
            "cards": {
                tab: [{"row": r, "text": self._texts[r], "names": n} for r, n in cards[tab]] for tab in cards
            },
            "n_labelled": len(_given(work.labels)),
            "n_audited": sum(names is not None for names in self.audited.values()),
            "n_drawn": len(self.audited),
            "shares": result.table.iloc[:, :3].dropna().reset_index().to_numpy().tolist() if result else [],
            "notes": [result.verdict, *result.notes] if result else [],
        }

    def _edited(self, call: str, values: list[Any]) -> tuple[Work, ThemeModel]:
        work, draft, before = self._work, self._draft(), self._model.themes_
        self._edit(draft, call, values)
        split = values[0] if call == "split_theme" else None
        # Only a person can say which part an audited row of a split theme belongs to, so it is asked again.
        audited = {text: names for text, names in work.audit.items() if split not in (names or ())}
        edit = {
            "call": call,
            "values": values,
            "before": before,
            "after": draft.themes_,
            "labels": work.labels,
        }
        labels, audit = (_in_todays_names(one, draft) for one in (work.labels, audited))
        return Work(labels, audit, [*work.edits, edit]), draft

    def _step(self, message: dict[str, Any]) -> None:
        before, themes = self._work, None
        if message["action"] == "label":
            labels = getattr(before, message["sheet"]) | {self._texts[message["row"]]: message["names"]}
            work = before._replace(**{message["sheet"]: labels})
        elif message["action"] == "edit":
            self._learning.exception()  # waits, so that the learner does not overwrite the edit
            work, themes = self._edited(message["call"], message["values"])
        elif self._history:
            work, themes = self._history[-1]
        else:
            return
        self._files.write(work, before, list(self._audited(work)))
        if message["action"] == "undo":
            self._history.pop()
        else:
            self._history.append((before, themes and self._draft()))
        if themes:
            self._learning.exception()
            self._adopt(themes)
        self._work = work
        self._learning = self._learner.submit(self._learn)
        if themes:
            self._learning.exception()

    def _receive(self, message: dict[str, Any]) -> None:
        error = self.state["error"]
        if message["action"] != "poll":
            try:
                self._step(message)
                error = ""
            except (ValueError, OSError) as problem:
                error = f"Not saved: {problem}"
        self.state = self._state(message["id"], error)
