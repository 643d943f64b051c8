"""What a tool is, what it is given, and what it gives back."""

import inspect
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from theatergen import Frame, InputError, JobHandle, Story, Theater
from theatergen.errors import explain
from theatergen.interfaces.toolkit.pictures import Attachments, Pictures
from theatergen.interfaces.toolkit.wording import described, summary
from theatergen.memory.cache import digest
from theatergen.renderers.job import Report

Told = dict[str, Any]  # as JSON: a result's `text` and `data`, and the name of any `sketch`
Job = JobHandle[Any]  # which makes a frame, a board's frames, or a Told


@dataclass(frozen=True)
class Result:
    text: str  # for the model
    data: dict[str, Any]  # for the program, as JSON
    pictures: Sequence[tuple[Path, str]] = ()  # each with its caption

    @classmethod
    def of(cls, job: Job, theater: Theater) -> Result:
        """Any process can make it of a finished job. It raises what the job did."""
        made: Frame | list[Frame] | Told = job.result()
        if isinstance(made, dict):
            if not (path := theater.sketches.path(made["sketch"]) if "sketch" in made else None):
                return cls(made["text"], made["data"])
            return cls(made["text"], {**made["data"], "image": str(path)}, [(path, "")])
        *earlier, last = frames = made if isinstance(made, list) else [made]
        text = "\n".join([*map(summary, earlier), described(last, theater.story(job.story).cast_at(last))])
        data = last.to_dict() | ({"frames": [frame.to_dict() for frame in frames]} if isinstance(made, list) else {})
        return cls(text, data, [(frame.path, frame.text) for frame in frames if frame.path])


@dataclass(frozen=True)
class Call:
    """All about a call that is not the model's to choose."""

    theater: Theater
    story_name: str
    id: str  # the same id and arguments are carried out once
    parent: str | None = None  # as in `Story.submit`
    attachments: Attachments = ()
    photos: Path | None = None  # the one folder that may be read

    @property
    def story(self) -> Story:
        return self.theater.story(self.story_name)

    @property
    def pictures(self) -> Pictures:
        return Pictures(self.theater, self.story, self.attachments, self.photos)


class Tool(BaseModel):
    """The class's name, docstring and fields are what the model reads. An instance holds one call's arguments."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    changes_story: ClassVar[bool] = True

    @classmethod
    def tool_name(cls) -> str:
        return cls.__name__.lower()

    @classmethod
    def description(cls) -> str:
        return " ".join(inspect.cleandoc(cls.__doc__ or "").split())

    @classmethod
    def parameters(cls) -> dict[str, Any]:
        schema = cls.model_json_schema()
        return {"type": "object", "properties": schema["properties"], "required": schema.get("required", [])}

    @classmethod
    def read(cls, arguments: Mapping[str, Any]) -> Self:
        try:
            # Models often send null for an argument that they mean to leave out.
            return cls.model_validate({name: value for name, value in arguments.items() if value is not None})
        except ValidationError as error:
            raise InputError(f"The arguments are invalid: {explain(error)}.") from None

    @property
    def content(self) -> str:
        return digest(self.tool_name(), self.model_dump())

    @abstractmethod
    def start(self, call: Call) -> Job: ...


class Errand(Tool):
    """It plays no turn, and yet waits for its place among the story's jobs."""

    def start(self, call: Call) -> Job:
        return call.story.jobs.submit(digest(call.id, self.content), partial(self.run, call))

    @abstractmethod
    def run(self, call: Call, report: Report) -> Frame | Told: ...
