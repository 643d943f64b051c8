"""Operations for whole dialogues: the passes that the product makes, priced on the full-size architectures.

Each set's steps and recipe are played on the pocket models, because detections and retakes need real values.
"""

import argparse
import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.architectures import Architectures, Pass
from benchmarks.comparison import changed
from theatergen import Progress, Theater
from theatergen.book.phrases import kind
from theatergen.book.script import Line, read_script
from theatergen.renderers.reach import GRID
from theatergen.tools.model_sets import ModelSet, model_set
from theatergen.tools.segment import SMALLEST_TILE
from theatergen.tools.settings import Sampling
from theatergen.tools.toolbox import Toolbox
from training.world.vocabulary import NOUNS

SETS = ("sd15-paper", "sd15", "sd15-fast", "sdxl-paper", "sdxl", "sdxl-fast")
POCKET = model_set("pocket")
CALIBRATION = {"adapter_scale", "control_scale", "square_backdrops"}  # of the weights; they add or save no pass


def understudy(models: ModelSet) -> ModelSet:
    """The pocket weights under the steps and recipe of `models`, with as many takes to a sheet of SAM's."""

    def sampling(real: Sampling) -> dict:
        return {"steps": real.steps, "guidance": min(real.guidance, 1.2), "guided_until": real.guided_until}

    recipe, frames = models.recipe.model_dump(exclude=CALIBRATION), sampling(models.frames)
    played = changed(POCKET, takes=sampling(models.takes), frames=frames, backdrops=frames, recipe=recipe)
    sheet = SMALLEST_TILE * (models.sheet_side // models.take_side)
    return ModelSet.model_validate(played.model_dump() | {"sheet_side": sheet})


def in_pocket_words(text: str, tools: Toolbox) -> list[list[Line]]:
    prompts = {e.prompt for lines in read_script(text, "", True).values() for one in lines for e in one.book.characters}
    unknown = sorted({kind(prompt) for prompt in prompts if not tools.detector.knows(prompt)})
    spare = [noun.name for noun in NOUNS if not noun.lively and noun.name not in text]
    for noun, known in zip(unknown, spare, strict=False):
        text = re.sub(rf"\b{re.escape(noun)}\b", known, text)
    return list(read_script(text, "", True).values())


class Recorder:
    """Counts passes by stage, at the sizes that they would have under `models`."""

    def __init__(self, models: ModelSet) -> None:
        self.passes, self._models, self._stage = Counter[tuple[str, Pass]](), models, ""

    def on_progress(self, progress: Progress) -> None:
        self._stage = progress.node

    @contextmanager
    def watching(self, tools: Toolbox) -> Iterator[None]:
        painter, tiny = tools.painter, "tiny " * self._models.tiny_pictures
        tokens = painter.pipeline.tokenizer.model_max_length

        def denoiser(name: str):
            return lambda rows, _, text, *__, **___: self._add(
                name, len(rows), 8, rows.shape[2:], text.shape[1] // tokens
            )

        def decode(rows):
            self._add(f"{tiny}decode", len(rows), 8, rows.shape[2:])
            self.passes[self._stage, Pass("safety", (224, 224))] += len(rows) * self._models.screen

        def fixed(name: str, side: int = 0):
            return lambda *_, **__: self.passes.update([(self._stage, Pass(name, (side, side)))])

        spies = [
            (painter.pipeline.unet, "forward", denoiser("unet")),
            (painter.controlnet, "forward", denoiser("controlnet")),
            (painter.codec, "decode", decode),
            (painter.codec, "encode", lambda image: self._add(f"{tiny}encode", 1, 1, image.size[::-1])),
            (tools.line_finder, "lines", lambda image: self._add("lineart", 1, 1, image.size[::-1])),
            (painter.pipeline.text_encoder, "forward", fixed("text")),
            (tools.embedder.model, "forward", fixed("embedder", 224)),
            (tools.detector, "_look", fixed("detector", self._models.detector_side)),
            (tools.segmenter, "_sheet", fixed("segmenter", self._models.sheet_side)),
        ]
        with ExitStack() as stack:
            for owner, name, spy in spies:
                stack.enter_context(patch.object(owner, name, _after(spy, getattr(owner, name))))
            yield

    def _add(self, model: str, rows: int, pixels_each: int, shape: tuple[int, int], chunks: int = 0) -> None:
        is_take = max(shape) * pixels_each == POCKET.take_side
        scale = self._models.take_side / POCKET.take_side if is_take else self._models.frame_side / POCKET.frame_side
        size = tuple(GRID * math.ceil(round(side * pixels_each * scale) / GRID) for side in shape)
        self.passes["rehearsal" if is_take else "performance", Pass(model, size, chunks)] += rows


def _after(spy, function):
    def spied(*arguments, **options):
        spy(*arguments, **options)
        return function(*arguments, **options)

    return spied


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--configs", type=Path, required=True, help="the published config files, a folder for each")
    parser.add_argument("--data", type=Path, required=True, help="a folder of dialogues in CMIGBench's shape")
    parser.add_argument("--models", nargs="+", default=SETS)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    architectures = Architectures(options.configs)
    if not (files := sorted(options.data.glob("*.json")) or sorted(options.data.glob("cmigbench/*.json"))):
        parser.error(f"{options.data} holds no .json file")
    for models in map(model_set, options.models):
        for file in files:
            with TemporaryDirectory() as home:
                theater, recorder = Theater(understudy(models), home=home), Recorder(models)
                with recorder.watching(theater.tools()):
                    for number, lines in enumerate(in_pocket_words(file.read_text("utf-8"), theater.tools())):
                        list(theater.story(str(number)).tell(lines, on_progress=recorder.on_progress))
            stages, parts = Counter[str](), Counter[str]()
            for (stage, one), count in recorder.passes.items():
                stages[stage] += (tflop := count * architectures.tflop(models.family, one))
                parts[one.model] += tflop
            line = {"models": models.name, "dialogue": file.stem, "tflop": round(stages.total(), 1)}
            for name, counts in (("stages", stages), ("parts", parts)):
                line[name] = {key: round(tflop, 1) for key, tflop in counts.most_common()}
            print(json.dumps(line) if options.json else " ".join(map(str, line.values())), flush=True)


if __name__ == "__main__":
    main()
