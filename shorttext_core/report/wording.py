"""Numbers and long texts as the report, the command and the chapter show them."""

from collections.abc import Sequence

MAX_SHOWN_CHARACTERS = 400


def is_quotation(name: str) -> bool:
    """Whether a theme is named by a typical text, which brings its own quotation marks."""
    return name.startswith("“") and name.endswith("”")


def clip(text: str, length: int = MAX_SHOWN_CHARACTERS) -> str:
    end = "…”" if is_quotation(text) else "…"
    return text if len(text) <= length else text[: length - len(end)].rstrip() + end


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def whole_percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def points(change: float, digits: int = 0) -> str:
    signed = f"{100 * change:+.{digits}f}"
    return signed.replace("-", "−") if float(signed) else signed[1:]


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def some(names: Sequence[object], limit: int = 12) -> str:
    """The first names in quotation marks, and how many more there are."""
    clipped = [clip(str(name), 60) for name in names[:limit]]
    shown = ", ".join(name if is_quotation(name) else repr(name) for name in clipped)
    return shown + (f" and {len(names) - limit:,} more" if len(names) > limit else "")
