"""Checks of a chapter's papermill parameters."""

import ast
import contextlib
import difflib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from shorttext_core._checks import check_choice, check_integer

Rule = Callable[[str, Any], Any]


def _parsed(value: Any) -> Any:
    # papermill hands over everything from -r as a string.
    with contextlib.suppress(ValueError):
        return int(value) if isinstance(value, str) else value
    return value


def one_of(*allowed: Any) -> Rule:
    def rule(name: str, value: Any) -> Any:
        check_choice(name, value, allowed)
        return value

    return rule


def integer(minimum: int = 0, also: tuple[str | None, ...] = ()) -> Rule:
    def rule(name: str, value: Any) -> Any:
        check_integer(name, value := _parsed(value), minimum, also)
        return value

    return rule


def flag(name: str, value: Any) -> bool:
    """``-p flag false`` arrives as the string "false", which is truthy."""
    meaning = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
    if str(value).lower() not in meaning:
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return meaning[str(value).lower()]


def string(name: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{name} must be a non-empty string; got {value!r}.")
    return value


def optional_name(parameter: str, value: Any) -> Any:
    """A column or a sheet. papermill turns a name such as 2024 into a number, which matching allows for."""
    if not isinstance(value, str | int | float | None):
        raise ValueError(f"{parameter} must be one name or None; got {value!r}.")
    return None if value == "" else value


def optional_names(parameter: str, value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [optional_name(parameter, name) for name in value]
    return optional_name(parameter, value)


def path(parameter: str, value: Any) -> Path:
    """``-p`` turns 2024_03 into 202403, 007 into 7 and 1.10 into 1.1. Only a year is surely what was typed."""
    is_year = type(value) is int and 1900 <= value < 2100
    if not (is_year or isinstance(value, str | os.PathLike)) or not str(value).strip():
        raise ValueError(
            f"{parameter} must be a path; got {value!r}. papermill's -p reads 2024_03 or 007 as a number. "
            f"Use -r {parameter} NAME, which passes it as typed, or put the name in quotation marks in Python."
        )
    return Path(str(value)).expanduser()


def optional_path(parameter: str, value: Any) -> Path | None:
    return None if value is None else path(parameter, value)


def _injected_names(namespace: dict[str, Any]) -> list[str]:
    """The names that papermill's injected cell assigned, read from IPython's history of inputs."""
    cells = [cell for cell in namespace.get("In", []) if cell.startswith("# Parameters\n")]
    nodes = ast.walk(ast.parse(cells[-1])) if cells else []
    return [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def check_parameters(namespace: dict[str, Any], /, **rules: Rule) -> None:
    """Stop at a mistyped parameter name or a wrong value, and put each value in its proper type."""
    for name in _injected_names(namespace):
        if name not in rules:
            close = difflib.get_close_matches(name, rules, n=1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            raise ValueError(f"Unknown parameter {name!r}.{hint} The parameters are: {', '.join(rules)}.")
    for name, rule in rules.items():
        namespace[name] = rule(name, namespace[name])
