"""Apply cues to a stage. Whatever no cue names stays exactly as it was."""

import re
from collections.abc import Sequence

from theatergen.book import cues, placing
from theatergen.book.labels import labels
from theatergen.book.model import MAX_BOXES, Box, Character, Entry, Size, Stage
from theatergen.book.phrases import compose, kind, look_of
from theatergen.errors import BookError

RESIZING = {"bigger": 1.4, "smaller": 0.7}


def apply_cues(stage: Stage, direction: Sequence[cues.Cue]) -> Stage:
    blocking = _Blocking(stage)
    for cue in direction:
        if isinstance(cue, cues.Scenery):
            blocking.set_scenery(cue)
        elif isinstance(cue, cues.CharacterCue):
            blocking.direct(cue)
    return blocking.finished()


class _Blocking:
    """A stage while cues change it. `chosen` lists the places in `entries` that a cue is about."""

    def __init__(self, stage: Stage) -> None:
        self.start = stage
        self.book, self.cast = stage.book, dict(stage.cast)
        self.entries = list(stage.book.characters)
        self.ids = {label: id for id, label in labels(stage.cast).items()}
        self.focus: list[int] = []

    def finished(self) -> Stage:
        if len(self.entries) > MAX_BOXES:
            raise BookError(f"That makes {len(self.entries)} boxes, and a frame holds at most {MAX_BOXES}.")
        focus = tuple(dict.fromkeys(self.focus)) or self.start.focus
        return Stage(book=self.book.with_characters(self.entries), cast=self.cast, focus=focus)

    def set_scenery(self, cue: cues.Scenery) -> None:
        if cue.cue == "exclude":
            excluded = dict.fromkeys([*self.book.negative.split(", "), cue.text.strip()])
            self.book = self.book.model_copy(update={"negative": compose(*excluded)})
        else:
            self.book = self.book.model_copy(update={"background" if cue.cue == "scene" else "style": cue.text.strip()})

    def direct(self, cue: cues.CharacterCue) -> None:
        if isinstance(cue, cues.Enter):
            id = self.ids[cue.who.lower()] = self._recruit(cue.look)
            self._appear(id, cue.size)
        id, copy = self._resolve(cue.who)
        self.focus.append(id)
        if isinstance(cue, cues.Exit):
            self._remove(self._places(id, copy))
            return
        chosen = self._on_stage(id, copy)
        match cue:
            case cues.Look():
                if len(chosen) < len(self._places(id)):  # one copy that changes is someone else
                    id = self._recruit(cue.look, self.cast[id].first_reference)
                self.cast[id] = self.cast[id].with_look(cue.look)
                for place in chosen:
                    self._set(place, id=id, prompt=compose(cue.look, self.entries[place].action))
            case cues.Action():
                for place in chosen:
                    self._set(place, action=cue.action, prompt=compose(look_of(self.cast[id].look), cue.action))
            case cues.Name():
                self.cast[id] = self.cast[id].model_copy(update={"name": cue.name})
            case cues.Count():
                self._count(self._places(id), cue.count)
            case cues.Resize():
                for place in chosen:
                    box = placing.resized(self.entries[place].box, RESIZING[cue.size])
                    self._set(place, box=placing.inside(box, self.book.size))
            case cues.SetBox():
                self._move(chosen, Box(cue.x, cue.y, cue.width, cue.height))
            case cues.Place():
                self._place(chosen, cue.where, [self._on_stage(*self._resolve(who)) for who in cue.of])

    def _recruit(self, look: str, first_reference: str | None = None) -> int:
        id = max(self.cast, default=0) + 1
        self.cast[id] = Character(id=id, look=look, first_reference=first_reference)
        return id

    def _resolve(self, who: str) -> tuple[int, int | None]:
        """The id behind a label, a name or a kind, and which copy: "apple#2" is the second from the left."""
        label, _, copy = who.lower().partition("#")
        number = int(copy) if re.fullmatch(r"[0-9]{1,3}", copy) else None
        if label in self.ids:
            return self.ids[label], number
        fitting = [id for id, c in self.cast.items() if label == c.name.lower() or kind(label) == kind(c.look)]
        fitting = [id for id in fitting if self._places(id)] or fitting
        if len(fitting) != 1:
            here = ", ".join(label for label, id in self.ids.items() if self._places(id)) or "nobody"
            raise BookError(f"{who!r} is not the label of one character. On stage: {here}.")
        return fitting[0], number

    def _places(self, id: int, copy: int | None = None) -> list[int]:
        places = [place for place, entry in enumerate(self.entries) if entry.id == id]
        if copy is None:
            return places
        if not 1 <= copy <= len(places):
            raise BookError(f"There is no copy {copy} of {self.cast[id].look!r}: it has {len(places)}.")
        return [sorted(places, key=lambda place: self.entries[place].box.centre)[copy - 1]]

    def _on_stage(self, id: int, copy: int | None) -> list[int]:
        if not self._places(id):
            self._appear(id, self.cast[id].size)
        return self._places(id, copy)

    def _appear(self, id: int, size: Size) -> None:
        self.cast[id] = self.cast[id].model_copy(update={"size": size})
        box = placing.entrance(size, self.book.size, self._boxes())
        self.entries.append(Entry(id=id, prompt=self.cast[id].look, box=box))

    def _remove(self, places: list[int]) -> None:
        self._let_go(places)
        self.entries = [entry for place, entry in enumerate(self.entries) if place not in places]

    def _count(self, places: list[int], count: int) -> None:
        if count <= len(places):
            self._remove(places[count:])
            return
        model = self.entries[places[0]]
        boxes = placing.copies(model.box, count, self.book.size, self._boxes(but=places))
        self._let_go(places)
        self.entries += [model.model_copy(update={"over": ()})] * (count - len(places))
        for place, box in zip(self._places(model.id), boxes, strict=True):
            self._set(place, box=box)

    def _place(self, chosen: list[int], where: cues.Relation, others: list[list[int]]) -> None:
        others = [group for group in others if group != chosen]
        box, canvas = self._hull(chosen), self.book.size
        if not others:
            self._let_go(chosen)
            self._move(chosen, placing.in_region(box, where, canvas))
        elif where == "swap":
            anchor = self._hull(others[0])
            for group, own, goal in ((chosen, box, anchor), (others[0], anchor, box)):
                self._move(group, placing.inside(placing.against(own, where, goal, canvas, []), canvas))
        elif where == "between" and len(others) > 1:
            left, right = sorted(others[:2], key=lambda group: self._hull(group).centre)
            self._place(chosen, "right", [left])
            self._place(right, "right", [chosen])
            self._bring_in([*left, *chosen, *right])
        elif where in ("holding", "wearing"):
            self._relate(others[0], where, chosen)
        else:
            self._relate(chosen, "beside" if where in ("between", "centre") else where, others[0])

    def _relate(self, moved: list[int], where: cues.Relation, anchor: list[int]) -> None:
        self._let_go(moved)
        taken = self._boxes(but=moved + anchor)
        self._move(moved, placing.against(self._hull(moved), where, self._hull(anchor), self.book.size, taken))
        if where in placing.CONTACTS:
            front, back = (anchor, moved) if where == "behind" else (moved, anchor)
            for place in front:
                self._set(place, over=(*self.entries[place].over, self.entries[back[0]].id))
        self._bring_in(moved + anchor)

    def _bring_in(self, places: list[int]) -> None:
        self._move(places, placing.inside(self._hull(places), self.book.size))

    def _move(self, places: list[int], goal: Box) -> None:
        """Move and scale a group as one, with whatever it carries."""
        start, ids = self._hull(places), {self.entries[place].id for place in places}
        for place, entry in enumerate(self.entries):
            if place in places or ids & set(entry.over):
                box = entry.box._replace(x=entry.box.x - start.x, y=entry.box.y - start.y)
                box = box.scaled(goal.width / start.width, goal.height / start.height)
                self._set(place, box=box._replace(x=box.x + goal.x, y=box.y + goal.y))

    def _let_go(self, places: list[int]) -> None:
        for place in places:
            self._set(place, over=())

    def _set(self, place: int, **fields: object) -> None:
        self.entries[place] = self.entries[place].model_copy(update=fields)

    def _hull(self, places: list[int]) -> Box:
        return placing.hull([self.entries[place].box for place in places])

    def _boxes(self, but: Sequence[int] = ()) -> list[Box]:
        return [entry.box for place, entry in enumerate(self.entries) if place not in but]
