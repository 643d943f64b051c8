"""Whole messages, each with its cues in the short notation."""

import re
from collections.abc import Callable
from random import Random

from theatergen.agents.notation import write_stage
from training.talk import asides, changes, comings, groups
from training.talk.situation import Situation, UnfitError
from training.talk.wording import WORDINGS, Request, word

Maker = Callable[[Situation], Request]

OPENINGS: dict[Maker, float] = {comings.enter: 9, comings.enter_several: 6.5}
WEIGHTS: dict[Maker, float] = {
    comings.enter: 17, comings.enter_several: 1, comings.hold: 4, comings.use_up: 0.8, comings.leave: 6.5,
    comings.come_back: 6.5, comings.replace: 1.2, comings.keep: 1.3,
    changes.look: 6, changes.wear: 0.4, changes.action: 7, changes.mention: 1, changes.move: 6.5, changes.resize: 5,
    changes.swap: 1.5, changes.count: 6, changes.name: 1.3, changes.material: 0.3, changes.twofold: 2,
    groups.together: 1.6, groups.mention_all: 1.2, groups.change_all: 1.8, groups.return_all: 0.3,
    groups.swap_both: 2.2, asides.scene: 5.5, asides.style: 2.5, asides.backdrop_detail: 1.3,
}  # fmt: skip
ALONE: dict[Maker, float] = {asides.aside: 10, asides.redraw: 1.8, asides.elliptic: 2, asides.ambiguous: 2}


def example(rng: Random) -> tuple[str, str]:
    """What the model reads, and what it should write."""
    situation, text, cues = message(rng)
    return write_stage(situation.stage, text), "; ".join(cues)


def message(rng: Random) -> tuple[Situation, str, list[str]]:
    # The kind is drawn once, or those that need a rare situation would hardly ever appear.
    opening = rng.random() < 0.15
    first = _draw(rng, OPENINGS if opening else WEIGHTS | ALONE)
    while True:
        situation = Situation(rng, 0 if opening else rng.choices(range(1, 5), [4, 4.4, 1.4, 0.1])[0])
        try:
            text, cues = first(situation) if first in ALONE else _message(situation, first)
        except UnfitError:
            continue
        text = _as_typed(rng, text, situation.voice)
        # A place that lost its article in typing has none in its cue.
        bare = [cue for cue in cues if cue.startswith("scene ") and cue.removeprefix("scene ") not in text.lower()]
        return situation, text, [re.sub(r"^scene (the|an?) ", "scene ", cue) if cue in bare else cue for cue in cues]


def _draw(rng: Random, weights: dict[Maker, float]) -> Maker:
    return rng.choices(list(weights), list(weights.values()))[0]


def _message(s: Situation, first: Maker) -> Request:
    rng, opening = s.rng, not s.here
    text, cues = first(s)
    while s.here and len(cues) < 4 and len(text) < 55 and rng.random() < (0.08 if opening else 0.22):
        # "Make the cat red and the dog blue": a second change is often of the same kind.
        again = first in (changes.look, changes.action, changes.resize, changes.move) and rng.random() < 0.45
        more, further = (first if again else _draw(rng, WEIGHTS))(s)
        verb = text.split()[0]
        if again and s.voice == "order" and verb in ("make", "put", "move", "paint", "have") and more.startswith(verb):
            text += rng.choice([" and", ","]) + more.removeprefix(verb)
        else:
            text += (" " if text.endswith("?") else rng.choice(WORDINGS["join"][s.voice])) + more
        cues += further
    _check(cues)
    if opening:
        frame = "frame.opening" if s.voice == "told" else "frame"
        return (word(s, frame, t=text)[0] if rng.random() < 0.5 else text), cues
    return _framed(s, text, cues), cues


def _framed(s: Situation, text: str, cues: list[str]) -> str:
    rng, named = s.rng, set(" ".join(cues).split())
    pronouns = re.findall(r"\b(?:its?|he|she|him|his|her|this|that|other|they|them)\b", text)
    simple = s.voice != "told" and len(s.used) == len(cues) == len(pronouns) == 1 and not cues[0].startswith("put ")
    if simple and (who := s.used[0]) in s.row and who.word not in text and rng.random() < 0.2:
        return word(s, "frame.afterthought", t=text, a=who)[0]
    if rng.random() < 0.4:
        return text
    # A bystander named in passing would steal a pronoun.
    idle = [who for who in s.here if who.label not in named and who.count == 1 and not pronouns]
    return word(s, "frame", t=text, k=rng.choice(idle) if idle else None)[0]


def _check(cues: list[str]) -> None:
    """Refuse a message that contradicts itself, such as two colours for one dog."""
    heads = [cue.replace("smaller", "bigger").split()[:2] for cue in cues if not cue.startswith("new ")]
    heads = [tuple(head[:1] if head[0] in ("scene", "style") else head) for head in heads]
    removed = [head[1] for head in heads if head[0] == "remove"]
    fresh = [cue.partition(" = ")[0].split()[-1] for cue in cues if cue.startswith("new ")]
    if len(set(fresh)) < len(fresh) or (len(cues) > 1 and any(head[0] == "keep" for head in heads)):
        raise UnfitError
    if len(set(heads)) < len(heads) or any(sum(who in cue.split() for cue in cues) > 1 for who in removed):
        raise UnfitError


def _as_typed(rng: Random, text: str, voice: str) -> str:
    text = re.sub(r",(?=[,.;?!]|$)|(?<=\?)[.,]", "", re.sub(r" +(?=[ ,.;!?])", "", text))
    text = " ".join(text.split())
    if rng.random() < (0.15 if voice == "told" else 0.45):
        text = re.sub(r"\b(they) are\b", r"\1're", re.sub(r"(?<=[a-rt-z]) is (?=\w)", "'s ", text, count=1))
    if rng.random() < (0.06 if voice == "told" else 0.45):
        terse = voice != "told" and rng.random() < 0.25
        return (
            re.sub(r"\b(the|an?) (?!(other|bit|lot|little|pair|couple|second|one|two)\b)", "", text) if terse else text
        )
    text = re.sub(r"(^\"?|[.?!] )([a-z])", lambda m: m[1] + m[2].upper(), text)
    return text if text.endswith(("?", "!", ".")) else text + rng.choice(["."] * 6 + ["!", ""])
