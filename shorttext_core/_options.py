"""How a message names an option: as a parameter, or as a flag while the command runs."""

from collections.abc import Mapping
from contextvars import ContextVar

FLAGS: ContextVar[Mapping[str, str]] = ContextVar("flags")


def option(name: str, value: object = None) -> str:
    """``header_row`` or ``header_row=0``; in the command, ``--header-row`` or ``--header-row 0``."""
    flag = FLAGS.get({}).get(name)
    if flag is None:
        return name if value is None else f"{name}={value!r}"
    return flag if value is None or isinstance(value, bool) else f"{flag} {value}"
