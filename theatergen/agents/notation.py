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
from theatergen.book.phrases import kind, stems, words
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
    "undo": "undo",
    "retry": r"retry(?: (?P<who>.+))?",
}


def write_stage(stage: Stage, text: str) -> str:
    label = labels(stage.cast)
    copies = Counter(entry.id for entry in sorted(stage.book.characters, key=lambda e: e.box.centre))

    def describe(id: int) -> str:
        character = stage.cast[id]
        name = f" named {character.name}" if character.name else ""
        count = f" ({copies[id]})" if copies[id] > 1 else ""
        look = re.sub(r"^[Aa]n? ", "", character.look)
        return f"{label[id]}{f' = {look}' * (look != label[id])}{name}{count}"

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
            f"(return|remove|keep|bigger|smaller|double|halve) {who}",
            f"(look|do|name) {who} = {words}",
            f"(count|more|fewer) {who} = [1-9][0-9]?",
            f"put {who} ({'|'.join(get_args(Relation))})( {who}){{0,2}}",
        ]
        return f"({'|'.join([*forms * (who != '()'), f'(scene|style|exclude) {words}'])})"

    before, after = cue(f"({'|'.join(known)})"), f"({cue(label)}|{enter})"
    here = "|".join(name for id, name in labels(stage.cast).items() if id in stage.book.ids and name in known)
    return f" (undo|retry{f'( ({here}))?' * bool(here)}|reply {words}|({before}; )*({before}|{enter}(; {after})*))"


def slips(reply: str, stage: Stage, text: str) -> int:
    """How many cues make no sense in ways that the grammar cannot rule out, whatever the message meant."""
    known = {label: stage.cast[id].look for id, label in labels(stage.cast).items()}
    said = stems(re.sub("['’]", " ", " ".join([text, *known.values()])))
    seen, found = set(), 0
    for line in spell_out(reply, stage).split(";"):
        try:
            cue = _cue(line.strip())
        except BookError:
            found += 1
            continue
        what, who = cue["cue"], cue.get("who", "")
        if what == "enter":
            known[who] = cue["look"]
        named = [who, *cue["of"]] if who else []
        faults = [(head := (what, who, cue.get("where"), cue.get("text"))) in seen, len(set(named)) < len(named)]
        faults += [label not in known for label in named]
        if what == "enter":
            faults += [kind(cue["look"]) != who.rstrip("0123456789"), kind(cue["look"]) not in said]
        elif what == "name":
            faults += [not set(words(cue["name"])) <= set(words(text)), not stems(cue["name"]) - {who}]
        seen.add(head)
        found += any(faults)
    return found


def spell_out(reply: str, stage: Stage) -> str:
    """Turn the shorthands into plain cues, so that the model need neither do sums nor list who is left."""
    label = labels(stage.cast)
    copies = Counter(label[entry.id] for entry in stage.book.characters)
    lines = [line.strip() for line in reply.split(";")]
    kept = {line.removeprefix("keep ") for line in lines if line.startswith("keep ")}
    plain = []
    for line in lines:
        if match := re.fullmatch(r"(more|fewer|double|halve) (\S+)(?: = (\d+))?", line):
            now, change = copies[match[2]] or 1, int(match[3] or 1)
            count = {"more": now + change, "fewer": now - change, "double": 2 * now, "halve": (now + 1) // 2}[match[1]]
            plain.append(f"count {match[2]} = {count}" if count > 0 else f"remove {match[2]}")
        elif line.startswith("keep "):
            others = [f"remove {who}" for who in copies if who not in kept]
            plain += [*(cue for cue in others if cue not in plain), line.replace("keep", "return", 1)]
        else:
            plain.append(line)
    return "; ".join(plain)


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
