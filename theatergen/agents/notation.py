"""The short notation in which a small tuned model reads the stage and writes cues.

    new small dog = a red dog; do dog = sleeping; put dog left cat

It says what JSON cues say in a fifth of the tokens, with no character that T5 lacks.
"""

import re
from collections import Counter
from typing import Any, get_args

from pydantic import ValidationError

from theatergen.book.cues import Direction, Relation
from theatergen.book.labels import labels, likely_away
from theatergen.book.model import Size, Stage
from theatergen.errors import BookError, explain

_FORMS = {
    "enter": rf"new (?:(?P<size>{'|'.join(get_args(Size))}) )?(?P<who>[^=]+?) ?= ?(?P<look>.+)",
    "return": r"return (?P<who>.+)",
    "exit": r"remove (?P<who>.+)",
    "look": r"look (?P<who>[^=]+?) ?= ?(?P<look>.+)",
    "action": r"do (?P<who>[^=]+?) ?= ?(?P<action>.*)",
    "name": r"name (?P<who>[^=]+?) ?= ?(?P<name>.+)",
    "count": r"count (?P<who>[^=]+?) ?= ?(?P<count>\d+)",
    "place": r"put (?P<who>\S+) (?P<where>\S+)(?P<of>.*)",
    "resize": r"(?P<size>bigger|smaller) (?P<who>.+)",
    **{cue: rf"{cue} (?P<text>.+)" for cue in ("scene", "style", "exclude", "reply")},
    **{cue: cue for cue in ("undo", "retry")},
}


def write_stage(stage: Stage, text: str) -> str:
    label = labels(stage.cast)
    copies = Counter(entry.id for entry in sorted(stage.book.characters, key=lambda e: e.box.centre))

    def describe(id: int) -> str:
        character = stage.cast[id]
        name = f" named {character.name}" if character.name else ""
        count = f" ({copies[id]})" if copies[id] > 1 else ""
        return f"{label[id]} = {character.look}{name}{count}"

    parts = {
        "Stage": "; ".join(map(describe, copies)) or "empty",
        "Away": "; ".join(map(describe, likely_away(stage, text, most=4))),
        "Last": " ".join(label[id] for id in stage.focus),
        "User": text.translate(str.maketrans("’‘“”", "''\"\"")),
    }
    return ". ".join(f"{heading}: {content}" for heading, content in parts.items() if content)


def pattern(stage: Stage) -> str:
    """A regular expression for the replies that can be read. Until a `new`, only known labels can be named."""
    label, words = r"[^ ;=<]+", r"[^ ;=<][^;=<]*"
    known = [name for name in labels(stage.cast).values() if name.isalnum()]
    enter = f"new (({'|'.join(get_args(Size))}) )?{label} = {words}"

    def cue(who: str) -> str:
        forms = [
            f"(return|remove|bigger|smaller) {who}",
            f"(look|do|name) {who} = {words}",
            f"count {who} = [1-9][0-9]?",
            f"put {who} ({'|'.join(get_args(Relation))})( {who}){{0,2}}",
        ]
        return f"({'|'.join([*forms * (who != '()'), f'(scene|style|exclude) {words}'])})"

    before, after = cue(f"({'|'.join(known)})"), f"({cue(label)}|{enter})"
    return f" (undo|retry|reply {words}|({before}; )*({before}|{enter}(; {after})*))"


def read_cues(reply: str) -> Direction:
    try:
        return Direction.model_validate({"cues": [_cue(line.strip()) for line in reply.split(";")]})
    except ValidationError as error:
        raise BookError(f"{reply!r} holds an invalid cue: {explain(error)}") from None


def _cue(line: str) -> dict[str, Any]:
    for cue, form in _FORMS.items():
        if match := re.fullmatch(form, line):
            fields = {key: value for key, value in match.groupdict().items() if value is not None}
            return {"cue": cue, **fields, "of": fields.get("of", "").split()}
    raise BookError(f"{line!r} is not a cue")
