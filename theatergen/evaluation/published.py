"""The protocol of the paper's evaluation scripts, with the quirks that its tables rest on."""

import io
import re
from collections.abc import Iterable
from statistics import fmean

from PIL import Image

from theatergen.book.model import Box
from theatergen.book.phrases import kind
from theatergen.evaluation.judges import Judges, RawFinder, cosine
from theatergen.evaluation.results import EDITS, Mark, Result, Sides, Sighting, Turn
from theatergen.evaluation.statistics import frechet

THRESHOLDS = {"aCCS": 0.5, "spatial": 0.35, "attribute": 0.5, "negative": 0.8, "numeracy": 0.35}
# For each phrase, the edge by which the thing named last must be extreme, and which extreme.
PHRASES = {
    "to the right of": (0, min),
    "to the left of": (0, max),
    "to the top of": (1, max),
    "to the down of": (1, min),
    "below": (1, min),
}
SIDE = 299


def mark(turns: list[Turn], pictures: Iterable[Image.Image | None], judges: Judges) -> tuple[Result, None]:
    result, characters = Result(), _Characters(judges)
    editing = _is_editing(turns)
    for turn, image in zip(turns, pictures, strict=True):
        if editing:
            passed = _passes(EDITS[turn.number - 1], turn, image, judges) if image else None
            if passed is None:
                editing = False
                result.unjudged.append("edits from a missing picture or an unknown phrasing on are dropped")
            else:
                result.marks.append(Mark(EDITS[turn.number - 1], turn.number, 100 * passed))
        if judges.text:
            prompt = f"{turn.book.background} with " + "".join(f"{entry.prompt}," for entry in turn.book.characters)
            result.marks.append(
                Mark("aTIS", turn.number, 100 * judges.text.match(image, prompt) if image else 0, prompt)
            )
        if image:
            result.sightings += characters.follow(turn, image)
    result.marks += characters.marks()
    return result, None  # nothing to pool: aFID is among the marks


def _is_editing(turns: list[Turn]) -> bool:
    """The published scripts are told the task. Here it is known by the exclusion in turn 3 and the copies in turn 4."""
    if len(turns) != len(EDITS) or not turns[2].book.negative:
        return False
    return len(turns[3].book.characters) > len({kind(entry.prompt) for entry in turns[3].book.characters})


def _boxes(metric: str, text: str, image: Image.Image, judges: Judges) -> list[Box]:
    if isinstance(judges.detector, RawFinder):
        return judges.detector.ask(image, text, THRESHOLDS[metric])
    return [found.box for found in judges.detector.find(image, text) if found.score > THRESHOLDS[metric]]


def _passes(edit: str, turn: Turn, image: Image.Image, judges: Judges) -> bool | None:
    prompts = [entry.prompt for entry in turn.book.characters]
    if edit == "negative":
        return not _boxes(edit, turn.book.negative, image, judges)
    if not prompts:
        return None
    if edit == "attribute":
        named = max(prompts, key=lambda prompt: sum(word in turn.caption for word in prompt.split()))
        return bool(_boxes(edit, named, image, judges))
    if edit == "numeracy":
        return len(_boxes(edit, prompts[0], image, judges)) == len(prompts)
    found = [_boxes(edit, prompt, image, judges) for prompt in prompts]
    if not all(found):
        return False
    for phrase, (edge, extreme) in PHRASES.items():
        if re.search(rf".\s{phrase}\s.", turn.caption):
            outermost = extreme(range(len(found)), key=[boxes[0][edge] for boxes in found].__getitem__)
            return prompts[outermost].split()[-1] == turn.caption.split()[-1]
    return len(found) == 2 if re.search(r".\sin the middle of\s.", turn.caption) and len(found) < 3 else None


class _Characters:
    def __init__(self, judges: Judges) -> None:
        self._judges = judges
        self._since: dict[int, int] = {}  # the turn of each id's reference, or of its debut until it has one
        self._references: dict[int, list[Image.Image]] = {}
        self._pairs: dict[int, list[tuple[Image.Image, Image.Image | None]]] = {}

    def follow(self, turn: Turn, image: Image.Image) -> list[Sighting]:
        sightings = []
        for entry in turn.book.characters:
            boxes = _boxes("aCCS", entry.prompt.split()[-1], image, self._judges)[:1]
            sightings += [Sighting(turn.number, entry.prompt, box) for box in boxes]
            crop = image.crop(boxes[0].corners) if boxes else None
            references, pairs = self._references.setdefault(entry.id, []), self._pairs.setdefault(entry.id, [])
            waited = turn.number - self._since.setdefault(entry.id, turn.number)
            if waited and len(references) == 1:
                pairs.append((references[0], crop))
            elif crop and not (waited and references):
                if not pairs:  # copies in a first turn give several references, which leaves the character out
                    references.append(crop)
                pairs += [(crop, None)] * waited
                self._since[entry.id] = turn.number
        return sightings

    def marks(self) -> list[Mark]:
        judges, marks = self._judges, []
        for id, pairs in self._pairs.items():
            if pairs:
                likeness = fmean(
                    cosine(*judges.likeness.embed([first, later])) if later else 0 for first, later in pairs
                )
                marks.append(Mark("aCCS", self._since[id], 100 * likeness, f"character {id} scores {likeness:.0%}"))
        pairs = [pair for pairs in self._pairs.values() for pair in pairs]
        if judges.features and len(pairs) > 1:
            first = judges.features.embed([_saved(crop) for crop, _ in pairs])
            later = judges.features.embed([_saved(crop or Image.new("RGB", (SIDE, SIDE))) for _, crop in pairs])
            marks.append(Mark("aFID", 1, frechet(Sides(first, later))))
        return marks


def _saved(crop: Image.Image) -> Image.Image:
    """Through JPEG twice, before and after resizing."""
    for size in (crop.size, (SIDE, SIDE)):
        crop.resize(size).save(file := io.BytesIO(), "JPEG")
        crop = Image.open(file).convert("RGB")
    return crop
