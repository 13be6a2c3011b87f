"""LCSNTM, which chapter 8 derives."""

from .estimator import LCSNTM

__all__ = ["LCSNTM"]
