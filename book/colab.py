"""Opening a chapter on Colab, with or without a public repository.

Run this file once the project has a GitHub address. It writes the address into the install cell of every
notebook, so that the Colab button needs no upload. Commit the result.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import jupytext
from nbformat import NotebookNode

from execution import BuildError, code_cells, read_notebook

ROOT = Path(__file__).resolve().parent.parent
COLAB_URL = "https://colab.research.google.com"

_GITHUB_ADDRESS = re.compile(
    r"(?:\w+://)?(?:[^@/]+@)?github\.com[:/](?P<path>[\w.-]+/[\w.-]+?)(?:\.git)?/?", re.IGNORECASE
)
_INSTALL_FROM_REPOSITORY = """\
# On Colab, install the package from the book's repository.
import importlib.util
import subprocess
import sys

if "google.colab" in sys.modules and not importlib.util.find_spec("shorttext_core"):
    repository = "git+{url}"
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", repository], check=True)"""


def repository_url(root: Path = ROOT) -> str | None:
    """The GitHub address in ``SHORTTEXT_REPOSITORY`` or else of the remote ``origin``, less any login."""
    setting = os.environ.get("SHORTTEXT_REPOSITORY")
    found = _GITHUB_ADDRESS.fullmatch(setting or _origin(root))
    if setting and not found:
        raise BuildError("SHORTTEXT_REPOSITORY must have the form https://github.com/OWNER/NAME.")
    return f"https://github.com/{found['path']}" if found else None


def _origin(root: Path) -> str:
    try:
        command = ["git", "remote", "get-url", "origin"]
        return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.strip()
    except FileNotFoundError:
        return ""


def install_from(url: str, notebook: NotebookNode) -> None:
    """Make the notebook's install cell take the package from ``url``."""
    code_cells(notebook)[0].source = _INSTALL_FROM_REPOSITORY.format(url=url)


def instructions(source: Path, wheel_name: str, url: str | None) -> str:
    """The drop-down under a chapter's opening that says how to run it."""
    notebook = f'<a href="../downloads/{source.name}" download>the notebook</a>'
    wheel = f'<a href="../downloads/{wheel_name}" download>the package\'s wheel</a>'
    run = "Choose *Runtime → Run all*"
    if url is None:
        steps = (
            f"Download {notebook} and {wheel}. Then:\n\n"
            f"1. On [Colab]({COLAB_URL}), choose *File → Upload notebook* and pick the notebook.\n"
            f"2. {run}, and pick the wheel when the first cell asks for a file."
        )
    else:
        link = f"{COLAB_URL}{url.replace('https://github.com', '/github')}/blob/main/notebooks/{source.name}"
        needs_wheel = "git+https://" not in code_cells(read_notebook(source))[0].source
        upload = f", and give the first cell {wheel} when it asks for a file" if needs_wheel else ""
        steps = (
            f"[Open this chapter on Colab]({link}). {run}{upload}.\n\n"
            f"Or download {notebook}, which installs the package by itself on Colab."
        )
    return f":::{{dropdown}} Run this chapter on Colab\n:class-container: set-up\n{steps}\n:::"


def main() -> None:
    if (url := repository_url()) is None:
        raise BuildError("Found no GitHub address. Set SHORTTEXT_REPOSITORY, or add a remote named origin.")
    for script in sorted((ROOT / "notebooks").glob("*.py")):
        notebook = jupytext.read(script)
        install_from(url, notebook)
        jupytext.write(notebook, script)
        subprocess.run([sys.executable, "-m", "jupytext", "--quiet", "--sync", script], check=True)
    print(f"The notebooks now install from {url}. Commit them.")


if __name__ == "__main__":
    try:
        main()
    except BuildError as error:
        sys.exit(str(error))
