"""What an English image prompt names: its kind, its lasting look and its passing action."""

import re
from functools import lru_cache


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
    " eats looks holds wears rides leaps hops naps dozes rests reads watches"
)
NOUNS_IN_ING = _set(
    "king viking duckling gosling dumpling sapling seedling starling sibling earring ring wing swing"
    " spring string thing building painting ceiling pudding stocking herring lemming hatchling darling"
    " morning evening clearing lightning clothing drawing carving sling halfling changeling"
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
    " bowtie collar necklace glasses sunglasses goggles mask armor armour apron pajamas pyjamas spacesuit"
)
_IRREGULAR = {
    "mice": "mouse", "geese": "goose", "men": "man", "women": "woman", "children": "child",
    "people": "person", "wolves": "wolf", "calves": "calf", "leaves": "leaf", "knives": "knife",
    "shelves": "shelf", "scarves": "scarf", "elves": "elf", "oxen": "ox", "buses": "bus",
    "cookies": "cookie", "zombies": "zombie", "tomatoes": "tomato", "potatoes": "potato",
}  # fmt: skip
_WORD = re.compile(r"[^\W_]+(?:['-][^\W_]+)*|[,;(]")


def words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.lower()) if word[0].isalnum()]


def singular(word: str) -> str:
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if re.search(r"(ss|us|is|glasses|scissors|headphones|pants|jeans)$", word):
        return word
    return re.sub(r"(?<=..)ies$", "y", re.sub(r"((?<=x)|(?<=[cs]h)|(?<=ss))es$|(?<=..)(?<!ie)s$|(?<=^.ie)s$", "", word))


def stems(text: str) -> set[str]:
    return {singular(word) for word in words(text)} - DETERMINERS - LINKS


def _is_action(word: str) -> bool:
    return word in POSTURES or (word.endswith("ing") and len(word) > 4 and word not in NOUNS_IN_ING)


def _subject(prompt: str) -> list[str]:
    """The words of the leading noun phrase, which ends with the kind."""
    phrase: list[str] = []
    tokens = _WORD.findall(prompt.lower())
    for word, following in zip(tokens, [*tokens[1:], ""], strict=False):
        last = phrase[-1] if phrase else ""
        modifies = not last or last in COLOURS or _is_action(last) or last in _ADJECTIVES
        ends = not following or following in LINKS or following in DETERMINERS or not following[0].isalnum()
        if word == "of" and last in GROUPS:
            phrase.clear()
        elif word in ("and", ",") and modifies and not ends:
            continue  # "a black and white cat", "a small, shy fox"
        elif (last and (word in LINKS or word in DETERMINERS or not word[0].isalnum())) or (last and _is_action(word) and (ends or not modifies) and not _leads_noun(word, following, ends)):
            break
        elif word not in DETERMINERS and word[0].isalnum():
            phrase.append(word)
    return phrase


def _leads_noun(word: str, following: str, ends: bool) -> bool:
    """Whether this is "a brave flying dog" and not "a dog flying high" or "a dog chasing mice"."""
    takes_object = word in _TRANSITIVE or following != singular(following)
    return not (ends or takes_object or following in _ADVERBS or following.endswith("ly"))


_ADJECTIVES = _set(
    "big small tiny little large huge giant tall short old young fat thin cute happy sad shy brave"
    " fluffy furry friendly angry curious wise gentle playful proud lazy shiny sleek fierce quiet"
)
_ADVERBS = _set("high fast up down away back home still tall off out about ahead past")
_TRANSITIVE = _set("wearing holding eating drinking playing carrying riding reading chasing making having")


@lru_cache(maxsize=4096)
def kind(prompt: str) -> str:
    """The head noun, in the singular: "two foxes in hats" is a "fox"."""
    subject = _subject(prompt)
    return singular(subject[-1]) if subject else prompt.strip().lower()


def traits(prompt: str) -> set[str]:
    """The colours, materials and clothes that a prompt names, with one spelling each."""
    return (stems(prompt.lower().replace("gray", "grey")) - {kind(prompt)}) & (COLOURS | MATERIALS | CLOTHING)


def look_of(prompt: str) -> str:
    """The prompt without its action: "a red fox running home" is "a red fox"."""
    head = kind(prompt)
    found = next((m for m in _WORD.finditer(prompt) if singular(m[0].lower()) == head), None)
    if not found:
        return prompt
    before = [word for word in prompt[: found.start()].split() if not _is_action(word.lower())]
    clauses = re.split(r"(?=,|\b(?:\w{2,}ing|asleep|while|with)\b)", prompt[found.end() :])
    lasting = [c for c in clauses if (traits(f"x {c}") and not _starts_with_action(c)) or words(c)[:1] == ["with"]]
    look = " ".join([*before, found[0], *(clause.strip(" ,") for clause in lasting)])
    return re.sub(r"^an? (?=(\w))", lambda m: "an " if m[1].lower() in "aeiou" else "a ", look)


def _starts_with_action(clause: str) -> bool:
    first = words(clause)[0]
    return _is_action(first) and first != "wearing"


def changes_look(look: str, prompt: str) -> bool:
    """Whether `prompt` names a kind, colour, material or clothing that `look` does not."""
    return kind(prompt) != kind(look) or not traits(look_of(prompt)) <= traits(look)


def compose(*parts: str) -> str:
    return ", ".join(part for part in parts if part)
