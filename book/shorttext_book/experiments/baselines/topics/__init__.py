"""The topic models that LCSNTM is compared against. CTM is ``LCSNTM`` given the short texts themselves."""

from .base import BagOfWordsModel
from .btm import BTM
from .clntm import CLNTM
from .graphbtm import GraphBTM
from .lda import LDA
from .nqtm import NQTM

__all__ = ["BTM", "CLNTM", "LDA", "NQTM", "BagOfWordsModel", "GraphBTM"]
