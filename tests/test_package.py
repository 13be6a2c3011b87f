"""The package's shape: what it loads, which way its imports run, and the paths that users were promised."""

import ast
import pkgutil
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest

import shorttext_book
import shorttext_core

ROOT = Path(shorttext_core.__file__).parent
BOOK = Path(shorttext_book.__file__).parent
LAYERS = ("shorttext_core", "shorttext_core.report", "shorttext_book")
RELEASED_PATHS = """COTC LCSNTM Imaginer read_texts load_benchmark cotc.COTC lcsntm.LCSNTM imagination.Imaginer
    io.tables.TextTable io.tables.read_texts io.benchmarks.Corpus io.benchmarks.load_benchmark
    transport.adaptive_transport transport.TransportSolution transport.ConvergenceError
    metrics.clustering_accuracy metrics.nmi metrics.npmi metrics.cwe metrics.irbo _inputs.TextWarning"""
MOVED_MODULES = """chapters.cluster_tables chapters.figures chapters.notices chapters.own_texts chapters.parameters
    chapters.plots chapters.records chapters.sliders chapters.style chapters.topic_tables chapters.verdicts
    experiments.generation_speed experiments.imagined experiments.imagined_clustering experiments.records
    experiments.scale experiments.studies experiments.studies.topics experiments.topic_quoted experiments.topics"""
RELEASED_COMMANDS = ["", ".imagined", ".generation_speed", ".topic_references", ".scale"]


@pytest.fixture(scope="module")
def imports():
    """For each module, the package's modules that it imports, inside functions too."""
    files = {
        ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for root in (ROOT, BOOK)
        for path in root.rglob("*.py")
    }
    graph = {name: set() for name in files}
    for name, path in files.items():
        package = name if path.stem == "__init__" else name.rpartition(".")[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                graph[name] |= {alias.name for alias in node.names} & files.keys()
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), package)
                members = [f"{source}.{alias.name}" for alias in node.names]
                graph[name] |= {member if member in files else source for member in members} & files.keys()
    # The top level imports nothing until a name is asked for.
    return graph | {"shorttext_core": set()}


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, shorttext_core; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"torch", "numpy", "pandas", "sklearn", "transformers"}


def test_imports_run_one_way(imports):
    def layer(module):
        return max(place for place, prefix in enumerate(LAYERS) if module.startswith(prefix))

    crossings = [
        (module, imported)
        for module, others in imports.items()
        for imported in others
        if layer(imported) > layer(module)
    ]
    assert imports["shorttext_core.cotc.estimator"] and crossings == []


def test_there_is_no_import_cycle(imports):
    assert set(TopologicalSorter(imports).static_order()) == imports.keys()


@pytest.mark.parametrize("path", RELEASED_PATHS.split())
def test_a_released_path_still_leads_to_its_object(path):
    assert pkgutil.resolve_name(f"shorttext_core.{path}").__name__ == path.rpartition(".")[2]


@pytest.mark.parametrize("path", MOVED_MODULES.split())
def test_a_module_that_released_chapters_import_is_the_moved_module_itself(path):
    assert import_module(f"shorttext_core.{path}") is import_module(f"shorttext_book.{path}")


def test_a_moved_module_can_be_imported_from_its_released_package():
    from shorttext_core.experiments import cotc_quoted

    assert cotc_quoted.__name__ == "shorttext_book.experiments.cotc_quoted"
    with pytest.raises(ModuleNotFoundError, match="shorttext_core.chapters.absent"):
        import_module("shorttext_core.chapters.absent")


@pytest.mark.parametrize("command", RELEASED_COMMANDS)
def test_a_released_command_still_runs(command):
    shown = subprocess.check_output(
        [sys.executable, "-m", f"shorttext_core.experiments{command}", "--help"], text=True
    )
    assert shown.startswith("usage:") and command.lstrip(".") in shown.splitlines()[0]


def test_the_released_command_writes_a_record(tmp_path):
    run = ["run", "baselines", "--methods", "tfidf_kmeans", "--corpora", "tweet", "--seeds", "0"]
    command = [sys.executable, "-m", "shorttext_core.experiments", *run, "--records", tmp_path]
    finished = subprocess.run(command, capture_output=True, text=True)
    if finished.returncode and "SHORTTEXT_DATA" in finished.stderr:
        pytest.skip("Tweet cannot be downloaded")
    assert finished.returncode == 0 and [path.name for path in tmp_path.iterdir()] == [
        "tfidf_kmeans-tweet-0.json"
    ]
