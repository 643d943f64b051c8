"""The parts that many requests share: places, settings, actions, bystanders and newcomers."""

from collections.abc import Callable
from random import Random

from theatergen.book.phrases import NUMBERS
from training.talk.situation import Situation
from training.talk.wording import WORDINGS, Request, verb, word
from training.talk.words import PLACE_WORDS, PLACES, Someone, plural, say, with_article

Slot = Callable[[str], Request]

RELATIONS = {"left": 3, "right": 3, "above": 2, "below": 2, "beside": 2, "on": 2, "behind": 0.3}
CONTAINERS = ("basket", "box", "boat", "bucket", "tent", "bowl", "car")


def where(s: Situation, who: Someone) -> Request:
    """A phrase that places `who`: against someone else, or in a region."""
    rng, others = s.rng, [other for other in s.here if other is not who]
    if not others or rng.random() < 0.22:
        return region(s, who, "region")
    if len(others) > 1 and rng.random() < 0.25:
        a, b = rng.sample(others, 2)
        if len(others) == 2 and rng.random() < 0.35:
            a, b, pair = *others, say(rng, "[them|the two of them|the other two]")
        else:
            pair = f"{s.mention(a)} and {s.mention(b)}"
        return word(s, "relation.between", f"put {who.label} between {a.label} {b.label}", pair=pair)
    other = rng.choice(others)
    relation = rng.choices(list(RELATIONS), list(RELATIONS.values()))[0]
    relation = "in" if other.noun.name in CONTAINERS and rng.random() < 0.3 else relation
    known = who in s.here or who in s.away  # then a pronoun here could mean either of them
    anchor = (lambda form: (s.mention(other, form, pronoun=False), [])) if known else other
    return word(s, f"relation.{relation}", f"put {who.label} {relation} {other.label}", b=anchor)


def region(s: Situation, who: Someone, table: str) -> Request:
    part = s.rng.choice(list(WORDINGS[table]))
    return word(s, f"{table}.{part}", f"put {who.label} {part}")


def _place(rng: Random) -> Request:
    place = f"{rng.choice(PLACE_WORDS)} {rng.choice(PLACES)}" if rng.random() < 0.35 else rng.choice(PLACES)
    place = f"the {place}" if place.endswith(("s", "snow", "moon")) or rng.random() < 0.5 else with_article(place)
    return place, [f"scene {place}"]


def setting(rng: Random) -> Request:
    if rng.random() < 0.12:
        phrase = say(rng, "[at night|in space|at sunset|underwater|on a plain background|under the night sky|at dawn]")
        return phrase, [f"scene {phrase.split(' ', 1)[-1]}"]
    place, cues = _place(rng)
    link = "[on|at]" if place.endswith(("beach", "farm", "street", "island", "moon", "top")) else "[in|in|in|in|at]"
    link = "[by|at|on]" if place.endswith(("lake", "river", "pond", "sea")) else link
    return say(rng, f"{link} {place}"), cues


def doing(s: Situation, *group: Someone, pose: str = "") -> Slot:
    action, forms = verb(s.rng, pose)
    return lambda form: (forms[form or "did"], [f"do {who.label} = {action}" for who in group])


def around(s: Situation, who: Someone | None = None) -> dict[str, object]:
    """The slots that any request may use: the setting, a bystander, and where `who` is and what it does."""
    slots: dict[str, object] = {"at": lambda _: setting(s.rng), "place": lambda _: _place(s.rng)}
    if who:
        slots |= {"a": who, "p": lambda _: where(s, who), "v": doing(s, who) if who.lively else None}
    if idle := [other for other in s.here if other.lively and other is not who and other not in s.used]:
        k = s.rng.choice(idle)
        slots["k"] = k
        slots["seer"] = lambda _: (s.mention(k, "s"), [f"return {k.label}"])
        slots["also"] = lambda _: word(s, "also.told", a=k, v=doing(s, k))
    return slots


def introduce(s: Situation, who: Someone, article: str = "", busy: bool = False) -> Request:
    rng = s.rng
    phrase, cues = who.look, [f"new {who.size}{who.label} = {who.look}"]
    if article:
        phrase = f"{article} {who.phrase}"
    elif (chance := rng.random()) < 0.12:
        who.count = rng.choice([2, 2, 3, 3, 4, 5, 6])
        number = say(rng, "[two|two|a pair of|a couple of]") if who.count == 2 else numeral(rng, who.count)
        phrase = f"{number} {plural(who.phrase)}"
        cues.append(f"count {who.label} = {who.count}")
    elif chance < 0.3 and who.lively:
        who.name = s.unused_name()
        forms = "[{a} named {n}|{a} called {n}|{n} the {p}|{n}, {a},|{a} by the name of {n}|{a} ({n})]"
        phrase = say(rng, forms, a=who.look, n=who.name, p=who.phrase)
        cues.append(f"name {who.label} = {who.name}")
    elif busy and who.lively and chance > 0.8:
        action, forms = verb(rng)
        before = " " not in forms["ing"] and action != "standing" and rng.random() < 0.6
        phrase = with_article(f"{forms['ing']} {who.phrase}") if before else f"{phrase} {forms['ing']}"
        cues.append(f"do {who.label} = {action}")
    return phrase, cues


def numeral(rng: Random, number: int) -> str:
    return NUMBERS[number - 1] if rng.random() < 0.8 else str(number)


def arrival(s: Situation, who: Someone) -> Slot:
    def slot(_: str) -> Request:
        request = introduce(s, who)
        s.arrive(who)
        return request

    return slot
