"""Requests that are about no one character: scenery, rewinds, small talk and fragments."""

from theatergen.book.phrases import kind
from training.talk.comings import colour
from training.talk.situation import Situation, UnfitError
from training.talk.slots import around, arrival, setting
from training.talk.wording import WORDINGS, Request, word
from training.talk.words import Someone, plural, say
from training.world.vocabulary import COLOURS

ASIDES = {
    "undo": "undo",
    "retry": "retry",
    "thanks": "reply Thank you!",
    "question": "reply Tell me what to draw or change.",
}


def scene(s: Situation) -> Request:
    if (chance := s.rng.random()) < 0.1:
        hour = say(s.rng, "[night|night|night|sunset|dusk|dawn]")
        return word(s, "hour", f"scene {hour}", h=hour)
    if chance < 0.17 and not s.used:
        weather = s.rng.choice(list(WORDINGS["weather"]))
        s.voice = "chat"
        return word(s, f"weather.{weather}", f"scene {weather}")
    return word(s, "scene", **around(s), t=arrival(s, s.newcomer()))


def style(s: Situation) -> Request:
    return word(s, "style", **around(s))


def backdrop_detail(s: Situation) -> Request:
    if s.rng.random() < 0.65:
        thing = say(
            s.rng, "[clouds|shadows|text|fog|rocks|buildings|stars|grass|fences|people|rain|waves|lettering|hills]"
        )
        return word(s, "exclude", f"exclude {thing}", t=thing)
    crowd = say(
        s.rng, "[a crowd|a crowd of people|lots of tourists|a cheering crowd|many people|a throng of villagers]"
    )
    phrase, _ = setting(s.rng)
    return word(s, "crowd", f"scene {crowd} {phrase}", c=crowd, where=phrase)


def aside(s: Situation) -> Request:
    who, other = s.rng.choice(s.here), Someone.random(s.rng)
    key = s.rng.choices(list(ASIDES), [3, 3, 1.8, 2.6])[0]
    nouns = {"w": kind(who.look), "p": plural(who.word), "v": other.word, "q": plural(other.word)}
    return word(s, f"aside.{key}", ASIDES[key], **nouns, c=s.rng.choice(list(COLOURS)))


def redraw(s: Situation) -> Request:
    who = s.pick()
    text, cues = word(s, "redraw", f"retry {who.label}", a=who)
    return word(s, "frame", t=text)[0], cues


def elliptic(s: Situation) -> Request:
    """A fragment that only the last turn explains."""
    if len(s.last) != 1:
        raise UnfitError
    (last,), who = s.last, s.rng.choice(s.here)
    if last in s.away:
        return word(s, "elliptic.same", f"remove {who.label}", a=who)
    if (chance := s.rng.random()) < 0.3 and last.colour and who.colour != last.colour:
        changed = s.recoloured(who, last.colour)
        return word(s, "elliptic.same_colour", f"look {who.label} = {changed.look}", a=who)
    if chance > 0.7:
        size = s.rng.choice(["bigger", "smaller"])
        return word(s, f"elliptic.{size}", f"{size} {last.label}")
    changed = s.recoloured(last)
    return word(s, "elliptic.look", f"look {last.label} = {changed.look}", **colour(changed.colour))


def ambiguous(s: Situation) -> Request:
    """A bare noun that fits two on stage."""
    who = s.rng.choice(s.here)
    alike = [other for other in s.here if other.word == who.word]
    if len(alike) < 2 or any(other.count > 1 for other in alike):
        raise UnfitError
    return word(s, "elliptic.which", "reply Which one do you mean?", w=who.word, c=s.recoloured(who).colour)
