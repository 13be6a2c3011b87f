"""The text inside HTML, with the tags that a text only mentions left in place (chapter 11)."""

import html
import re
from contextlib import suppress
from dataclasses import dataclass
from html.parser import HTMLParser

_INLINE = set(
    "a abbr b big cite code del em font i ins kbd mark s small span strike strong sub sup tt u wbr".split()  # noqa: SIM905
)
_UNSEEN = {"head", "script", "style", "title", "xml"}
_BLOCK = set(
    """article aside blockquote body br caption center col colgroup dd div dl dt figcaption figure footer h1 h2 h3
    h4 h5 h6 header hr html img li link main meta nav ol p pre section table tbody td tfoot th thead tr
    ul""".split()  # noqa: SIM905
)
_ELEMENTS = _INLINE | _UNSEEN | _BLOCK
_ENTITY = re.compile(r"&#?\w+;")
_LESS_THAN = re.compile(r"<(?=\w[^<>=]*<)")
_CDATA = re.compile(r"\A<!\[CDATA\[(.*)\]\]>\Z", re.DOTALL)
_WORD_BEFORE, _GAP_AFTER = re.compile(r"\w,? [\"'`(]?\Z"), re.compile(r"[\s.,?!:;\"'`)]|s\b|\Z")
_SENTENCE_GOES_ON = re.compile(r"[\"'`)]?(?: [a-z]|[.,?!])")


@dataclass
class _Tag:
    name: str
    start: int
    stop: int
    closes: bool = False
    has_values: bool = False
    partner: "_Tag | None" = None


class _Tags(HTMLParser):
    """Where the tags of a text stand. Comments and declarations have the name "!"."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.text, self.found = text, list[_Tag]()
        # On one line, the parser's column is a place in the text. It asserts on a stray "<![".
        with suppress(AssertionError):
            self.feed(_LESS_THAN.sub(" ", text.replace("\n", " ")))

    def _add(self, name: str, ending: str = ">", closes: bool = False) -> None:
        start = self.getpos()[1]
        self.found.append(_Tag(name, start, max(start, self.text.find(ending, start) + len(ending)), closes))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        start, source = self.getpos()[1], self.get_starttag_text() or ""
        self.found.append(_Tag(tag, start, start + len(source), has_values=any(value for _, value in attrs)))

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self._add(tag, closes=True)

    def handle_comment(self, data: str) -> None:
        self._add("!", f"{data[-1:].strip()}-->" if self.text.startswith("<!--", self.getpos()[1]) else ">")

    def handle_decl(self, decl: str) -> None:
        self._add("!")

    handle_pi = unknown_decl = handle_decl  # type: ignore[assignment]


def _stands_as_a_word(tag: _Tag, text: str) -> bool:
    before = text[max(0, tag.start - 4) : tag.start]
    return bool((not before or _WORD_BEFORE.search(before)) and _GAP_AFTER.match(text, tag.stop))


def _pair(tags: list[_Tag], text: str) -> None:
    unclosed: dict[str, list[_Tag]] = {}
    for tag in tags:
        waiting = unclosed.setdefault(tag.name, [])
        if not tag.closes:
            waiting.append(tag)
        elif waiting:
            # In "<div>Centre a <div> here</div>", it is the first that is closed.
            is_mention = (
                len(waiting) > 1 and not waiting[-1].has_values and _stands_as_a_word(waiting[-1], text)
            )
            tag.partner = waiting.pop(-2 if is_mention else -1)
            tag.partner.partner = tag


def _shows_html(tag: _Tag, text: str) -> bool:
    """Whether a tag does markup's work: it encloses something, opens the text, or breaks a line."""
    if tag.closes or tag.name not in _ELEMENTS:
        return not tag.start and tag.partner is not None and tag.partner.stop == len(text)
    is_mention = _stands_as_a_word(tag, text)
    if tag.partner:
        encloses = not is_mention and tag.partner.start > tag.stop
        return not tag.start or encloses or tag.partner.stop == len(text)
    return not is_mention and (tag.name == "br" or not tag.start)


def _is_markup(tag: _Tag, text: str) -> bool:
    """In a text that is HTML, whether a tag is part of that, unlike the <T> of List<T>."""
    if tag.partner or tag.closes or tag.has_values or tag.name in ("!", "br", "hr"):
        return True
    is_generic = text[tag.start - 1 : tag.start].isalnum() and tag.name not in ("p", "li", "td", "tr")
    return tag.name in _ELEMENTS and not is_generic and not (tag.start and _stands_as_a_word(tag, text))


def _without_quoted(tags: list[_Tag], text: str) -> list[_Tag]:
    """The tags, less each element that is part of a sentence, as in "Setting <title>Home</title> has no effect"."""
    left, end = [], 0
    for tag in tags:
        if tag.start >= end and tag.partner and not tag.closes and tag.name in _UNSEEN | _BLOCK:
            stop, before = tag.partner.stop, text[max(0, tag.start - 4) : tag.start]
            is_subject = not tag.start and tag.partner is tags[-1]
            ends_text = tag.name in _UNSEEN and tag.start and not text[stop:]
            goes_on = _SENTENCE_GOES_ON.match(text, stop) or ends_text
            if goes_on and (is_subject or _WORD_BEFORE.search(before)):
                end = stop
        if tag.start >= end:
            left.append(tag)
    return left


def _unescape(text: str) -> str:
    # Only with the semicolon, or "?a=1&copy=2" would gain a ©.
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def strip_markup(text: str, version: int = 2) -> str:
    """What a browser would show of a text that is HTML. Of any other text, only the entities are decoded."""
    if "<" not in text and "&" not in text:
        return text
    text = _CDATA.sub(r"\1", text)
    # A bare "&" shows that nothing escaped the text, so an entity beside it is what the text is about.
    shown = text if "&" in _ENTITY.sub("", text) else _unescape(_unescape(text))
    if "<" not in text:
        text = shown  # exports often escape HTML, and what was already escaped
    tags = _Tags(text).found
    _pair(tags, text)
    tags = _without_quoted(tags, text) if version > 1 else tags
    if not any(_shows_html(tag, text) for tag in tags):
        return shown
    pieces, end = [], 0
    for tag in tags:
        if tag.start >= end and _is_markup(tag, text):
            pieces += [text[end : tag.start], "" if tag.name in _INLINE else "\n"]
            end = tag.partner.stop if tag.name in _UNSEEN and tag.partner and not tag.closes else tag.stop
    # An export with a limit on its cells may end in the middle of a tag.
    pieces.append(re.sub(r"<(?:/\w*|\w+ [\w-]+=[^<>]*)\Z", "", text[end:]))
    return _unescape("".join(pieces)).strip()
