"""The parts that many requests share: places, settings, actions, bystanders and newcomers."""

from collections.abc import Callable
from random import Random

from theatergen.book.phrases import NUMBERS
from training.talk.situation import Situation
from training.talk.wording import PLURAL, WORDINGS, Request, verb, word
from training.talk.words import PLACE_WORDS, PLACES, Someone, plural, say, with_article

Slot = Callable[[str], Request]

RELATIONS = {"left": 3.5, "right": 3.5, "above": 2.5, "below": 2.2, "beside": 1.3, "on": 2, "behind": 0.3}
CONTAINERS = ("basket", "box", "boat", "bucket", "tent", "bowl", "car")
# A style's cue, with the ways to name it, to say "in" it, and to say it as a verb.
STYLES = {
    "pencil sketch": (
        "[pencil sketch|pencil sketch|pencil drawing|sketch|graphite sketch|rough pencil sketch]",
        "[in pencil|sketched in pencil|as a pencil sketch|in pencil sketch style|drawn in pencil|as a sketch]",
        "[pencil-sketch|sketchify]",
    ),
    "pixel art": (
        "[pixel art|pixel art|pixel-art|8-bit pixel art|retro pixel art|8-bit art]",
        "[in pixel art|as pixel art|in pixel art style|in 8-bit|pixelated|in pixels, like an old video game]",
        "[pixelate|pixelize]",
    ),
    "cartoon": ("cartoon", "[as a cartoon|in cartoon style|cartoon-style]", "cartoonify"),
}
OTHER_STYLES = "[watercolor|oil painting|anime|comic book|woodcut|crayon drawing|pop art|ink drawing|claymation]"


def where(s: Situation, who: Someone) -> Request:
    """A phrase that places `who`: against someone else, or in a region."""
    rng, others = s.rng, [other for other in s.here if other is not who]
    if rng.random() < (0.07 if others else 0.45):
        return against(s, who, s.prop() if rng.random() < 0.65 else s.newcomer())
    if not others or rng.random() < 0.2:
        return region(s, who, "region")
    if len(others) > 1 and rng.random() < 0.4:
        a, b = rng.sample(others, 2)
        relation = rng.choice(["between"] * 5 + ["above", "below"])
        if len(others) == 2 and rng.random() < 0.55:
            a, b = others
            pair = "[the other two|the others]" if who in s.here else "[them|them|the two|the two of them|the pair]"
            pair = say(rng, f"[{pair}|the {plural(a.word)}]" if a.noun is b.noun else pair)
        else:
            pair = f"{s.mention(a)} and {s.mention(b)}"
        cue = f"put {who.label} {relation} {a.label} {b.label}"
        return word(s, f"relation.{relation}", cue, pair=pair, b=lambda form: (pair + "'s" * (form == "p"), []))
    return against(s, who, rng.choice(others))


def against(s: Situation, who: Someone, other: Someone) -> Request:
    """A phrase that places `who` by `other`, who may be new."""
    relation = s.rng.choices(list(RELATIONS), list(RELATIONS.values()))[0]
    relation = "in" if other.noun.name in CONTAINERS and s.rng.random() < 0.3 else relation

    def anchor(form: str) -> Request:
        if other not in s.here:
            request = arrival(s, other)(form)
            s.last = [who, other]
            return request
        # Beside someone known, a pronoun could mean either of them, unless only one can be "he" or "she".
        distinct = other.lively and not who.lively and s.gendered(other)
        return s.mention(other, form, pronoun=bool(distinct) or who not in s.here + s.away), []

    return word(s, f"relation.{relation}", f"put {who.label} {relation} {other.label}", b=anchor)


def region(s: Situation, who: Someone, table: str) -> Request:
    part = s.rng.choice(list(WORDINGS[table]))
    return word(s, f"{table}.{part}", f"put {who.label} {part}")


def _place(rng: Random) -> Request:
    place = f"{rng.choice(PLACE_WORDS)} {rng.choice(PLACES)}" if rng.random() < 0.25 else rng.choice(PLACES)
    place = f"the {place}" if place.endswith(("s", "snow", "moon")) or rng.random() < 0.5 else with_article(place)
    return place, [f"scene {place}"]


def setting(rng: Random) -> Request:
    if (chance := rng.random()) < 0.08:
        phrase = say(rng, "[at night|at night|in space|at sunset|underwater|under the night sky|at dawn]")
        return phrase, [f"scene {phrase.removeprefix('under the ').split(' ', 1)[-1]}"]
    if chance < 0.16:
        plain = say(rng, "a [plain|plain|plain|blank|plain white|simple] [background|backdrop]")
        return say(rng, f"[on|against|with] {plain}"), [f"scene {plain}"]
    place, cues = _place(rng)
    link = "[on|at]" if place.endswith(("beach", "farm", "street", "island", "moon", "top")) else "[in|in|in|in|at]"
    link = "[by|at|on]" if place.endswith(("lake", "river", "pond", "sea")) else link
    link = "[deep in|out in|up in|at the edge of|in the heart of|somewhere in]" if chance > 0.9 else link
    return say(rng, f"{link} {place}"), cues


def _scenery(s: Situation) -> dict[str, object]:
    rng, noun = s.rng, s.rng.choice([*PLACES, *["plain"] * 8])
    named, whole = (lambda _: (noun, [f"scene {noun}"])), (lambda _: _place(rng))

    def at(_: str) -> Request:
        phrase, cues = setting(rng)
        return word(s, "setting.crowded", *cues, at=phrase) if not s.row and rng.random() < 0.06 else (phrase, cues)

    def backdrop(_: str) -> Request:
        return word(s, "setting.backdrop", w=named, place=whole)

    night = marker("scene night", text="night")
    return {"at": at, "place": whole, "w": named, "backdrop": backdrop, "night": night, "style": _style(rng)}


def _style(rng: Random) -> Slot:
    def slot(form: str) -> Request:
        cue = rng.choices([*STYLES, say(rng, OTHER_STYLES)], [4, 4, 1, 2 * (form != "do")])[0]
        name, manner, deed = (say(rng, way) for way in STYLES.get(cue, (cue, f"in {cue} style", "")))
        an = name if name.endswith(("art", "anime")) else with_article(name)
        return {"": name, "an": an, "in": manner, "do": deed}[form], [f"style {cue}"]

    return slot


def marker(*cues: str, text: str = "") -> Slot:
    """A slot that gives its cues to the wordings that use it."""
    return lambda _: (text, list(cues))


def doing(s: Situation, *group: Someone, pose: str = "") -> Slot:
    action, forms = verb(s.rng, pose)
    return lambda form: (forms[form or "did"], [f"do {who.label} = {action}" for who in group])


def around(s: Situation, who: Someone | None = None) -> dict[str, object]:
    """The slots that any request may use: the setting, a bystander, and where `who` is and what it does."""
    slots = _scenery(s)
    if who:
        slots |= {"a": who, "p": lambda _: where(s, who), "v": doing(s, who) if who.lively else None}
    if who and who.lively:
        pose = s.rng.choice(["running", "running", "jumping"])
        gait = say(s.rng, "[running|running|racing|dashing]" if pose == "running" else "[jumping|hopping|leaping]")
        slots["fast"] = marker(f"do {who.label} = {pose}", text=gait)
    if idle := [other for other in s.here if other.lively and other is not who and other not in s.used]:
        k = s.rng.choice(idle)
        slots["k"] = k
        slots["seer"] = lambda _: (s.mention(k, "s"), [])
        slots["agent"] = lambda _: (s.gendered(k) if k.noun.family == "person" and len(idle) == 1 else s.mention(k), [])
        slots["also"] = lambda _: word(s, "also.told", a=k, v=doing(s, k))
    return slots


def introduce(s: Situation, who: Someone, article: str = "", busy: bool = False, named: bool = False) -> Request:
    rng = s.rng
    phrase, cues = who.look, [f"new {who.size}{who.label} = {who.look}"]
    alike = any(other.noun is who.noun for other in s.cast if other is not who)
    if article:
        phrase = f"{article} {who.phrase}"
    elif (chance := 0.2 if named else rng.random()) < 0.1 and not alike:
        who.count = rng.choice([2, 2, 3, 3, 4, 5, 6])
        number = say(rng, "[two|two|a pair of|a couple of]") if who.count == 2 else numeral(rng, who.count)
        phrase = f"{number} {plural(who.phrase)}{PLURAL}"
        cues.append(f"count {who.label} = {who.count}")
    elif 0.1 < chance < 0.21 and who.lively:
        who.name = s.unused_name()
        forms = "[{a} named {n}|{a} called {n}|{n} the {p}|{n}, {a},|{a} by the name of {n}|{a} ({n})]"
        phrase = say(rng, forms, a=who.look, n=who.name, p=who.phrase)
        cues.append(f"name {who.label} = {who.name}")
    elif busy and who.lively and chance > 0.9:
        action, forms = verb(rng)
        before = " " not in forms["ing"] and action != "standing" and rng.random() < 0.6
        phrase = with_article(f"{forms['ing']} {who.phrase}") if before else f"{phrase} {forms['ing']}"
        cues.append(f"do {who.label} = {action}")
    return phrase, cues


def numeral(rng: Random, number: int) -> str:
    return NUMBERS[number - 1] if rng.random() < 0.8 else str(number)


def arrival(s: Situation, who: Someone, article: str = "", named: bool = False) -> Slot:
    def slot(form: str) -> Request:
        phrase, cues = introduce(s, who, article, named=named)
        s.arrive(who)
        return phrase + "'s" * (form == "p"), cues

    return slot
