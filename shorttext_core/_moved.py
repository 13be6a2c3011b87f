"""Keeps the released imports and commands working for the modules that live in ``shorttext_book``."""

import runpy
import sys
from importlib import import_module
from importlib.abc import InspectLoader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path

_MOVED = ("shorttext_core.chapters.", "shorttext_core.experiments.")


def _new_name(name: str) -> str:
    return name.replace("shorttext_core", "shorttext_book", 1)


def stand_in(name: str, new_name: str) -> None:
    """Run the moved module as a command, or let the old name refer to that very module, so that it loads once."""
    if name == "__main__":
        runpy.run_module(new_name, run_name="__main__", alter_sys=True)
    else:
        sys.modules[name] = import_module(new_name)


class _Forwarder(MetaPathFinder, InspectLoader):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name.startswith(_MOVED) and find_spec(_new_name(name)) else None

    def get_source(self, name: str) -> str:
        return f"from {__name__} import stand_in; stand_in(__name__, {_new_name(name)!r})"


def forward() -> None:
    if not any(isinstance(finder, _Forwarder) for finder in sys.meta_path):
        # On a machine with no network, the commands run from a clone that is not installed.
        sys.path.append(str(Path(__file__).parents[1] / "book"))
        sys.meta_path.insert(0, _Forwarder())
