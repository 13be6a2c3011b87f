"""COTC. Chapter 2 derives the objective, chapters 3 and 4 its two hard parts, and chapter 5 runs it."""

from .estimator import COTC

__all__ = ["COTC"]
