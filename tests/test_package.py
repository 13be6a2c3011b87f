"""The package's shape: what it loads, which way its imports run, and the paths that users were promised."""

import ast
import pkgutil
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import find_spec, resolve_name
from pathlib import Path

import pytest

import shorttext_core

ROOT = Path(shorttext_core.__file__).parent
APPARATUS = {"report", "experiments", "chapters"}
RELEASED_PATHS = """COTC LCSNTM Imaginer read_texts load_benchmark cotc.COTC lcsntm.LCSNTM imagination.Imaginer
    io.tables.TextTable io.tables.read_texts io.benchmarks.Corpus io.benchmarks.load_benchmark
    transport.adaptive_transport transport.TransportSolution transport.ConvergenceError
    metrics.clustering_accuracy metrics.nmi metrics.npmi metrics.cwe metrics.irbo _inputs.TextWarning"""
RELEASED_COMMANDS = ["imagined", "generation_speed", "topic_references", "scale"]


@pytest.fixture(scope="module")
def imports():
    """For each module, the package's modules that it imports, inside functions too."""
    files = {
        ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in ROOT.rglob("*.py")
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


def test_the_core_does_not_import_the_apparatus(imports):
    crossings = [
        (module, imported)
        for module, others in imports.items()
        for imported in others
        if APPARATUS & set(imported.split(".")[1:2]) and not APPARATUS & set(module.split(".")[1:2])
    ]
    assert imports["shorttext_core.cotc.estimator"] and crossings == []


def test_there_is_no_import_cycle(imports):
    assert set(TopologicalSorter(imports).static_order()) == imports.keys()


@pytest.mark.parametrize("path", RELEASED_PATHS.split())
def test_a_released_path_still_leads_to_its_object(path):
    assert pkgutil.resolve_name(f"shorttext_core.{path}").__name__ == path.rpartition(".")[2]


@pytest.mark.parametrize("command", RELEASED_COMMANDS)
def test_a_released_command_is_still_there(command):
    assert "__main__" in Path(find_spec(f"shorttext_core.experiments.{command}").origin).read_text()
