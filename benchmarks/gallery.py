"""Draw the pictures of the manual, into docs/pictures. The photo needs the Noto Emoji font."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from random import Random

from PIL import Image, ImageDraw

from theatergen import Frame, Theater
from theatergen.interfaces.contact_sheet import contact_sheet
from training.world.characters import Identity, sprite
from training.world.settings import paint
from training.world.vocabulary import NOUNS

ROOT = Path(__file__).parents[1]
LEFT, MIDDLE, RIGHT, SKY = [20, 290, 160, 160], [196, 330, 120, 120], [330, 290, 160, 160], [206, 120, 100, 100]
# Each sets one id's prompt and box, or takes it away.
CHAIN = [
    (3, "a red ball", MIDDLE), (3, "a blue ball", MIDDLE), (3, "a blue ball", SKY), (1, "a fox jumping", LEFT),
    (2, "a penguin sleeping", RIGHT), (4, "a cake", MIDDLE), (3, None, None), (1, "a fox", LEFT), (2, None, None),
    (4, "a cake", RIGHT), (5, "a kite", SKY), (1, "a fox running", LEFT), (1, "a fox", MIDDLE), (2, "a penguin", LEFT),
    (4, None, None), (2, "a penguin", RIGHT), (1, "a fox sleeping", LEFT), (5, "a yellow kite", SKY), (5, None, None),
    (1, "a fox", LEFT),
]  # fmt: skip


def save(name: str, pictures: Sequence[tuple[Path | None, str]]) -> None:
    contact_sheet([(path, caption) for path, caption in pictures if path]).save(ROOT / f"docs/pictures/{name}.webp")


def chain(theater: Theater) -> None:
    story, stage = theater.story("chain"), {1: ("a fox", LEFT), 2: ("a penguin", RIGHT)}

    def draw() -> Frame:
        return story.stage({"background": "a farm", "characters": [[*stage[id], id] for id in stage]})

    frames = [draw()]
    for id, prompt, box in CHAIN:
        stage = {id: entry for id, entry in {**stage, id: (prompt, box)}.items() if entry[0]}
        frames.append(draw())
    sheet = Image.new("RGB", (7 * 224 + 4, 3 * 224 + 4), "white")
    for number, frame in enumerate(frames):
        tile = frame.image.copy()
        for box in frame.repainted if number else ():
            ImageDraw.Draw(tile).rectangle(box.corners, outline="white", width=2)
        sheet.paste(tile.resize((220, 220)), (4 + number % 7 * 224, 4 + number // 7 * 224))
    sheet.save(ROOT / "docs/pictures/chain.webp")


def rider(theater: Theater) -> None:
    story = theater.story("rider")
    horse = {"id": 1, "prompt": "a brown horse", "box": [120, 210, 270, 250]}
    monkey = {"id": 2, "prompt": "a monkey", "box": [225, 190, 135, 150], "over": [1]}
    books = {
        "A horse": {"characters": [horse]},
        "A rider": {"characters": [horse, monkey]},
        "No clouds": {"characters": [horse, monkey], "negative": "clouds"},
        "At night": {"characters": [horse, monkey], "background": "night"},
    }
    save("rider", [(story.stage({"background": "a meadow", **book}).path, text) for text, book in books.items()])


def restyled(theater: Theater) -> None:
    story, pictures = theater.story("restyled"), []
    for style, action in (("", ""), ("pencil sketch", ""), ("pencil sketch", "jumping"), ("", "jumping")):
        cast = [[f"a kangaroo {action}".strip(), [40, 260, 190, 190], 1], ["a turtle", [280, 260, 190, 190], 2]]
        frame = story.stage({"background": "the mountains", "style": style, "characters": cast})
        pictures.append((frame.path, f"{style or 'cartoon'}: {cast[0][0]}"))
    save("restyled", pictures)


def from_a_photo(theater: Theater) -> None:
    photo, cat = paint("kitchen", 900, Random(1)), next(noun for noun in NOUNS if noun.name == "cat")
    for who, x in ((Identity(cat, "grey"), 50), (Identity(cat, shade=-0.6, tint=-0.8), 480)):
        figure = sprite(who).resize((360, 350), Image.Resampling.LANCZOS)
        photo.paste(figure, (x, 480), figure)
    photo.save(path := theater.home / "cats.jpg")
    story = theater.story("photo")
    story.cast.add("Miso", path, look="the cat on the right")
    pictures = [(path, 'Miso is "the cat on the right"')]
    for prompt, scene in (("Miso", "a beach"), ("Miso jumping", "snow"), ("Miso sleeping", "a library")):
        frame = story.stage({"background": scene, "characters": [[prompt, [146, 250, 220, 210], 1]]})
        pictures.append((frame.path, f"{prompt}: {scene}"))
    save("photo", pictures)


def seaside(theater: Theater) -> None:
    frames = theater.story("seaside").tell((ROOT / "examples/seaside.txt").read_text("utf-8"))
    save("seaside", [(frame.path, f"{frame.turn}. {frame.text}") for frame in frames])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        shared = Theater("pocket", home=home)
        for draw in (chain, rider, restyled, from_a_photo, seaside):
            draw(shared)
