"""Clustering and topic models for short texts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._inputs import TextWarning
    from .cotc import COTC
    from .imagination import Imaginer
    from .io.benchmarks import load_benchmark
    from .io.tables import read_texts
    from .lcsntm import LCSNTM
    from .report.writer import write_report
    from .themes.model import ThemeModel

__version__ = "0.2.0"
__all__ = [
    "COTC",
    "LCSNTM",
    "Imaginer",
    "TextWarning",
    "ThemeModel",
    "load_benchmark",
    "read_texts",
    "write_report",
]

# Imported on first use, because torch and scikit-learn take seconds to load.
_MODULE_OF = {
    "COTC": ".cotc",
    "LCSNTM": ".lcsntm",
    "Imaginer": ".imagination",
    "TextWarning": "._inputs",
    "ThemeModel": ".themes.model",
    "load_benchmark": ".io.benchmarks",
    "read_texts": ".io.tables",
    "write_report": ".report.writer",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name], __name__), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
