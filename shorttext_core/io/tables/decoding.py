"""From a file's bytes to its text."""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

from ..._inputs import warn
from .limits import UnreadableError

_CERTAIN = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
_WAY_OUT = "Save it as UTF-8, or pass its encoding, such as encoding='cp1252'."


def _installed_chardet() -> ModuleType:
    """A notebook that installs this package, as on Colab, may still hold the older chardet that pip replaced."""
    if not hasattr(import_module("chardet"), "EncodingEra"):
        for name in [name for name in sys.modules if name.partition(".")[0] == "chardet"]:
            del sys.modules[name]
    return import_module("chardet")


def read_text(path: Path, encoding: str | None) -> str:
    content, chardet = path.read_bytes(), _installed_chardet()
    name = encoding or chardet.detect(
        content, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(content), prefer_superset=True
    ).get("encoding")
    if not name:
        raise UnreadableError(f"it does not look like text. {_WAY_OUT}")
    try:
        text = content.decode(name).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UnreadableError(f"line {line:,} is not valid {name}. {_WAY_OUT}") from error
    except LookupError as error:
        raise UnreadableError(f"encoding={name!r} is unknown. {_WAY_OUT}") from error
    if not encoding and not content.isascii() and name.lower() not in _CERTAIN:
        message = f"{path.name} is not UTF-8 and was read as {name}. If letters look wrong, set encoding."
        warn(message)
    return text
