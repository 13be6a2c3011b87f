"""Computed sentences, and what a chapter says when its corpus cannot be reached."""

from IPython.display import Markdown, display

from shorttext_core.io.benchmarks import EMBEDDED, Corpus, load_benchmark
from shorttext_core.io.downloads import CorpusUnavailableError


def say(markdown: str) -> None:
    """Show a sentence that holds computed figures as prose."""
    display(Markdown(markdown))


def load_corpus(name: str) -> Corpus:
    """The benchmark asked for or, where it cannot be reached, the embedded corpus under a notice."""
    try:
        return load_benchmark(name)
    except CorpusUnavailableError:
        say(
            f"> **This run uses the embedded corpus, because `{name}` could not be reached.** Its messages "
            "are model-written. They show the code at work, and this run draws no conclusion from them. "
            "Where the prose describes a result, it describes the benchmark. To run on the benchmark, "
            "connect to the internet or set `SHORTTEXT_DATA`."
        )
        return load_benchmark(EMBEDDED)


def conclude(corpus: Corpus, markdown: str) -> None:
    """State a finding, unless it would rest on the embedded corpus."""
    say("*No conclusion is drawn from the embedded corpus.*" if corpus.name == EMBEDDED else markdown)
