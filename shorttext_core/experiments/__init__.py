"""The released path of ``shorttext_book.experiments``."""

from .._moved import forward

forward()
