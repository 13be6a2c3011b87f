"""Short texts made longer by a language model, as chapter 7 explains."""

from .estimator import Imaginer

__all__ = ["Imaginer"]
