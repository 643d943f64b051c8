"""The default protocol. Whether a check applies depends on the script and the judges, never on the picture."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np
from PIL import Image
from scipy.optimize import linear_sum_assignment

from theatergen.book.model import Box
from theatergen.book.phrases import compose, kind, traits
from theatergen.evaluation.edits import Edits, read_edits
from theatergen.evaluation.judges import Judges, Vectors, cosine
from theatergen.evaluation.pictures import square
from theatergen.evaluation.resources import table
from theatergen.evaluation.results import Mark, Result, Sides, Sighting, Turn

SAME_THING = 0.5  # the share of a box above which two boxes show one thing
TIE = 0.05  # how far a kind's score may be below a thing's best, for it still to count as that kind
BLANK = Image.new("RGB", (64, 64))

Look = tuple[int, str]  # a character's id, and its words


@dataclass(eq=False)
class _Thing:
    box: Box
    scores: dict[str, float]  # of the kinds that it may be
    image: Image.Image
    judges: Judges

    @cached_property
    def crop(self) -> Image.Image:
        return square(self.image.crop(self.box.corners))

    @cached_property
    def vector(self) -> Vectors:
        return self.judges.likeness.embed([self.crop])[0]  # type: ignore[no-any-return]

    @cached_property
    def features(self) -> Vectors:
        encoder = self.judges.features
        return encoder.embed([self.crop])[0] if encoder and encoder is not self.judges.likeness else self.vector

    def is_seen_in(self, box: Box, noun: str) -> bool:
        """A detector may box a thing twice. A thing of another kind may lie inside its box, but not fill it."""
        shared = self.box.overlap(box) * min(self.box.area, box.area)
        return shared / (min if noun in self.scores else max)(self.box.area, box.area) > SAME_THING

    def lacks(self, noun: str, asked: set[str]) -> str:
        """What it is in place of the traits asked for, or nothing."""
        for group, accepted in _choices(asked, self.judges).items():
            if (seen := self.judges.attributes.choose(self.image, self.box, noun, group)) not in accepted:
                return seen
        return ""


def mark(turns: list[Turn], pictures: Iterable[Image.Image | None], judges: Judges) -> tuple[Result, Sides | None]:
    result, appearances = Result(), dict[Look, dict[int, list[_Thing | None]]]()
    references = dict[Look, _Thing]()
    for turn, edits, image in zip(turns, read_edits(turns), pictures, strict=True):
        frame = _Frame(turn, edits, image, judges, references)
        for place, thing in frame.cast.items():
            appearances.setdefault(frame.look(place), {}).setdefault(turn.number, []).append(thing)
            if thing:
                references.setdefault(frame.look(place), thing)
        result.sightings += frame.sightings()
        result.unjudged += [f"the detector does not know {noun!r}" for noun in frame.unknown]
        for edit in edits.types:
            try:
                fault = next(getattr(frame, edit)(), "")
            except _UnjudgedError as error:
                result.unjudged.append(f"{edit}: {error}")
            else:
                result.marks.append(Mark(edit, turn.number, 0 if fault or not image else 100, fault))
        if judges.text:
            prompt = _global_prompt(turn)
            match = judges.text.match(square(image), prompt) if image else 0
            result.marks.append(Mark("aTIS", turn.number, 100 * max(0, match), prompt))
    pairs: list[tuple[_Thing | None, _Thing | None]] = []
    for look, seen in appearances.items():
        # Every turn but the reference's is compared with it, so a miss costs the same wherever it falls.
        reference = references.get(look)
        first = next(number for number, things in seen.items() if reference in things)
        if others := {number: things for number, things in seen.items() if number != first}:
            result.marks.append(_consistency(look[1], reference, others))
            pairs += [(reference, thing) for things in others.values() for thing in things]
    if not (pairs and judges.features):
        return result, None
    miss = _Thing(Box(0, 0, *BLANK.size), {}, BLANK, judges)
    later = np.stack([(thing or miss).features for _, thing in pairs])
    return result, Sides(np.reshape([one.features for one, _ in pairs if one], (-1, later.shape[1])), later)


def _global_prompt(turn: Turn) -> str:
    cast = compose(*(compose(entry.prompt, entry.action) for entry in turn.book.characters))
    return compose(" with ".join(filter(None, [turn.book.background, cast])), turn.book.style)


def _consistency(words: str, reference: _Thing | None, others: dict[int, list[_Thing | None]]) -> Mark:
    def like(thing: _Thing | None) -> float:
        return max(0, cosine(thing.vector, reference.vector)) if thing and reference else 0

    likeness = {number: fmean(map(like, things)) for number, things in others.items()}
    worst = min(likeness, key=lambda number: likeness[number])
    note = f"is {likeness[worst]:.0%} like its first appearance" if all(others[worst]) else "is not found"
    return Mark("aCCS", worst, 100 * fmean(likeness.values()), f"{words} {note}")


def _choices(asked: set[str], judges: Judges) -> dict[str, set[str]]:
    """For each group that the judge knows and the traits touch, the answers that are right."""
    groups = {group: table("attributes")[group].items() for group in judges.attributes.groups}
    right = {group: {name for name, words in options if asked & {name, *words}} for group, options in groups.items()}
    return {group: names for group, names in right.items() if names}


class _UnjudgedError(Exception):
    pass


class _Frame:
    """One picture, with a thing for each entry of its book. Each edit's method yields the faults."""

    def __init__(
        self, turn: Turn, edits: Edits, image: Image.Image | None, judges: Judges, references: dict[Look, _Thing]
    ) -> None:
        self._turn, self._entries, self._edits, self._judges = turn, turn.book.characters, edits, judges
        self._kinds = [kind(entry.prompt) for entry in self._entries]
        prompts = {kind(prompt): prompt for prompt in [*edits.negative, *(entry.prompt for entry in self._entries)]}
        self.unknown = [noun for noun, prompt in prompts.items() if not judges.detector.knows(prompt)]
        wanted = {noun: prompt for noun, prompt in prompts.items() if noun not in self.unknown}
        things = _things(image, wanted, judges) if image else []
        self.cast: dict[int, _Thing | None] = {k: None for k, noun in enumerate(self._kinds) if noun in wanted}
        if things and self.cast:
            places = list(self.cast)
            fits = np.array([[self._fit(place, thing, references) for thing in things] for place in places])
            pairs = zip(*linear_sum_assignment(fits, maximize=True), strict=True)
            self.cast |= {places[row]: things[column] for row, column in pairs if fits[row, column]}
        self._spare = [thing for thing in things if thing not in self.cast.values()]

    def look(self, place: int) -> Look:
        return self._entries[place].id, self._edits.looks[place]

    def sightings(self) -> list[Sighting]:
        named = [(self._entries[place].prompt, thing) for place, thing in self.cast.items() if thing]
        spare = [(f"spare {next(iter(thing.scores))}", thing) for thing in self._spare]
        return [Sighting(self._turn.number, label, thing.box) for label, thing in named + spare]

    def spatial(self) -> Iterator[str]:
        relation = self._edits.spatial
        assert relation
        places = relation.subject, relation.anchor
        self._need(self._kinds[place] for place in places)
        if not relation.holds(*(self._entries[place].box for place in places)):
            raise _UnjudgedError("the book's own boxes do not show what the caption says")
        yield from self._missing(places)
        subject, anchor = (self.cast[place] for place in places)
        if subject and anchor and not relation.holds(subject.box, anchor.box):
            side = relation.direction + " of" * (relation.direction in ("left", "right"))
            yield f"{self._entries[relation.subject].prompt} is not {side} {self._entries[relation.anchor].prompt}"

    def attribute(self) -> Iterator[str]:
        changes = {place: new for place, new in self._edits.attribute.items() if _choices(new, self._judges)}
        if not changes:
            raise _UnjudgedError(f"the judge tells only {' and '.join(self._judges.attributes.groups)}")
        self._need(self._kinds[place] for place in changes)
        yield from self._missing(changes)
        yield from self._unlike(changes)

    def negative(self) -> Iterator[str]:
        nouns = [kind(term) for term in self._edits.negative]
        self._need(nouns)
        yield from (f"the {noun} is still there" for noun in nouns if self._spares(noun))
        # Or a blank picture would pass, and so would taking away the wrong one of two pens.
        yield from self._missing(self.cast)
        yield from self._unlike({k: traits(self._edits.looks[k]) for k in self.cast if self._kinds[k] in nouns})

    def numeracy(self) -> Iterator[str]:
        self._need(self._edits.numeracy)
        for noun in self._edits.numeracy:
            places = [place for place in self.cast if self._kinds[place] == noun]
            if (count := sum(bool(self.cast[place]) for place in places) + self._spares(noun)) != len(places):
                yield f"the count of {noun!r} is {count}, not {len(places)}"

    def _need(self, nouns: Iterable[str]) -> None:
        if set(nouns) & set(self.unknown):
            raise _UnjudgedError("the detector does not know what it is about")

    def _spares(self, noun: str) -> int:
        return sum(noun in thing.scores for thing in self._spare)

    def _missing(self, places: Iterable[int]) -> Iterator[str]:
        return (f"{self._entries[place].prompt} is not found" for place in places if not self.cast[place])

    def _unlike(self, asked: dict[int, set[str]]) -> Iterator[str]:
        for place, wanted in asked.items():
            if (thing := self.cast[place]) and (seen := thing.lacks(self._kinds[place], wanted)):
                yield f"{self._entries[place].prompt} is {seen}"

    def _fit(self, place: int, thing: _Thing, references: dict[Look, _Thing]) -> float:
        """The likeliest things are cast, so a stray copy is no second chance. The rest decides only who is who."""
        noun, look = self._kinds[place], self.look(place)
        if noun not in thing.scores:
            return 0
        (x, y), (width, height) = self._entries[place].box.centre, self._turn.book.size
        planned = x / width * thing.image.width, y / height * thing.image.height
        fit = 1e4 * (1 + thing.scores[noun]) - 0.01 * math.dist(planned, thing.box.centre) / max(thing.image.size)
        if any(other == noun and self.look(k) != look for k, other in enumerate(self._kinds)):
            fit += 0 if thing.lacks(noun, traits(look[1])) else 2
            fit += cosine(thing.vector, references[look].vector) if look in references else 0
        return fit


def _things(image: Image.Image, prompts: dict[str, str], judges: Judges) -> list[_Thing]:
    """Each thing once, as the kind that fits it best: asked for a dog, a detector will offer the cat too."""
    found = [(one, noun) for noun, prompt in prompts.items() for one in judges.detector.find(image, prompt)]
    things: list[_Thing] = []
    for one, noun in sorted(found, key=lambda pair: -pair[0].score):
        if not (same := next((thing for thing in things if thing.is_seen_in(one.box, noun)), None)):
            things.append(_Thing(one.box, {noun: one.score}, image, judges))
        elif one.score > max(same.scores.values()) - TIE:
            same.scores.setdefault(noun, one.score)
    return things
