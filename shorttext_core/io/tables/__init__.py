"""Reading a user's file of texts, for chapter 11."""

from .reader import TextTable, read_texts

__all__ = ["TextTable", "read_texts"]
