"""Scripts: plain text with a turn on each line, or JSON in CMIGBench's shape."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from theatergen.book.model import MAX_TEXT, Book
from theatergen.book.reading import read_book
from theatergen.errors import BookError, InputError

_TURN = re.compile(r"(?i)\s*turn(?![a-z])")  # and not "turnips"


@dataclass(frozen=True)
class Line:
    """One turn: words for the Screenwriter, or a ready-made book with the words as its caption."""

    text: str = ""
    book: Book | None = None
    repairs: tuple[str, ...] = ()

    @classmethod
    def said(cls, text: str) -> Line:
        if not isinstance(text, str) or not text.strip():
            raise InputError("There is nothing to draw: a turn needs some text.")
        return cls(_checked(text))

    @classmethod
    def staged(cls, source: str | Mapping[str, Any] | Book, caption: str = "") -> Line:
        book, repairs = read_book(source)
        return cls(_checked(caption), book, tuple(repairs))


def checked_caption(text: str) -> str:
    return _checked(text, "caption")


def _checked(text: str, what: str = "turn") -> str:
    if len(text) > MAX_TEXT:
        raise InputError(f"The {what} has {len(text):,} characters, and the limit is {MAX_TEXT:,}.")
    if re.search("[\0\ud800-\udfff]", text):
        raise InputError(f"The {what} is not plain UTF-8 text.")
    return re.sub("[\xa0\u202f]", " ", text).strip()  # a word processor's no-break spaces


def read_script(text: str, name: str, is_json: bool) -> dict[str, list[Line]]:
    """Each story's turns. The whole script is checked before any of it is played."""
    text = text.removeprefix("\ufeff")
    if not text.strip():
        raise InputError("it is empty")
    if is_json or text.lstrip().startswith("{"):
        return _dialogues(text)
    return {name: text_lines(text)}


def text_lines(text: str) -> list[Line]:
    numbered = enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), 1)
    return [_turn({"caption": line}, f"line {number}") for number, line in numbered if line.strip()]


def _dialogues(text: str) -> dict[str, list[Line]]:
    try:
        data = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid JSON: {error}") from None
    if not isinstance(data, dict) or not data:
        raise InputError('it must hold dialogues, like {"my story": {"turn 1": {"caption": "A dog."}}}')
    stories = {}
    for name, dialogue in data.items():
        keys = [key for key in dialogue if _TURN.match(key)] if isinstance(dialogue, dict) else []
        numbers = {key: re.fullmatch(r"turn[ _]?([0-9]{1,9})", key.lower().strip()) for key in keys}
        if not keys or not all(numbers.values()):
            raise InputError(f'{name!r} must hold turns named "turn 1", "turn 2" and so on')
        order = sorted((int(number[1]), key) for key, number in numbers.items() if number)
        if len({number for number, _ in order}) < len(order):
            raise InputError(f"{name!r} has two turns with the same number")
        stories[name] = [_turn(dialogue[key], f"{name}, {key}") for _, key in order]
    return stories


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    seen: dict[str, Any] = {}
    for key, value in pairs:
        if key in seen:
            raise InputError(f"{key!r} appears twice in one object, so one of them would be lost")
        seen[key] = value
    return seen


def _turn(turn: Any, where: str) -> Line:
    try:
        if not isinstance(turn, dict) or not isinstance(caption := turn.get("caption") or "", str):
            raise BookError("a turn is an object with a `caption` text, `objects`, or both")
        return Line.said(caption) if turn.get("objects") is None else Line.staged(turn, caption)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
