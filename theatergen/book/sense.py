"""Make a book agree with itself and with the cast."""

import re

from pydantic import ValidationError

from theatergen.book.model import Book, Cast, Character, Entry, Stage
from theatergen.book.phrases import changes_look, kind, look_of, stems, traits
from theatergen.errors import BookError, explain

_JOINTS = re.compile(r"(\s*[,;]\s*(?:and |with )?|\s+(?:with|and|featuring|containing|where|full of)\s+)", re.I)


def cast_book(stage: Stage, book: Book) -> tuple[Stage, list[str]]:
    """Stage a ready-made book, working out from its prompts who is who and whose look has changed."""
    book, repairs = _split_shared_ids(book, stage.cast)
    book, more = _recognise(book, stage.cast)
    cast = dict(stage.cast)
    for id in book.ids:
        prompt = next(entry.prompt for entry in book.characters if entry.id == id)
        if id not in cast:
            cast[id] = Character(id=id, look=look_of(prompt))
        elif changes_look(cast[id].look, prompt):
            cast[id] = cast[id].with_look(look_of(prompt))
    changed = [entry.id for entry in book.characters if entry not in stage.book.characters]
    return Stage(book=book, cast=cast, focus=tuple(dict.fromkeys(changed))), repairs + more


def validate_book(book: Book) -> tuple[Book, list[str]]:
    """Hold the limits, and keep the characters out of the background and the negative prompt."""
    try:
        Book.model_validate(book.model_dump())
    except ValidationError as error:
        raise BookError(f"The book is invalid: {explain(error)}") from None
    repairs = []

    def on_stage(phrase: str) -> bool:
        return any(kind(phrase) == kind(e.prompt) and traits(phrase) <= traits(e.prompt) for e in book.characters)

    first, *rest = _JOINTS.split(book.background)
    background = first
    for joint, phrase in zip(rest[::2], rest[1::2], strict=True):
        if on_stage(phrase):
            repairs.append(f"Took {phrase!r} out of the background, where it would be drawn again.")
        else:
            background += joint + phrase
    terms = [term.strip() for term in book.negative.split(",")]
    clashing = [
        term for term in terms if on_stage(term) and any(stems(term) <= stems(e.prompt) for e in book.characters)
    ]
    repairs += [f"Took {term!r} out of the negative prompt, because it is on stage." for term in clashing]
    negative = ", ".join(term for term in terms if term not in clashing) if clashing else book.negative
    return book.model_copy(update={"background": background, "negative": negative}), repairs


def _split_shared_ids(book: Book, cast: Cast) -> tuple[Book, list[str]]:
    """Copies share an id, so entries that cannot be copies must not."""
    groups: list[tuple[Entry, int]] = []
    entries, repairs = [], []
    # The one who looks as the cast remembers keeps the id.
    for entry in sorted(book.characters, key=lambda e: e.id in cast and changes_look(cast[e.id].look, e.prompt)):
        if not any(_copies(entry, first) for first, _ in groups):
            id = entry.id
            if any(first.id == entry.id for first, _ in groups):
                id = max([*cast, *book.ids, *(id for _, id in groups)]) + 1
                repairs.append(f"Gave {entry.prompt!r} the id {id}, because {entry.id} is someone else.")
            groups.append((entry, id))
    for entry in book.characters:
        entries.append(entry.model_copy(update={"id": next(id for first, id in groups if _copies(entry, first))}))
    return book.with_characters(entries), repairs


def _copies(one: Entry, other: Entry) -> bool:
    looks = [(kind(entry.prompt), traits(look_of(entry.prompt))) for entry in (one, other)]
    return one.id == other.id and looks[0] == looks[1]


def _recognise(book: Book, cast: Cast) -> tuple[Book, list[str]]:
    """Give a known character its id back, when a new id has its very look and more than a bare kind.

    A new "a dog" may be another dog, and "a dog in a red coat" is surely the one we know.
    """
    repairs = []
    for id in [id for id in book.ids if id not in cast]:
        look = look_of(next(entry.prompt for entry in book.characters if entry.id == id))
        same = [c for c in cast.values() if stems(c.look) == stems(look)]
        if len(same) == 1 and same[0].id not in book.ids and len(stems(look)) > 1:
            known = same[0].id
            book = book.with_characters(
                [e.model_copy(update={"id": known}) if e.id == id else e for e in book.characters]
            )
            repairs.append(f"Recognised {look!r} as character {known}, not a new character {id}.")
    return book, repairs
