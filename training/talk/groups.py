"""Requests about several characters at once: "both cats", "the birds", "the fox, the hen and Rex"."""

from training.talk.situation import Situation, UnfitError
from training.talk.slots import around, doing
from training.talk.wording import Request, word
from training.talk.words import Someone, choose, plural, say


def _group(s: Situation, pool: list[Someone], listed: float = 0.3) -> tuple[list[Someone], dict[str, object]]:
    """Some of `pool`, and the words for them. `listed` is how often they are named one by one."""
    rng = s.rng
    if len(pool) < 2 or s.used or len(pool) > 3:
        raise UnfitError
    shared = [w for w in pool[0].other_words if sum(w in who.other_words for who in s.cast) > 1]
    if rng.random() < listed or pool[0] in s.away:
        group = rng.sample(pool, rng.choice([2, len(pool), len(pool)]))
        *first, last = (s.mention(who) for who in group)
        they = them = f"{', '.join(first)}{',' * (len(first) > 1 and rng.random() < 0.5)} and {last}"
        they += choose(rng, "[||| both]" if len(group) == 2 else "[|| all]")
    elif shared and rng.random() < 0.75:
        noun = pool[0].word if pool[0].word in shared else rng.choice(shared)
        group = [who for who in pool if noun in who.other_words]
        both = "[both|both|the two|the|both of the]" if len(group) == 2 else "[all the|the]"
        they = them = say(rng, f"{both} {plural(noun)}")
    elif len(pool) == 2:
        group = pool
        they = say(rng, "[they both|both of them|they|the two|the pair]")
        them = say(rng, "[them both|both|them|the two]")
        them = rng.choice([them, them, "both of them"])
    else:
        group, they = pool, say(rng, "[they all|all of them|all three]")
        them = say(rng, "[everyone|them all|all three]")
    if len(group) < 2:
        raise UnfitError
    s.used, s.last = list(group), group
    return group, around(s) | {"they": they, "them": them}


def together(s: Situation) -> Request:
    group, slots = _group(s, [who for who in s.here if who.lively])
    return word(s, "together", **slots, v=doing(s, *group))


def mention_all(s: Situation) -> Request:
    """Narration that names them and changes nobody."""
    group, slots = _group(s, [who for who in s.here if who.lively], listed=0.85)
    return word(s, "group_mention", *(f"return {who.label}" for who in group), **slots)


def change_all(s: Situation) -> Request:
    group, slots = _group(s, s.here)
    change = s.rng.choice(["look", "look", "look", "bigger", "smaller", "leave", "leave"])
    if change == "look":
        shade = s.recoloured(group[0]).colour
        cues = [f"look {who.label} = {s.recoloured(who, shade).look}" for who in group]
        return word(s, "group_look", *cues, **slots, c=shade)
    for who in group if change == "leave" else ():
        s.leave(who)
    cue = change.replace("leave", "remove")
    return word(s, f"group_{change}", *(f"{cue} {who.label}" for who in group), **slots)


def return_all(s: Situation) -> Request:
    group, slots = _group(s, s.away)
    for who in group:
        s.arrive(who)
    s.last = group
    return word(s, "group_return", *(f"return {who.label}" for who in group), **slots)


def swap_both(s: Situation) -> Request:
    group, slots = _group(s, s.here, listed=0)
    if len(group) != 2:
        raise UnfitError
    a, b = group
    return word(s, "group_swap", f"put {a.label} swap {b.label}", **slots, both="" if len(s.here) == 2 else None)
