"""Apply cues to a stage. Whatever no cue names stays exactly as it was."""

import math
import re
from collections.abc import Sequence

from theatergen.book import cues, placing
from theatergen.book.labels import labels
from theatergen.book.model import MAX_BOXES, MAX_PROMPT, Box, Character, Entry, Reference, Size, Stage
from theatergen.book.phrases import changes_look, compose, look_of
from theatergen.book.scenes import reshaped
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


def identify(stage: Stage, who: str) -> int:
    """The id behind a label, a name or a kind."""
    return _Blocking(stage).resolve(who)[0]


class _Blocking:
    """A stage while cues change it. `chosen` lists the places in `entries` that a cue is about."""

    def __init__(self, stage: Stage) -> None:
        self.start = stage
        self.book, self.cast = stage.book, dict(stage.cast)
        self.entries = list(stage.book.characters)
        self.ids = {label: id for id, label in labels(stage.cast).items()}
        self.focus: list[int] = []
        # While a turn opens a scene on an empty stage, nobody has a place to keep: arrivals are lined up afresh
        # until a cue arranges them, and the group ends up centred unless a cue ties it to the frame.
        self.lined_up = self.floating = False
        self.squeezed: dict[int, Box] = {}  # where this turn's arrivals found room

    def finished(self) -> Stage:
        _hold_limit(len(self.entries))
        if self.floating and self.entries:
            box = self._hull(everyone := list(range(len(self.entries))))
            self._move(everyone, box._replace(x=(self.book.size[0] - box.width) // 2))
        focus = tuple(dict.fromkeys(self.focus)) or self.start.focus
        return Stage(book=self.book.with_characters(self.entries), cast=self.cast, focus=focus)

    def set_scenery(self, cue: cues.Scenery) -> None:
        if cue.cue == "exclude":
            excluded = dict.fromkeys([*self.book.negative.split(", "), cue.text.strip()])
            self.book = self.book.model_copy(update={"negative": compose(*excluded)})
        elif cue.cue == "shape":
            self.book = reshaped(self.book.with_characters(self.entries), cue.text)
            self.entries = list(self.book.characters)
        else:
            self.book = self.book.model_copy(update={"background" if cue.cue == "scene" else "style": cue.text.strip()})

    def direct(self, cue: cues.CharacterCue) -> None:
        if isinstance(cue, cues.Enter):
            id = self.ids[cue.who.lower()] = self._recruit(cue.look)
            self._appear(id, cue.size)
            self.focus.append(id)
            return
        id, copy = self.resolve(cue.who)
        self.focus.append(id)
        if isinstance(cue, cues.Exit):
            self._remove(self._places(id, copy))
            return
        chosen = self._on_stage(id, copy)
        match cue:
            case cues.Look():
                self._restyle(chosen, cue.look)
            case cues.Action():
                for place in chosen:
                    self._set(place, action=cue.action, prompt=_prompt(look_of(self.cast[id].look), cue.action))
            case cues.Name():
                self.cast[id] = self.cast[id].model_copy(update={"name": cue.name})
            case cues.Count() | cues.Resize() | cues.SetBox() | cues.Place():
                self._arrange(chosen, cue)

    def _arrange(self, chosen: list[int], cue: cues.Count | cues.Resize | cues.SetBox | cues.Place) -> None:
        match cue:
            case cues.Count():
                self._count(self._places(self.entries[chosen[0]].id), cue.count)
            case cues.Resize():
                for place in chosen:
                    box = placing.resized(self.entries[place].box, RESIZING[cue.size])
                    self._move([place], placing.inside(box, self.book.size))
                    self._bring_in([place])
            case cues.SetBox():
                self.floating = False
                self._let_go(chosen)
                self._move(chosen, Box(cue.x, cue.y, cue.width, cue.height))
            case cues.Place():
                others = [self._on_stage(*self.resolve(who)) for who in cue.of]
                others = [[place for place in group if place not in chosen] for group in others]
                if len(chosen) == 1 and cue.where != "swap":
                    self._unsqueeze(chosen[0], leaves_bearer=cue.where not in ("holding", "wearing"))
                self._place(chosen, cue.where, [group for group in others if group])
        self.lined_up = False

    def _unsqueeze(self, place: int, leaves_bearer: bool) -> None:
        """Give back the size lost to a tight entrance or to being carried, so that such losses do not add up."""
        entry = self.entries[place]
        carried = leaves_bearer and any(_carries(other, entry) for other in self.entries if other is not entry)
        if carried or self.squeezed.get(entry.id) == entry.box:
            full = placing.natural(self.cast[entry.id].size, self.book.size)
            self._move([place], placing.resized(entry.box, max(1, full.width / max(entry.box[2:]))))

    def _restyle(self, chosen: list[int], look: str) -> None:
        id = old = self.entries[chosen[0]].id
        if len(chosen) < len(self._places(id)):  # one copy that changes is someone else
            id = self._recruit(look, self.cast[old].first_reference)
            self.cast[id] = self.cast[id].model_copy(update={"size": self.cast[old].size})
            self.focus[-1] = id
            for place in self._with_load(chosen):
                self._set(place, over=tuple(id if other == old else other for other in self.entries[place].over))
        self.cast[id] = self.cast[id].with_look(look)
        for place in chosen:
            self._set(place, id=id, prompt=_prompt(look, self.entries[place].action))

    def _recruit(self, look: str, first_reference: Reference | None = None) -> int:
        id = max(self.cast, default=0) + 1
        self.cast[id] = Character(id=id, look=look, first_reference=first_reference)
        return id

    def resolve(self, who: str) -> tuple[int, int | None]:
        """The id behind a label, a name or a kind, and which copy: "apple#2" is the second from the left."""
        if who.lower() in self.ids:
            return self.ids[who.lower()], None
        label, _, copy = (part.strip() for part in who.lower().partition("#"))
        number = int(copy) if re.fullmatch(r"[0-9]{1,3}", copy) else None
        if label in self.ids:
            return self.ids[label], number
        named = [id for id, c in self.cast.items() if c.name and label == c.name.lower()]
        fitting = named or [id for id, c in self.cast.items() if not changes_look(c.look, label)]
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
        _hold_limit(len(self.entries) + 1, slack=MAX_BOXES)
        if not self.entries:
            self.lined_up = self.floating = True
        self.cast[id] = self.cast[id].model_copy(update={"size": size})
        if self.lined_up:
            *boxes, box = placing.line_up([*(self.cast[e.id].size for e in self.entries), size], self.book.size)
            for place, spot in enumerate(boxes):
                self._set(place, box=spot)
        else:
            box = self.squeezed[id] = placing.free_spot(
                placing.natural(size, self.book.size), self.book.size, self._boxes()
            )
        self.entries.append(Entry(id=id, prompt=_prompt(self.cast[id].look), box=box))

    def _remove(self, places: list[int]) -> None:
        self.entries = [entry for place, entry in enumerate(self.entries) if place not in places]
        here = {entry.id for entry in self.entries}
        for place, entry in enumerate(self.entries):
            self._set(place, over=tuple(id for id in entry.over if id in here))

    def _count(self, places: list[int], count: int) -> None:
        if count <= len(places):
            self._remove(places[count:])
            return
        _hold_limit(len(self.entries) + count - len(places), slack=MAX_BOXES)
        model = self.entries[places[0]]
        box = placing.inside(model.box, self.book.size)
        boxes = placing.copies(box, count, self.book.size, self._boxes(but=self._with_load(places)))
        self._let_go(places)
        for place, box in zip(places, boxes, strict=False):
            self._move([place], box)
        self.entries += [model.model_copy(update={"over": (), "box": box}) for box in boxes[len(places) :]]

    def _place(self, chosen: list[int], where: cues.Relation, others: list[list[int]]) -> None:
        canvas, anchors = self.book.size, list(dict.fromkeys(place for group in others for place in group))
        if not others:
            self.floating = False
            self._let_go(chosen)
            taken = self._boxes(but=self._with_load(chosen))
            self._move(chosen, placing.in_region(self._hull(chosen), where, canvas, taken))
        elif where == "swap":
            self._swap(chosen, others[0])
        elif where in ("holding", "wearing"):
            for group in others:
                self._touch(group, where, chosen)
        elif where in placing.CONTACTS:
            self._touch(chosen, where, others[0])
        else:
            self._let_go(chosen, anchors)
            box, taken = self._hull(chosen), self._boxes(but=self._with_load(chosen) + anchors)
            if where in ("between", "centre") and len(anchors) > 1:
                # "Between the trees" names one character, whose copies are the two sides.
                row = sorted(anchors, key=lambda place: self.entries[place].box.centre)
                apart = len(others) > 1 and not set(others[0]) & set(others[1])
                first, last = others[:2] if apart else (row[: len(row) // 2], row[len(row) // 2 :])
                boxes = placing.between(box, (self._hull(first), self._hull(last)), canvas, taken)
                self._move_each([chosen, first, last], boxes)
            else:
                anchor = self._hull(anchors)
                side = where if where in placing.DIRECTIONS else placing.beside(box, anchor, canvas, taken)
                self._move_each([chosen, anchors], placing.against(box, side, anchor, canvas, taken))
        self._bring_in(chosen)

    def _swap(self, one: list[int], other: list[int]) -> None:
        """Each takes the other's place, and whatever the other stood on."""
        ids = {self.entries[place].id for place in one + other}
        seats = [tuple(id for id in self.entries[group[0]].over if id not in ids) for group in (other, one)]
        self._let_go(one, other)
        self._let_go(other, one)
        self._move_each([one, other], placing.swapped(self._hull(one), self._hull(other), self.book.size))
        for group, over in zip((one, other), seats, strict=True):
            for place in group:
                self._set(place, over=over)

    def _touch(self, moved: list[int], where: cues.Relation, anchor: list[int]) -> None:
        self._let_go(moved, anchor)
        # Of several horses, a lone rider takes the nearest and not the air between them.
        x, y = self._hull(moved).centre
        anchor = [min(anchor, key=lambda place: math.dist((x, y), self.entries[place].box.centre))]
        group, bearer = self._with_load(moved), self.entries[anchor[0]]
        self._move(moved, placing.touching(self._hull(moved), where, bearer.box, self._boxes(but=group + anchor)))
        front, ids = (group, [bearer.id, *bearer.over])
        if where == "behind":
            front, ids = self._with_load(anchor), [self.entries[place].id for place in group]
        for place in front:
            self._set(place, over=tuple(dict.fromkeys([*self.entries[place].over, *ids])))
        self._bring_in(group + anchor)

    def _bring_in(self, places: list[int]) -> None:
        places = self._with_load(places)
        self._move(places, placing.inside(self._hull(places), self.book.size))

    def _move(self, places: list[int], goal: Box) -> None:
        self._move_each([places], [goal])

    def _move_each(self, groups: Sequence[list[int]], goals: Sequence[Box]) -> None:
        """Move and scale each group as one, with whatever it carries."""
        plans = [(self._hull(group), self._with_load(group)) for group in groups]
        before = self._boxes()
        for (start, places), goal in zip(plans, goals, strict=True):
            for place in places if start != goal else []:
                self._set(place, box=before[place].carried(start, goal))

    def _with_load(self, places: list[int]) -> list[int]:
        group = list(places)
        for bearer in group:  # grows as it goes, for the hat on the rider on the horse
            group += [
                place
                for place, entry in enumerate(self.entries)
                if place not in group and _carries(self.entries[bearer], entry)
            ]
        return group

    def _let_go(self, places: list[int], freed: Sequence[int] = ()) -> None:
        """Cut the ties between a group that is about to move, with its load, and all that stays or is `freed`."""
        own = {self.entries[place].id for place in places}
        for place in freed:
            self._set(place, over=tuple(id for id in self.entries[place].over if id not in own))
        group = self._with_load(places)
        moving = {self.entries[place].id for place in group}
        staying = {entry.id for place, entry in enumerate(self.entries) if place not in group}
        for place, entry in enumerate(self.entries):
            kept = set() if place in places else moving if place in group else staying
            self._set(place, over=tuple(id for id in entry.over if id in kept))

    def _set(self, place: int, **fields: object) -> None:
        self.entries[place] = self.entries[place].model_copy(update=fields)

    def _hull(self, places: list[int]) -> Box:
        return placing.hull([self.entries[place].box for place in places])

    def _boxes(self, but: Sequence[int] = ()) -> list[Box]:
        return [entry.box for place, entry in enumerate(self.entries) if place not in but]


def _carries(bearer: Entry, entry: Entry) -> bool:
    """An entry is also `over` whoever is behind it, but then its own feet are the lower."""
    return bearer.id in entry.over and entry.box.bottom <= bearer.box.bottom and entry.box.overlap(bearer.box) > 0


def _prompt(look: str, action: str = "") -> str:
    if len(prompt := compose(look, action)) > MAX_PROMPT:
        raise BookError(f"A character's prompt has {len(prompt):,} characters, and the limit is {MAX_PROMPT:,}.")
    return prompt


def _hold_limit(boxes: int, slack: int = 0) -> None:
    """Within a turn there is some slack, because an arrival may come before the exit that makes room for it."""
    if boxes > MAX_BOXES + slack:
        raise BookError(f"That makes {boxes} boxes, and a frame holds at most {MAX_BOXES}.")
