"""Requests that change someone who is on stage."""

from collections.abc import Callable

from theatergen.book.phrases import NUMBERS
from training.talk.comings import colour
from training.talk.situation import Situation, UnfitError
from training.talk.slots import around, arrival, doing, marker, numeral, region
from training.talk.wording import Request, word
from training.talk.words import Someone, plural, say, with_article

MATERIALS = {"wood": "wooden", "glass": "glass", "metal": "metal", "stone": "stone", "gold": "golden", "ice": "ice"}


def look(s: Situation) -> Request:
    who = s.pick()
    changed = s.recoloured(who)
    slots = around(s, who) | colour(changed.colour) | {"old": who.colour or None, "wrong": s.recoloured(changed).colour}
    slots["same_noun"] = who.word if s.last == [who] and who.count == 1 else None
    text, cues = word(s, "look", f"look {who.label} = {changed.look}", **slots)
    who.colour = changed.colour

    def likewise(other: Someone) -> str:
        other.colour = s.recoloured(other, changed.colour).colour
        return f"look {other.label} = {other.look}"

    return _and_another(s, (text, cues), likewise)


def _and_another(s: Situation, request: Request, cue: Callable[[Someone], str], lively: bool = False) -> Request:
    """Sometimes the same change for a second character: "..., the cat too"."""
    others = [other for other in s.here if other not in s.used and (other.lively or not lively)]
    if not others or s.voice == "told" or len(request[1]) > 1 or s.rng.random() > 0.1:
        return request
    s.used.append(other := s.rng.choice(others))
    more, _ = word(s, "elliptic.same", a=other)
    return f"{request[0]}{s.rng.choice(',,.')} {more}", [*request[1], cue(other)]


def material(s: Situation) -> Request:
    who = s.pick()
    stuff, adjective = s.rng.choice(list(MATERIALS.items()))
    changed = s.recoloured(who, adjective)
    return word(s, "material", f"look {who.label} = {changed.look}", a=who, m=adjective, stuff=stuff)


def twofold(s: Situation) -> Request:
    """Changes to one character who is named once: "make it blue and bigger"."""
    who, size = s.pick(), s.rng.choice(["bigger", "smaller"])
    changed = s.recoloured(who)
    alone = who.count == 1 and sum(other.noun is who.noun for other in s.cast) == 1
    request = word(
        s, "twofold", **around(s, who), noun=who.word if alone else None,
        c=marker(f"look {who.label} = {changed.look}", text=changed.colour),
        size=marker(f"{size} {who.label}", text=s.rng.choice([size, size.replace("bigger", "larger")])),
    )  # fmt: skip
    s.last = [who]
    return request


def wear(s: Situation) -> Request:
    who = s.pick(lively=True)
    garment = with_article(
        say(s.rng, "[||red|blue|woolly] [coat|crown|cape|sweater|bow tie|helmet|jacket|mask|suit|beret]")
    )
    return word(s, "wear", f"look {who.label} = {who.look} wearing {garment}", a=who, g=garment)


def action(s: Situation) -> Request:
    who = s.pick(lively=True)
    poses = {"sleep": marker(f"do {who.label} = sleeping"), "stand": marker(f"do {who.label} = standing")}
    toward = doing(s, who, pose="toward")
    text, cues = word(s, "action", **around(s, who) | poses, toward=toward, t=arrival(s, s.newcomer()))
    pose = cues[0].partition(" = ")[2]
    return _and_another(s, (text, cues), lambda other: f"do {other.label} = {pose}", lively=True)


def mention(s: Situation) -> Request:
    who = s.pick(lively=True)
    return word(s, "mention", f"return {who.label}", **around(s, who))


def move(s: Situation) -> Request:
    who = s.pick()
    centred = marker(f"put {who.label} centre")
    return word(s, "move", **around(s, who), to=lambda _: region(s, who, "towards"), centred=centred)


def resize(s: Situation) -> Request:
    who, size = s.pick(), s.rng.choice(["bigger", "smaller"])
    request = word(s, size, f"{size} {who.label}", **around(s, who))
    return _and_another(s, request, lambda other: f"{size} {other.label}")


def swap(s: Situation) -> Request:
    a, b = s.pick(), s.pick()
    if a is b:
        raise UnfitError
    return word(s, "swap", f"put {a.label} swap {b.label}", a=a, b=b)


def count(s: Situation) -> Request:
    rng, who = s.rng, s.pick()
    if sum(other.noun is who.noun for other in s.here) > 1 or who.name or (who.count == 1 and rng.random() < 0.9):
        raise UnfitError
    old = who.count
    total = rng.choice(
        [
            n
            for n in (*range(1, 9), old - 1, old - 1, old - 2, old + 1, old + 1, old + 2, old // 2, 2 * old)
            if 0 < n != old
        ]
    )
    number, change = numeral(rng, total), abs(total - old)
    understood = s.last == [who] or len(s.here) == 1
    things = plural(who.word) if total > 1 else who.word

    def by(shorthand: str, fits: bool, step: bool = False) -> object:
        cue = f"{shorthand} {who.label}" + f" = {change}" * step
        return marker(cue, text=NUMBERS[change - 1] * step) if fits else None

    text, cues = word(
        s, "count", a=who, n=number, old=NUMBERS[old - 1], all=plural(who.word),
        things=say(rng, "of [them|those|these]") if understood and rng.random() < 0.3 else things,
        some=plural(who.word) if change > 1 else who.word,
        bare=number if understood else None,
        blank="" if understood else None,
        up=number if total > old else None,
        only=number if total < old else None,
        sum=number, rest=number,
        # "One more dog" beside a single dog is a second character, which `enter` covers.
        more=by("more", total > max(old, 2), step=True), fewer=by("fewer", total < old, step=True),
        double=by("double", total == 2 * old), half=by("halve", old == 2 * total),
    )  # fmt: skip
    who.count, s.last = total, [who]
    return text, cues or [f"count {who.label} = {total}"]


def name(s: Situation) -> Request:
    who, given = s.pick(lively=True), s.unused_name()
    if who.name or who.count > 1:
        raise UnfitError
    request = word(s, "name", f"name {who.label} = {given}", **around(s, who), n=given)
    who.name = given
    return request
