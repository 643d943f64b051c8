"""Flat shapes on a 100 by 100 canvas, for painting settings."""

import math
from collections.abc import Sequence
from random import Random

import numpy as np
from PIL import Image, ImageColor, ImageDraw

OVERSAMPLE = 2


class Brush:
    def __init__(self, side: int, rng: Random) -> None:
        self.rng = rng
        self.side = side
        self.things: list[tuple[str, list[float]]] = []  # what can be asked away, with its corners in pixels
        self._unit = side * OVERSAMPLE / 100
        self._image = Image.new("RGB", (side * OVERSAMPLE,) * 2)
        self._pen = ImageDraw.Draw(self._image, "RGBA")

    def picture(self) -> Image.Image:
        return self._image.reduce(OVERSAMPLE)

    def wash(self, top: float, bottom: float, *colours: str) -> None:
        """A vertical gradient across the whole width."""
        rows = round(bottom * self._unit) - round(top * self._unit)
        stops = np.array([ImageColor.getrgb(colour) for colour in colours])
        along = np.linspace(0, len(stops) - 1, rows)
        column = np.stack([np.interp(along, range(len(stops)), c) for c in stops.T], -1)
        strip = Image.fromarray(column[:, None].astype(np.uint8))
        strip = strip.resize((self._image.width, rows), Image.Resampling.NEAREST)
        self._image.paste(strip, (0, round(top * self._unit)))

    def box(self, x: float, y: float, w: float, h: float, colour: str, radius: float = 0) -> None:
        corners = [round(v * self._unit) for v in (x, y, x + w, y + h)]
        self._pen.rounded_rectangle(corners, round(radius * self._unit), fill=colour)

    def oval(self, x: float, y: float, rx: float, ry: float, colour: str) -> None:
        self._pen.ellipse([v * self._unit for v in (x - rx, y - ry, x + rx, y + ry)], fill=colour)

    def disc(self, x: float, y: float, radius: float, colour: str) -> None:
        self.oval(x, y, radius, radius, colour)

    def shape(self, points: Sequence[tuple[float, float]], colour: str) -> None:
        self._pen.polygon([(x * self._unit, y * self._unit) for x, y in points], fill=colour)

    def hill(self, y: float, height: float, waves: float, phase: float, colour: str) -> None:
        """Fill everything below a rolling line."""
        line = [(x, y + height * math.sin(phase + x * waves * math.tau / 100)) for x in range(101)]
        self.shape([*line, (100, 100), (0, 100)], colour)

    def peak(self, x: float, top: float, base: float, half: float, colour: str) -> None:
        self.shape([(x - half, base), (x, top), (x + half, base)], colour)

    def glow(self, x: float, y: float, radius: float, colour: str, name: str = "sun") -> None:
        self._note(name, x - 1.9 * radius, y - 1.9 * radius, 3.8 * radius, 3.8 * radius)
        for halo in (1.9, 1.4):
            self.disc(x, y, radius * halo, colour + "30")
        self.disc(x, y, radius, colour)

    def clouds(self, *places: tuple[float, float], colour: str = "#ffffff") -> None:
        """Clouds come and go, so that two parks are not the same park."""
        for x, y in places:
            if self.rng.random() < 0.7:
                self._note("cloud", x - 10, y - 4.2, 20, 9.2)
                self.box(x - 10, y, 20, 5, colour, 2.5)
                self.disc(x - 3, y, 4.2, colour)
                self.disc(x + 3.5, y + 0.8, 3.4, colour)

    def fir(self, x: float, base: float, height: float, colour: str, cap: str = "") -> None:
        self.box(x - height * 0.04, base - height * 0.2, height * 0.08, height * 0.2, "#6b4a35")
        for tier in range(3):
            top, half = base - height * (0.6 + 0.2 * tier), height * (0.28 - 0.055 * tier)
            self.peak(x, top, top + height * 0.46, half, colour)
        if cap:
            self.peak(x, base - height, base - height * 0.76, height * 0.095, cap)

    def bush(self, x: float, y: float, size: float, colour: str) -> None:
        for dx, dy, radius in ((-0.8, 0.2, 0.7), (0, -0.15, 0.95), (0.85, 0.2, 0.65)):
            self.disc(x + dx * size, y + dy * size, radius * size, colour)

    def fence(self, y: float, colour: str) -> None:
        for rail in (1.8, 5):
            self.box(0, y + rail, 100, 1.3, colour)
        for post in range(12):
            self.box(3 + post * 100 / 12, y, 2, 8.5, colour, 0.8)

    def floor(self, y: float, near: str, far: str, seam: str) -> None:
        self.wash(y, 100, far, near)
        for board in range(-3, 4):
            back, front = 50 + board * 16, 50 + board * 27
            self.shape([(back, y), (back + 0.5, y), (front + 0.9, 100), (front, 100)], seam)

    def window(self, x: float, y: float, w: float, h: float, frame: str) -> None:
        self._note("window", x - 2, y - 2, w + 4, h + 4)
        self.box(x - 2, y - 2, w + 4, h + 4, frame, 1.2)
        self.box(x, y, w, h, "#a8ddf7")
        self.box(x, y + h * 0.75, w, h * 0.25, "#9bd683")
        self.box(x + w / 2 - 0.7, y, 1.4, h, frame)
        self.box(x, y + h / 2 - 0.7, w, 1.4, frame)

    def scatter(self, seed: int, count: int, top: float, bottom: float) -> list[tuple[float, float]]:
        """Evenly spread places that are the same in every painting of a setting."""
        fixed = Random(seed)
        return [
            ((k + fixed.random()) * 100 / count, top + (k * 0.618 + seed) % 1 * (bottom - top)) for k in range(count)
        ]

    def _note(self, name: str, x: float, y: float, w: float, h: float) -> None:
        self.things.append((name, [v * self.side / 100 for v in (x, y, x + w, y + h)]))
