"""A frame in words, for a model that does not see it. The text does not grow with the story."""

from theatergen import Frame
from theatergen.book.labels import MOST_AWAY, labels
from theatergen.book.model import Cast

LONGEST = 200  # characters of one prompt
MOST_NOTES = 8


def summary(frame: Frame) -> str:
    """Fit for a person to read too."""
    if frame.reply is not None:
        return frame.reply
    if not frame.turn:
        return "The stage is empty."
    parts = filter(None, [*dict.fromkeys(entry.prompt for entry in frame.book.characters), frame.book.background])
    return "\n".join([f"Turn {frame.turn}: {'; '.join(part[:LONGEST] for part in parts)}.", *frame.notes[:MOST_NOTES]])


def described(frame: Frame, cast: Cast) -> str:
    """With all that the next cues or book must know."""
    if frame.reply is not None:
        return f"Nothing was drawn. The illustrator says: {frame.reply}"
    if not frame.turn:
        return summary(frame)
    book, label = frame.book, labels(cast)

    def who(id: int) -> str:
        name = f", called {cast[id].name[:LONGEST]}" if id in cast and cast[id].name else ""
        return f"- {label.get(id, 'character')} (id {id}{name})"

    here = [
        f"{who(e.id)}: {e.prompt[:LONGEST]}, at {list(e.box)}" for e in sorted(book.characters, key=lambda e: e.box)
    ]
    away = [f"{who(id)}: {member.look[:LONGEST]}" for id, member in cast.items() if id not in book.ids]
    settings = {"Scene": book.background, "Style": book.style, "Size": str(list(book.size))}
    lists = {"On stage": here, "Away": away[-MOST_AWAY:], "Notes": [*frame.notes, *frame.repairs][:MOST_NOTES]}
    return "\n".join(
        [
            f"Turn {frame.turn}" + ("." if frame.drawn else ", which has no picture."),
            *(f"{title}: {text[:LONGEST]}" for title, text in settings.items() if text),
            *("\n".join([f"{title}:", *lines]) for title, lines in lists.items() if lines),
        ]
    )
