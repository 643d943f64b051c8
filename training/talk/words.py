"""The raw material of requests: a tiny grammar, word lists and made-up characters."""

import re
from dataclasses import dataclass
from random import Random

from training.world.vocabulary import COLOURS, NOUNS, SETTINGS, Family, Noun

# Nouns that the pocket set cannot draw teach the model to copy whatever it is given.
_OTHERS: dict[Family, str] = {
    "animal": """wolf giraffe otter badger squirrel camel whale unicorn swan llama raccoon hamster bee dolphin/porpoise
        donkey/mule gorilla/ape hippo/hippopotamus rhino goose/gosling seagull/gull crow/raven koala moose
        butterfly beetle/bug octopus shark leopard flamingo peacock seal dinosaur/dino pigeon/dove spider ghost
        polar_bear guinea_pig sea_turtle""",
    "person": """wizard/sorcerer/magician knight pirate chef/cook astronaut princess farmer witch clown sailor king
        queen doctor teacher fisherman dancer detective explorer baker fairy""",
    "made": """lamp table guitar candle sword bench bottle vase truck/lorry drum basket mirror sofa/couch box/crate fork
        lantern rocket/spaceship plane/airplane/jet train bus tractor piano violin ladder barrel stool desk flag map
        pillow/cushion plate/dish jar television/TV motorbike/motorcycle snowman pumpkin carrot mushroom/toadstool
        cookie/biscuit pizza sandwich doughnut/donut cactus rock/boulder/stone bone hammer whisk toaster wheelbarrow
        fire_hydrant traffic_cone treasure_chest coffee_table street_sign paper_plane bookshelf/bookcase fence gate""",
}
ALL_NOUNS = [
    *NOUNS,
    *(
        Noun(name, "", family, tuple(synonyms))
        for family, row in _OTHERS.items()
        for name, *synonyms in (entry.replace("_", " ").split("/") for entry in row.split())
    ),
]
LIVELY = [noun for noun in ALL_NOUNS if noun.family in ("animal", "person") or noun.name in ("robot",)]
THINGS = [noun for noun in ALL_NOUNS if noun not in LIVELY]
_SMALL = """mouse frog snail crab sparrow hedgehog lizard fish bat bee hamster cup book pen glasses phone key
    watch shoe hat camera clock scissors bowl spoon envelope ball flower candle bottle fork teapot
    butterfly beetle spider carrot mushroom cookie doughnut bone jar""".split()
_LARGE = """elephant horse cow dragon tree house tent car boat bed giraffe whale camel truck sofa hippo rhino dinosaur
    plane train bus tractor piano""".split()
_KINDS = {
    "bird": "chicken duck turkey penguin parrot sparrow eagle owl swan goose seagull crow flamingo peacock pigeon",
    "fruit": "apple banana orange pear strawberry watermelon cherry peach pineapple lemon",
    "reptile": "lizard snake turtle crocodile",
    "vehicle": "car bicycle truck boat bus tractor motorbike",
    "insect": "bee butterfly beetle",
    "instrument": "guitar drum piano violin",
    "device": "phone laptop camera",
    "pet": "dog cat hamster",
    "big cat": "lion tiger",
    "machine": "robot laptop",
    "beast": "dragon bear lion wolf",
    "kid": "boy girl",
    "child": "boy girl baby",
}
_PLURALS = {"mouse": "mice", "man": "men", "woman": "women", "child": "children", "wolf": "wolves", "ox": "oxen"}
_PLURALS |= {"calf": "calves", "scarf": "scarves", "goose": "geese", "person": "people", "gentleman": "gentlemen"}
NAMES = """Max Luna Bella Rex Milo Pip Olive Hazel Gus Mochi Ziggy Nora Theo Biscuit Pepper Otto Ivy Sam Finn
    Clementine Waffles Bruno Daisy Kiko Jasper Mabel Oscar Poppy Tom Winnie Yuki Archie Coco Dot Hugo Mia
    Sprocket Nibbles Rosa Ember Boris Tilly Felix Greta Bolt Marmalade Ada Henry Juniper Leo
    Amara Kenji Priya Diego Ingrid Tariq Mei Noah Zara Elsie Barnaby Pickles Shadow Maple Rusty Clover Peanut Duke
    Willow Ollie Fern Sunny Bramble Nugget Smokey Hank Dolly Chester Beatrix Socks Ziva Kofi Anya Ravi Echo""".split()
TRAITS = """little small tiny big fluffy old young shy brave curious happy grumpy friendly proud gentle playful
    clever cute wise hungry fierce cheerful lonely chubby tall majestic timid elegant scruffy""".split()
QUALITIES = "little small big old shiny new lovely huge fancy tiny round wooden plain battered".split()
PLACE_WORDS = "quiet sunny busy misty peaceful bright cosy dark vast green windy lovely old sandy empty".split()
PLACES = (
    [word for words in SETTINGS.values() for word in words[:2]]
    + """garden jungle cave castle classroom
    harbour market pond river field bedroom attic swamp stadium station island bakery village""".split()
)
PLACES = [p for p in PLACES if p not in ("plain", "empty", "snowy", "midnight", "night", "space", "dusk", "sunset")]
PLACES += ["city street", "living room", "snowy field", "pine forest", "mountain valley"]
PLACES += "orchard museum clearing courtyard office zoo rooftop hilltop workshop campsite".split()
PLACES += "mountains desert ocean snow kitchen library farm beach park forest playground savanna marsh cafe".split()
# What is being done: as a participle, a third person, a past and an order.
VERBS = [
    row.strip().split("/")
    for row in """running/runs/ran/run; jumping/jumps/jumped/jump; sleeping/sleeps/slept/sleep;
    standing/stands/stood/stand; sleeping/falls asleep/fell asleep/fall asleep;
    sleeping/dozes off/dozed off/doze off; sleeping/takes a nap/took a nap/take a nap;
    sleeping/goes to sleep/went to sleep/go to sleep; sleeping/nods off/nodded off/nod off;
    standing/wakes up/woke up/wake up; standing/stands still/stood still/stand still;
    standing/gets up/got up/stand up; running/breaks into a run/broke into a run/go for a run;
    running/starts running/started to run/start running; running/sprints/sprinted/sprint;
    running/dashes about/raced around/race around; jumping/leaps/leapt/leap; jumping/hops/hopped/hop;
    jumping/jumps for joy/jumped up/jump up and down; jumping/springs up/sprang up/leap into the air;
    sitting/sits down/sat down/sit; flying/flies/flew/fly; dancing/dances/danced/dance;
    eating/eats/ate/eat; swimming/swims/swam/swim; waving/waves/waved/wave; reading/reads/read/read;
    singing/sings/sang/sing; resting/rests/rested/rest; watching/watches/watched/watch;
    playing/plays/played/play; walking/walks/walked/walk; smiling/smiles/smiled/smile""".split(";")
]


def choose(rng: Random, template: str) -> str:
    """Pick one alternative of each `[this|that]`."""
    while (chosen := re.sub(r"\[([^][]*)]", lambda m: rng.choice(m[1].split("|")), template)) != template:
        template = chosen
    return template


def say(rng: Random, template: str, **slots: object) -> str:
    """Choose among the alternatives, and fill each `{slot}`."""
    return re.sub(r" +(?=[ ,.!?])", "", choose(rng, template).format(**slots)).strip()


def with_article(phrase: str) -> str:
    if phrase.endswith(("glasses", "scissors", "phones", "shears", "spectacles")):
        return f"a pair of {phrase}"
    return f"{'an' if phrase[0] in 'aeiou' and not phrase.startswith('uni') else 'a'} {phrase}"


def plural(phrase: str) -> str:
    *rest, word = phrase.split()
    if word in _PLURALS:
        word = _PLURALS[word]
    elif not word.endswith(("sheep", "fish", "deer", "es", "rs")):
        word = re.sub(r"(?<=[^aeiou])y$", "ie", word) + ("es" if word.endswith(("x", "ch", "s")) else "s")
    return " ".join([*rest, word])


@dataclass
class Someone:
    noun: Noun
    word: str
    colour: str = ""
    trait: str = ""
    name: str = ""
    label: str = ""
    count: int = 1

    @classmethod
    def random(cls, rng: Random, noun: Noun | None = None) -> Someone:
        noun = noun or rng.choice(rng.choices([LIVELY, ALL_NOUNS, NOUNS], [3, 2, 5])[0])
        word = noun.name if rng.random() < 0.78 else rng.choice(noun.words)
        colour = rng.choice(list(COLOURS)) if rng.random() < 0.28 and noun.family != "person" else ""
        trait = rng.choice(TRAITS if noun in LIVELY else QUALITIES) if rng.random() < 0.13 else ""
        return cls(noun, word, colour, trait)

    @property
    def phrase(self) -> str:
        return " ".join(filter(None, [self.trait, self.colour, self.word]))

    @property
    def look(self) -> str:
        return with_article(self.phrase)

    @property
    def lively(self) -> bool:
        return self.noun in LIVELY

    @property
    def size(self) -> str:
        fruit = self.noun.family == "natural" and self.noun.name not in ("tree", "plant")
        if fruit or self.noun.name in _SMALL or self.trait == "tiny":
            return "small "
        return "large " if self.noun.name in _LARGE or self.trait == "huge" else ""

    @property
    def other_words(self) -> list[str]:
        general = [word for word, members in _KINDS.items() if self.noun.name in members.split()]
        vague = ["animal", "creature"] if self.noun.family == "animal" else []
        return [*self.noun.words[:3], *self.noun.words, *general, *general, *vague]

    @property
    def little(self) -> bool:
        young = "puppy pup kitten duckling piglet lamb foal calf fawn owlet baby infant toddler".split()
        return self.trait in ("little", "small", "tiny") or self.word in young

    @property
    def genders(self) -> str:
        if self.noun.family != "person":
            return "it he she" if self.lively else "it"
        female = self.noun.name in ("girl", "woman", "old woman", "princess", "witch", "queen", "fairy")
        male = self.noun.name in ("boy", "man", "old man", "king", "wizard", "fisherman")
        return "she" if female else "he" if male else "he she"
