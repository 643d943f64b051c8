"""Requests that bring characters in or send them off."""

from training.talk.situation import Situation, UnfitError
from training.talk.slots import against, around, arrival, doing, introduce, marker, region
from training.talk.wording import Request, verb, word
from training.talk.words import Someone, choose, say, with_article

WORN = ("hat", "scarf", "glasses", "headphones", "backpack", "shirt", "watch")
_CASES = {"he": ("him", "his"), "she": ("her", "her")}


def enter(s: Situation) -> Request:
    rng = s.rng
    twin = rng.choice(s.here) if s.here and rng.random() < 0.17 else None
    if twin and (twin.count > 1 or (sum(other.noun is twin.noun for other in s.cast) > 1 and rng.random() < 0.8)):
        raise UnfitError
    who = s.recruit(twin, lively=s.voice == "told" and rng.random() < 0.6)
    slots = around(s, who)
    if twin and who.colour and who.word == twin.word and rng.random() < 0.55:
        who.trait = ""
        another = say(rng, "[another|another|a second|one more]")
        if len(s.here) > 1 and s.last != [twin]:
            raise UnfitError
        cue = f"new {who.size}{who.label} = {who.look}"
        request = word(s, "twin", cue, **slots | colour(who.colour) | {"w": who.word, "another": another})
    else:
        phrase = _phrase(s, who, twin)
        slots |= {"who": phrase, "one": phrase if who.lively else None, "them": "them" if len(s.here) > 1 else None}
        request = word(s, "enter" if s.here else "open", **slots | (_lively(s, who) if who.lively else {}))
    s.arrive(who)
    s.last = [other for other in s.here if any(f" {other.label} = " in cue for cue in request[1])]
    return request


def _phrase(s: Situation, who: Someone, twin: Someone | None) -> object:
    article = ""
    if twin and who.word == twin.word and (not who.colour or s.rng.random() < 0.5):
        article = "[another|another|a second|a second|a different]"
    elif not any(other.noun is who.noun for other in s.cast if other is not who) and s.rng.random() < 0.06:
        article = "[the|the|my|our|one]" if s.voice != "told" else "[the|the|one]"  # "The wolf crept in."
    return lambda _: introduce(s, who, say(s.rng, article), busy=s.voice != "told")


def _lively(s: Situation, who: Someone) -> dict[str, object]:
    """The slots for a newcomer who can have a name, carry something or watch someone."""
    given, he = s.unused_name(), s.gendered(who)
    given = say(s.rng, "[Captain|Mr.|Professor|Lady|Sir|Miss] ") + f" {given}" if s.rng.random() < 0.1 else given
    gaze, forms = verb(s.rng, "toward")

    def named(_: str) -> Request:
        who.name = given
        return who.look, [f"new {who.size}{who.label} = {who.look}", f"name {who.label} = {given}"]

    def held(_: str) -> Request:
        while (thing := s.prop()).size == "large ":
            pass
        text, cues = arrival(s, thing)("")
        return text, [*cues, f"put {who.label} holding {thing.label}"]

    him, his = _CASES[he]
    eyeing = marker(f"do {who.label} = {gaze}", text=forms["ing"])
    return {"n": given, "named": named, "he": he, "him": him, "his": his, "held": held, "eyeing": eyeing}


def enter_several(s: Situation) -> Request:
    rng, slots, key = s.rng, around(s), "several" if s.here else "several_open"
    lively = s.voice == "told" or rng.random() < 0.3
    x = s.recruit(lively=lively)
    named = x.lively and rng.random() < 0.15
    twins = (named or bool(x.colour)) and rng.random() < 0.45
    y = s.recruit(x if twins else None, lively or named)
    if twins and not (y.colour or named):
        raise UnfitError
    party = [x, y, *(s.recruit(lively=lively) for _ in range(rng.random() < 0.25))]

    def everyone(_: str) -> Request:
        phrases, cues = zip(*(arrival(s, who, named=named)("") for who in party), strict=True)
        last = choose(rng, "[ and| and| and|, and|,]" if party[2:] and s.voice != "told" else " and")
        return f"{', '.join(phrases[:-1])}{last} {phrases[-1]}", [c for cs in cues for c in cs]

    def beside_x(_: str) -> Request:
        s.here, s.last = [other for other in s.here if other is not y], [x]
        request = against(s, y, x)
        s.arrive(y)
        return request

    slots |= {"all": everyone, "v": doing(s, *party) if all(who.lively for who in party) else None}
    if len(party) == 2 and not named:
        slots |= {"x": arrival(s, x), "y": arrival(s, y), "by_x": beside_x}
        slots |= {"px": lambda _: region(s, x, "region"), "py": lambda _: region(s, y, "region")}
        slots |= {side: marker(f"put {who.label} {side}", text=side) for side, who in (("left", x), ("right", y))}
        if x.lively and y.lively and not twins:
            slots |= {"vx": doing(s, x), "vy": doing(s, y), "pet": arrival(s, y, _CASES[s.gendered(x)][1])}
    text, cues = word(s, key, **slots)
    regions = [cue.split()[2] for cue in cues if cue.startswith("put ")]
    if len(set(regions)) < len(regions):
        raise UnfitError
    s.last = party
    return text, cues


def colour(shade: str) -> dict[str, object]:
    return {"c": shade, "ac": with_article(shade)}


def hold(s: Situation) -> Request:
    holder, new = s.pick(lively=True), s.rng.random() < 0.5
    if s.rng.random() < 0.15:
        thing, new, key, relation = s.prop(*WORN), True, "don", "wearing"
    else:
        thing = (s.prop() if s.rng.random() < 0.7 else s.newcomer()) if new else s.pick()
        ridden = thing.size == "large " or (thing.lively and s.rng.random() < 0.8)
        key, relation = ("ride", "on") if ridden else ("hold", "holding")
    if thing is holder or (key == "hold" and thing.noun.name in WORN and new):
        raise UnfitError
    if not thing.lively:
        s.gendered(holder)
    request = word(
        s, key, f"put {holder.label} {relation} {thing.label}", a=holder, t=arrival(s, thing) if new else thing
    )
    s.last = [holder, thing]
    return request


def use_up(s: Situation) -> Request:
    """Someone eats or loses a thing, and only the thing goes."""
    who, thing = s.pick(lively=True), s.pick()
    if thing.lively or thing.size == "large ":
        raise UnfitError
    s.gendered(who)
    edible = thing.noun.family == "natural" or thing.noun.name in ("cake", "cookie", "pizza", "carrot", "sandwich")
    request = word(s, "consume" if edible else "discard", f"remove {thing.label}", a=who, t=thing)
    s.leave(thing)
    return request


def leave(s: Situation) -> Request:
    who = s.pick(lively=s.voice == "told" and s.rng.random() < 0.85)
    request = word(s, "leave", f"remove {who.label}", **around(s, who))
    s.leave(who)
    return request


def keep(s: Situation) -> Request:
    who = s.pick()
    if len(s.here) < s.rng.choice([2, 3, 3]):
        raise UnfitError
    return word(s, "keep", f"keep {who.label}", a=who)


def come_back(s: Situation) -> Request:
    who = s.pick(pool=s.away)
    if any(other.noun is who.noun for other in s.away if other is not who):
        raise UnfitError
    slots = around(s, who)
    if who.count == 1 and not any(other.noun is who.noun for other in s.here):
        slots["same"] = say(s.rng, "[the same|the very same|that same|the familiar] {w}", w=who.word)
    if who.noun.family != "person":
        changed = s.recoloured(who)
        slots["c"] = marker(f"look {who.label} = {changed.look}", text=changed.colour)
    request = word(s, "return", f"return {who.label}", **slots)
    s.arrive(who)
    return request


def replace(s: Situation) -> Request:
    who = s.pick()
    request = word(s, "replace", f"remove {who.label}", a=who, t=arrival(s, s.newcomer()))
    s.leave(who)
    return request
