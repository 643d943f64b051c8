"""A story's cast, and changes to it. Each change is a turn that draws nothing, so `undo` takes it back."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from theatergen.book.directing import identify
from theatergen.book.model import MAX_PROMPT, Book, Character, Photos, Stage
from theatergen.book.phrases import compose, kind
from theatergen.book.script import Line
from theatergen.errors import BookError, InputError
from theatergen.frame import CastMember
from theatergen.graphs.state import Crew, until_committed
from theatergen.graphs.tasks import find_sitter
from theatergen.memory.records import Outcome, random_id, undrawn_turn
from theatergen.tools.photos import Photo, called, read_photo

if TYPE_CHECKING:
    from theatergen.renderers.sitting import Sitter

MOST_PHOTOS, LONGEST_NAME = 16, 100
Who = int | str  # an id, a name, or a kind of which there is only one


class CastList(dict[int, CastMember]):
    """Everyone whom a story remembers, by id, as they were when this was read or last changed."""

    def __init__(self, crew: Crew, seed: Callable[[], int]) -> None:
        self._crew, self._ledger, self._images, self._seed = crew, crew.ledger, crew.cache.images, seed
        self._read()

    def add(self, name: str, *photos: Photo, look: str = "") -> CastMember:
        """Cast a person, pet or product from photos. `look` says what it is, and picks it out of a group."""
        name = _free_name(name, self._stage)
        return self._with_photos(
            f"{name} joins the cast.", photos, look, lambda stage: _joined(Character(id=0, look=""), name, stage)
        )

    def recast(self, who: Who, *photos: Photo, look: str = "") -> CastMember:
        """Give a character new photos to be drawn from, in the next frame and all after it."""
        known = _find(who, self._stage)
        text = f"{_called(known)} is recast."
        return self._with_photos(text, photos, look or f"a {kind(known.look)}", lambda stage: _find(known.id, stage))

    def rename(self, who: Who, name: str) -> CastMember:
        def renamed(stage: Stage) -> Character:
            character = _find(who, stage)
            return character.model_copy(update={"name": _free_name(name, stage, but=character.id)})

        known = _find(who, self._stage)
        return self._amend(f"{_called(known)} is now called {renamed(self._stage).name}.", renamed)

    def borrow(self, other: CastList, who: Who, name: str | None = None) -> CastMember:
        """Bring in a character from another story's cast, which may be in another home."""
        guest = _find(who, other._stage)
        name = guest.name if name is None else name

        def copied(stage: Stage) -> Character:
            for key in guest.images:
                self._images.put(other._images.get(key))
            return _joined(guest, name, stage)

        return self._amend(f"{name or _called(guest)} joins the cast.", copied)

    def _with_photos(
        self, text: str, photos: Sequence[Photo], look: str, subject: Callable[[Stage], Character]
    ) -> CastMember:
        sitters = self._sitters(photos, look)
        missed = [k for k, one in enumerate(sitters, 1) if not one.found and self._crew.tools]
        notes = [f"Found no {kind(sitters[0].look)} in photo {k}, so all of it is used." for k in missed]

        def photographed(stage: Stage) -> Character:
            character, put = subject(stage).undrawn(wholly=True), self._images.put
            face = next((put(one.face) for one in sitters if one.face), None)
            given = Photos(look=sitters[0].look, images=tuple(put(one.image) for one in sitters), face=face)
            return character.model_copy(update={"look": given.look, "photos": given})

        return self._amend(text, photographed, notes)

    def _sitters(self, photos: Sequence[Photo], look: str) -> "list[Sitter]":
        from theatergen.renderers.sitting import whole  # scikit-image, which reading a cast does without

        if not 1 <= len(photos) <= MOST_PHOTOS:
            raise InputError(f"A character is cast from 1 to {MOST_PHOTOS} photos, not {len(photos)}.")
        if len(look := look.strip() and Line.said(look).text) > MAX_PROMPT // 2:
            raise InputError(f"A look has at most {MAX_PROMPT // 2:,} characters, not {len(look):,}.")
        images = [read_photo(photo) for photo in photos]
        if not self._crew.tools:
            if not look:
                raise InputError('Without models nothing can be found in a photo. Give its look, such as "a dog".')
            return [whole(image, look) for image in images]
        sitters: list[Sitter] = []
        for photo, image in zip(photos, images, strict=True):
            sought = look or (sitters[0].look if sitters else "")
            sitters.append(self._crew.run(find_sitter, image, sought, called(photo)))
        return sitters

    def _amend(self, text: str, change: Callable[[Stage], Character], notes: Sequence[str] = ()) -> CastMember:
        key = random_id()
        return until_committed(lambda: self._commit(key, text, change, notes))

    def _commit(self, key: str, text: str, change: Callable[[Stage], Character], notes: Sequence[str]) -> CastMember:
        with self._ledger.job(key):
            head = self._ledger.head()
            stage = self._ledger.stage(head)
            character = change(stage)
            turn = undrawn_turn(head, text, book=_reworded(stage, character), focus=(character.id,), repairs=(*notes,))
            self._ledger.commit(key, head, Outcome(turn=turn), {**stage.cast, character.id: character}, self._seed())
        self._read()
        return self[character.id]

    @property
    def _stage(self) -> Stage:
        return self._ledger.stage(self._ledger.head())

    def _read(self) -> None:
        stage, path = self._stage, self._images.path
        here = set(stage.book.ids)
        self.clear()
        for id, c in stage.cast.items():
            reference = path(c.reference.image) if c.reference else None
            photos = tuple(map(path, c.photos.images if c.photos else ()))
            self[id] = CastMember(id, c.name, c.look, id in here, reference, photos)


def _find(who: Who, stage: Stage) -> Character:
    if isinstance(who, str):
        named = [c for c in stage.cast.values() if c.name.casefold() == who.strip().casefold() != ""]
        with suppress(BookError):
            who = named[0].id if named else int(who) if who.isdecimal() and len(who) < 12 else identify(stage, who)
    if isinstance(who, int) and who in stage.cast:
        return stage.cast[who]
    known = "; ".join(f"{c.id} is {c.name or c.look}" for c in list(stage.cast.values())[-12:]) or "it is empty"
    raise InputError(f"{str(who)[:LONGEST_NAME]!r} is not one member of the cast: {known}.")


def _called(character: Character) -> str:
    return character.name or character.look[:1].upper() + character.look[1:]


def _free_name(name: str, stage: Stage, but: int | None = None) -> str:
    name = " ".join(name.split())
    if not (0 < len(name) <= LONGEST_NAME) or re.search("[\\x00-\\x1f\\ud800-\\udfff]", name) or name.isdecimal():
        raise InputError(f"A name is 1 to {LONGEST_NAME} characters of text and no number, not {name[:40]!r}.")
    if any(c.name.casefold() == name.casefold() and c.id != but for c in stage.cast.values()):
        raise InputError(f"The cast already has someone called {name!r}. Choose another name, or recast them.")
    return name


def _joined(character: Character, name: str, stage: Stage) -> Character:
    return character.model_copy(update={"id": max(stage.cast, default=0) + 1, "name": name and _free_name(name, stage)})


def _reworded(stage: Stage, character: Character) -> Book:
    """The book, with no prompt that still describes an old look."""
    known = stage.cast.get(character.id)
    if not known or known.look == character.look:
        return stage.book
    entries = [
        e.model_copy(update={"prompt": compose(character.look, e.action)}) if e.id == known.id else e
        for e in stage.book.characters
    ]
    return stage.book.with_characters(entries)
