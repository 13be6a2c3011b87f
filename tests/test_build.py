"""The scripts in book/: what is rerun, what reaches a page, and how a chapter gets to Colab."""

import subprocess
from types import SimpleNamespace

import nbformat
import pytest
import yaml
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

import build
import colab
import execution
from execution import BuildError, Chapter, code_cells, read_notebook, run_chapters, shared_inputs
from pages import chapter_page, join_figures
from rendering import outside_requests
from sections import sections
from shorttext_book.chapters.figures import CAPTION_KEY
from shorttext_core.io.downloads import FILES, CorpusUnavailableError

KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
URL = "https://github.com/OWNER/NAME"


def write_chapter(folder, *code, name="03_example", prose="# Example"):
    cells = [new_markdown_cell(prose), *map(new_code_cell, code)]
    nbformat.write(new_notebook(cells=cells, metadata=KERNEL), folder / f"{name}.ipynb")
    return Chapter(folder / f"{name}.ipynb", folder / "runs")


def store_run(chapter, inputs, outputs=()):
    run = read_notebook(chapter.source)
    run.metadata["inputs"] = inputs
    code_cells(run)[-1].outputs = list(outputs)
    run.cells.insert(1, new_code_cell("# Parameters\nseed = 1", metadata={"tags": ["injected-parameters"]}))
    chapter.runs.mkdir(exist_ok=True)
    nbformat.write(run, chapter.last_run)


@pytest.fixture
def book(tmp_path, monkeypatch):
    """A book of one chapter, whose build reports whether it ran the chapter. No kernel starts."""
    package = tmp_path / "package"
    package.mkdir()
    (package / "model.py").write_text("size = 1")
    state = SimpleNamespace(package=package, online=True, numpy="2.0", runs=0)
    state.chapter = write_chapter(tmp_path, "1 + 1")

    def fetch(name):
        if not state.online:
            raise CorpusUnavailableError(name)
        return b"texts"

    def run(chapter, inputs):
        state.runs += 1
        store_run(chapter, inputs)
        return 0

    def reruns(keep_runs=False):
        before = state.runs
        build.build(["03"], tmp_path, 1, keep_runs)
        return state.runs > before

    monkeypatch.setattr(execution, "fetch", fetch)
    monkeypatch.setattr(execution, "distributions", lambda: [SimpleNamespace(name="np", version=state.numpy)])
    monkeypatch.setattr(Chapter, "run", run)
    monkeypatch.setattr(build, "shared_inputs", lambda corpora: shared_inputs(corpora, [package]))
    monkeypatch.setattr(build, "source_of", lambda page: state.chapter.source)
    monkeypatch.setattr(build, "render", lambda *arguments: None)
    state.reruns = reruns
    assert reruns()
    return state


def test_new_prose_and_bytecode_do_not_rerun_a_chapter(book, tmp_path):
    assert not book.reruns()
    write_chapter(tmp_path, "1 + 1", prose="# A better title")
    (book.package / "__pycache__").mkdir()
    (book.package / "__pycache__" / "model.pyc").write_text("compiled")
    assert not book.reruns()
    assert chapter_page(book.chapter, "").cells[0].source == "# 3. A better title"


@pytest.mark.parametrize(
    "change",
    [
        lambda book: write_chapter(book.chapter.source.parent, "1 + 2"),
        lambda book: (book.package / "model.py").write_text("size = 2"),
        lambda book: (book.package / "record.json").write_text("{}"),
        lambda book: setattr(book, "numpy", "2.1"),
        lambda book: book.chapter.last_run.write_text("{"),
    ],
    ids=["its code", "package code", "package data", "a dependency", "a damaged run"],
)
def test_a_changed_input_reruns_a_chapter_once(book, change):
    change(book)
    assert book.reruns()
    assert not book.reruns()


def test_a_run_on_the_embedded_corpus_lasts_only_while_the_corpora_are_out_of_reach(book, capsys):
    book.online = False
    assert book.reruns()
    assert f"Could not reach {', '.join(FILES)}" in capsys.readouterr().out
    assert not book.reruns()
    book.online = True
    assert book.reruns()


def test_a_draft_reruns_for_its_own_code_only_and_does_not_fool_the_next_build(book, tmp_path):
    book.numpy = "2.1"
    assert not book.reruns(keep_runs=True)
    assert book.reruns()
    write_chapter(tmp_path, "1 + 2")
    assert book.reruns(keep_runs=True)


def test_the_longest_chapter_starts_first(tmp_path, monkeypatch):
    times = {"01_a": "about 2 minutes", "02_b": "about 45 seconds", "03_c": "about four minutes"}
    chapters = [
        write_chapter(tmp_path, name=name, prose=f"*Run time: {time}.*") for name, time in times.items()
    ]
    started = []
    monkeypatch.setattr(Chapter, "run", lambda chapter, inputs: started.append(chapter.name) or 0)
    run_chapters(chapters, "inputs", jobs=1)
    assert started == ["03_c", "01_a", "02_b"]


def test_a_real_run_keeps_the_good_chapter_and_explains_the_bad_one(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHORTTEXT_DATA", "data")
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    bad = write_chapter(tmp_path, "size = 0", "1 / size", name="01_bad")
    good = write_chapter(
        tmp_path,
        "import os, tqdm\nfor _ in tqdm.trange(3): pass\n"
        "print(os.listdir(), os.environ['OMP_NUM_THREADS'], os.environ['SHORTTEXT_DATA'])",
    )
    with pytest.raises(BuildError, match="01_bad"):
        run_chapters([bad, good], "inputs", jobs=2)
    message = "01_bad failed in code cell 2:\n\n    1 / size\n\nZeroDivisionError: division by zero"
    assert message in capsys.readouterr().err
    assert not bad.is_current("inputs")
    assert good.is_current("inputs")
    (output,) = chapter_page(good, "").cells[-1].outputs
    assert output.text == f"[] 1 {tmp_path.resolve() / 'data'}\n"
    assert capsys.readouterr().err == ""


def test_a_page_has_no_injected_cell_and_no_noise(tmp_path, capsys):
    chapter = write_chapter(tmp_path, "train()")
    outputs = [
        new_output("stream", name="stderr", text="A library's advice\n"),
        new_output("display_data", data={"application/vnd.jupyter.widget-view+json": {}, "text/plain": "0%"}),
        new_output("stream", name="stdout", text="\r 50%|#  |\r100%|###|\nThe result\r\n"),
    ]
    store_run(chapter, "inputs", outputs)
    page = chapter_page(chapter, "How to run it")
    assert [cell.source for cell in page.cells] == ["# 3. Example", "How to run it", "train()"]
    assert [output.text for output in page.cells[-1].outputs] == ["The result\r\n"]
    assert "A library's advice" in capsys.readouterr().err


def test_a_report_is_kept_linked_and_shown_until_a_run_writes_none(tmp_path):
    chapter = write_chapter(
        tmp_path, "import os\nos.mkdir('out')\nopen('out/report.html', 'w').write('Found')"
    )
    notebook = read_notebook(chapter.source)
    notebook.cells[1].metadata.tags = ["writes-report"]
    nbformat.write(notebook, chapter.source)
    chapter.run("inputs")
    assert chapter.report.read_text() == "Found"
    opening, _, code = chapter_page(chapter, "").cells
    assert 'href="../reports/03_example.html"' in opening.source
    assert 'src="../reports/03_example.html"' in code.outputs[-1].data["text/html"]
    write_chapter(tmp_path, "1 + 1").run("inputs")
    assert "report" not in chapter_page(chapter, "").cells[0].source


def test_a_picture_and_its_caption_become_one_figure(tmp_path):
    outputs = [
        new_output("display_data", {"image/png": "UE5H"}, metadata={"image/png": {"alt": 'Bars: "a", #2'}}),
        new_output(
            "display_data", {"text/markdown": "**Figure.** It $x$."}, metadata={CAPTION_KEY: "It $x$."}
        ),
    ]
    page = new_notebook(cells=[new_code_cell("draw()", outputs=outputs)])
    join_figures(page, "03_example", tmp_path)
    (figure,) = page.cells[0].outputs
    directive, options, caption = figure.data["text/markdown"].strip("`").split("\n---\n")
    assert (directive, caption.strip()) == ("{figure} 03_example_1.png", "It $x$.")
    assert yaml.safe_load(options) == {"alt": 'Bars: "a", #2'}
    assert (tmp_path / "03_example_1.png").read_bytes() == b"PNG"


def test_a_passage_is_indexed_once_under_its_closest_heading():
    html = """<article class="bd-article"><section id="top"><h1>Title<a class="headerlink">#</a></h1>
        <p>Before</p><div class="tag_set-up"><pre>install()</pre></div>
        <section id="inner"><h2>Inner</h2><table><tr><td><p>a</p></td><td>b</td></tr></table><pre>run()</pre>
          <dl class="py"><dt class="sig" id="pkg.COTC.save">save(folder)</dt><dd><p>Write it.</p></dd></dl>
        </section><p>After</p></section></article>"""
    assert [
        (each["anchor"], each["title"], each["prose"], each["code"]) for each in sections(html, "api")
    ] == [
        ("top", "Title", ["Before", "After"], []),
        ("inner", "Inner", ["a · b"], ["run()"]),
        ("pkg.COTC.save", "COTC.save", ["Write it."], ["save(folder)"]),
    ]


def test_outputs_are_never_shown_under_code_that_did_not_make_them(tmp_path):
    store_run(write_chapter(tmp_path, "1 + 1"), "inputs")
    with pytest.raises(BuildError, match="changed during the build"):
        chapter_page(write_chapter(tmp_path, "1 + 2"), "")


def test_an_unknown_page_lists_the_pages():
    assert build.select_pages(["api", "01"]) == ["notebooks/01_short_texts", "api"]
    with pytest.raises(BuildError, match="'99'.*01_short_texts"):
        build.select_pages(["99"])


def test_a_script_from_another_host_is_found_but_a_link_is_allowed(tmp_path):
    page = '<a href="https://example.org">a</a><img src="a.png"><script src="//example.org/a.js"></script>'
    (tmp_path / "page.html").write_text(page)
    assert outside_requests(tmp_path) == ["page.html: //example.org/a.js"]


@pytest.mark.parametrize(
    ("remote", "expected"),
    [
        ("git@github.com:OWNER/NAME.git", URL),
        ("https://login:token@github.com/OWNER/NAME", URL),
        ("ssh://git@github.com/OWNER/NAME.git/", URL),
        ("https://example.org/github.com/OWNER/NAME", None),
        ("../another/folder", None),
    ],
)
def test_the_address_comes_from_a_github_remote(tmp_path, monkeypatch, remote, expected):
    monkeypatch.delenv("SHORTTEXT_REPOSITORY", raising=False)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    subprocess.run(["git", "remote", "add", "origin", remote], cwd=tmp_path, check=True)
    assert colab.repository_url(tmp_path) == expected


def test_the_setting_gives_the_address_and_is_checked(tmp_path, monkeypatch):
    monkeypatch.setenv("SHORTTEXT_REPOSITORY", f"{URL}.git")
    assert colab.repository_url(tmp_path) == URL
    monkeypatch.setenv("SHORTTEXT_REPOSITORY", "NAME")
    with pytest.raises(BuildError, match="must have the form"):
        colab.repository_url(tmp_path)


def test_the_wheel_is_offered_until_the_notebook_knows_the_address(tmp_path):
    source = write_chapter(tmp_path, "upload_the_wheel()").source
    assert "downloads/a.whl" in colab.instructions(source, "a.whl", None)
    assert "downloads/a.whl" in colab.instructions(source, "a.whl", URL)

    notebook = read_notebook(source)
    colab.install_from(URL, notebook)
    nbformat.write(notebook, source)
    steps = colab.instructions(source, "a.whl", URL)
    assert "a.whl" not in steps
    assert f"{colab.COLAB_URL}/github/OWNER/NAME/blob/main/notebooks/03_example.ipynb" in steps
