"""The painted settings. Each keeps one composition, which a tiny UNet can learn crisply."""

from collections.abc import Callable
from random import Random

from PIL import Image

from training.world.brush import Brush

BACKDROP = "#dde5ea"


def paint(setting: str, side: int, rng: Random) -> Image.Image:
    return paint_with(Brush(side, rng), setting)


def paint_with(brush: Brush, setting: str) -> Image.Image:
    PAINTERS[setting](brush)
    warmth, light = brush.rng.uniform(-0.05, 0.05), brush.rng.uniform(0.95, 1.03)
    gains = (light + warmth, light, light - warmth) if setting != "plain" else (1.0, 1.0, 1.0)
    return brush.picture().point([min(255, round(v * g)) for g in gains for v in range(256)])


def plain(b: Brush) -> None:
    b.wash(0, 100, BACKDROP, BACKDROP)


def park(b: Brush) -> None:
    b.wash(0, 60, "#6ec1f2", "#dff4fb")
    b.clouds((38, 13), (66, 24))
    for x in range(4, 104, 15):
        b.bush(x, 51, 6.5, "#7cc48a")
    b.wash(54, 100, "#a9de72", "#72c255")
    b.shape([(55, 54), (60, 54), (66, 68), (84, 100), (48, 100), (56, 70)], "#f1dfb0")
    b.fence(49, "#fffdf5")
    for x, y in ((5, 22), (97, 26)):
        b.box(x - 2, y, 4, 62 - y, "#8a5d3f", 1)
        b.bush(x, y, 14, "#3f9e5c")
        b.bush(x - 1, y - 4, 9, "#58b56a")


def beach(b: Brush) -> None:
    b.wash(0, 42, "#5cbcf5", "#dcf5fc")
    b.glow(82, 14, 6.5, "#fff3b0")
    b.clouds((20, 14), (52, 25))
    b.wash(42, 70, "#1f93d1", "#6fdde0")
    for x, y in b.scatter(1, 6, 45, 54):
        b.box(x - 4, y, 9, 1, "#d7f6fb", 0.5)
    b.hill(60, 1.8, 2, 0, "#ffffff")
    b.hill(63, 1.8, 2, 0.3, "#ebcd92")
    b.hill(68, 1.6, 1.4, 1, "#f9e3ae")
    b.hill(90, 2.5, 0.8, 3, "#f4d99c")


def forest(b: Brush) -> None:
    b.wash(0, 66, "#9fd8b4", "#eaf6c9")
    for x in range(6, 100, 15):
        b.fir(x, 62, 40 + x % 4 * 4, "#7dbd93")
    b.hill(60, 2, 1.2, 0, "#6bb563")
    for x, height in ((24, 40), (76, 44)):
        b.fir(x, 66, height, "#3f9166")
    b.hill(72, 2.5, 0.8, 2, "#84c565")
    for x in (1, 92):
        b.box(x, 0, 7, 80, "#7a5238", 2)
        b.bush(x + 3, 80, 7, "#3c8c4f")
    for x in range(0, 110, 20):
        b.bush(x, 1, 10, "#2c7a50")


def farm(b: Brush) -> None:
    b.wash(0, 55, "#7cc8f4", "#fdf3d3")
    b.clouds((18, 14), (50, 20))
    b.hill(46, 4, 0.9, 3, "#ecd06c")
    b.hill(54, 2, 0.6, 0, "#a4d46a")
    b.box(86, 27, 9, 28, "#cfd6dc", 4)
    b.box(86, 40, 9, 15, "#cfd6dc")
    b.shape([(60, 55), (60, 36), (73, 25), (86, 36), (86, 55)], "#d4503f")
    b.shape([(57, 37), (73, 22), (89, 37), (86, 38), (73, 27), (60, 38)], "#fff6ea")
    b.box(67, 42, 12, 13, "#fff6ea")
    b.box(68.5, 43.5, 9, 11.5, "#96342c")
    b.wash(59, 100, "#9bd063", "#78bd52")
    b.fence(53, "#b98552")


def desert(b: Brush) -> None:
    b.wash(0, 60, "#79c6e8", "#ffe6b8")
    b.glow(24, 17, 7.5, "#fff6cf")
    b.clouds((68, 15), colour="#fff6e6")
    b.shape([(52, 58), (59, 36), (76, 36), (79, 45), (88, 45), (94, 58)], "#d9825b")
    b.shape([(70, 36), (76, 36), (79, 45), (88, 45), (94, 58), (74, 58)], "#c06c4c")
    b.hill(55, 3, 1.1, 3, "#efb56c")
    b.hill(67, 4, 0.8, 0.5, "#f6c97f")
    b.hill(85, 4, 0.7, 3.4, "#fad998")
    for x, y, w, h in ((9, 44, 4.5, 27), (3, 50, 3.4, 11), (15.5, 47, 3.4, 10)):
        b.box(x, y, w, h, "#4f9d62", 1.7)
    b.box(3, 58, 8, 3.2, "#4f9d62", 1.6)
    b.box(11, 54, 7.9, 3.2, "#4f9d62", 1.6)


def mountains(b: Brush) -> None:
    b.wash(0, 70, "#62b2ee", "#e6f3fb")
    b.clouds((16, 12), (82, 11))
    for x, top, half, colour in ((14, 28, 32, "#9aaed0"), (86, 25, 34, "#9aaed0"), (50, 13, 40, "#7b90bb")):
        b.peak(x, top, 66, half, colour)
        cap = half * 13 / (66 - top)
        jags = [(x + cap * k / 2, top + (13 if k % 2 == 0 else 10)) for k in range(-2, 3)]
        b.shape([(x, top), *jags], "#ffffff")
        b.shape([(x, top), (x + half, 66), (x + 5, 66)], "#2b3a6626")
    b.hill(64, 3, 1.3, 1, "#6fb46f")
    b.hill(74, 3, 0.7, 4, "#97cf6e")
    for x, height in ((5, 20), (14, 14), (94, 19)):
        b.fir(x, 75, height, "#2f7d5b")


def ocean(b: Brush) -> None:
    b.wash(0, 100, "#5fd3ea", "#2a92cf", "#1d64ad")
    for x in (14, 42, 70):
        b.shape([(x, 0), (x + 9, 0), (x + 26, 84), (x + 7, 84)], "#ffffff1a")
    for x, y in b.scatter(2, 6, 10, 55):
        if b.rng.random() < 0.7:
            b.disc(x, y, 1.7, "#ffffff66")
    b.hill(79, 3, 1.5, 0, "#2a77ab")
    for x, height, colour in ((4, 32, "#2fb58c"), (10, 22, "#58cf9a"), (89, 20, "#f58a93"), (95, 29, "#ef6f86")):
        for k in range(int(height / 5)):
            b.oval(x + (k % 2) * 1.4, 86 - k * 5, 2.2, 4, colour)
    b.hill(86, 2, 1.1, 2, "#ecd9a4")


def street(b: Brush) -> None:
    b.wash(0, 64, "#86c9f3", "#fdeedd")
    b.clouds((32, 9), (74, 8))
    fronts = ("#e98b74", "#f3cd7c", "#7fb4c9", "#c7a2d0", "#8fc7a4")
    for k, (top, colour) in enumerate(zip((18, 31, 20, 33, 22), fronts, strict=True)):
        b.box(k * 20, top, 20, 64 - top, colour)
        b.box(k * 20, top, 20, 2, "#00000030")
        for y in range(top + 6, 50, 10):
            for x in (3.5, 11.5):
                b.box(k * 20 + x, y, 5, 6, "#fffbe8", 0.6)
        b.box(k * 20 + 7, 56, 6, 8, "#5d4a56", 0.6)
    b.wash(64, 74, "#d5d2d0", "#e4e1dd")
    b.wash(74, 100, "#7d8491", "#69707e")
    for x in range(4, 100, 25):
        b.box(x, 87, 15, 1.8, "#f7f1d9")


def library(b: Brush) -> None:
    b.wash(0, 70, "#e9d3a8", "#f3e2bf")
    b.window(41, 13, 18, 32, "#fff8e8")
    b.box(0, 58, 100, 12, "#a9764d")
    spines = ("#c9574b", "#e5b04f", "#4f8f8b", "#5873ad", "#eadbb8", "#8b5f95")
    fixed = Random(3)
    for left in (0, 66.6):
        b.box(left, 3, 33.4, 67, "#8a5a38", 1)
        for row in range(4):
            y = 6.2 + row * 15.6
            b.box(left + 2.1, y, 29.2, 13, "#4d3022")
            for k in range(7):
                height = fixed.choice((9, 10.5, 12))
                colour = spines[(k * 5 + row * 2 + int(left)) % 6]
                b.box(left + 2.3 + k * 4.17, y + 13 - height, 3.6, height, colour, 0.4)
    b.floor(70, "#d6a46c", "#bf8a57", "#00000018")
    b.oval(50, 87, 36, 8.5, "#e8c887")
    b.oval(50, 87, 33, 7, "#b5564e")


def kitchen(b: Brush) -> None:
    b.wash(0, 70, "#fdf1d6", "#f9e5bd")
    b.window(39, 11, 22, 22, "#ffffff")
    for x in (2, 16.5, 70, 84.5):
        b.box(x, 7, 13.5, 21, "#86c2b8", 1)
        b.disc(x + 6.7, 24.5, 1, "#ffffff")
    b.box(0, 48, 100, 22, "#5c9f97")
    for k in range(5):
        b.box(1.2 + k * 20, 51, 17.6, 17, "#86c2b8", 1)
        b.box(7 + k * 20, 53.5, 6, 1.3, "#ffffff", 0.6)
    b.box(0, 45, 100, 3.6, "#c68f5c")
    b.box(49, 38, 2, 7, "#8d99a6", 0.8)
    b.box(49, 38, 6.5, 2, "#8d99a6", 0.8)
    b.floor(70, "#f6eadb", "#e4d0ba", "#00000016")
    for y in (77, 87):
        b.box(0, y, 100, 0.6, "#00000016")


def snow(b: Brush) -> None:
    b.wash(0, 62, "#86aede", "#e3edf9")
    b.hill(50, 5, 1.2, 2, "#c9daf0")
    for x, base, height in ((8, 63, 34), (22, 60, 22), (79, 60, 20), (92, 64, 32)):
        b.fir(x, base, height, "#3f7f7c", cap="#ffffff")
    b.hill(62, 2.5, 0.9, 4, "#e6eefa")
    b.hill(78, 3.5, 0.7, 1, "#f9fbff")
    for x, y in b.scatter(4, 14, 4, 40):
        b.disc(x, y, 1.1, "#ffffff")


def night(b: Brush) -> None:
    b.wash(0, 66, "#141c4a", "#4a4f9c")
    for x, y in b.scatter(5, 14, 4, 44):
        b.disc(x, y, 0.85, "#fff3c4")
    b.glow(77, 18, 8, "#fdf3cf", "moon")
    b.hill(59, 4, 1.1, 1, "#2d3c78")
    for x, height in ((7, 28), (19, 18), (93, 22)):
        b.fir(x, 69, height, "#1a2c55")
    b.hill(69, 2.5, 0.7, 4, "#2c5670")
    b.hill(86, 3, 0.6, 1, "#33687a")


def meadow(b: Brush) -> None:
    b.wash(0, 58, "#74c4f5", "#eaf8f7")
    b.glow(15, 14, 6.5, "#fff0a0")
    b.clouds((48, 14), (80, 24))
    b.hill(50, 4, 1, 0.5, "#a8dba0")
    b.hill(58, 4, 0.8, 3.4, "#96d36f")
    b.hill(74, 3, 0.6, 0.6, "#7fc65c")
    for k, (x, y) in enumerate(b.scatter(6, 13, 68, 97)):
        b.disc(x, y, 1.5, ("#ffffff", "#ffe680", "#ffc2d4")[k % 3])


def room(b: Brush) -> None:
    b.wash(0, 68, "#f6d5c6", "#fae5d8")
    b.window(16, 14, 26, 28, "#ffffff")
    for x in (9, 41):
        b.box(x, 10, 8, 39, "#7fa9d6", 2)
    b.box(7, 8.5, 44, 2, "#9c6b48", 1)
    b.box(66, 17, 22, 17, "#9c6b48", 0.8)
    b.box(68, 19, 18, 13, "#fdf6e3")
    b.peak(75, 22, 32, 6.5, "#7fb8a0")
    b.disc(82, 23, 1.9, "#f4b63f")
    b.box(0, 64, 100, 4, "#ffffff")
    b.floor(68, "#e3b882", "#cf9f6a", "#00000016")
    b.oval(50, 86, 38, 9, "#9cc3dd")
    b.oval(50, 86, 29, 6, "#c3dded")


def space(b: Brush) -> None:
    b.wash(0, 74, "#0f0d33", "#43287a")
    for x, y in b.scatter(7, 17, 3, 60):
        b.disc(x, y, 0.8, "#ffffff")
    b.oval(24, 22, 18, 3.6, "#f6dfae")
    b.disc(24, 22, 10, "#ee9d69")
    b.box(13, 22.5, 22, 2, "#f6dfae", 1)
    b.glow(82, 34, 4, "#7fd0f0")
    b.hill(73, -5, 0.5, 0, "#b7b4cf")
    for x, y, size in ((16, 83, 8), (52, 93, 7), (82, 80, 7), (46, 75, 4)):
        b.oval(x, y, size, size * 0.33, "#9693b5")


def lake(b: Brush) -> None:
    b.wash(0, 46, "#83c8f2", "#f0f8f0")
    b.clouds((24, 12), (72, 16))
    b.hill(38, 5, 1.4, 3.5, "#8fbfb0")
    for x in (4, 12, 20, 82, 90, 97):
        b.fir(x, 48, 15 + x % 3 * 3, "#3f8f6b")
    b.wash(47, 80, "#a5dcec", "#4fa9d8")
    for x, y in b.scatter(8, 5, 52, 66):
        b.box(x - 5, y, 11, 0.9, "#e8f9fd", 0.4)
    b.hill(71, 2.5, 0.8, 0, "#e3d5a2")
    b.hill(74, 2.5, 0.8, 0.1, "#8aca62")
    for x, top in ((3, 58), (7, 62), (94, 57), (97.5, 61)):
        b.box(x, top, 1, 18, "#4c8f45")
        b.box(x - 0.6, top, 2.2, 6, "#835637", 1.1)


def sunset(b: Brush) -> None:
    b.wash(0, 64, "#6a5aa8", "#ee8396", "#ffd489")
    b.glow(50, 53, 12, "#fff1c2")
    b.clouds((20, 22), (78, 15), colour="#fbc0b4")
    b.hill(57, 3.5, 1.1, -1.9, "#b8688f")
    b.hill(68, 3, 0.8, 3, "#8a5886")
    b.hill(82, 3, 0.6, 0.5, "#694a7c")


PAINTERS: dict[str, Callable[[Brush], None]] = {
    painter.__name__: painter
    for painter in (
        plain, park, beach, forest, farm, desert, mountains, ocean, street, library, kitchen,
        snow, night, meadow, room, space, lake, sunset,
    )
}  # fmt: skip
