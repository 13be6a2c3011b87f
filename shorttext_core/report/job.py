"""One file in, one folder out: the job that the ``shorttext`` command and chapter 11 both run."""

import io
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from .._inputs import TextWarning, warn
from .._options import option
from ..cotc import COTC
from ..io.models import saved_kind
from ..io.tables.reader import read_table
from ..text.cleaning import Clean, Cleaning
from ..themes.model import ThemeModel
from ..themes.names import theme_key
from .answers import Returned, check_no_label_is_lost, input_columns, place_labels, read_labels, typed_in
from .audit_sheet import N_AUDITED, audited_labels, read_audit
from .codebook import Entry, codebook_file, read_codebook
from .codebook_sheet import apply_codebook, rename, restored
from .comparisons import column_of, columns_of, score
from .findings import Findings, check_has_responses
from .label_cells import ThemeNames, join_names, split_names
from .masking import mask
from .topics import Topics, examine_topics
from .wording import counted, some
from .writer import N_QUESTIONS, find, is_masked, open_outputs, theme_model_of, write_outputs

# Shows that a step runs, and then the notes in the list, which fills meanwhile.
Display = Callable[[str, list[str]], AbstractContextManager[Any]]


@dataclass(frozen=True)
class Options:
    """Chapter 11's parameters, which the manual's page on the command explains."""

    input_path: Path
    text_column: Any = None
    n_clusters: int | str = "auto"
    output_dir: Path = Path("output")
    sheet: Any = None
    header_row: int | str = "auto"
    encoding: str | None = None
    title: str | None = None
    breakdown_column: Any = None
    label_column: Any = None
    themes: Any = None
    answers_path: Sequence[Path] = ()
    answers_column: Any = None
    n_questions: int = N_QUESTIONS
    model_path: Path | None = None
    discover: bool = False
    rename: dict[str, str] = field(default_factory=dict)
    clean: bool = True
    ignore_words: Any = None
    n_topics: int | None = None
    imagine: bool = False
    mask: bool = False
    verbatim: bool = False
    encoder: str = "auto"
    seed: int = 0
    multi_label: bool = False
    audit_path: Path | None = None
    n_audited: int = N_AUDITED
    keep: Sequence[str] = ()
    drop: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.imagine and not self.n_topics:
            raise ValueError(f"{option('imagine')} applies to topics only. Set {option('n_topics')} too.")
        if self.discover and not self.model_path:
            raise ValueError(
                f"{option('discover')} looks for themes that a saved model lacks. Set {option('model_path')} too."
            )

    @property
    def ignored(self) -> list[str] | None:
        given = self.ignore_words
        words = given if isinstance(given, list | tuple) else [] if given is None else str(given).split(",")
        return [str(word).strip() for word in words if str(word).strip()] or None


class Job:
    """A run's state. ``write`` can be called again after ``model`` has been edited.

    Making one reads every input and checks the output folder, so that no mistake waits until after the fit.
    """

    model: ThemeModel | COTC
    findings: Findings
    paths: list[Path]

    def __init__(self, options: Options, display: Display | None = None, notice: str = "") -> None:
        self.options, self._notice = options, notice
        self._display = display or (lambda doing, notes: nullcontext())
        self.notes: list[str] = []
        self.topics: Topics | None = None
        with self._step("Reading"):
            layout = {name: getattr(options, name) for name in ("sheet", "header_row", "encoding")}
            table = self.table = read_table(options.input_path, options.text_column, input_columns, **layout)
            if options.model_path:
                self._load(options.model_path)
            hide = mask if self.options.mask else str
            self.texts = list(map(hide, table.texts))
            entries = [] if options.themes is None else restored(read_codebook(options.themes))
            self.codebook = [one._replace(description=hide(one.description)) for one in entries]
            returned = self._read_sheets()
            self._names = self._edit(returned) if options.model_path else self._first_names()
            self.labels = replace(self._names, ids={**self._names.ids, **returned.ids}).read(returned.cells)
            used = (name for names in self.labels.values() for name in names)
            self._opened = Counter(name for name in used if name not in self._names.current)
            self._known, examples = place_labels(self.labels, table.texts)
            self._examples = {hide(text): names for text, names in examples.items()}
            self._audit = read_audit(options.audit_path, table) if options.audit_path else {}
            if not self.labels:
                fresh = Cleaning.asked_for(self._clean(options.clean), options.ignored)
                check_has_responses(self.texts, self.model.cleaning_ if options.model_path else fresh)
            expected = [*self._names.current, *options.rename.values(), *self._opened]
            self._breakdown(replace(self._names, current=expected))
            label = options.label_column
            self._categories = None if label is None else column_of(table, label, option("label_column"))
            self._open_outputs(returned)

    @property
    def theme_model(self) -> ThemeModel:
        return theme_model_of(self.model)

    @property
    def _origin(self) -> str:
        """Where the themes came from, for the foot of the report."""
        if self.options.model_path:
            return "from a saved model"
        sources = ["your codebook"] * bool(self.codebook) + ["your labels"] * bool(self._opened)
        if self.theme_model.drafted_names_ or not sources:
            number = "an automatically chosen" if self.options.n_clusters == "auto" else "a given"
            sources.append(f"clustering, with {number} number of clusters")
        return "from " + " and ".join(sources)

    @contextmanager
    def _step(self, doing: str) -> Iterator[None]:
        """Turn the block's warnings about the texts into notes, each said once in a run."""
        notes: list[str] = []
        with self._display(doing, notes), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", TextWarning)
            try:
                yield
            finally:
                said = [str(one.message) for one in caught if issubclass(one.category, TextWarning)]
                said = list(map(mask, said)) if self.options.mask else said
                notes += [note for note in dict.fromkeys(said) if note not in self.notes]
                self.notes += notes

    def _clean(self, steps: bool | Sequence[str], kept: Sequence[str] = ()) -> Clean:
        keep, drop = [*kept, *self.options.keep], list(self.options.drop)
        return {"steps": steps, "keep": keep, "drop": drop} if keep or drop else steps

    def _load(self, folder: Path) -> None:
        options = self.options
        kind = ThemeModel if saved_kind(folder) == "ThemeModel" else COTC
        self.model = model = kind.load(folder, encoder=None if options.encoder == "auto" else options.encoder)
        # Last month's command may be run again as it was, with the model added.
        if isinstance(model, COTC) and options.n_clusters not in ("auto", model.n_clusters):
            name = option("n_clusters")
            raise ValueError(
                f"A saved model keeps its own {name}, {model.n_clusters!r}. Leave {name} out, or fit anew."
            )
        if not options.clean and model.clean is not False and model.cleaning_.steps:
            raise ValueError(
                f"A saved model keeps its own cleaning. Leave {option('clean', False)} out, and name what it "
                f"should read after all with {option('keep')}; or fit anew."
            )
        if not options.mask and is_masked(model):
            warn("The saved model was masked, so this run is too.")
            self.options = replace(options, mask=True)

    def _read_sheets(self) -> Returned:
        options, model = self.options, self.model if self.options.model_path else None
        themes = ThemeNames.of(self.theme_model) if model else ThemeNames()
        sizes = Counter(model.labels_.tolist() if isinstance(model, COTC) else ())
        own_column = None if options.answers_path else options.answers_column
        returned = typed_in(self.table, options.input_path.name, own_column, themes, sizes)
        if own_column is not None and not returned.cells:
            raise ValueError(f"{option('answers_column')} is {own_column!r}, and that column is empty.")
        for path in options.answers_path:
            if options.audit_path and path.exists() and path.resolve() == options.audit_path.resolve():
                raise ValueError(f"{path.name} cannot both teach the model and judge it. Pass it once.")
            returned |= read_labels(path, self.table.columns, options.answers_column, themes, sizes)
        sheets = [*options.answers_path, options.audit_path, *[options.input_path] * bool(returned.cells)]
        sheets += [codebook_file(options.themes)] * any(one.key for one in self.codebook)
        beside = (one.parent / "model" for one in sheets if one and not model)
        if saved := next(filter(Path.is_dir, beside), None):
            warn(f"This is a new fit. To keep the ids and names, set {option('model_path')} to {saved}.")
        return returned

    def _edit(self, returned: Returned) -> ThemeNames:
        """Edit the saved model before the labels are read, so that these may use a new name or an old one."""
        options, model, before = self.options, self.theme_model, ThemeNames.of(self.theme_model)
        self._is_edited = bool(options.keep or options.drop or options.rename or returned.renamed)
        dropped = [*options.drop, *(options.ignored or ())]
        model.cleaning_ = model.cleaning_.revised(keep=options.keep, drop=dropped)
        self._is_edited |= apply_codebook(model, self.codebook)
        names = {old: (before.meant(new) or [new])[0] for old, new in returned.renamed.items()}
        names = {old: new for old, new in names.items() if old in before.current} | options.rename
        # A name that only the sheets know is renamed as they are read.
        typed = {theme_key(name) for one in returned.cells for name in split_names(one.cell)}
        later = {old: names[old] for old in names if theme_key(old) in typed and before.meant(old) is None}
        rename(model, {old: new for old, new in names.items() if old not in later})
        after, is_multi = ThemeNames.of(model), model.multi_label or options.multi_label
        former = {old: after.today(new) or new for old, new in later.items()} | dict(after.former)
        return replace(after, former=former, ids={**before.ids, **after.ids}, multi_label=is_multi)

    def _first_names(self) -> ThemeNames:
        names = list({theme_key(one.name): one.name for one in self.codebook}.values())
        former = {one.key.cells[0]: one.name for one in self.codebook if one.key}
        return ThemeNames(names, former, multi_label=self.options.multi_label)

    def _breakdown(self, themes: ThemeNames) -> list[Any]:
        # A new fit does not know the earlier names in its codebook sheet.
        themes = replace(themes, former={**self._names.former, **themes.former})
        return columns_of(self.table, self.options.breakdown_column, option("breakdown_column"), themes)

    def _open_outputs(self, returned: Returned) -> None:
        options = self.options
        inputs = [options.input_path, options.model_path, options.audit_path, codebook_file(options.themes)]
        self._outputs = open_outputs(
            options.output_dir,
            self.table,
            options.n_questions,
            [*inputs, *options.answers_path],
            has_topics=bool(options.n_topics),
            verbatim=options.verbatim,
        )
        own, kept = self._outputs.folder / "model", [(one.text, one.cell) for one in returned.cells]
        if options.model_path:
            is_changed = self._is_edited or self.labels or options.discover
            is_changed = is_changed or self._names.multi_label != self.theme_model.multi_label
            if is_changed and own.exists() and own.samefile(options.model_path):
                raise ValueError(
                    f"The changed model would replace its input, {own}. Choose another {option('output_dir')}."
                )
            learned = zip(self.texts, self.theme_model.labels_of(self.texts), strict=True)
            kept += [(text, join_names(names)) for text, names in learned if names is not None]
        check_no_label_is_lost(self._outputs.folder, self.table.columns, kept)

    def cluster(self) -> None:
        """Fit a model, or update the saved one."""
        options, known = self.options, self._known if self.labels else None
        doing = "Updating the themes" if options.model_path else "Finding the themes"
        # The caller shows `last_round_` in its own place.
        with self._step(doing), redirect_stdout(io.StringIO()):
            for name, count in self._opened.items():
                warn(f"New theme: {name!r}, from {counted(count, 'label')}.")
            if self._examples:
                warn(f"{counted(len(self._examples), 'labelled text')} not in the input served as examples.")
            if options.model_path:
                if options.multi_label and not self.theme_model.multi_label:
                    self.model = ThemeModel.from_clusters(self.model, self.texts, multi_label=True)
                self.model.update(self.texts, known=known, examples=self._examples, discover=options.discover)
            else:
                self.model = self._fit(known=known, examples=self._examples)
                apply_codebook(
                    self.theme_model, [Entry(name, "", broad) for name, _, broad, _ in self.codebook]
                )
                rename(self.theme_model, options.rename)
            self.theme_model.masked_ = options.mask

    def _fit(self, **labels: Any) -> ThemeModel | COTC:
        options = self.options
        described = {theme_key(one.name): one.description for one in self.codebook if one.description}
        codebook = {name: described.get(theme_key(name), "") for name in self._names.current}
        shared: dict[str, Any] = {
            "themes": (codebook if described else list(codebook)) or None,
            "clean": self._clean(options.clean),
            "ignore_words": options.ignored,
            "encoder": options.encoder,
            "random_state": options.seed,
        }
        if not options.multi_label:
            return COTC(options.n_clusters, **shared).fit(self.texts, **labels)
        if options.n_clusters == "auto" and (codebook or self.labels):
            return ThemeModel(multi_label=True, **shared).fit(self.texts, **labels)
        shared["themes"] = codebook | dict.fromkeys(self._opened, "") or None
        draft = COTC(options.n_clusters, **shared).fit(self.texts)
        return ThemeModel.from_clusters(draft, self.texts, multi_label=True).update(self.texts, **labels)

    def find_topics(self, n_topics: int) -> None:
        options, cleaning = self.options, self.model.cleaning_
        with self._step("Finding topics"):
            from ..imagination import Imaginer
            from ..lcsntm import LCSNTM

            model = LCSNTM(
                n_topics,
                imaginer=Imaginer(random_state=options.seed) if options.imagine else None,
                clean=self._clean(cleaning.steps, cleaning.kept),
                ignore_words=cleaning.ignore_words,
                encoder=options.encoder,
                random_state=options.seed,
            )
            rows = np.flatnonzero(list(map(bool, map(cleaning.read, self.texts))))
            responses = [self.texts[row] for row in rows]
            weights = np.zeros((len(self.texts), n_topics), dtype=np.float32)
            weights[rows] = model.fit_transform(responses, extended=None if options.imagine else responses)
            self.topics = examine_topics(model, self.texts, weights)

    def write(self) -> list[Path]:
        options, themes = self.options, ThemeNames.of(self.theme_model)
        with self._step("Describing the themes, and drawing the map"):
            audited = audited_labels(self._audit, themes)
            shown: dict[str, Any] = {"masked": options.mask, "seed": options.seed}
            self.findings = find(self.model, self.texts, audited, n_questions=options.n_questions, **shown)
            if options.model_path and (empty := list(self.findings.clusters.query("size == 0")["name"])):
                warn(
                    f"No row is in {some(empty)}. Label a few rows with it, or drop such a theme in the codebook sheet."
                )
        with self._step("Writing"):
            known = self._categories
            self.scores = None if known is None else score(self.findings, known, masked=options.mask)
            self.paths = write_outputs(
                self._outputs,
                self.model,
                self.findings,
                str(options.title or "") or f"Themes in {options.input_path.name}",
                self._breakdown(themes),
                audited,
                n_audited=options.n_audited,
                topics=self.topics,
                scores=self.scores,
                settings={"File": options.input_path.name, "Themes": self._origin},
                notice=self._notice,
                **shown,
            )
        return self.paths


def run_job(options: Options, display: Display | None = None, notice: str = "") -> Job:
    """Read the file, find its themes, and write the outputs. ``notice`` stands at the top of the report."""
    job = Job(options, display, notice)
    job.cluster()
    if options.n_topics:
        job.find_topics(options.n_topics)
    job.write()
    return job
