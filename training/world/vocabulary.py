"""Every noun, colour, pose, style and setting of the pocket world, with everyday synonyms."""

from dataclasses import dataclass
from typing import Literal

Family = Literal["animal", "person", "natural", "made"]


@dataclass(frozen=True)
class Noun:
    name: str
    emoji: str
    family: Family
    synonyms: tuple[str, ...]

    @property
    def lively(self) -> bool:
        return self.family in ("animal", "person") or self.name == "robot"

    @property
    def words(self) -> tuple[str, ...]:
        return (self.name, *self.synonyms)


def _nouns(family: Family, table: str) -> list[Noun]:
    rows = [entry.strip().split(" ", 1) for entry in table.split(";")]
    named = [(emoji, words.split(", ")) for emoji, words in rows]
    return [Noun(words[0], emoji, family, tuple(words[1:])) for emoji, words in named]


NOUNS = (
    *_nouns(
        "animal",
        """🐕 dog, puppy, pup, hound, doggy, terrier, beagle, retriever, labrador;
        🐈 cat, kitten, kitty, tabby, tomcat; 🐇 rabbit, bunny, hare;
        🐎 horse, pony, stallion, mare, foal; 🐄 cow, calf, bull, ox; 🐑 sheep, lamb, ewe;
        🐖 pig, piglet, hog, piggy; 🐐 goat; 🐓 chicken, rooster, hen, cockerel;
        🦆 duck, duckling, mallard; 🦃 turkey; 🦌 deer, stag, fawn, reindeer, doe; 🐘 elephant;
        🐅 tiger, tigress; 🦁 lion, lioness; 🐻 bear, grizzly, teddy; 🐒 monkey, chimp, ape;
        🦘 kangaroo, wallaby; 🐼 panda, panda bear; 🦓 zebra; 🐧 penguin; 🐸 frog, toad;
        🦎 lizard, gecko, iguana; 🐍 snake, serpent, python, cobra; 🐢 turtle, tortoise;
        🐊 crocodile, alligator, croc; 🦜 parrot, macaw, parakeet;
        🐦 sparrow, bird, songbird, robin, finch, bluebird; 🦅 eagle, hawk, falcon; 🦇 bat;
        🐌 snail; 🦀 crab; 🦞 lobster, crayfish; 🦊 fox, vixen; 🦉 owl, owlet;
        🦔 hedgehog, porcupine; 🐁 mouse, rat; 🐟 fish, goldfish, trout, salmon; 🐉 dragon""",
    ),
    *_nouns(
        "person",
        """👶 baby, infant, toddler; 👦 boy, lad, kid, child, son, schoolboy;
        👧 girl, lass, daughter, schoolgirl; 👨 man, guy, gentleman, father, dad, person;
        👩 woman, lady, mother, mom, mum;
        👴 old man, grandfather, grandpa, elderly man, granddad;
        👵 old woman, grandmother, grandma, granny, old lady, elderly woman""",
    ),
    *_nouns(
        "natural",
        """🍎 apple; 🍌 banana; 🍊 orange, tangerine, mandarin, clementine; 🍐 pear; 🍇 grape;
        🍓 strawberry, berry; 🍉 watermelon, melon; 🍒 cherry; 🍑 peach, apricot, nectarine;
        🍍 pineapple; 🍋 lemon; 🥑 avocado; 🪴 plant, houseplant, potted plant; 🌳 tree, oak""",
    ),
    *_nouns(
        "made",
        """🤖 robot, android, droid, bot; ☕ cup, mug, teacup, coffee; 📕 book, novel, notebook;
        🖊 pen, ballpoint; 🚗 car, automobile, sedan;
        👓 glasses, spectacles, eyeglasses, sunglasses; 🪑 chair, seat;
        📱 phone, smartphone, cellphone, telephone; 💻 laptop, computer; 🔑 key;
        ⌚ watch, wristwatch; 👟 shoe, sneaker, trainer; 🎩 hat, top hat; 👕 shirt, t-shirt, tee;
        👗 dress, gown, frock; 🧹 broom, broomstick; 📷 camera; ⏰ clock, alarm clock;
        ✂ scissors, shears; 🎒 backpack, rucksack, schoolbag, bag; ☂ umbrella, parasol;
        🥣 bowl; 🥄 spoon, teaspoon; 🎈 balloon; 🎧 headphones, headset, earphones;
        ✉ envelope, letter; 🚲 bicycle, bike; 🛏 bed; 🫖 teapot, kettle; 🛹 skateboard;
        ⚽ ball, football, soccer ball; 🧣 scarf; ⛺ tent; 🪣 bucket, pail;
        🧳 suitcase, luggage; 🏠 house, cottage, cabin, hut; ⛵ boat, sailboat, ship, yacht;
        🌷 flower, tulip, blossom, rose; 🎂 cake, birthday cake; 🪁 kite""",
    ),
)


def _synonyms(table: str) -> dict[str, tuple[str, ...]]:
    rows = [[word.strip() for word in entry.split(",")] for entry in table.split(";")]
    return {words[0]: tuple(words) for words in rows}


COLOURS = _synonyms(
    """red, crimson, scarlet; orange, ginger; yellow, golden, gold; green, emerald;
    blue, navy, azure; purple, violet, lilac; pink, rosy; brown, tan; black; white;
    grey, gray, silver"""
)

POSES = _synonyms(
    """standing, stands, sitting, sits, waiting, awake;
    running, runs, run, racing, dashing, sprinting, galloping, chasing, rushing, hurrying, fleeing;
    jumping, jumps, jump, leaping, leaps, hopping, hops, bouncing, pouncing, flying, soaring;
    sleeping, sleeps, sleep, asleep, napping, dozing, snoozing, resting, lying, sleepy"""
)

STYLES = _synonyms(
    """cartoon, emoji;
    pencil sketch, sketch, pencil drawing, pencil, charcoal, line drawing;
    pixel art, pixel, pixelated, 8-bit, retro game"""
)

SETTINGS = _synonyms(
    """plain, empty, blank, studio;
    park, playground, lawn; beach, seaside, shore, coast, island;
    forest, woods, woodland, jungle; farm, barn, farmyard, ranch, countryside;
    desert, dunes, canyon, savanna; mountains, mountain, alps, peaks, valley;
    ocean, sea, underwater, reef, seabed; street, city, town, downtown, road, village;
    library, bookshop, bookstore, study; kitchen, bakery, cafe, restaurant;
    snow, snowy, winter, arctic, snowfield, tundra; night, midnight, moonlit, starry, nighttime;
    meadow, field, garden, grassland, pasture, backyard; room, bedroom, home, indoors, lounge;
    space, moon, planet, galaxy; lake, pond, river, lakeside, riverbank;
    sunset, dusk, sunrise, dawn"""
)

# What the detector finds in the settings, so that it can be taken out.
SCENERY = ("cloud", "sun", "moon", "window")
