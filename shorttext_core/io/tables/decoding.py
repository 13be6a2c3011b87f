"""From a file's bytes to its text."""

from pathlib import Path

import chardet

from ..._inputs import warn
from ..._options import option
from .limits import UnreadableError

_CERTAIN = ("utf-8", "utf-8-sig", "utf-16", "utf-32")


def read_text(path: Path, encoding: str | None) -> str:
    content, name = path.read_bytes(), encoding or "utf-8"
    way_out = f"Save it as UTF-8, or pass its encoding, such as {option('encoding', 'cp1252')}."
    # Until it is restarted, a Colab notebook holds the older chardet that pip replaced.
    if content and not encoding and hasattr(chardet, "EncodingEra"):
        era = chardet.EncodingEra.MODERN_WEB
        found = chardet.detect(content, encoding_era=era, max_bytes=len(content), prefer_superset=True)
        name = found["encoding"] or ""
    if not name:
        raise UnreadableError(f"it does not look like text. {way_out}")
    try:
        text = content.decode(name).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UnreadableError(f"line {line:,} is not valid {name}. {way_out}") from error
    except LookupError as error:
        raise UnreadableError(f"{option('encoding', name)} is unknown. {way_out}") from error
    if not encoding and not content.isascii() and name.lower() not in _CERTAIN:
        warn(
            f"{path.name} is not UTF-8 and was read as {name}. If letters look wrong, set {option('encoding')}."
        )
    return text
