"""What a new dialogue is to be about, and whether a model's reply is that dialogue."""

from collections.abc import Mapping
from random import Random
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, StringConstraints

from theatergen.book.layout import repair_layout
from theatergen.book.model import Book, Frozen
from theatergen.book.phrases import kind, traits
from theatergen.book.reading import read_json
from theatergen.book.script import Line
from theatergen.book.sense import validate_book
from theatergen.errors import InputError
from theatergen.evaluation.edits import Edits, read_edits
from theatergen.evaluation.results import EDITS, Turn
from theatergen.tools.settings import Settings

Task = Literal["story", "editing"]
TURNS = ("turn 1", "turn 2", "turn 3", "turn 4")
# The paper's wordings, because the published protocol knows no others.
RELATIONS = {"to the left of": "left", "to the right of": "right", "to the top of": "above", "to the down of": "below"}
MOST_IN_A_STORY = 3  # objects in a turn


def _noun(name: str) -> str:
    return kind(f"a {name}")


def _varied(names: list[str]) -> list[str]:
    if len({*map(_noun, names)}) < 2:
        raise ValueError("needs at least two different nouns")
    return names


def _colour(word: str) -> str:
    if not traits(f"a {word} thing"):
        raise ValueError(f"{word!r} is not a colour or material that TheaterGen knows")
    return word


Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class Pools(Settings):
    characters: Annotated[list[Words], AfterValidator(_varied)]
    objects: Annotated[list[Words], AfterValidator(_varied)]
    scenes: Annotated[list[Words], Field(min_length=1)]
    colours: Annotated[list[Annotated[Words, AfterValidator(_colour)]], Field(min_length=2)]


class Plan(Frozen):
    task: Task
    characters: list[str]
    scene: str
    # For editing:
    relation: str = ""
    edited: str = ""
    colour: str = ""
    count: int = 0

    @classmethod
    def draw(cls, task: Task, pools: Pools, rng: Random) -> Plan:
        pool = pools.characters if task == "story" else pools.objects
        # One of each kind, since a detector cannot tell "a man" from "an old man".
        names = list({_noun(name): name for name in rng.sample(pool, len(pool))}.values())
        if task == "story":
            return cls(task=task, characters=names[: rng.randint(2, 3)], scene=rng.choice(pools.scenes))
        edited = rng.choice(names[:2])
        return cls(
            task=task,
            characters=names[:2],
            scene="empty background",
            relation=rng.choice(list(RELATIONS)),
            edited=edited,
            colour=rng.choice([colour for colour in pools.colours if colour != edited] or pools.colours),
            count=rng.randint(2, 5),
        )

    def accept(self, reply: str) -> dict[str, Any]:
        """The dialogue in CMIGBench's shape, repaired. The message of an InputError tells the model what to change."""
        data = read_json(reply)
        if not isinstance(data, Mapping) or not all(isinstance(data.get(key), Mapping) for key in TURNS):
            raise InputError('The object must have the keys "turn 1" to "turn 4", each an object.')
        turns = [_turn(number, data[key]) for number, key in enumerate(TURNS, 1)]
        kinds: dict[int, str] = {}
        for entry in (entry for turn in turns for entry in turn.book.characters):
            if kinds.setdefault(entry.id, kind(entry.prompt)) != kind(entry.prompt):
                raise InputError(f"The id {entry.id} is given to both {kinds[entry.id]!r} and {entry.prompt!r}.")
        for name in self.characters:
            if (ids := list(kinds.values()).count(_noun(name))) != 1:
                raise InputError(f'"objects" must show the {name} under exactly one id, not {ids}.')
        if self.task == "story":
            _check_story(turns)
        else:
            self._check_edits(turns, list(read_edits(turns)))
        return {"characters": self.characters, "scene": self.scene} | dict(
            zip(TURNS, map(_written, turns), strict=True)
        )

    def _check_edits(self, turns: list[Turn], edits: list[Edits]) -> None:
        """By the reading that scores them, so that every turn can be scored as the edit that it is meant to be."""
        pair, edited = [*map(_noun, self.characters)], _noun(self.edited)
        kept = [noun for noun in pair if noun != edited]
        shown = [[kind(entry.prompt) for entry in turn.book.characters] for turn in turns]
        for number, wanted in enumerate([pair, pair, kept, kept * self.count], 1):
            if sorted(shown[number - 1]) != sorted(wanted):
                raise InputError(f'The "objects" of turn {number} must be exactly: {", ".join(wanted)}.')
        relation, boxes = edits[0].spatial, [entry.box for entry in turns[0].book.characters]
        if not (
            relation
            and (shown[0][relation.subject], relation.direction) == (pair[0], RELATIONS[self.relation])
            and relation.holds(boxes[relation.subject], boxes[relation.anchor])
        ):
            raise InputError(
                f"Both the caption and the boxes of turn 1 must put the {f' {self.relation} the '.join(pair)}."
            )
        if edits[1].attribute != {shown[1].index(edited): traits(f"a {self.colour} thing")}:
            raise InputError(f"Turn 2 must make the {self.edited} {self.colour}, and change nothing else.")
        if [*map(kind, edits[2].negative)] != [edited]:
            raise InputError(f'The "negative" of turn 3 must be the {self.edited}, and that of turn 2 "None".')
        for number, (edit, asked) in enumerate(zip(EDITS, edits, strict=True), 1):
            if asked.types != [edit]:
                raise InputError(f"Turn {number} must make a {edit} edit, and no other.")


def _turn(number: int, fields: Mapping[str, Any]) -> Turn:
    try:
        line = Line.staged(fields, Line.said(fields.get("caption", "")).text)
        assert line.book
        if not line.book.characters or line.book.size != Book().size:
            raise InputError('It needs "objects", on a canvas of 512 by 512.')
        return Turn(number, line.text, repair_layout(validate_book(line.book)[0])[0])
    except InputError as error:
        raise InputError(f"Turn {number}: {error}") from None


def _check_story(turns: list[Turn]) -> None:
    if any(len(turn.book.characters) > MOST_IN_A_STORY for turn in turns):
        raise InputError(f"No turn may have more than {MOST_IN_A_STORY} objects.")
    ids = [id for turn in turns for id in turn.book.ids]
    if len(ids) == len(set(ids)):
        raise InputError("At least one character must appear in several turns, under the same id.")
    if len({turn.caption for turn in turns}) < len(turns):
        raise InputError("Each turn needs a caption of its own.")


def _written(turn: Turn) -> dict[str, Any]:
    book = turn.book
    objects = [[entry.prompt, list(entry.box), entry.id] for entry in book.characters]
    return {
        "caption": turn.caption,
        "objects": objects,
        "background": book.background,
        "negative": book.negative or "None",
    }


def dialogue_schema() -> dict[str, Any]:
    text, number = {"type": "string", "maxLength": 200}, {"type": "integer", "minimum": 0, "maximum": 512}
    row = {"type": "array", "prefixItems": [text, _list(number, 4, 4), number], "minItems": 3, "maxItems": 3}
    turn = _object({"caption": text, "objects": _list(row, 1, 5), "background": text, "negative": text})
    return _object(dict.fromkeys(TURNS, turn))


def _list(items: dict[str, Any], least: int, most: int) -> dict[str, Any]:
    return {"type": "array", "items": items, "minItems": least, "maxItems": most}


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}
