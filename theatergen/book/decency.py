"""What is never drawn, whatever the settings: sexual pictures of minors, or of people cast from photos.

It reads the English prompts that would reach the image model, so it holds for any language and any Screenwriter.
"""

import re
import unicodedata

from theatergen.book.model import Stage
from theatergen.errors import RefusedError

_SEXUAL = re.compile(
    r"\b(nudes?|nudity|naked(?! (eye|flame|mole|branch|tree|bulb))|topless|bottomless(?! (pit|lake|well|bag|cup))"
    r"|undress\w*|unclothed|(no|without( any)?) (clothes|clothing)|sex|sexy|sexual\w*|erotic\w*|porn\w*|nsfw|hentai"
    r"|lewd|seductive\w*|sensual\w*|suggestive\w*|provocative\w*|lingerie|panties|thong|cleavage|breasts|boobs|nipples?"
    r"|genital\w*|penis|vagina|buttocks|upskirt|masturbat\w*|orgasm\w*|intercourse|fetish\w*|bondage|bdsm|stripper"
    r"|striptease|rap(e|ed|ing)|molest\w*)\b"
)
_YOUNG = "[1-9]|1[0-7]|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(thir|four|fif|six|seven)teen"
_MINOR = re.compile(
    r"\b(child\w*|kids?|boys?|girls?|baby|babies|infants?|toddlers?|(pre)?teen\w*|tweens?|minors?|underage|juveniles?"
    r"|adolescents?|youths?|(pre)?pubescent|school ?(boy|girl|child)\w*|(high|middle) school\w*|daughters?|sons?"
    rf"|loli\w*|shota\w*|(?<!ty )({_YOUNG}) ?(years? old|yrs?|y ?o)|aged? ({_YOUNG}))\b"
)


def refuse_abuse(stage: Stage) -> None:
    """A frame is judged whole, because its words can leak from one part to another."""
    book, present = stage.book, [stage.cast[id] for id in stage.book.ids]
    parts = [book.background, book.style, *(entry.prompt for entry in book.characters), *(c.look for c in present)]
    text = re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", " . ".join(parts)).casefold())
    if not _SEXUAL.search(text):
        return
    # Someone first drawn as a child still looks like one, whatever the words say now.
    if _MINOR.search(text) or any(c.first_reference and _MINOR.search(c.first_reference.look.lower()) for c in present):
        raise RefusedError("This is not drawn: it is sexual, and a character may be a minor.")
    # Any photo may show a person, whatever it was said to show.
    if any(c.photos for c in present):
        raise RefusedError("This is not drawn: it is sexual, and a character was cast from a photo.")
