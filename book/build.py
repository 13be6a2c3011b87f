"""Run the chapters through papermill, then render the book. A chapter whose inputs did not change is skipped.

To work on one chapter:  python book/build.py --only 03 --out build/draft
Its .ipynb is what runs, so call jupytext --sync first. Editing prose alone does not rerun it.
Pages in book/ link to a chapter as ../notebooks/03_optimal_transport.ipynb.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from colab import ROOT, repository_url
from execution import BuildError, Chapter, reachable_corpora, run_chapters, shared_inputs
from rendering import all_pages, render, source_of
from shorttext_core.io.downloads import FILES


def select_pages(prefixes: Sequence[str]) -> list[str]:
    """The pages whose file names start with one of ``prefixes``; with none, all of them."""
    names = {page: Path(page).name for page in all_pages()}
    for prefix in prefixes:
        if not any(name.startswith(prefix) for name in names.values()):
            raise BuildError(f"No page starts with {prefix!r}. The pages are: {', '.join(names.values())}.")
    return [page for page, name in names.items() if not prefixes or name.startswith(tuple(prefixes))]


def build(only: Sequence[str], out: Path, jobs: int, keep_runs: bool) -> None:
    pages, url = select_pages(only), repository_url()
    sources = [source_of(page) for page in pages]
    if missing := [str(source.relative_to(ROOT)) for source in sources if not source.exists()]:
        raise BuildError(f"book/_toc.yml lists files that do not exist: {', '.join(missing)}.")
    chapters = [Chapter(source, out / "runs") for source in sources if source.suffix == ".ipynb"]

    corpora = reachable_corpora()
    if unreachable := [name for name in FILES if name not in corpora]:
        print(f"Could not reach {', '.join(unreachable)}. The embedded corpus stands in for them.")
    inputs = shared_inputs(corpora)
    stale = []
    for chapter in chapters:
        if chapter.is_current(None if keep_runs else inputs):
            print(f"{chapter.name}: unchanged, skipped")
        else:
            stale.append(chapter)
    run_chapters(stale, inputs, jobs)

    print("Rendering", flush=True)
    render(pages, chapters, out, url)
    print(f"Open {out / 'html' / 'index.html'}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--only",
        nargs="+",
        default=[],
        metavar="PAGE",
        help="build only the pages whose names start so, such as 03 or api; links to others may dangle",
    )
    parser.add_argument("--out", type=Path, default=ROOT / "build", help="gets html/, runs/ and stage/")
    parser.add_argument("--jobs", type=int, default=2, help="chapters to run at a time (default: 2)")
    parser.add_argument(
        "--keep-runs",
        action="store_true",
        help="for drafts: rerun a chapter only if its own code changed, whatever else did",
    )
    arguments = parser.parse_args()
    if arguments.jobs < 1:
        parser.error(f"--jobs must be 1 or more; got {arguments.jobs}")
    try:
        build(arguments.only, arguments.out.resolve(), arguments.jobs, arguments.keep_runs)
    except BuildError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted. The chapters that finished are kept.")


if __name__ == "__main__":
    main()
