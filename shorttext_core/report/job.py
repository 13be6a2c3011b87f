"""One file in, one folder out: the job that the ``shorttext`` command and chapter 11 both run."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .._inputs import TextWarning, warn
from ..io.tables import read_texts
from ..text.cleaning import STEPS, Cleaning
from .answers import Typed, answers_in, check_no_answer_is_lost, known_themes, read_answers, theme_key
from .codebook import codebook_file, read_codebook
from .comparisons import column_of, columns_of, score
from .findings import Findings, check_has_answers, examine
from .masking import mask
from .topics import Topics, examine_topics
from .wording import counted, some
from .writer import N_QUESTIONS, open_outputs, write_outputs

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

    def __post_init__(self) -> None:
        if self.imagine and not self.n_topics:
            raise ValueError("imagine applies to topics only. Set n_topics too.")
        if self.discover and not self.model_path:
            raise ValueError("discover looks for themes that a saved model lacks. Set model_path too.")

    @property
    def ignored(self) -> list[str] | None:
        given = self.ignore_words
        words = given if isinstance(given, list | tuple) else [] if given is None else str(given).split(",")
        return [str(word).strip() for word in words if str(word).strip()] or None


class Job:
    """A run's state. ``write`` can be called again after ``model`` has been edited.

    Making one reads every input and checks the output folder, so that no mistake waits until after the fit.
    """

    findings: Findings
    paths: list[Path]

    def __init__(self, options: Options, display: Display | None = None, notice: str = "") -> None:
        self.options, self._notice = options, notice
        self._display = display or (lambda doing, notes: nullcontext())
        self.notes: list[str] = []
        self.topics: Topics | None = None
        with self._step("Reading"):
            layout = {"sheet": options.sheet, "header_row": options.header_row, "encoding": options.encoding}
            self.table = table = read_texts(options.input_path, options.text_column, **layout)
            self.texts = [mask(text) for text in table.texts] if options.mask else table.texts
            self._breakdown = columns_of(table, options.breakdown_column, "breakdown_column")
            label = options.label_column
            self._labels = None if label is None else column_of(table, label, "label_column")
            self.codebook = {} if options.themes is None else read_codebook(options.themes)
            if options.mask:
                self.codebook = {name: mask(description) for name, description in self.codebook.items()}
            self.model: Any = self._load(options.model_path) if options.model_path else None
            self.answers, self._renamed = self._read_answers()
            self._known, self._examples = known_themes(
                self.answers, self.texts, mask if options.mask else str
            )
            if not self.answers:
                fresh = Cleaning(STEPS if options.clean else ())
                check_has_answers(self.texts, self.model.cleaning_ if self.model else fresh)
            self._outputs = open_outputs(
                options.output_dir,
                table,
                options.n_questions,
                options.input_path,
                options.model_path,
                has_topics=bool(options.n_topics),
                other_inputs=[codebook_file(options.themes), *options.answers_path],
            )
            self._check_nothing_is_lost()

    @contextmanager
    def _step(self, doing: str) -> Iterator[None]:
        """Turn the block's warnings about the texts into notes, each said once in a run."""
        notes: list[str] = []
        with self._display(doing, notes), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", TextWarning)
            try:
                yield
            finally:
                said = (str(warning.message) for warning in caught if warning.category is TextWarning)
                said = map(mask, said) if self.options.mask else said  # type: ignore[assignment]
                notes += [note for note in dict.fromkeys(said) if note not in self.notes]
                self.notes += notes

    def _read_answers(self) -> Typed:
        options, name = self.options, self.options.input_path.name
        own_column = None if options.answers_path else options.answers_column
        answers, renamed = answers_in(self.table, name, own_column, self.model)
        if own_column is not None and not answers:
            raise ValueError(f"answers_column is {own_column!r}, and that column is empty.")
        for path in options.answers_path:
            more = read_answers(path, self.table.columns, options.answers_column, self.model)
            answers, renamed = answers + more.answers, renamed | more.renamed
        for cluster, new in renamed.items():
            warn(f"Every row of cluster {cluster} was retyped as {new!r}, so that is now its name.")
        beside = [path.parent / "model" for path in (*options.answers_path, options.input_path)]
        if answers and not options.model_path and (saved := next(filter(Path.is_dir, beside), None)):
            warn(
                f"This is a new fit, with new ids and names. To correct the last one, set model_path to {saved}."
            )
        return Typed(answers, renamed)

    def _check_nothing_is_lost(self) -> None:
        options, own = self.options, self._outputs.folder / "model"
        is_edited = self.answers or self._renamed or options.discover or options.rename
        if is_edited and options.model_path and own.exists() and own.samefile(options.model_path):
            raise ValueError(f"The changed model would replace its input, {own}. Choose another output_dir.")
        check_no_answer_is_lost(
            self._outputs.folder, self.table, [(one.text, one.theme) for one in self.answers]
        )

    def _load(self, folder: Path) -> Any:
        from ..cotc import COTC

        options = self.options
        model = COTC.load(folder, encoder=None if options.encoder == "auto" else options.encoder)
        # Last month's command may be run again as it was, with model_path added.
        given = {"n_clusters": options.n_clusters, "clean": options.clean, "ignore_words": options.ignored}
        for name, value in given.items():
            if value not in (COTC().get_params()[name], saved := model.get_params()[name]):
                raise ValueError(
                    f"A saved model keeps its own {name}, {saved!r}. Leave {name} out, or fit anew."
                )
        names = set(map(theme_key, [*model.cluster_names_.values(), *(model.themes or ())]))
        if lacking := [name for name in self.codebook if theme_key(name) not in names]:
            raise ValueError(
                f"The saved model lacks {some(lacking)} of the codebook. To add a theme, type its name beside "
                "a few rows; or leave model_path out, to fit anew."
            )
        return model

    def cluster(self) -> None:
        """Fit a model, or update the saved one."""
        options = self.options
        texts = [*self.texts, *self._examples]
        known = [*self._known, *self._examples.values()] if self.answers else None
        with self._step("Updating the themes" if self.model else "Finding the themes"):
            from ..cotc import COTC

            previous = None
            if self.model:
                # First, so that an answer may use a new name.
                rename(self.model, self._renamed | options.rename)
                if self._examples:
                    previous = _quietly_update(self.model, self.texts).previous_sizes_
                self.model.update(texts, known=known, discover=options.discover)
            else:
                has_descriptions = any(self.codebook.values())
                self.model = COTC(
                    options.n_clusters,
                    themes=(self.codebook if has_descriptions else list(self.codebook)) or None,
                    clean=options.clean,
                    ignore_words=options.ignored,
                    encoder=options.encoder,
                    random_state=options.seed,
                ).fit(texts, known=known)
                rename(self.model, options.rename)
            if self._examples:
                warn(f"{counted(len(self._examples), 'answered text')} not in the input served as examples.")
                # The examples make no file of their own, to compare this one with.
                _quietly_update(self.model, self.texts)._clusters.previous_sizes = previous or {}
                self.model.previous_sizes_ = previous

    def find_topics(self, n_topics: int) -> None:
        options = self.options
        with self._step("Finding topics"):
            from ..imagination import Imaginer
            from ..lcsntm import LCSNTM

            model = LCSNTM(
                n_topics,
                imaginer=Imaginer(random_state=options.seed) if options.imagine else None,
                clean=self.model.clean,
                ignore_words=self.model.ignore_words,
                encoder=options.encoder,
                random_state=options.seed,
            )
            rows = np.flatnonzero(self.model.labels_ >= 0)
            answered = [self.texts[row] for row in rows]
            weights = np.zeros((len(self.texts), n_topics), dtype=np.float32)
            weights[rows] = model.fit_transform(answered, extended=None if options.imagine else answered)
            self.topics = examine_topics(model, self.texts, weights)

    def write(self) -> list[Path]:
        options = self.options
        with self._step("Drawing the map"):
            self.findings = examine(
                self.model.describe(self.texts),
                self.texts,
                n_questions=options.n_questions,
                masked=options.mask,
                seed=options.seed,
            )
        with self._step("Writing"):
            self.scores = (
                None if self._labels is None else score(self.findings, self._labels, masked=options.mask)
            )
            self.paths = write_outputs(
                self._outputs,
                self.model,
                self.findings,
                self.table,
                str(options.title or "") or f"Themes in {options.input_path.name}",
                self._breakdown,
                scores=self.scores,
                topics=self.topics,
                settings=self._settings(),
                notice=self._notice,
                masked=options.mask,
                check_model=bool(options.model_path),
                verbatim=options.verbatim,
            )
        return self.paths

    def _settings(self) -> dict[str, object]:
        """What the report says about this run."""
        options = self.options
        number = "chosen automatically" if options.n_clusters == "auto" else "given"
        settings = {
            "File": options.input_path.name,
            "Themes": "those of a saved model" if options.model_path else f"their number was {number}",
        }
        if self.answers:
            settings["Answers"] = f"{counted(len(self.answers), 'text')} with a theme given by hand"
        return dict(settings)


def _quietly_update(model: Any, texts: list[str]) -> Any:
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        return model.update(texts)


def rename(model: Any, names: dict[str, str]) -> None:
    """Give clusters, known by name or id, new names. Those that then share a name are merged."""
    current = model.cluster_names_
    ids = {str(cluster): cluster for cluster in current} | {theme_key(name): c for c, name in current.items()}
    if unknown := [old for old in names if theme_key(old) not in ids]:
        raise ValueError(
            f"rename names no theme with {some(unknown)}. The themes are {some([*current.values()], 40)}."
        )
    wanted = {ids[theme_key(old)]: new for old, new in names.items()}
    groups: dict[str, list[int]] = {}
    for cluster, name in (current | wanted).items():
        groups.setdefault(theme_key(name), []).append(cluster)
    renamed = {}
    for clusters in groups.values():
        if new := next((wanted[cluster] for cluster in clusters if cluster in wanted), None):
            renamed[min(clusters)] = new
            if len(clusters) > 1:
                model.merge_clusters(clusters)
    if renamed:
        model.rename_clusters(renamed)


def run_job(options: Options, display: Display | None = None, notice: str = "") -> Job:
    """Read the file, find its themes, and write the outputs. ``notice`` stands at the top of the report."""
    job = Job(options, display, notice)
    job.cluster()
    if options.n_topics:
        job.find_topics(options.n_topics)
    job.write()
    return job
