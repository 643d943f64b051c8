"""What an English image prompt names: its kind, its lasting look and its passing action."""

import re
from functools import lru_cache
from itertools import pairwise


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()
DETERMINERS = _set("a an the some another this that my our your his her their its") | set(NUMBERS)
LINKS = _set(
    "with without in on at of from to by near under over above below behind beside between next into"
    " through across along around against among inside outside atop and or that who which while as"
    " is are was were named called made dressed covered wrapped perched seated curled"
)
POSTURES = _set(
    "asleep awake alone aloft afloat sleepy sits sleeps runs jumps stands walks flies swims lies plays"
    " eats looks holds wears rides leaps hops naps dozes rests reads watches chases barks climbs sings"
    " carries catches hides waits smiles"
)
NOUNS_IN_ING = _set(
    "king viking duckling gosling dumpling sapling seedling starling sibling earring ring wing swing"
    " spring string thing building painting ceiling pudding stocking herring lemming hatchling darling"
    " morning evening clearing lightning clothing drawing carving sling halfling changeling awning"
    " railing icing frosting topping filling dressing bedding nestling fledgling yearling earthling being"
)
# Names in which a word in -ing says what the thing is, not what it is doing.
COMPOUNDS = frozenset(
    "dining table,dining chair,dressing table,dressing gown,rocking chair,rocking horse,folding chair,flying saucer,"
    "flying carpet,flying fish,flying squirrel,parking meter,washing machine,sewing machine,vending machine,frying pan,"
    "watering can,sleeping bag,shopping bag,shopping cart,swimming pool,fishing rod,fishing boat,sailing boat,"
    "sailing ship,racing car,running shoe,hiking boot,walking stick,wedding cake,wedding dress,wedding ring,"
    "cutting board,chopping board,rolling pin,bowling ball,bowling pin,boxing glove,magnifying glass,praying mantis,"
    "steering wheel,playing card,spinning top,filing cabinet,reading glasses,reading lamp,weeping willow".split(",")
)
GROUPS = _set("pair bunch piece slice group couple kind photo picture image portrait herd flock")
COLOURS = _set(
    "red orange yellow green blue purple pink brown black white grey gray golden gold silver crimson"
    " scarlet ginger emerald navy azure violet lilac tan beige teal turquoise cyan magenta maroon"
    " indigo blond blonde auburn bronze ivory cream rainbow spotted striped"
)
MATERIALS = _set(
    "wooden wood metal metallic steel iron copper brass glass crystal plastic rubber paper cardboard"
    " stone marble brick clay ceramic porcelain leather wool woolen woollen knitted silk velvet denim"
    " plush fabric ice chocolate"
)
CLOTHING = _set(
    "hat cap helmet crown hood scarf coat jacket raincoat cloak cape robe shirt sweater jumper hoodie"
    " vest suit tuxedo uniform dress gown skirt trousers pants jeans shorts boot shoe sock glove tie"
    " bowtie collar necklace glasses sunglasses goggles mask armor armour apron pajama pyjama spacesuit"
)
PEOPLE = _set(
    "person man woman boy girl child kid baby toddler teenager lady gentleman guy mother father mum mom dad son"
    " daughter brother sister grandmother grandfather grandma grandpa wife husband friend aunt uncle"
)
AND = rf"and(?! +(?:{'|'.join(sorted(COLOURS))})\b)"  # but not in "a black and white cat"
_IRREGULAR = {
    "mice": "mouse", "geese": "goose", "men": "man", "women": "woman", "children": "child",
    "people": "person", "wolves": "wolf", "calves": "calf", "leaves": "leaf", "knives": "knife",
    "shelves": "shelf", "scarves": "scarf", "elves": "elf", "oxen": "ox", "buses": "bus",
    "cookies": "cookie", "zombies": "zombie", "tomatoes": "tomato", "potatoes": "potato",
    "heroes": "hero", "volcanoes": "volcano", "mangoes": "mango", "flamingoes": "flamingo", "loaves": "loaf",
    "dwarves": "dwarf", "thieves": "thief", "brownies": "brownie", "pixies": "pixie", "hoodies": "hoodie",
    "octopuses": "octopus", "cacti": "cactus", "walruses": "walrus", "bookshelves": "bookshelf", "snowmen": "snowman",
}  # fmt: skip
_SPELLINGS = {
    "gray": "grey", "golden": "gold", "blonde": "blond", "wooden": "wood", "metallic": "metal",
    "woolen": "wool", "woollen": "wool", "armor": "armour", "pajama": "pyjama",
}  # fmt: skip
_ADJECTIVES = _set(
    "big small tiny little large huge giant tall short old young fat thin cute happy sad shy brave very"
    " fluffy furry friendly angry curious wise gentle playful proud lazy shiny sleek fierce quiet sleepy"
    " elegant vigilant silent calm wild lone lonely lovely pretty mighty hungry grumpy funny scary noble"
    " bright dark pale long round new ancient modern strong slender chubby sly clever magical cartoon"
)
# After these, a word in -ing may be the action: "an orange rolling".
_ALSO_NOUNS = _set("orange giant rainbow violet glass stone brick marble crystal paper chocolate iron cartoon")
_ADVERBS = _set("high fast up down away back home still tall off out about ahead past far nearby overhead together")
_TRANSITIVE = _set("wearing holding eating drinking playing carrying riding reading chasing making having")
_PLACES = _set("in on at near under above below behind beside between by inside outside among across through along")
_NOUN_IN_ED_OR_LY = re.compile(r"(eed|fly)$|^(shed|sled|moped|flowerbed|lily|jelly|belly|family|holly|lolly)$")
_SPECIES = re.compile(r"(?i)\b(red (fox|panda|squirrel|deer|kangaroo)|blue (whale|jay|heron)|white (rhino|shark))")
_WORD = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*|[,;(]")


def words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.lower()) if word[0].isalnum()]


def singular(word: str) -> str:
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if re.search(r"(ss|us|is|glasses|scissors|headphones|pants|jeans|trousers|shorts|goggles)$", word):
        return word
    word = re.sub(r"((?<=x)|(?<=[cs]h)|(?<=ss))es$|(?<=..)(?<!ie)s$|(?<=^.ie)s$", "", word)
    return re.sub(r"(?<=..)ies$", "y", word)


def stems(text: str) -> set[str]:
    return {singular(word) for word in words(text)} - DETERMINERS - LINKS


def _is_action(word: str, following: str = "") -> bool:
    if f"{word} {singular(following)}" in COMPOUNDS or word.rpartition("-")[2] in NOUNS_IN_ING:
        return False
    return word in POSTURES or (word.endswith("ing") and len(word) > 4)


def _is_modifier(word: str) -> bool:
    listed = word in COLOURS or word in MATERIALS or word in _ADJECTIVES
    return listed or _is_action(word) or bool(re.search(r"...(ful|ous|less|tive|[^f]ish|stic|[^e]ed)$", word))


def _is_break(word: str) -> bool:
    return not word[:1].isalnum() or word in LINKS or word in DETERMINERS


def _ends_subject(last: str, word: str, following: str) -> bool:
    """Whether `word` comes after the noun: "a dog flying high" but not "a brave flying dog"."""
    if _is_break(word):
        return True
    if _is_modifier(last) and last not in _ALSO_NOUNS:
        return False
    closes = _is_break(following) or following in _ADVERBS or following.endswith("ly")
    if _is_action(word, following):
        return closes or last not in _ALSO_NOUNS or word in _TRANSITIVE
    # "a dog tied to a post", "a dog happily running", "a bird high in the sky"
    trails = word in _ADVERBS or (re.search(r"..(ed|ly)$", word) and not _NOUN_IN_ED_OR_LY.search(word))
    return bool(trails) and (closes or _is_action(following))


def _subject(prompt: str) -> list[re.Match[str]]:
    """The words of the leading noun phrase, which ends with the kind."""
    phrase: list[re.Match[str]] = []
    tokens = list(_WORD.finditer(prompt))
    for token, following in zip(tokens, [*(token[0].lower() for token in tokens[1:]), ""], strict=False):
        word, last = token[0].lower(), phrase[-1][0].lower() if phrase else ""
        if (word == "of" and singular(last) in GROUPS) or (last == "half" and (word == "of" or word in DETERMINERS)):
            phrase.clear()
        elif word in ("and", ",") and _is_modifier(last) and not _is_break(following):
            if last in _ALSO_NOUNS and not (following in COLOURS or following in _ADJECTIVES):
                break  # "an orange, rolling", unlike "a black and white cat" and "a small, shy fox"
        elif last and _ends_subject(last, word, following):
            break
        elif word not in DETERMINERS and word[0].isalnum():
            phrase.append(token)
    return phrase


@lru_cache(maxsize=4096)
def kind(prompt: str) -> str:
    """The head noun, in the singular: "two foxes in hats" is a "fox"."""
    subject = _subject(prompt)
    return singular(subject[-1][0].lower()) if subject else prompt.strip().lower()


def is_plural(prompt: str) -> bool:
    subject = _subject(prompt)
    return bool(subject) and subject[-1][0].lower() != kind(prompt)


def traits(prompt: str) -> set[str]:
    """The colours, materials and clothes that a prompt names, with one spelling each."""
    return set(_traits(prompt))


@lru_cache(maxsize=4096)
def _traits(prompt: str) -> frozenset[str]:
    named = stems(re.sub(r"(?<=\w)-", " ", prompt)) - {kind(prompt)}
    return frozenset(_SPELLINGS.get(word, word) for word in named & (COLOURS | MATERIALS | CLOTHING))


def _clauses(text: str) -> list[tuple[str, bool]]:
    """What follows the noun, in pieces, each with whether it is part of the look."""
    tokens = [(token.start(), token[0].lower()) for token in _WORD.finditer(text)]
    said = ["", *(word for _, word in tokens), ""]
    starts = [start for k, (start, _) in enumerate(tokens) if _starts_clause(*said[k : k + 3])]
    clauses, lasts = [], True
    for start, end in pairwise([*starts, len(text)]):
        lasts = _lasts(words(text[start:end]), after_look=lasts)
        clauses.append((text[start:end], lasts))
    return clauses


def _starts_clause(last: str, word: str, following: str) -> bool:
    if not last:
        return True
    if _is_break(word):
        return word not in DETERMINERS and word != "of" and last not in ("dressed", "covered", "made")
    return _is_action(word, following) and not _is_break(last) and (_is_break(following) or not _is_modifier(last))


def _lasts(clause: list[str], after_look: bool) -> bool:
    said = stems(" ".join(clause))
    if not said:
        return after_look
    first = next(word for word in clause if word not in ("and", "or", "is", "are"))
    if first in ("wearing", "wears", "dressed", "made"):
        return True
    if first in ("in", "with") and (kind(" ".join(clause[1:])) in CLOTHING or said <= COLOURS):
        return True  # "in a red coat" and "in red", unlike "in a green field"
    # "with a red mane" is a look after the noun, and a plaything after "playing".
    describes = first in ("with", "without", "of", "covered") or not (first in LINKS or first in _ADVERBS)
    passing = _is_action(first, "".join(clause[1:2])) or (first.endswith(("ed", "ly")) and len(said) == 1)
    return after_look and describes and (first in COLOURS or first == "covered" or not passing)


@lru_cache(maxsize=4096)
def look_of(prompt: str) -> str:
    """The prompt without its action and whereabouts: "a red fox running home" is "a red fox"."""
    if not (subject := _subject(prompt)):
        return prompt
    before = prompt[: subject[-1].end()].split()
    kept = [word for word, following in pairwise(before) if not _is_action(word.lower().rstrip(","), following.lower())]
    clauses = _clauses(rest := prompt[subject[-1].end() :])
    if len(kept) == len(before) - 1 and all(lasts for _, lasts in clauses):
        return prompt
    lasting = "".join(clause for clause, lasts in clauses if lasts)
    look = " ".join([*kept, before[-1]]) + ("" if lasting.startswith((",", ";")) or not rest else " ") + lasting
    look = " ".join(look.split()).rstrip(" ,;(.")
    while (shorter := re.sub(r",? (and|or|is|are|who|that|which|while|as)$", "", look)) != look:
        look = shorter
    if kept[1:2] == before[1:-1][:1]:
        return look
    return re.sub(r"^([Aa])n? (?:and )?(?=(\w))", lambda m: m[1] + ("n " if m[2].lower() in "aeiou" else " "), look)


def whereabouts(prompt: str) -> str:
    """Where a prompt puts its subject: "a dog in a red coat, running in a park" is in "a park"."""
    subject = _subject(prompt)
    clauses = _clauses(prompt[subject[-1].end() :]) if subject else []
    for k, (clause, lasts) in enumerate(clauses):
        link, _, place = clause.partition(" ")
        if not lasts and link.lower() in _PLACES and stems(place):
            return "".join([place, *(clause for clause, _ in clauses[k + 1 :])]).removeprefix("front of ").strip()
    return ""


def changes_look(look: str, prompt: str) -> bool:
    """Whether `prompt` names a kind, colour, material or clothing that `look` does not."""
    return kind(prompt) != kind(look) or not _traits(look_of(prompt)) <= _traits(look)


def coat(prompt: str) -> set[str]:
    """The colours of the subject itself, and not of its hat. A red fox is a species, and is not red."""
    if _SPECIES.search(prompt):
        return set()
    return traits(" ".join(word[0] for word in _subject(prompt))) & COLOURS


def changes_outline(look: str, other: str) -> bool:
    """Whether two looks differ in more than colour and material."""
    return bool((stems(look) ^ stems(other)) - COLOURS - MATERIALS)


def in_full(prompt: str, look: str) -> str:
    """`prompt`, with the colours and clothes that it leaves out: "a dog running" is still the blue dog."""
    if _traits(look) <= _traits(prompt):
        return prompt
    known = {*words(look_of(prompt))}
    return compose(look, " ".join(word for word in words(prompt) if word not in known))


def indefinite(look: str) -> str:
    """Both "my dog" and "dog" are "a dog"."""
    rest = re.sub(r"(?i)^(an?|the|this|that|my|our|his|her|their) +", "", look)
    return rest if is_plural(rest) else f"{'an' if rest[:1].lower() in 'aeiou' else 'a'} {rest}"


def compose(*parts: str) -> str:
    return ", ".join(part for part in parts if part)
