"""What each turn of a dialogue asks for, read from its caption and from how its book differs from the last."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from theatergen.book.model import Book, Box, Entry
from theatergen.book.phrases import changes_look, kind, look_of, singular, stems, traits, words
from theatergen.evaluation.results import EDITS, Turn

_DIRECTION = re.compile(
    r"\b(?:(?P<left>left(?:[- ]hand)?(?: side)? of)|(?P<right>right(?:[- ]hand)?(?: side)? of)"
    r"|(?P<above>above|atop|(?:top|up) of)|(?P<below>below|beneath|under(?:neath)?|(?:down|bottom) of))\b"
)
_PRONOUN = re.compile(r"\s*(?:it|him|them|her(?! \w))\b")
_AXIS_AND_SIGN = {"left": (0, -1), "right": (0, 1), "above": (1, -1), "below": (1, 1)}
MARGIN = 0.2  # of the two boxes' mean side


class Relation(NamedTuple):
    """Between two entries of a book, by their places in it."""

    subject: int
    direction: str
    anchor: int

    def holds(self, subject: Box, anchor: Box) -> bool:
        """Whether the centres are clearly apart in this direction, and at most twice as far apart across it."""
        axis, sign = _AXIS_AND_SIGN[self.direction]
        along, across = (subject.centre[k] - anchor.centre[k] for k in (axis, 1 - axis))
        return sign * along > max(MARGIN * (subject[2 + axis] + anchor[2 + axis]) / 2, abs(across) / 2)


class Edits(NamedTuple):
    looks: list[str]  # of each entry, in the words that first described it
    spatial: Relation | None
    attribute: dict[int, set[str]]  # the new traits of entries, by place
    negative: list[str]
    numeracy: list[str]  # the kinds whose number of copies has changed

    @property
    def types(self) -> list[str]:
        return [edit for edit in EDITS if getattr(self, edit)]


def read_edits(turns: Iterable[Turn]) -> Iterator[Edits]:
    before, known = Book(), dict[int, list[str]]()
    seen = set[str]()
    for _, caption, book in turns:
        looks, worn, attribute = list[str](), dict[int, list[str]](), {}
        for place, entry in enumerate(book.characters):
            old, own = known.get(entry.id, []), worn.setdefault(entry.id, [])
            look = next((look for look in old + own if not changes_look(look, entry.prompt)), look_of(entry.prompt))
            if old and look not in old and kind(look) == kind(old[0]):
                attribute[place] = traits(look) - traits(old[0])
            own.append(look)
            looks.append(look)
        # A negative prompt also holds words like "blurry", which name nothing to look for.
        nameable = seen | (stems(caption) if re.search(r"(?i)\b(no|not|without|remove)\b|n['’]t\b", caption) else set())
        negative = [term for term in _terms(book) if term not in _terms(before) and kind(term) in nameable]
        yield Edits(looks, _relation(caption, book.characters), attribute, negative, _recounted(before, book))
        before, known = book, known | worn
        seen |= {kind(look) for look in looks}


def _terms(book: Book) -> list[str]:
    return [term.strip() for term in re.split(r"[,;\n]", book.negative) if term.strip()]


def _recounted(before: Book, book: Book) -> list[str]:
    kinds = []
    for noun in dict.fromkeys(kind(entry.prompt) for entry in book.characters):
        groups = ([entry for entry in one.characters if kind(entry.prompt) == noun] for one in (before, book))
        fewer, more = sorted(groups, key=len)
        copies = len({entry.id for entry in more}) == 1 or len({entry.prompt for entry in more}) == 1
        if copies and len(more) > max(1, len(fewer)):
            kinds.append(noun)
    return kinds


def _relation(caption: str, entries: Sequence[Entry]) -> Relation | None:
    caption = caption.lower()
    for found in _DIRECTION.finditer(caption):
        before, after = caption[: found.start()], caption[found.end() :]
        anchor = None if _PRONOUN.match(after) else _named([kind(after)], look_of(after), entries)
        subject = _named(map(singular, reversed(words(before))), before, entries, apart_from=anchor)
        # Of two characters, the caption need name only one.
        if len(entries) == 2 and subject is None and anchor is not None:
            subject = 1 - anchor
        elif len(entries) == 2 and subject is not None and _PRONOUN.match(after):
            anchor = 1 - subject
        if subject is not None and anchor is not None:
            return Relation(subject, str(found.lastgroup), anchor)
    return None


def _named(nouns: Iterable[str], text: str, entries: Sequence[Entry], apart_from: int | None = None) -> int | None:
    """The entry of the first of `nouns` that is on stage. Of several, the one that `text` describes best."""
    for noun in nouns:
        if places := [k for k, entry in enumerate(entries) if kind(entry.prompt) == noun and k != apart_from]:
            return max(places, key=lambda k: len(stems(entries[k].prompt) & stems(text)))
    return None
