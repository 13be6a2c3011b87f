"""What every chapter promises, checked without running it past its first cells."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path
from types import ModuleType, SimpleNamespace

import jupytext
import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from execution import code_cells, read_notebook, stated_seconds
from rendering import all_pages

ROOT = Path(__file__).parent.parent
FOLDER = ROOT / "notebooks"
FIRST = FOLDER / "01_short_texts.ipynb"
NAMES = sorted({path.stem for path in FOLDER.iterdir() if path.suffix in (".py", ".ipynb")})
LISTED = [Path(page).name for page in all_pages() if page.startswith("notebooks/")]

MYST_OR_NUMBERED = re.compile(r"\{[\w:-]+\}`|^\s*(?:```|:::)+\{|^\(.+\)=$|\\(?:label|ref|eqref)\{", re.M)


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


@pytest.fixture
def notebook(name):
    return read_notebook(FOLDER / f"{name}.ipynb")


def prose(notebook):
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def assigned_names(cell):
    nodes = ast.walk(ast.parse(cell.source))
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def parameters_and_checks(notebook):
    cells = code_cells(notebook)
    (index,) = (index for index, cell in enumerate(cells) if "parameters" in cell.metadata.get("tags", []))
    return cells[index : index + 2]


def run_first_cells(notebook, injected):
    """The parameters cell, what papermill would put after it, and the checks."""
    parameters, checks = parameters_and_checks(notebook)
    inputs = [parameters.source, f"# Parameters\n{injected}", checks.source]
    exec("\n".join(inputs), {"In": inputs})


def papermill(source, folder, *arguments):
    command = [sys.executable, "-m", "papermill", source, "out.ipynb", *arguments]
    process = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return process, read_notebook(folder / "out.ipynb")


def imported_libraries(code):
    nodes = list(ast.walk(ast.parse(code)))
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return {module.partition(".")[0] for module in modules} - sys.stdlib_module_names


def installed_with(extra):
    """The distributions that the package and this extra name, through the extras that it includes."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    names = set()
    for requirement in map(Requirement, project["dependencies"] + project["optional-dependencies"][extra]):
        included = requirement.extras if requirement.name == project["name"] else []
        names.update([canonicalize_name(requirement.name)], *map(installed_with, included))
    return names


def test_the_pair_agrees_and_holds_no_outputs(name, notebook):
    def content(each):
        return [(cell.cell_type, cell.source, cell.metadata.get("tags")) for cell in each.cells]

    script = jupytext.read(FOLDER / f"{name}.py")
    assert content(script) == content(notebook), f"Run: jupytext --sync notebooks/{name}.py"
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(notebook))
    assert script.metadata.kernelspec["name"] == notebook.metadata.kernelspec.name == "python3"


def test_the_table_of_contents_lists_the_chapters_in_order():
    assert LISTED == NAMES


def test_a_chapter_opens_with_its_title_and_run_time(notebook):
    assert notebook.cells[0].source.startswith("# ")
    assert stated_seconds(notebook) > 0


def test_no_chapter_is_longer_than_a_thousand_lines(name):
    assert len((FOLDER / f"{name}.py").read_text("utf-8").splitlines()) <= 1000


def test_every_chapter_has_the_same_install_cell(notebook):
    assert code_cells(notebook)[0].source == code_cells(read_notebook(FIRST))[0].source
    assert "google.colab" in code_cells(notebook)[0].source


def test_jupyterlab_folds_the_install_cell_and_the_checks(notebook):
    for cell in (code_cells(notebook)[0], parameters_and_checks(notebook)[1]):
        assert cell.metadata.get("jupyter") == {"source_hidden": True}


def test_the_notebooks_extra_gives_jupyterlab_and_all_that_the_chapters_import():
    sources = [*FOLDER.glob("*.py"), *(ROOT / "book" / "shorttext_book" / "chapters").glob("*.py")]
    libraries = set().union(*(imported_libraries(source.read_text("utf-8")) for source in sources))
    libraries -= {"shorttext_core", "shorttext_book", "google"}  # the last is imported on Colab only
    owners, installed = packages_distributions(), installed_with("notebooks")
    missing = [
        name for name in libraries if installed.isdisjoint(map(canonicalize_name, owners.get(name, [])))
    ]
    assert "jupyterlab" in installed and "ot" in libraries and missing == []


def test_the_prose_reads_as_well_outside_the_book(notebook):
    assert not MYST_OR_NUMBERED.findall(prose(notebook))
    links = re.findall(r"\]\((?!https?:)([\w./-]+\.(?:md|ipynb))", prose(notebook))
    assert set(links) <= {f"{name}.ipynb" for name in LISTED}


def test_the_checks_name_exactly_the_parameters(notebook):
    parameters, checks = parameters_and_checks(notebook)
    calls = [node for node in ast.walk(ast.parse(checks.source)) if isinstance(node, ast.Call)]
    (call,) = (call for call in calls if ast.unparse(call.func) == "check_parameters")
    assert {keyword.arg for keyword in call.keywords} == assigned_names(parameters)


def test_the_checks_pass_the_defaults_and_stop_at_mistakes(notebook):
    run_first_cells(notebook, "")
    with pytest.raises(ValueError, match="Unknown parameter 'mistyped'"):
        run_first_cells(notebook, "mistyped = 1")
    for parameter in assigned_names(parameters_and_checks(notebook)[0]):
        with pytest.raises(ValueError, match=parameter):
            run_first_cells(notebook, f"{parameter} = {{'not': 'allowed'}}")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["n_text", "500"], "Did you mean 'n_texts'? The parameters are: corpus_name, n_texts, n_neighbours"),
        (["corpus_name", "tweets"], "corpus_name must be one of 'agnews', 'search_snippets', "),
    ],
)
def test_a_mistake_stops_plain_papermill_in_the_first_cells(tmp_path, arguments, message):
    process, result = papermill(FIRST, tmp_path, "-p", *arguments)
    assert process.returncode != 0
    assert message in process.stderr
    assert len([cell for cell in code_cells(result) if cell.execution_count]) == 3


def test_what_papermill_passes_as_strings_arrives_in_its_proper_type(tmp_path):
    cells = [
        new_code_cell("retrain = True\nsize = 1", metadata={"tags": ["parameters"]}),
        new_code_cell(
            "from shorttext_book.chapters.parameters import check_parameters, flag, integer\n"
            "check_parameters(globals(), retrain=flag, size=integer())\n"
            "print([retrain, size])"
        ),
    ]
    nbformat.write(new_notebook(cells=cells, metadata=read_notebook(FIRST).metadata), tmp_path / "in.ipynb")
    arguments = ["-p", "retrain", "false", "-r", "size", "7"]
    _, result = papermill("in.ipynb", tmp_path, *arguments)
    assert result.cells[-1].outputs[0].text == "[False, 7]\n"


@pytest.fixture
def install_on_colab(tmp_path, monkeypatch):
    """Runs the install cell where an upload leaves the named file. Returns what pip was given."""
    monkeypatch.chdir(tmp_path)
    installed, colab = [], ModuleType("google.colab")
    monkeypatch.setitem(sys.modules, "google.colab", colab)
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    monkeypatch.setattr(subprocess, "run", lambda command, check: installed.append(Path(command[-1])))

    def run(uploaded):
        colab.files = SimpleNamespace(upload=lambda: uploaded and Path(uploaded).write_text("a wheel"))
        exec(code_cells(read_notebook(FIRST))[0].source, {})
        return installed

    return run


@pytest.mark.parametrize("copy", ["", " (1)", "(2)", " (1) (1)"])
def test_colab_installs_a_wheel_that_was_renamed_as_a_copy(install_on_colab, copy):
    (wheel,) = install_on_colab(f"shorttext_core-0.1.0-py3-none-any{copy}.whl")
    assert (wheel.name, wheel.read_text()) == ("shorttext_core-0.1.0-py3-none-any.whl", "a wheel")


@pytest.mark.parametrize("uploaded", [None, "tickets.csv"])
def test_colab_says_what_to_do_without_the_wheel_and_can_try_again(install_on_colab, uploaded):
    with pytest.raises(RuntimeError, match="run this cell again"):
        install_on_colab(uploaded)
    assert len(install_on_colab("shorttext_core-0.1.0-py3-none-any.whl")) == 1
