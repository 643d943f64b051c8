"""Mark a dialogue's books against the stage that each turn should leave."""

from dataclasses import dataclass
from typing import Any

from theatergen.book.model import Book, Box
from theatergen.book.phrases import kind, stems, words
from theatergen.book.placing import hull
from training.world.vocabulary import COLOURS, NOUNS, POSES, SETTINGS, STYLES

_SYNONYMS = [
    *({kind(word) for word in noun.words} for noun in NOUNS),
    *(set(group) for table in (COLOURS, POSES, SETTINGS, STYLES) for group in table.values()),
]
_COLOURS = {word for group in COLOURS.values() for word in group}


@dataclass(frozen=True)
class Marks:
    faults: list[str]
    boxed: list[bool]  # for each character that should be on stage: whether it has a box
    same_id: list[bool]  # for each of those boxes: whether its id is the one that it should have


class Marker:
    def __init__(self) -> None:
        self._ids: dict[str, int] = {}
        self._boxes: dict[str, Box] = {}

    def mark(self, turn: dict[str, Any], book: Book) -> Marks:
        faults, boxed, same_id, boxes = [], [], [], {}
        free = list(book.ids)
        # Known characters choose first, so that a newcomer of the same kind cannot take their id.
        for wanted in sorted(turn["stage"], key=lambda wanted: wanted["who"] not in self._ids):
            who = wanted["who"]
            id = self._find(wanted, book, free)
            boxed.append(id is not None)
            if id is None:
                faults.append(f"{who} is missing")
                continue
            free.remove(id)
            same_id.append(self._ids[who] == id if who in self._ids else id not in self._ids.values())
            self._ids[who] = id
            entries = [entry for entry in book.characters if entry.id == id]
            boxes[who] = hull([entry.box for entry in entries])
            checks = {"id": same_id[-1], "count": len(entries) == wanted["count"]}
            checks["look or action"] = all(_shows(entry.prompt, wanted["has"]) for entry in entries)
            faults += [f"{who} has the wrong {what}" for what, right in checks.items() if not right]
        faults += [f"id {id} should not be there" for id in free]
        faults += [f"not {claim}" for claim in turn.get("where", []) if not self._holds(claim, boxes, book)]
        for key, text in (("scene", book.background), ("style", book.style)):
            if key in turn and not _says(text, turn[key]):
                faults.append(f"the {key} is not {turn[key]}")
        self._boxes = boxes
        return Marks(faults, boxed, same_id)

    def _find(self, wanted: dict[str, Any], book: Book, free: list[int]) -> int | None:
        own = self._ids.get(wanted["who"])
        fitting = [e for e in book.characters if e.id in free and _says(kind(e.prompt), kind(wanted["kind"]))]
        ranked = [(e.id != own, e.id in self._ids.values(), not _shows(e.prompt, wanted["has"]), e.id) for e in fitting]
        return min(ranked)[-1] if ranked else None

    def _holds(self, claim: list[str], boxes: dict[str, Box], book: Book) -> bool:
        who, relation, *others = claim
        needed = [who, *(others if relation != "region" else [])]
        before = self._boxes if relation in ("bigger", "smaller", "swap") else boxes
        if not all(name in boxes and name in before for name in needed):
            return False
        box, other = boxes[who], boxes[needed[-1]]
        (x, y), (other_x, other_y) = box.centre, other.centre
        match relation:
            case "region":
                across, down = x / book.size[0], y / book.size[1]
                regions = {"left": across < 0.4, "right": across > 0.6, "top": down < 0.4, "bottom": down > 0.6}
                return regions.get(others[0], abs(across - 0.5) < 0.17)
            case "between":
                return (boxes[others[0]].centre[0] - x) * (other_x - x) < 0
            case "swap":
                (was_x, was_y), (other_was_x, other_was_y) = before[who].centre, before[others[0]].centre
                return (x - other_x) * (was_x - other_was_x) + (y - other_y) * (was_y - other_was_y) < 0
        return {
            "left": x < other.x,
            "right": x > other.right,
            "above": y < other.y,
            "below": y > other.bottom,
            "on": y < other_y and box.overlap(other) > 0,
            "holding": box.overlap(other) > 0 and other.area < box.area,
            "bigger": box.area > before[who].area,
            "smaller": box.area < before[who].area,
        }[relation]


def _says(text: str, word: str) -> bool:
    alike = {word}.union(*(group for group in _SYNONYMS if word in group))
    return any(set(words(phrase)) <= {*words(text), *stems(text)} for phrase in alike)


def _shows(prompt: str, has: list[str]) -> bool:
    """Every colour and pose that it should have, and no colour left over from before."""
    colours = set(words(prompt)) & _COLOURS - {kind(prompt)}
    return all(_says(prompt, word) for word in has) and len(colours) <= max(1, len(set(has) & _COLOURS))
