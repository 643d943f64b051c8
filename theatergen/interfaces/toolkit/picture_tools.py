"""The models' own tools, one job each, for pictures that are no part of a story."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Literal

from PIL import Image, ImageOps
from pydantic import Field

from theatergen import Book, Box, InputError, Progress
from theatergen.book.decency import refuse_abuse
from theatergen.book.model import MAX_PROMPT, Stage
from theatergen.interfaces.toolkit.pictures import NAMES
from theatergen.interfaces.toolkit.tool import Call, Errand, Told, Tool
from theatergen.renderers.job import Report
from theatergen.tools.photos import NEUTRAL, read_photo

if TYPE_CHECKING:
    from theatergen.tools.toolbox import Toolbox


class Draw(Errand):
    """Draw one figure or one piece of scenery, and remember nothing of it. Not for the pictures of a story."""

    changes_story = False

    prompt: str = Field(min_length=1, max_length=MAX_PROMPT, description="In English.")
    kind: Literal["figure", "scenery"] = "figure"
    seed: int = Field(0, ge=0, le=2**31 - 1, description="Another seed gives another picture.")

    def run(self, call: Call, report: Report) -> Told:
        refuse_abuse(Stage(book=Book(background=self.prompt)))
        with _tools(call) as tools:
            from theatergen.tools.draw import Drawing

            models, wording = tools.models, tools.models.wording
            template, negative, side, sampling = {
                "figure": (wording.take, wording.take_negative, models.take_side, models.takes),
                "scenery": (wording.scenery, wording.frame_negative, models.frame_side, models.backdrops),
            }[self.kind]
            prompt = [template.format(self.prompt)]
            drawing = Drawing(prompt, (side, side), self.seed, sampling or models.frames, [negative])
            image = tools.artist.draw(
                drawing, lambda step: report(Progress("draw", self.prompt, step.done, step.total))
            )
        return _kept(image, "The drawing", call)


class OnPicture(Errand):
    changes_story = False

    picture: str = Field(description=f"It is {NAMES}.")

    def image(self, call: Call) -> Image.Image:
        return read_photo(call.pictures.find(self.picture))


class Detect(OnPicture):
    """Find where something is in a picture, as boxes of [x, y, width, height] in pixels."""

    what: str = Field(min_length=1, max_length=MAX_PROMPT, description='In English, such as "a dog".')

    def run(self, call: Call, report: Report) -> Told:
        image = self.image(call)
        with _tools(call) as tools:
            found = [{"box": list(d.box), "score": round(d.score, 2)} for d in tools.detector.find(image, self.what)]
        lines = [f"- {one['box']}, score {one['score']}" for one in found]
        text = "\n".join([f"Found {len(found)} in the picture of {image.width} by {image.height} pixels.", *lines])
        return {"text": text, "data": {"size": list(image.size), "found": found}}


class Segment(OnPicture):
    """Cut out what is inside a box of a picture, and make the rest transparent."""

    box: list[int] = Field(min_length=4, max_length=4, description="[x, y, width, height], as `detect` gives it.")

    def run(self, call: Call, report: Report) -> Told:
        image = self.image(call)
        if not (box := Box(*self.box).shared(Box(0, 0, *image.size))):
            raise InputError(f"The box {self.box} holds nothing of the picture, which has the size {list(image.size)}.")
        square = ImageOps.pad(image, (max(image.size),) * 2, color=NEUTRAL, centering=(0, 0))
        with _tools(call) as tools:
            mask = tools.segmenter.masks([(square, box)])[0].crop((0, 0, *image.size))
        if not (bounds := mask.getbbox()):
            raise InputError(f"Nothing could be cut out of the box {self.box}.")
        cutout = Image.new("RGBA", image.size, (*NEUTRAL, 0))
        cutout.paste(image, mask=mask)
        return _kept(cutout.crop(bounds), "The cut-out", call)


class Lineart(OnPicture):
    """Trace a picture as white lines on black."""

    def run(self, call: Call, report: Report) -> Told:
        image = self.image(call)
        with _tools(call) as tools:
            return _kept(tools.line_finder.lines(image), "The lineart", call)


PICTURE_TOOLS: tuple[type[Tool], ...] = (Draw, Detect, Segment, Lineart)


def _tools(call: Call) -> "AbstractContextManager[Toolbox]":
    if call.theater.plan_only:
        raise InputError("This theater only plans, so it has no models for pictures.")
    return call.theater.tools().exclusive()


def _kept(image: Image.Image, what: str, call: Call) -> Told:
    name = call.theater.sketches.keep(image, call.story_name)
    text = f"{what} has {image.width} by {image.height} pixels, and the name {name}."
    return {"text": text, "data": {"name": name, "size": list(image.size)}, "sketch": name}
