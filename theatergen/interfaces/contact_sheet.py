"""Many frames on one picture, each over its caption."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

COLUMNS, TILE, GAP, CAPTION = 4, 384, 16, 64


def contact_sheet(pictures: Sequence[tuple[Path, str]]) -> Image.Image:
    columns = min(COLUMNS, len(pictures))
    rows = -(-len(pictures) // columns)
    sheet = Image.new("RGB", (columns * (TILE + GAP) + GAP, rows * (TILE + CAPTION + GAP) + GAP), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    for place, (path, caption) in enumerate(pictures):
        x, y = GAP + place % columns * (TILE + GAP), GAP + place // columns * (TILE + CAPTION + GAP)
        with Image.open(path) as picture:
            sheet.paste(ImageOps.pad(picture, (TILE, TILE), Image.Resampling.LANCZOS, "white"), (x, y))
        draw.text((x, y + TILE + 8), textwrap.fill(caption[:300], 48, max_lines=3, placeholder="..."), "#222", font)
    return sheet
