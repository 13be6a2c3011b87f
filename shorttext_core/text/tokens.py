"""Words as a person would recognise them (chapter 1)."""

import html
import unicodedata
from collections.abc import Iterable

import regex

# A saved vocabulary keeps the rules that it was made with.
VERSION = 2

_NOT_WORDS = regex.compile(
    r"""(?:https?://|www\.)[!-~]+             # a link
      | (?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.-]+  # an e-mail address
      | </?(?:a|b|i|p|br|div|span|em|strong|ul|ol|li|img|font)(?:\s[^<>]*)?/?>
      | \[(?:email|number)\]                  # what masking leaves
    """,
    regex.VERBOSE,
)
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}_]--[{UNSPACED}\ufe0f]]"
_TOKEN = regex.compile(
    rf"""(?P<unspaced>[{UNSPACED}]+)
      | (?<!{_LETTER})(?:[a-z]\+\+|[cfj]\#|\.net|(?:[a-z]\.){{2,}}[a-z]?)(?![a-z])  # c++, c#, .net, u.s.
      | (?:(?<!{_LETTER})[\#@])?{_LETTER}+(?:'{_LETTER}+|\.(?:net|js)\b|(?<=\d)[.,]\d+)*
    """,
    regex.VERBOSE | regex.VERSION1,
)
# A tag that has no attribute and is never closed is what the text is about.
_MENTIONED_TAG = regex.compile(r"<(?!br>)(\w+)>(?!.{0,2000}?</\1>)", regex.DOTALL)
# The soft hyphen, the Persian half-space, joiners and marks of direction do not end a word.
_INSIDE_WORDS = regex.compile(r"[\p{Cf}--\u200b]", regex.VERSION1)
_TURKISH_WORD = regex.compile(r"\b\w*?[İıĞğŞş]\w*")
_ELISION = regex.compile(r"^(?:[cdjlmnst]|qu|dell|nell|all|un)'|'s$")


def one_spelling(text: str) -> str:
    """Drop what is invisible inside words, and lower the two Turkish capital I's as Turkish does."""
    if text.isascii():
        return text
    text = _INSIDE_WORDS.sub("", text)
    text = _TURKISH_WORD.sub(lambda word: word[0].replace("I", "ı"), text)
    return text.replace("İ", "i").replace("i\u0307", "i")


def _plain(text: str, version: int) -> str:
    # Twice, because exports often escape what was already escaped.
    text = unicodedata.normalize("NFKC", html.unescape(html.unescape(text)).replace("™", " "))
    if version > 1:
        text = _MENTIONED_TAG.sub(r"< \1 >", one_spelling(text)) if "<" in text else one_spelling(text)
    # NFKC splits a Thai and a Lao vowel that dictionaries hold whole.
    return text.lower().replace("’", "'").replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")


def _spans(plain: str) -> Iterable[tuple[int, int]]:
    for match in _TOKEN.finditer(plain):
        if match["unspaced"]:
            from icu4py.breakers import WordBreaker

            start = match.start()
            for word in WordBreaker(match[0], "und"):
                yield start, (start := start + len(word))
        else:
            yield match.span()


def tokens_with_gaps(text: str, version: int = VERSION) -> list[tuple[str, str]]:
    """Each token, with the characters between it and the token before."""
    plain = _NOT_WORDS.sub(" | ", _plain(text, version))
    pairs, end = [], 0
    for start, stop in _spans(plain):
        token = _ELISION.sub("", plain[start:stop]) if "'" in plain[start:stop] else plain[start:stop]
        pairs.append((token, plain[end:start] + ("'" if not plain.startswith(token, start) else "")))
        end = stop
    return pairs


def tokenize(text: str, version: int = VERSION) -> list[str]:
    """Lower-case tokens. Hashtags, names such as C++ and accents are kept; links and markup are not.

    Chinese, Japanese and Thai are split into words by ICU's dictionaries.
    """
    return [token for token, _ in tokens_with_gaps(text, version)]


def is_word(token: str) -> bool:
    """Whether a token can stand alone as a keyword: not a number, a stray letter or a kana ending."""
    if len(token) == 1:
        return bool(regex.match(r"[\p{Han}\p{Hangul}]", token))
    return any(map(str.isalpha, token)) and not regex.fullmatch(r"\p{Hiragana}{2,3}", token)
