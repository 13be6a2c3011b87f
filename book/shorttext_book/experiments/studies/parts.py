"""What each part of the initial partition buys, and when the exchange pays, in chapter 6."""

from .field import FIELD_CORPORA, same_encoder
from .grid import CORPORA, Variants

MOST_TEXTS = 6000
_CUT = {"corpus_sample": MOST_TEXTS}
_SMALL = (*FIELD_CORPORA, "tweet", "banking77_test")
_LARGE = [name for name in CORPORA if name not in _SMALL]
_VARIANTS: Variants = {"All variants": ("start_parts", _CUT)}
_STARTS = ("default", "encoder only", "words only", "flipped", "merged and split")

STUDIES = {
    "start_parts": same_encoder(_VARIANTS, _SMALL, 3) + same_encoder(_VARIANTS, _LARGE, 1),
    "start_precision": same_encoder(
        {"float32": ("start_parts", _CUT | {"settings": {"encoder_precision": "float32"}})},
        ("banking77_test", "tweet", "nhs_feedback", "corefx_issues", "tagmynews"),
        1,
    ),
    "exchange": same_encoder({start: ("cotc_exchange", {"start": start}) for start in _STARTS}, _SMALL, 1),
}
