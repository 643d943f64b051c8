"""Each function makes one kind of request, and returns it with its cues in the short notation."""

import re
from collections.abc import Callable
from random import Random

from theatergen.agents.notation import write_stage
from theatergen.book.phrases import NUMBERS, kind
from training.talk.situation import Situation, UnfitError
from training.talk.slots import RELATIONS, around, arrival, doing, introduce, numeral, region, setting
from training.talk.wording import WORDINGS, Request, word
from training.talk.words import Someone, plural, say, with_article

STYLES = "[pencil sketch|pencil sketch|pixel art|pixel art|watercolor|cartoon|oil painting|anime|sketch|comic book]"


def enter(s: Situation) -> Request:
    rng, opening = s.rng, not s.here
    twin = rng.choice(s.here) if s.here and rng.random() < 0.17 else None
    who = s.newcomer(twin, lively=s.voice == "told" and rng.random() < 0.6)
    s.cast.append(who)
    party = [who]

    def phrase(_: str) -> Request:
        article = say(rng, "[another|another|a second|a different]") if twin else ""
        if not any(other.noun is who.noun for other in s.cast if other is not who) and rng.random() < 0.07:
            article = "[the|the|my|our]" if s.voice != "told" else "the"  # "The wolf crept in."
        text, cues = introduce(s, who, say(rng, article), busy=s.voice != "told")
        if twin and who.colour and not who.trait and s.voice != "told" and rng.random() < 0.4:
            text = say(rng, "{a} {w}, [{c} this time|but {c}|{ac} one],", a=article, w=who.word, **_colour(who))
        for _ in range(0 if twin else rng.choices([0, 1, 2], [6, 3.5, 0.5] if opening else [9, 1, 0])[0]):
            party.append(other := s.newcomer())
            s.cast.append(other)
            words, more = introduce(s, other)
            link = rng.choice(["and"] * 9 + ["with", *RELATIONS] + ["holding", "riding"] * who.lively)
            link = link if len(party) == 2 and link != "behind" else "and"
            linked = {"left": "to the left of", "right": "to the right of", "beside": "next to"}.get(link, link)
            text, cues = f"{text} {linked} {words}", cues + more
            if link not in ("and", "with"):
                cues.append(f"put {who.label} {'on' if link == 'riding' else link} {other.label}")
        return text, cues

    slots = around(s, who) | {"who": phrase, "one": phrase if who.lively else None}
    text, cues = word(s, "open" if opening else "enter", **slots)
    if len(party) > 1 and any(cue.startswith(("do ", "put ")) for cue in cues) and not _bound(cues, party):
        raise UnfitError
    for member in party:
        s.arrive(member)
    s.last = party
    return text, cues


def _bound(cues: list[str], party: list[Someone]) -> bool:
    """Whether each action and placing can only be the first newcomer's: "a cat and a dog sleeping" is unclear."""
    second = next(place for place, cue in enumerate(cues) if f" {party[1].label} = " in cue)
    later = [cue for cue in cues[second:] if cue.startswith(("do ", "put "))]
    return all(cue.startswith("put ") and cue.endswith(f" {party[1].label}") for cue in later)


def _colour(who: Someone) -> dict[str, str]:
    return {"c": who.colour, "ac": with_article(who.colour)}


def hold(s: Situation) -> Request:
    holder, new = s.pick(lively=True), s.rng.random() < 0.5
    thing = s.newcomer() if new else s.pick()
    if thing is holder:
        raise UnfitError
    ridden = thing.size == "large " or (thing.lively and s.rng.random() < 0.6)
    key, relation = ("ride", "on") if ridden else ("hold", "holding")
    cue = f"put {holder.label} {relation} {thing.label}"
    request = word(s, key, cue, a=holder, t=arrival(s, thing) if new else thing)
    s.last = [holder, thing]
    return request


def leave(s: Situation) -> Request:
    who = s.pick(lively=s.voice == "told")
    if len(s.here) > 1 and len(s.used) == 1 and s.rng.random() < 0.1:
        gone = [other for other in s.here if other is not who]
        request = word(s, "keep", *(f"remove {other.label}" for other in gone), a=who)
    else:
        gone, request = [who], word(s, "leave", f"remove {who.label}", **around(s, who))
    for other in gone:
        s.leave(other)
    return request


def come_back(s: Situation) -> Request:
    who = s.pick(pool=s.away)
    if any(other.noun is who.noun for other in s.away if other is not who):
        raise UnfitError
    request = word(s, "return", f"return {who.label}", **around(s, who))
    s.arrive(who)
    return request


def look(s: Situation) -> Request:
    who = s.pick()
    changed = s.recoloured(who)
    text, cues = word(
        s, "look", f"look {who.label} = {changed.look}", a=who, old=who.colour or None, **_colour(changed)
    )
    who.colour = changed.colour

    def likewise(other: Someone) -> str:
        other.colour = s.recoloured(other, changed.colour).colour
        return f"look {other.label} = {other.look}"

    return _and_another(s, (text, cues), likewise)


def _and_another(s: Situation, request: Request, cue: Callable[[Someone], str], lively: bool = False) -> Request:
    """Sometimes the same change for a second character: "..., the cat too"."""
    others = [other for other in s.here if other not in s.used and (other.lively or not lively)]
    if not others or s.voice == "told" or len(request[1]) > 1 or s.rng.random() > 0.2:
        return request
    s.used.append(other := s.rng.choice(others))
    more, _ = word(s, "elliptic.same", a=other)
    return f"{request[0]}{s.rng.choice(',,.')} {more}", [*request[1], cue(other)]


def wear(s: Situation) -> Request:
    who = s.pick(lively=True)
    garment = with_article(say(s.rng, "[||red|blue|woolly] [coat|crown|cape|sweater|bow tie|helmet|jacket|mask]"))
    return word(s, "wear", f"look {who.label} = {who.look} wearing {garment}", a=who, g=garment)


def replace(s: Situation) -> Request:
    who = s.pick()
    request = word(s, "replace", f"remove {who.label}", a=who, t=arrival(s, s.newcomer()))
    s.leave(who)
    return request


def action(s: Situation) -> Request:
    who = s.pick(lively=True)
    toward = doing(s, who, pose="toward")
    text, cues = word(s, "action", **around(s, who), toward=toward, t=arrival(s, s.newcomer()))
    pose = cues[0].partition(" = ")[2]
    return _and_another(s, (text, cues), lambda other: f"do {other.label} = {pose}", lively=True)


def together(s: Situation) -> Request:
    group = [other for other in s.here if other.lively]
    if len(group) < 2 or s.used:
        raise UnfitError
    if s.rng.random() < 0.5:
        group = s.rng.sample(group, 2)
        they = them = " and ".join(s.mention(other) for other in group)
    elif len(group) == 2:
        they, them = say(s.rng, "[they both|both of them|they|the two friends]"), say(s.rng, "[them both|both|them]")
    else:
        they, them = say(s.rng, "[they all|all of them]"), say(s.rng, "[everyone|them all]")
    s.used, s.last = list(group), group
    return word(s, "together", they=they, them=them, v=doing(s, *group), at=lambda _: setting(s.rng))


def mention(s: Situation) -> Request:
    who = s.pick(lively=True)
    return word(s, "mention", f"return {who.label}", **around(s, who))


def move(s: Situation) -> Request:
    who = s.pick()
    return word(s, "move", **around(s, who), to=lambda _: region(s, who, "towards"))


def resize(s: Situation) -> Request:
    who, size = s.pick(), s.rng.choice(["bigger", "smaller"])
    return _and_another(s, word(s, size, f"{size} {who.label}", a=who), lambda other: f"{size} {other.label}")


def swap(s: Situation) -> Request:
    if len(s.here) == 2 and not s.used and s.rng.random() < 0.35:
        a, b = s.here
        s.used, s.last = [a, b], [a, b]
        return word(s, "swap_both", f"put {a.label} swap {b.label}")
    a, b = s.pick(), s.pick()
    if a is b:
        raise UnfitError
    return word(s, "swap", f"put {a.label} swap {b.label}", a=a, b=b)


def count(s: Situation) -> Request:
    rng, who = s.rng, s.pick()
    if sum(other.noun is who.noun for other in s.here) > 1 or who.name:
        raise UnfitError
    old = who.count
    total = 2 * old if old < 5 and rng.random() < 0.2 else rng.choice([n for n in range(1, 8) if n != old])
    number, change = numeral(rng, total), abs(total - old)
    understood = s.last == [who] or len(s.here) == 1
    things = plural(who.word) if total > 1 else who.word
    request = word(
        s, "count", f"count {who.label} = {total}", a=who, n=number, old=NUMBERS[old - 1], all=plural(who.word),
        things=say(rng, "of [them|those|these]") if understood and rng.random() < 0.4 else things,
        some=plural(who.word) if change > 1 else who.word,
        bare=number if understood else None,
        up=number if total > old else None,
        only=number if total < old else None,
        # "One more dog" beside a single dog is a second character, which `enter` covers.
        more=NUMBERS[change - 1] if total > max(old, 2) else None,
        fewer=NUMBERS[change - 1] if total < old else None,
        double="" if total == 2 * old else None,
        remaining="" if len(s.here) == 1 and s.away else None,
    )  # fmt: skip
    who.count, s.last = total, [who]
    return request


def name(s: Situation) -> Request:
    who, given = s.pick(lively=True), s.unused_name()
    if who.name or who.count > 1:
        raise UnfitError
    request = word(s, "name", f"name {who.label} = {given}", **around(s, who), n=given)
    who.name = given
    return request


def scene(s: Situation) -> Request:
    if s.rng.random() < 0.12:
        hour = say(s.rng, "[night|night|sunset|dusk|dawn]")
        return word(s, "hour", f"scene {hour}", h=hour)
    return word(s, "scene", **around(s))


def style(s: Situation) -> Request:
    look = say(s.rng, STYLES)
    return word(s, "style", f"style {look}", s=look, an=look if look.endswith(("art", "anime")) else with_article(look))


def backdrop_detail(s: Situation) -> Request:
    if s.rng.random() < 0.45:
        thing = say(s.rng, "[clouds|shadows|text|fog|rocks|buildings|stars|grass|fences]")
        return word(s, "exclude", f"exclude {thing}", t=thing)
    crowd = say(
        s.rng, "[a crowd|a crowd of people|lots of tourists|a cheering crowd|many people|a throng of villagers]"
    )
    phrase, _ = setting(s.rng)
    return word(s, "crowd", f"scene {crowd} {phrase}", c=crowd, where=phrase)


def aside(s: Situation) -> Request:
    who, cue = s.rng.choice(s.here), s.rng.choices(list(WORDINGS["aside"]), [3, 3, 2, 3.5])[0]
    return word(s, f"aside.{cue}", cue, w=kind(who.look), p=plural(who.word))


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
    return word(s, "elliptic.look", f"look {last.label} = {changed.look}", **_colour(changed))


def ambiguous(s: Situation) -> Request:
    who = s.rng.choice(s.here)
    alike = [other for other in s.here if other.word == who.word]
    if len(alike) < 2 or any(other in s.last or other.count > 1 for other in alike):
        raise UnfitError
    return word(s, "elliptic.which", "reply Which one do you mean?", w=who.word, c=s.recoloured(who).colour)


WEIGHTS: dict[Callable[[Situation], Request], float] = {
    enter: 19, hold: 4, leave: 9, come_back: 7, look: 8, wear: 1, replace: 1.3, action: 11, together: 1.5, mention: 2,
    move: 7, resize: 4, swap: 3, count: 6, name: 2, scene: 5, style: 2.5, backdrop_detail: 1.5,
}  # fmt: skip
ALONE = {aside: 9, elliptic: 3.5, ambiguous: 1.2}


def example(rng: Random) -> tuple[str, str]:
    """What the model reads, and what it should write."""
    # The kind is drawn once, or those that need a rare situation would hardly ever appear.
    opening = rng.random() < 0.11
    first = enter if opening else _draw(rng, WEIGHTS | ALONE)
    while True:
        situation = Situation(rng, 0 if opening else rng.choices(range(1, 5), [3, 4, 2, 0.4])[0])
        try:
            text, cues = first(situation) if first in ALONE else _message(situation, first)
        except UnfitError:
            continue
        return write_stage(situation.stage, _as_typed(rng, text, situation.voice)), "; ".join(cues)


def _draw(rng: Random, weights: dict[Callable[[Situation], Request], float]) -> Callable[[Situation], Request]:
    return rng.choices(list(weights), list(weights.values()))[0]


def _message(s: Situation, first: Callable[[Situation], Request]) -> Request:
    rng, opening = s.rng, not s.here
    text, cues = first(s)
    while s.here and len(cues) < 4 and len(text) < 90 and rng.random() < 0.3:
        more, further = _draw(rng, WEIGHTS)(s)
        text += (" " if text.endswith("?") else rng.choice(WORDINGS["join"][s.voice])) + more
        cues += further
    _check(cues)
    named = set(" ".join(cues).split())
    idle = [who for who in s.here if who.label not in named and who.count == 1]
    frame = "frame.opening" if opening and s.voice == "told" else "frame"
    if opening and s.voice != "told" and rng.random() < 0.5:
        return text, cues
    # A bystander named in passing would steal a pronoun.
    bystander = (
        rng.choice(idle) if idle and not re.search(r"\b(its?|he|she|him|his|her|this|that|other)\b", text) else None
    )
    return word(s, frame, t=text, k=bystander)[0], cues


def _check(cues: list[str]) -> None:
    """Refuse a message that contradicts itself, such as two colours for one dog."""
    heads = [cue.replace("smaller", "bigger").split()[:2] for cue in cues if not cue.startswith("new ")]
    heads = [tuple(head[:1] if head[0] in ("scene", "style") else head) for head in heads]
    removed = [head[1] for head in heads if head[0] == "remove"]
    if len(set(heads)) < len(heads) or any(sum(who in cue.split() for cue in cues) > 1 for who in removed):
        raise UnfitError


def _as_typed(rng: Random, text: str, voice: str) -> str:
    text = re.sub(r",(?=[,.;?!]|$)|(?<=\?)[.,]", "", re.sub(r" +(?=[ ,.;!?])", "", text))
    if rng.random() < (0.12 if voice == "told" else 0.45):
        return text
    text = re.sub(r"(^\"?|[.?!] )([a-z])", lambda m: m[1] + m[2].upper(), text)
    return text if text.endswith("?") else text + rng.choice(["."] * 6 + ["!", ""])
