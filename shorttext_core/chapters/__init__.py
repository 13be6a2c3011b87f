"""The released path of ``shorttext_book.chapters``."""

from .._moved import forward

forward()
