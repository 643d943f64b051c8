"""Each function words one kind of request, and returns it with its cues in the short notation."""

from collections.abc import Callable
from random import Random

from theatergen.agents.notation import write_stage
from theatergen.book.phrases import NUMBERS, kind
from training.talk.situation import Situation, UnfitError
from training.talk.words import PLACE_WORDS, PLACES, VERBS, Someone, plural, say, with_article

Request = tuple[str, list[str]]

RELATIONS = {
    "left": "[to the left of|left of|on the left of|on the left side of|just left of]",
    "right": "[to the right of|right of|on the right of|on the right-hand side of|just right of]",
    "above": "[above|above|over|high above|up above|higher than]",
    "below": "[below|under|beneath|underneath|lower than|down below]",
    "beside": "[next to|beside|near|by|close to|alongside]",
    "on": "[on|on top of|onto|atop|up on]",
    "behind": "behind",
}
REGIONS = {
    "left": "[on the left|to the left|to the far left|on the left side|over to the left edge]",
    "right": "[on the right|to the right|to the far right|on the right side|over on the right]",
    "above": "[at the top|to the top|up in the sky|near the top of the picture|up high|overhead]",
    "below": "[at the bottom|to the bottom|down at the bottom of the frame|down low]",
    "centre": "[in the middle|to the centre|in the center|front and center|to the middle of the picture]",
}
ADD = """[add|add|draw|put|put in|give me|show me|I want|I'd like|let's have|can I get|include|throw in|place|
    bring in|how about|there should be|I need|paint|we need|stick|pop|make|create|start with|picture|imagine|]"""
ARRIVES = """[appears|arrives|shows up|comes along|wanders in|walks in|joins them|turned up|came by|strolled in|
    enters|waddles over|drops by|was waiting|is there|lived|emerged|comes to visit|stopped by]"""
OPENERS = """[then|suddenly,|soon|meanwhile,|one day|later,|at last|after a while,|just then,|out of nowhere,|
    without a sound,|all at once|tired and happy,|a moment later|||||||]"""


def _where(s: Situation, who: Someone) -> Request:
    """A phrase that places `who`: against someone else, or in a region."""
    rng, others = s.rng, [other for other in s.here if other is not who]
    if not others or rng.random() < 0.25:
        region = rng.choice(list(REGIONS))
        return say(rng, REGIONS[region]), [f"put {who.label} {region}"]
    if len(others) > 1 and rng.random() < 0.3:
        a, b = rng.sample(others, 2)
        pair = f"{s.refer(a, pronoun=False)} and {s.refer(b, pronoun=False)}"
        if len(others) == 2 and rng.random() < 0.4:
            a, b, pair = *others, "[them|the two of them|the other two]"
        return say(rng, f"[between|in between|right between] {pair}"), [f"put {who.label} between {a.label} {b.label}"]
    other = rng.choice(others)
    relation = rng.choices(list(RELATIONS), [3, 3, 2, 2, 2, 2, 0.3])[0]
    words = s.refer(other, pronoun=who not in s.here)
    if words in ("it", "him", "her") and relation in ("left", "right") and rng.random() < 0.5:
        phrase = f"[to|on] {words.replace('it', 'its').replace('him', 'his')} {relation}"
    else:
        phrase = f"{RELATIONS[relation]} {words}"
    return say(rng, phrase), [f"put {who.label} {relation} {other.label}"]


def _setting(rng: Random) -> Request:
    if rng.random() < 0.14:
        phrase, scene = rng.choice(
            [("at night", "night"), ("in space", "space"), ("at sunset", "sunset"), ("underwater", "underwater"),
             ("on a plain background", "a plain background"), ("under the night sky", "the night sky")]
        )  # fmt: skip
        return phrase, [f"scene {scene}"]
    place = f"{rng.choice(PLACE_WORDS)} {rng.choice(PLACES)}" if rng.random() < 0.35 else rng.choice(PLACES)
    place = f"the {place}" if place.endswith(("s", "snow")) or rng.random() < 0.5 else with_article(place)
    link = "[on|at]" if place.endswith(("beach", "farm", "street", "island")) else "[in|in|in|at]"
    link = "[by|at|on]" if place.endswith(("lake", "river", "pond", "sea")) else link
    return say(rng, f"{link} {place}"), [f"scene {place}"]


def _introduce(s: Situation, who: Someone | None = None, article: str = "") -> tuple[Someone, str, list[str]]:
    rng = s.rng
    who = who or s.newcomer()
    phrase, cues = who.look, [f"new {who.size}{who.label} = {who.look}"]
    if article:
        phrase = f"{article} {who.phrase}"
    elif (chance := rng.random()) < 0.13:
        who.count = rng.choice([2, 2, 3, 3, 4, 5, 6])
        number = rng.choice([NUMBERS[who.count - 1]] * 4 + [str(who.count)])
        number = say(rng, "[two|two|a pair of|a couple of]") if who.count == 2 else number
        phrase = f"{number} {plural(who.phrase)}"
        cues.append(f"count {who.label} = {who.count}")
    elif chance < 0.3 and who.lively:
        who.name = s.unused_name()
        phrase = say(rng, "[{a} named {n}|{a} called {n}|{n} the {p}|{n}, {a},]", a=who.look, n=who.name, p=who.phrase)
        cues.append(f"name {who.label} = {who.name}")
    if who.lively and rng.random() < 0.2:
        doing = rng.choice(VERBS)[0]
        before = phrase == who.look and rng.random() < 0.5
        phrase = with_article(f"{doing} {who.phrase}") if before else f"{phrase} {doing}"
        cues.append(f"do {who.label} = {doing}")
    return who, phrase, cues


def enter(s: Situation) -> Request:
    rng, opening = s.rng, not s.here
    twin = rng.choice(s.here) if s.here and rng.random() < 0.2 else None
    article = say(rng, "[another|another|a second|a different]") if twin else ""
    who, phrase, cues = _introduce(s, s.newcomer(twin), article)
    if twin and who.colour and not who.trait and len(cues) == 1 and rng.random() < 0.4:
        phrase = say(rng, "{a} {w}, [{c} this time|but {c}|a {c} one]", a=article, w=who.word, c=who.colour)
    place, placing = _where(s, who) if rng.random() < (0.12 if opening else 0.55) else ("", [])
    s.arrive(who)
    cues += placing
    for _ in range(0 if place else rng.choices([0, 1, 2], [5, 3.5, 0.6] if opening else [9, 1, 0])[0]):
        other, words, more = _introduce(s)
        s.arrive(other)
        link = rng.choice(["and"] * 8 + ["with", "holding", "riding", *RELATIONS])
        phrase += say(rng, f" {RELATIONS.get(link, link)} {words}").join([" ", ""])
        relation = {"riding": "on"}.get(link, link)
        cues += more + [f"put {who.label} {relation} {other.label}"] * (link not in ("and", "with"))
    setting, scene = _setting(rng) if rng.random() < (0.65 if opening else 0.03) else ("", [])
    slots = {"who": phrase, "place": place, "setting": setting}
    if who.lively and phrase == who.look and rng.random() < 0.4:
        doing, does, did, _ = rng.choice(VERBS)
        cues.insert(1, f"do {who.label} = {doing}")
        verb = f"[{does}|{did}|is {doing}|was [|quietly|happily] {doing}]"
        if setting and rng.random() < 0.4:
            return say(rng, f"{{setting}}, {{who}} {verb} {{place}}", **slots), scene + cues
        template = f"{OPENERS} {{who}} {verb} {{place}} {{setting}}"
    elif rng.random() < (0.25 if opening else 0.05):
        template = "{who} {place} {setting}"
    elif rng.random() < 0.62:
        template = ADD + " {who} {place} {setting} [|||||too|as well]"
    elif (place or setting) and rng.random() < 0.45:
        cues, scene = scene + cues, []
        template = "{setting} {place}[,|] [there is|there was|stood|sits|lived|we see|lies|add] {who}"
    elif who.lively:
        template = OPENERS + " {who} " + ARRIVES + " {place} {setting}"
    else:
        template = "[there is|there's|someone left|someone has put|they find|here comes|I see] {who} {place} {setting}"
    return say(rng, template, **slots), cues + scene


def hold(s: Situation) -> Request:
    holder = s.pick(lively=True)
    subject, words = s.refer(holder, subject=True, pronoun=False), s.refer(holder)
    if s.rng.random() < 0.5:
        thing, phrase, cues = _introduce(s)
        s.arrive(thing)
    else:
        thing = s.pick()
        phrase, cues = s.refer(thing, pronoun=False), []
    if thing is holder:
        raise UnfitError
    if thing.lively:
        template = "[{S} [rides|climbs onto|is riding|sits on|hops on]|[let|have|make] {o} [ride|sit on]] {t}"
        return say(s.rng, template, S=subject, o=words, t=phrase), [*cues, f"put {holder.label} on {thing.label}"]
    template = """[[give|hand] {o} {t}|give {t} to {o}|[have|make|let] {o} [hold|carry|pick up] {t}|
        {S} [holds|is holding|picks up|grabs|carried|picked up|should be holding|clutches] {t}]"""
    return say(s.rng, template, S=subject, o=words, t=phrase), [*cues, f"put {holder.label} holding {thing.label}"]


def leave(s: Situation) -> Request:
    rng, who = s.rng, s.pick()
    if len(s.here) > 1 and len(s.used) == 1 and rng.random() < 0.12:
        text = say(
            rng,
            "[keep only|just keep|remove everything except|I only want|everyone but] {o}",
            o=s.refer(who, pronoun=False),
        )
        text += " leaves" * text.startswith("everyone")
        return text, [f"remove {other.label}" for other in s.here if other is not who]
    if rng.random() < 0.4:
        template = (
            OPENERS
            + """ {o} [leaves|goes home|runs away|flies off|wandered off|disappears|is gone|vanished|
            walks away|slipped away|left|has to go|can go|swims away|heads out|says goodbye and leaves|ran off]"""
        )
        words = s.refer(who, subject=True)
    else:
        template = """[[remove|delete|get rid of|erase|lose|drop|take away|ditch|take out|no more|scrap] {o}|
            [take|send] {o} [out|away|out of the picture]|I don't [want|need|like] {o} [any more|here|there|]|
            make {o} [disappear|go away|leave]|[do it|same picture|show it] without {o}]"""
        words = s.refer(who)
        words = say(rng, "[it|it|that|this|that one]") if words == "it" else words
    s.leave(who)
    return say(rng, template, o=words), [f"remove {who.label}"]


def come_back(s: Situation) -> Request:
    who = s.pick(pool=s.away)
    if any(other.noun is who.noun for other in s.away if other is not who):
        raise UnfitError
    place, cues = _where(s, who) if s.rng.random() < 0.3 else ("", [])
    subject = s.rng.random() < 0.45
    template = """[[bring|put|add|get] {o} back|[bring back|restore|I want|let's see] {o} [again|from before|]|
        I miss {o}, bring {them} back|can we have {o} back]"""
    if subject:
        template = (
            OPENERS + " {o} [comes back|returns|is back|came back|reappears|shows up again|came home|rejoins them]"
        )
    text = say(
        s.rng, template + " {place}", o=s.refer(who, subject), them="them" if who.count > 1 else "it", place=place
    )
    s.arrive(who)
    return text, [f"return {who.label}", *cues]


def look(s: Situation) -> Request:
    rng, who = s.rng, s.pick()
    changed = s.recoloured(who)
    if (chance := rng.random()) < 0.08 and who.lively:
        garment = with_article(say(rng, "[|red|blue|woolly] [coat|crown|cape|sweater|bow tie|helmet]"))
        text = say(rng, "[dress {o} in {g}|have {o} wear {g}|put {g} on {o}]", o=s.refer(who), g=garment)
        return text, [f"look {who.label} = {who.look} wearing {garment}"]
    if chance < 0.16:
        words, (_, phrase, cues) = s.refer(who), _introduce(s)
        s.leave(who)
        text = say(rng, "[replace {o} with {n}|swap {o} out for {n}|{n} instead of {o}]", o=words, n=phrase)
        return text, [f"remove {who.label}", *cues]
    subject = chance > 0.68
    template = """[[make|make|paint|turn|color|colour|dye|recolor|I want|I'd prefer] {o} {c} [|||instead]|
        [change|switch] {o} to {c}|change the colou[r|r] of {o} to {c}|[turn|change] {o} into {a} one|give {o} {a} [coat of paint|color]]"""
    if subject:
        template = "{o} [should be|turns|turned|is now|becomes|needs to be|would look better in|has gone|ought to be] [||bright] {c}"
    text = say(rng, template, o=s.refer(who, subject), c=changed.colour, a=with_article(changed.colour))
    who.colour = changed.colour
    return text, [f"look {who.label} = {changed.look}"]


def action(s: Situation) -> Request:
    rng, who = s.rng, s.pick(lively=True)
    doing, does, did, do = rng.choice(VERBS[:20] if rng.random() < 0.6 else VERBS)
    group = [other for other in s.here if other.lively]
    if len(group) > 1 and rng.random() < 0.15:
        both = "[they both|both of them|they]" if len(group) == 2 else "[they all|all of them]"
        named = " and ".join(s.refer(other, pronoun=False) for other in group)
        template = f"[{both}|{both}|{named}] [{do}|{did}|are {doing}]"
        return say(rng, f"[{template}|make [everyone|them all] {do}]"), [f"do {o.label} = {doing}" for o in group]
    if rng.random() < 0.55:
        template = (
            OPENERS
            + f" {{o}} [{does}|{does}|{did}|{did}|is {doing}|was {doing}|should {do}|decides to {do}] [||||happily|again|for a while]"
        )
        text = say(rng, template, o=s.refer(who, subject=True))
    else:
        text = say(
            rng, f"[[make|have|let] {{o}} {do}|[show|I want|draw] {{o}} {doing}|get {{o}} to {do}]", o=s.refer(who)
        )
    place, cues = _where(s, who) if rng.random() < 0.15 else ("", [])
    return f"{text} {place}".strip(), [f"do {who.label} = {doing}", *cues]


def move(s: Situation) -> Request:
    who, subject = s.pick(), s.rng.random() < 0.35
    words = s.refer(who, subject)
    place, cues = _where(s, who)
    template = "[move|move|put|put|place|shift|slide|I want|position|stick|drag|set] {o} {p}"
    if subject:
        template = "{o} [should be|goes|moves|belongs|went|is now|settles|should go|wanders|ends up] {p}"
    return say(s.rng, template, o=words, p=place), cues


def resize(s: Situation) -> Request:
    who, (size, words, verb, fault) = s.pick(), s.rng.choice(
        [("bigger", "[bigger|bigger|larger|huge|twice as big|giant]", "[enlarge|scale up|blow up|grow]", "[small|tiny]"),
         ("smaller", "[smaller|smaller|tiny|half the size|tinier]", "[shrink|scale down|reduce]", "[big|large]")]
    )  # fmt: skip
    subject = s.rng.random() < 0.35
    template = f"[[make|make|draw|I want] {{o}} [||a bit|much|a little|way] {words}|{verb} {{o}} [||a bit]]"
    if subject:
        template = f"{{o}} [[should be|gets|grew|needs to be|could be] [|much] {words}|[is|looks] [|way] too {fault}]"
    return say(s.rng, template, o=s.refer(who, subject)), [f"{size} {who.label}"]


def swap(s: Situation) -> Request:
    a, b = s.pick(), s.pick()
    if a is b:
        raise UnfitError
    if len(s.here) == 2 and s.rng.random() < 0.45:
        text = "[[swap|switch|flip] [them|them around|their places|the two|their positions]|they [trade|swap|change] places]"
        return say(s.rng, text), [f"put {s.here[0].label} swap {s.here[1].label}"]
    template = """[[swap|switch|exchange] [||the positions of] {a} [and|and|with] {b}|
        [|have|let] {a} and {b} [swap|trade|switch|change] [places|spots|sides]|put {a} where {b} is and vice versa]"""
    text = say(s.rng, template, a=s.refer(a, pronoun=False), b=s.refer(b, pronoun=False))
    return text, [f"put {a.label} swap {b.label}"]


def count(s: Situation) -> Request:
    rng, who = s.rng, s.pick()
    if sum(other.noun is who.noun for other in s.here) > 1:
        raise UnfitError
    total = rng.choice([n for n in range(1, 8) if n != who.count])
    things = plural(who.word) if total > 1 else who.word
    if (s.last == [who] or len(s.here) == 1) and rng.random() < 0.5:
        things = say(rng, "[of them|of those|of these||of it]")
    template = """[[make it|make that|I want|give me|let's have|there should be|now there are|show|change it to|I need]
        {n} {things} [||instead|in total]|{n} {things}[, not {old}| instead of {old}]]"""
    change = abs(total - who.count)
    if who.count > 1 and change < 3 and rng.random() < 0.6:
        template = "[add|give me|] {d} more {some}" if total > who.count else "[remove|take away|eat] {d} of the {all}"
    elif total < who.count:
        template = f"[{template}|[only|just|keep only|leave just] {{n}} {{things}}]"
    numbers = {
        "n": rng.choice([NUMBERS[total - 1]] * 4 + [str(total)]),
        "old": NUMBERS[who.count - 1],
        "d": NUMBERS[change - 1],
    }
    some = plural(who.word) if change > 1 else who.word
    return say(rng, template, things=things, some=some, all=plural(who.word), **numbers), [
        f"count {who.label} = {total}"
    ]


def name(s: Situation) -> Request:
    who, given = s.pick(lively=True), s.unused_name()
    template = "[[call|name|let's call|we'll call] {o} {n}|{full}'s name is {n}|{full} is [called|named] {n}]"
    text = say(s.rng, template, o=s.refer(who), full=s.refer(who, pronoun=False), n=given)
    who.name = given
    return text, [f"name {who.label} = {given}"]


def scene(s: Situation) -> Request:
    phrase, cues = _setting(s.rng)
    place = cues[0].removeprefix("scene ")
    who = s.refer(s.rng.choice(s.here), pronoun=False) if s.here else "it"
    template = """[[change|switch|set] the [background|scene|setting|backdrop] to {place}|
        [move|take|send|transport] [them|everyone|everything|the whole thing|{who}] to {place}|
        [put them|set it|now they're|same thing but|let's do this|show {who}|the story continues|they end up] {phrase}|
        [the next day|later|afterwards|] [they|we|{who}] [go|went|travel|head|walked|set off] to {place}|
        make [it|the background] {place} [|instead]|[how about|what about|try] {place} [instead|as the background]]"""
    if s.rng.random() < 0.08:
        return say(s.rng, "[night falls|make it night|it gets dark and night comes|now it's nighttime]"), [
            "scene night"
        ]
    return say(s.rng, template, place=place, phrase=phrase, who=who), cues


def style(s: Situation) -> Request:
    look = say(s.rng, "[pencil sketch|pencil sketch|pixel art|pixel art|watercolor|cartoon|oil painting|anime|sketch]")
    template = """[[make it|turn it into|redo it as|render everything as|can I see it as|draw this as|convert it to] {a}|
        [switch to|use|go with|try|change the style to|back to] {s} [|style]|[|do it|same picture|all of it] in {s} [|style]|{s} [please|version|look]]"""
    return say(s.rng, template, s=look, a=look if look.endswith(("art", "anime")) else with_article(look)), [
        f"style {look}"
    ]


def backdrop_detail(s: Situation) -> Request:
    if s.rng.random() < 0.5:
        thing = say(s.rng, "[clouds|shadows|text|fog|rocks|buildings|stars|grass|fences]")
        return say(s.rng, "[no|without|get rid of the|I don't want any|remove the] {t}", t=thing), [f"exclude {thing}"]
    crowd = say(s.rng, "[a crowd|a crowd of people|lots of tourists|a cheering crowd|crowds of shoppers]")
    phrase, _ = _setting(s.rng)
    return say(s.rng, "{c} [gathers|is milling about|] {p}", c=crowd, p=phrase), [f"scene {crowd} {phrase}"]


def aside(s: Situation) -> Request:
    rng, who = s.rng, s.rng.choice(s.here)
    forms = {
        "undo": """[undo|undo that|undo the last change|go back|go back one step|revert that|take that back|
            never mind, put it back how it was|I liked it better before|oops, undo|scratch that|cancel that|
            roll that back|back to the previous picture|that was a mistake, reverse it]""",
        "retry": """[try again|try that again|redo it|redraw that|one more time|another try|regenerate|reroll|
            give it another go|not quite, do it over|that looks off, draw it again|same thing, new attempt|
            show me a different version|have another shot at it]""",
        "reply Thank you!": """[thanks|thank you so much|that's lovely|nice|perfect, thanks|haha, I love it|great job|
            wow, the {w} is adorable|my daughter will love this|that looks great|aw, what a cute {w}]""",
        "reply Tell me what to draw or change.": """[hi|hello there|how are you?|what can you do?|who are you?|
            how does this work?|what should we add next?|what do you think of it?|do you like the {w}?|
            what does a {w} [eat|cost|weigh]?|is the {w} [happy|still there|too big]?|what colour is the {w}?|
            how many {p} are there?|who is in the picture?|why is the {w} there?|where do {p} come from?|
            can {p} [swim|jump|fly]?|which styles do you know?|any ideas?|give me a second to think]""",
    }
    cue = rng.choices(list(forms), [3, 3, 1.5, 3.5])[0]
    return say(rng, forms[cue], w=kind(who.look), p=plural(who.word)), [cue]


WEIGHTS: dict[Callable[[Situation], Request], float] = {
    enter: 17, hold: 5, leave: 9, come_back: 13, look: 10, action: 12, move: 7, resize: 4.5, swap: 5,
    count: 5.5, name: 2, scene: 5, style: 3, backdrop_detail: 1,
}  # fmt: skip


def example(rng: Random) -> tuple[str, str]:
    """What the model reads, and what it should write."""
    while True:
        situation = Situation(rng, rng.choices(range(5), [1.4, 3, 4, 2, 0.4])[0])
        try:
            text, cues = _request(situation)
        except UnfitError:
            continue
        return write_stage(situation.stage, _as_typed(rng, " ".join(text.split()))), "; ".join(cues)


def _request(s: Situation) -> Request:
    rng = s.rng
    if s.here and rng.random() < 0.1:
        return aside(s)
    text, cues = (rng.choices(list(WEIGHTS), list(WEIGHTS.values()))[0] if s.here else enter)(s)
    while s.here and len(cues) < 4 and rng.random() < 0.24:
        more, further = rng.choices(list(WEIGHTS), list(WEIGHTS.values()))[0](s)
        text += rng.choice([" and ", " and ", ", and ", ", then ", ". ", ", ", ". Also ", "; "]) + more
        cues += further
    if rng.random() < 0.3:
        text = say(
            rng, "[now|please|ok|can you|could you|actually,|nice! now|hmm,|great,|and|let's|oh, and] {t}", t=text
        )
    return text + rng.choice([""] * 12 + [" please", " now", ", thanks", " for me"]), cues


def _as_typed(rng: Random, text: str) -> str:
    if rng.random() < 0.4:
        return text
    end = "" if text.endswith("?") else "?" if text.startswith(("can", "could", "how ")) else rng.choice("....!")
    return text[0].upper() + text[1:] + end
