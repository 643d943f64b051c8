"""Make a book agree with itself and with the cast."""

import re
from collections import Counter

from pydantic import ValidationError

from theatergen.book.model import Book, Cast, Character, Entry, Stage
from theatergen.book.phrases import (
    AND,
    NUMBERS,
    changes_look,
    compose,
    is_plural,
    kind,
    look_of,
    stems,
    traits,
    whereabouts,
)
from theatergen.book.scenes import excluded
from theatergen.errors import BookError, explain

_JOINTS = re.compile(rf"(?i)( ?[,;] ?(?:and |with )?| (?:with|{AND}|featuring|containing|where|full of) )")
_MEDIUM = re.compile(r"(?i)(?:[\w-]+ ){0,4}?(?:photo|photograph|picture|image|painting|drawing|illustration) of ")
_MORE = re.compile(rf"(?i)(?:another|other|extra|second|stray|duplicate|{'|'.join(NUMBERS[1:])})\b")


def cast_book(stage: Stage, book: Book) -> tuple[Stage, list[str]]:
    """Stage a ready-made book, working out from its prompts who is who and whose look has changed."""
    book = book.with_characters([_by_name(entry, stage.cast) for entry in book.characters])
    book, repairs = _split_shared_ids(book, stage.cast)
    book, more = _recognise(book, stage)
    cast = dict(stage.cast)
    for id in book.ids:
        prompt = _fullest(book, id).prompt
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
    background, repairs = book.background, []
    while taken := _take_from_background(background, book):
        phrase, background = taken
        repairs.append(f"Took {phrase!r} out of the background, where it would be drawn again.")
    terms = excluded(book)
    named = {(kind(entry.prompt), frozenset(stems(entry.prompt))) for entry in book.characters}
    clashing = [term for term in terms if _forbids_someone(term, named)]
    repairs += [f"Took {term!r} out of the negative prompt, because it is on stage." for term in clashing]
    negative = ", ".join(term for term in terms if term not in clashing) if clashing else book.negative
    return book.model_copy(update={"background": background, "negative": negative}), repairs


def _take_from_background(background: str, book: Book) -> tuple[str, str] | None:
    """The first phrase that names someone on stage, and the background with only their whereabouts left."""
    text = " ".join(background.split())
    medium = found[0] if (found := _MEDIUM.match(text)) else ""
    pieces = ["", *_JOINTS.split(text.removeprefix(medium))]  # joint, phrase, joint, phrase...
    for k in range(1, len(pieces), 2):
        phrase = pieces[k]
        meant = [entry for entry in book.characters if not changes_look(entry.prompt, phrase)]
        # "A meadow full of cows" is scenery around one cow, and a second helping of three.
        if not meant or (len(meant) == 1 and is_plural(phrase) and not is_plural(meant[0].prompt)):
            continue
        if place := whereabouts(phrase):
            pieces[k] = place
        elif k + 1 < len(pieces):
            del pieces[k : k + 2]
        else:
            del pieces[k - 1 :]
        rest = "".join(pieces)
        return phrase, medium + rest if rest else ""
    return None


def _forbids_someone(term: str, named: set[tuple[str, frozenset[str]]]) -> bool:
    term = re.sub(r"(?i)^no ", "", term)
    return not _MORE.match(term) and any(kind(term) == noun and stems(term) <= said for noun, said in named)


def _by_name(entry: Entry, cast: Cast) -> Entry:
    """An image model does not know who "Rex running" is, and the cast does."""
    for known in cast.values():
        called = known.name and re.match(rf"(?is){re.escape(known.name)}(?![\w'’-])[ ,]*(.*)", entry.prompt)
        if called and kind(entry.prompt) == kind(known.name) and changes_look(known.look, known.name):
            return entry.model_copy(update={"id": known.id, "prompt": compose(known.look, called[1])})
    return entry


def _fullest(book: Book, id: int) -> Entry:
    """Of a character's copies, the one that says most about its look."""
    return max((entry for entry in book.characters if entry.id == id), key=_detail)


def _detail(entry: Entry) -> int:
    return len(traits(look_of(entry.prompt)))


def _split_shared_ids(book: Book, cast: Cast) -> tuple[Book, list[str]]:
    """Copies share an id, so entries that cannot be copies must not. "An apple" can be a copy of "a red apple"."""
    entries, repairs, used = list(book.characters), [], {*cast, *book.ids}
    for shared in [id for id, count in Counter(entry.id for entry in entries).items() if count > 1]:
        own = {place: entry for place, entry in enumerate(book.characters) if entry.id == shared}
        # The id stays with whoever looks as the cast remembers, or else with the first.
        remembered = shared in cast and any(not changes_look(cast[shared].look, e.prompt) for e in own.values())
        looks = [cast[shared].look] if remembered else []
        for entry in sorted(own.values(), key=_detail, reverse=True):
            if all(changes_look(look, entry.prompt) for look in looks):
                looks.append(look_of(entry.prompt))
        ids = {looks[0]: shared} if remembered else {}
        for place, entry in own.items():
            look = next((look for look in looks if not changes_look(look, entry.prompt)), entry.prompt)
            if look not in ids:
                ids[look] = _unused(used) if ids else shared
                if ids[look] != shared:
                    repairs.append(f"Gave {entry.prompt!r} the id {ids[look]}, because {shared} is someone else.")
            entries[place] = entry.model_copy(update={"id": ids[look]})
    return book.with_characters(entries), repairs


def _unused(used: set[int]) -> int:
    id = max(used) + 1
    if id >= 2**31:
        id = next(id for id in range(1, len(used) + 2) if id not in used)
    used.add(id)
    return id


def _recognise(book: Book, stage: Stage) -> tuple[Book, list[str]]:
    """Give a known character its id back, when its very look turns up under a new id or someone else's."""
    cast, entries = stage.cast, {id: _fullest(book, id) for id in book.ids}
    strangers = [id for id, entry in entries.items() if id not in cast or changes_look(cast[id].look, entry.prompt)]
    absent = [c for c in cast.values() if c.id not in entries or c.id in strangers]
    ids, repairs = dict[int, int](), []
    for id in strangers:
        same = [c.id for c in absent if _is_surely(c, entries[id], stage)]
        if len(same) == 1 and same[0] not in ids.values():
            ids[id] = same[0]
            repairs.append(f"Recognised {look_of(entries[id].prompt)!r} as character {same[0]}, not character {id}.")
    used = {*cast, *entries}
    for id in [id for id in strangers if id not in ids and id in ids.values()]:
        ids[id] = _unused(used)
        repairs.append(f"Gave {entries[id].prompt!r} the id {ids[id]}, because {id} is someone else.")
    renamed = [
        entry.model_copy(
            update={"id": ids.get(entry.id, entry.id), "over": tuple(ids.get(id, id) for id in entry.over)}
        )
        for entry in book.characters
    ]
    return book.with_characters(renamed), repairs


def _is_surely(known: Character, entry: Entry, stage: Stage) -> bool:
    """A new "a dog" may be another dog, but not "a dog in a red coat", nor one that stands where ours just stood."""
    look = look_of(entry.prompt)
    if stems(known.look) != stems(look):
        return False
    if entry.id in stage.cast:
        # Ids that follow the order of a list get shuffled. A pen that turns blue is still not the other blue pen.
        return kind(stage.cast[entry.id].look) != kind(look) and known.id in stage.book.ids
    return len(stems(look)) > 1 or any(
        e.id == known.id and e.box.overlap(entry.box) > 0.5 for e in stage.book.characters
    )
