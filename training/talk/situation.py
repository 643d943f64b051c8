"""A made-up moment in a conversation, and the ways to refer to those in it."""

import re
from copy import copy
from random import Random

from theatergen.book.model import Book, Box, Character, Entry, Stage
from theatergen.book.phrases import kind
from training.talk.words import LIVELY, NAMES, THINGS, Someone, plural, say
from training.world.vocabulary import COLOURS

_OBJECT_CASE = {"it": "it", "he": "him", "she": "her"}
_POSSESSIVE = {"it": "its", "him": "his", "her": "her", "them": "their"}
_SHADES = ["golden", "silver", "dark blue", "light green", "teal"]


class UnfitError(Exception):
    """The situation does not allow this request."""


class Situation:
    def __init__(self, rng: Random, present: int) -> None:
        self.rng = rng
        self.voice = rng.choices(["order", "chat", "told"], [3.3, 3, 3.7])[0]
        self.cast: list[Someone] = []
        for _ in range(present + (present > 0) * rng.choice([0] * 10 + [1] * 4 + [2])):
            self.cast.append(self._member())
        order = rng.sample(self.cast, len(self.cast))
        self.here, self.away = order[:present], order[present:]
        for who in self.cast:
            if who in self.away or sum(other.noun is who.noun for other in self.cast) > 1:
                who.count = 1
        recent = self.away if self.away and rng.random() < 0.5 else self.here
        self.last = rng.sample(recent, min(len(recent), rng.choice([1, 1, 1, 1, 2, 2, 3])))
        self.used: list[Someone] = []
        self.pronouns: dict[str, str] = {}
        self.row = list(self.here)
        self.stage = self._stage()

    def _member(self) -> Someone:
        twin = self.cast[0] if len(self.cast) == 1 and self.rng.random() < 0.22 else None
        who = self.newcomer(twin)
        if who.lively and self.rng.random() < 0.2:
            who.name = self.unused_name()
        elif self.rng.random() < 0.1:
            who.count = self.rng.randint(2, 5)
        return who

    def _stage(self) -> Stage:
        ids = {who.label: id for id, who in enumerate(self.cast)}
        entries = [
            Entry(id=ids[who.label], prompt=who.look, box=Box(place, 0, 1, 1))
            for place, who in enumerate(self.here)
            for _ in range(who.count)
        ]
        return Stage(
            book=Book(characters=tuple(entries)),
            cast={id: Character(id=id, look=who.look, name=who.name) for id, who in enumerate(self.cast)},
            focus=tuple(ids[who.label] for who in self.last),
        )

    def unused_name(self) -> str:
        return self.rng.choice([name for name in NAMES if all(name != who.name for who in self.cast)])

    def newcomer(self, twin: Someone | None = None, lively: bool = False) -> Someone:
        who = Someone.random(self.rng, twin.noun if twin else self.rng.choice(LIVELY) if lively else None)
        if twin:
            who.word = twin.word if self.rng.random() < 0.85 else self.rng.choice(twin.noun.words[:3])
            colours = [c for c in COLOURS if c != twin.colour and twin.noun.family != "person"]
            who.colour = self.rng.choice(["", "", *colours])
        earlier = sum(kind(other.look) == kind(who.look) for other in self.cast)
        who.label = kind(who.look) + (str(earlier + 1) if earlier else "")
        return who

    def recruit(self, twin: Someone | None = None, lively: bool = False) -> Someone:
        """A newcomer whose label is taken from now on."""
        self.cast.append(self.newcomer(twin, lively))
        return self.cast[-1]

    def prop(self, *among: str) -> Someone:
        """A new thing, of a kind that the story lacks."""
        taken = [who.noun for who in self.cast]
        nouns = [noun for noun in THINGS if noun not in taken and (noun.name in among or not among)]
        who = Someone.random(self.rng, self.rng.choice(nouns))
        who.label = kind(who.look)
        return who

    def gendered(self, who: Someone) -> str:
        """Settle on "he" or "she" for someone lively."""
        if self.pronouns.get(who.label, "it") == "it":
            self.pronouns[who.label] = self.rng.choice(who.genders.removeprefix("it ").split())
        return self.pronouns[who.label]

    def pick(self, lively: bool = False, pool: list[Someone] | None = None) -> Someone:
        """Someone whom the request has not yet changed, most often the one just spoken of."""
        free = [who for who in (self.here if pool is None else pool) if who.lively or not lively]
        again = [who for who in free if who in self.last and not (self.used and who in self.used[:-1])]
        free = again if again and self.rng.random() < 0.3 else [who for who in free if who not in self.used]
        if not free:
            raise UnfitError
        self.used.append(self.rng.choice(free))
        return self.used[-1]

    def mention(self, who: Someone, form: str = "", pronoun: bool = True) -> str:
        """`who` in full, bare (b), or as subject (s), object (o), possessive (p) or object that may be "this" (x)."""
        pronoun = pronoun and form not in ("", "b")
        words = self.refer(who, form == "s", pronoun)
        if not pronoun and who not in self.last:
            self.last = [*self.last, who]
        if form == "b":
            return words.removeprefix("the ")
        if form == "p":
            if re.search(r" (on|that's) ", words):
                raise UnfitError
            return _POSSESSIVE.get(words, words + ("'" if words.endswith("s") else "'s"))
        return say(self.rng, "[it|it|this|that|this one|that one]") if form == "x" and words == "it" else words

    def refer(self, who: Someone, subject: bool = False, pronoun: bool = True) -> str:
        """Words that can mean only `who`."""
        rng, others = self.rng, [other for other in self.here if other is not who]
        if pronoun and (word := self._pronoun(who, subject)) and rng.random() < 0.6:
            return word
        self.last = [who] if pronoun else self.last
        if who.name and rng.random() < 0.75:
            return who.name
        twins = [other for other in others if other.noun is who.noun]
        noun = plural(who.word) if who.count > 1 else who.word
        if twins:
            return self._tell_apart(who, twins, noun)
        if (
            who in self.away
            and who.colour
            and sum(o.colour == who.colour for o in self.cast) == 1
            and rng.random() < 0.5
        ):
            return f"the {who.colour} {rng.choice([noun, noun, 'one'])}"
        if who.count == 1 and who in self.here and (ways := self._without_noun(who, others)) and rng.random() < 0.13:
            return rng.choice(ways)
        synonyms = [w for w in who.other_words if all(w not in o.other_words for o in self.cast if o is not who)]
        if synonyms and rng.random() < 0.4:
            noun = rng.choice(synonyms) if who.count == 1 else plural(rng.choice(synonyms))
        if who.count > 1 and rng.random() < 0.25:
            herd = "[flock|herd|group]" if who.noun.family == "animal" and len(self.here) == 1 else noun
            return say(rng, f"[all the {noun}|all of the {noun}|the {herd}]")
        detail = rng.choice(
            [who.colour, who.trait, "", "", "", "", rng.choice(["poor", "little", "", ""]) * who.lively]
        )
        article = "the" if rng.random() < 0.9 else rng.choice(["our", "my", "those" if who.count > 1 else "that"])
        return " ".join(filter(None, [article, detail, noun]))

    def _without_noun(self, who: Someone, others: list[Someone]) -> list[str]:
        ways = []
        if who.colour and all(who.colour != other.colour for other in others):
            ways += [f"the {who.colour} one"] * 2
        if who.little and not any(other.little or other.size == "small " for other in others):
            ways += ["the little one"] * 3
        if self.here == self.row and not self.used[1:] and self.voice != "told":
            if others and who in (self.row[0], self.row[-1]) and self.rng.random() < 0.5:
                ways.append(f"the one on the {'left' if who is self.row[0] else 'right'}")
            if not others and self.away:
                noun = "creature" if who.lively else "[thing|item]"
                left = f"the [remaining {who.word}|leftover {noun}|only {noun}|[one|{noun}] that's [left|still there]]"
                ways += [say(self.rng, left) for _ in range(4)]
        if not who.lively and all(other.lively for other in others):
            ways.append(say(self.rng, "[the|that] [object|item|thing]"))
        return ways

    def _pronoun(self, who: Someone, subject: bool) -> str:
        if who.count > 1:
            return ("they" if subject else "them") if self.last == [who] else ""
        word = self.pronouns.setdefault(who.label, self.rng.choice(who.genders.split()))
        rivals = [other for other in self.here if other is not who and word in other.genders]
        if who.noun.family == "person":
            rivals = [other for other in rivals if other.noun.family == "person" or other in self.last]
        # Someone who has just left is still the likeliest "he" or "she".
        rivals += [other for other in self.last if other is not who and word != "it" and word in other.genders]
        # In "he holds it", the one who is "he" cannot be "it".
        rivals = [o for o in rivals if who.lively or o not in self.used or self.pronouns.get(o.label, word) == word]
        if self.last != [who] and (rivals or who not in self.here):
            return ""
        self.last = [who]
        return word if subject else _OBJECT_CASE[word]

    def _tell_apart(self, who: Someone, twins: list[Someone], noun: str) -> str:
        ways = [f"the {noun}"] * 12 * all(twin.word != who.word for twin in twins)
        if who.colour and all(twin.colour != who.colour for twin in twins):
            unique = sum(other.colour == who.colour for other in self.cast) == 1
            ways += [f"the {who.colour} [{noun}|{noun}|{'one' if unique else noun}]"] * 4
        if len(twins) == 1 and who in self.row and twins[0] in self.row:
            (twin,) = twins
            side = "left" if self.here.index(who) < self.here.index(twin) else "right"
            order = "[first|first|original|old]" if self.cast.index(who) < self.cast.index(twin) else "[second|new]"
            one = f"[{noun}|one]" if len(self.here) == 2 else noun
            ways += [f"the [{side} {one}|{one} on the {side}]", f"the {order} {one}", f"the {order} {noun}"]
            if self.cast.index(twin) in self.stage.focus and self.cast.index(who) not in self.stage.focus:
                ways += [f"the other [{noun}|{one}|one]"] * 5
        if len(twins) == 1 and who in self.away and twins[0] in self.row:
            ways += [f"the other {noun}"] * 2
        if not ways:
            raise UnfitError
        return say(self.rng, self.rng.choice(ways))

    def arrive(self, who: Someone) -> None:
        if who not in self.cast:
            self.cast.append(who)
        self.away = [other for other in self.away if other is not who]
        self.here = [*self.here, who]
        self.used.append(who)
        self.last = [who]

    def leave(self, who: Someone) -> None:
        self.here = [other for other in self.here if other is not who]
        self.last = []

    def recoloured(self, who: Someone, colour: str = "") -> Someone:
        if who.noun.family == "person":
            raise UnfitError
        changed = copy(who)
        changed.colour = colour or self.rng.choice([c for c in [*COLOURS, *COLOURS, *_SHADES] if c != who.colour])
        return changed
