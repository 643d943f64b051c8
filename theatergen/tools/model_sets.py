"""Model sets as data: which weights, at what size, under which recipe. Loads no torch."""

import hashlib
import json
import re
import tomllib
import zlib
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator

from theatergen.book.model import MAX_SIDE
from theatergen.errors import InputError, explain
from theatergen.tools.booth import Booth
from theatergen.tools.settings import Fraction, Sampling, Settings

HASHED_BYTES = 64 * 2**20  # a larger file is known by its size and date
TABLE = Path(__file__).with_suffix(".toml")
REPO_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
HOSTED = "openai:MODEL"  # the one row that stands for every hosted model
DEFAULTS = ("klein", "sdxl", "sd15")  # the best first. All allow commercial use
HELPERS = ("llm", "image_encoder", "detector", "segmenter", "safety_checker", "sheet_side")

PictureSide = Annotated[int, Field(ge=64, le=MAX_SIDE, multiple_of=32)]


def _template(text: str) -> str:
    if not re.fullmatch(r"[^{}]*\{\}[^{}]*", text):
        raise ValueError("it must hold one {} for the prompt, and no other braces")
    return text


Template = Annotated[str, AfterValidator(_template)]


class Weights(Settings):
    source: Annotated[str, Field(min_length=1)]  # a Hub repo, or a local folder or file
    revision: str | None = None
    path: str = ""  # a file or folder inside the source
    variant: str | None = None
    files: tuple[str, ...] = ()  # to download, inside `path`; by default, the configs and the weights of `variant`


class Lora(Weights):
    scale: float = 1.0


class Recipe(Settings):
    adapter_scale: Annotated[float, Field(ge=0)] = 0.0
    control_scale: Annotated[float, Field(ge=0)] = 0.0
    control_until: Fraction = 0.0  # of the noise; below it, the ControlNet's pass is saved
    shape_scale: Annotated[float, Field(ge=0)] = 0.0  # of the lines that keep a shape in a new colour or style
    strength: Annotated[float, Field(gt=0, le=1)] = 1.0  # how much noise the frame starts from
    release: Fraction = 0.1  # r of equation 5; at 1, nothing is held
    smallest_crop: Fraction = 1.0  # of each side of the frame, when only a part of it is denoised
    variation: Annotated[float, Field(ge=0)] = 0.0  # for models whose seeds alone differ too little
    regional: bool = True
    backdrop: bool = True
    square_backdrops: bool = False  # cropped to the frame, for models that know no other shape
    reuse_takes: bool = True
    critic: bool = True
    least_likeness: Annotated[float, Field(ge=-1, le=1)] = 0.4  # of a take to its reference, as a cosine
    auditions: Annotated[int, Field(ge=1, le=16)] = 4  # references tried for a lookalike
    attempts: Annotated[int, Field(ge=1, le=16)] = 3  # at each take
    posed: bool = True  # if not, an editor gets the reference in the composite, and the action only in words


class Wording(Settings):
    take: Template = "{}"
    figure: Template = "{}"
    scenery: Template = "{}"
    style: Template = "{} style"
    take_negative: str = ""
    frame_negative: str = ""


class Editing(Settings):
    """How to ask an editor: a model that draws from words and a list of pictures."""

    model: str = ""  # a hosted one's name
    most_pictures: Annotated[int, Field(ge=2)] = 4
    label: Template = "image {}"  # what a prompt calls a picture, counted from 1
    needs_picture: bool = False  # if it cannot draw from words alone, it is given a blank one
    guidance: str = "guidance_scale"  # the pipeline's name for it
    options: dict[str, str | int | float | bool] = Field(default_factory=dict)  # passed on with every call
    widest: Annotated[float, Field(ge=1)] = 8  # the long side of a picture, over the short
    fewest_pixels: Annotated[int, Field(ge=0)] = 0  # a smaller hosted picture is drawn larger and reduced
    longest_prompt: Annotated[int, Field(ge=1)] | None = None  # in characters


class Card(Settings):
    """What `theatergen models` says of a built-in set."""

    download: float  # gigabytes, without the language model
    licence: str


class ModelSet(Settings):
    name: str
    card: Card | None = None
    family: Literal["sd15", "sdxl", "editor", "hosted"]
    llm: str
    base: Weights | None = None
    checkpoint: Weights | None = None  # stands in for the base's weights
    vae: Weights | None = None
    tiny_vae: Weights | None = None  # for previews, and with `tiny_pictures` for everything
    tiny_pictures: bool = False
    loras: tuple[Lora, ...] = ()
    controlnet: Weights | None = None
    adapter: Weights | None = None
    face_adapter: Weights | None = None  # a Plus adapter, for people cast from photos
    image_encoder: Weights
    lineart: Weights | None = None  # without weights, lines are found by a filter
    detector: Weights
    segmenter: Weights
    safety_checker: Weights | None = None
    screen: bool = True
    take_side: PictureSide
    frame_side: PictureSide
    detector_side: Annotated[int, Field(ge=480, le=800)] = 800  # the range that Grounding DINO was trained on
    sheet_side: Annotated[int, Field(ge=224, le=1024, multiple_of=32)] = 1024
    batch: Annotated[int, Field(ge=1, le=32)] = 4  # takes drawn at once
    gigabytes: tuple[float, float] = (0, 0)  # of a GPU: to keep every model there, and to keep only the denoisers
    takes: Sampling
    frames: Sampling
    backdrops: Sampling | None = None  # by default, as frames
    recipe: Recipe
    wording: Wording = Wording()
    renderers: Annotated[tuple[Literal["storybooth", "theater"], ...], Field(min_length=1)] = ("storybooth", "theater")
    booth: Booth = Booth()
    editing: Editing = Editing()
    most_calls: Annotated[int, Field(ge=1)] = 12  # to a hosted model, in one turn

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.screen and not self.safety_checker:
            raise ValueError("`screen` needs a `safety_checker`")
        if self.tiny_pictures and not self.tiny_vae:
            raise ValueError("`tiny_pictures` needs a `tiny_vae`")
        needs = {"hosted": (), "editor": ("base",)}.get(self.family, ("base", "controlnet", "adapter"))
        if missing := [name for name in needs if not getattr(self, name)]:
            raise ValueError(f"the {self.family} family needs `{missing[0]}`")
        if self.redraws and (self.checkpoint or self.vae or self.loras or "storybooth" in self.renderers):
            raise ValueError("`checkpoint`, `vae`, `loras` and the storybooth renderer are for Stable Diffusion only")
        if self.family == "hosted" and not self.editing.model:
            raise ValueError(f"put a model's name for the MODEL of {HOSTED}, as in openai:gpt-image-2.6-flare")
        return self

    @property
    def redraws(self) -> bool:
        """Whether frames are drawn anew from references, and not held to their composite."""
        return self.family in ("editor", "hosted")

    @property
    def weights(self) -> dict[str, Weights]:
        parts = {name: part for name, part in self if isinstance(part, Weights)}
        return parts | {f"loras.{number}": lora for number, lora in enumerate(self.loras)}

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any setting and any local weights file, so caches never go stale, but not with their place."""
        return self._fingerprint({})

    @cached_property
    def take_fingerprint(self) -> str:
        """Without what only frames depend on, so that takes outlast a change to that."""
        recipe = {"control_scale", "strength", "release", "smallest_crop", "regional", "backdrop", "square_backdrops"}
        framing = dict.fromkeys(["frame_side", "frames", "backdrops", "booth"], True)
        return self._fingerprint({**framing, "recipe": recipe})

    @cached_property
    def _local(self) -> list[Weights]:
        return [part for part in self.weights.values() if Path(part.source).is_absolute()]

    @cached_property
    def _stamps(self) -> list[object]:
        paths = [Path(part.source, part.path) for part in self._local]
        return [_stamp(file) for path in paths for file in [path, *sorted(path.rglob("*"))] if file.is_file()]

    def _fingerprint(self, without: dict[str, Any]) -> str:
        settings = self.model_dump_json(
            exclude=dict.fromkeys(["name", "llm", "gigabytes", "renderers", "card", "most_calls"], True) | without
        )
        for source in sorted({part.source for part in self._local}, key=len, reverse=True):
            settings = settings.replace(json.dumps(source, ensure_ascii=False), "")
        return hashlib.sha256(f"{settings}{self._stamps}".encode()).hexdigest()


def _stamp(file: Path) -> object:
    stat = file.stat()
    return (stat.st_size, stat.st_mtime_ns) if stat.st_size > HASHED_BYTES else zlib.crc32(file.read_bytes())


def model_set(name: str | Path | ModelSet) -> ModelSet:
    """A built-in set by name, or a user's from a TOML file."""
    if isinstance(name, ModelSet):
        return name
    name = str(name)
    try:
        table = _users(name) if name.lower().endswith(".toml") else _built_in(name)
        return ModelSet.model_validate({**table, "name": name})
    except ValidationError as error:
        raise InputError(f"The model set {name} is invalid: {explain(error)}") from None


def built_in_names() -> list[str]:
    return list(_table())


def default_set(free: float) -> ModelSet:
    """The best whose denoiser fits in `free` gigabytes of a GPU, or else the smallest."""
    sets = [*map(model_set, DEFAULTS)]
    return next((models for models in sets if free >= models.gigabytes[1]), sets[-1])


@cache
def _table() -> dict[str, Any]:
    return _read(TABLE)


def _built_in(name: object) -> dict[str, Any]:
    if isinstance(name, str) and name.startswith("openai:") and name != HOSTED:
        return _inherit({"extends": HOSTED, "editing": {"model": name.removeprefix("openai:").strip()}})
    if not isinstance(name, str) or name not in _table():
        raise InputError(f"Unknown model set {name!r}. Choose {', '.join(_table())} or a .toml file.")
    return _inherit(_table()[name])


def _users(file: str) -> dict[str, Any]:
    table = _read(Path(file))
    if not table.keys() & {"extends", "base"}:
        raise InputError(f'The model set {file} must say which set it changes, as in `extends = "sd15"`.')
    return _inherit(table)


def _inherit(table: dict[str, Any]) -> dict[str, Any]:
    merged = _built_in(table["extends"]) if "extends" in table else {}
    if "helpers" in table:
        merged |= {key: value for key, value in _built_in(table["helpers"]).items() if key in HELPERS}
    for key, value in table.items():
        # Another source is other weights: the old revision, variant and path do not apply to it.
        extends = isinstance(value, dict) and "source" not in value
        merged[key] = {**merged.get(key, {}), **value} if extends and isinstance(merged.get(key), dict) else value
    return {key: value for key, value in merged.items() if key not in ("extends", "helpers")}


def _read(path: Path) -> dict[str, Any]:
    try:
        path = path.expanduser()
        table: dict[str, Any] = _anchored(tomllib.loads(path.read_text("utf-8-sig")), path.parent)
    except (OSError, RuntimeError, ValueError) as error:  # RuntimeError is for an unknown ~user
        raise InputError(f"Cannot read the model set {path}: {error}") from None
    return table


def _anchored(value: Any, folder: Path) -> Any:
    """Make local sources absolute, counting from the file that names them."""
    if isinstance(value, list):
        return [_anchored(item, folder) for item in value]
    if not isinstance(value, dict):
        return value
    table = {key: _anchored(item, folder) for key, item in value.items()}
    if isinstance(source := table.get("source"), str) and source:
        path = folder / Path(source).expanduser()
        if path.exists() or not REPO_ID.fullmatch(source) or source.endswith((".safetensors", ".ckpt")):
            # A link keeps its name: the format is told from the suffix, which the link's target may lack.
            table["source"] = str(path.parent.resolve() / path.name)
    return table
