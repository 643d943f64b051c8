"""The tools that move a story on."""

from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from theatergen import Frame, InputError
from theatergen.agents.briefing import cue_schema, prompt
from theatergen.asking import Ask
from theatergen.casting import MOST_PHOTOS
from theatergen.interfaces.toolkit.pictures import NAMES
from theatergen.interfaces.toolkit.tool import Call, Errand, Job, Told, Tool
from theatergen.interfaces.toolkit.wording import described
from theatergen.renderers.job import Report

MOST_FRAMES = 24
# The Screenwriter's own list of cues, so that the two cannot drift apart.
CUES = "\n".join(line for line in prompt("screenwriter").splitlines() if line.startswith('{"cue": '))
ENTRY = {
    "type": "object",
    "properties": {
        "id": {"type": "integer", "description": "The same id is the same character. Repeat it for copies."},
        "prompt": {"type": "string", "description": 'One individual, in English: "a red fox sleeping".'},
        "box": {"type": "array", "items": {"type": "integer"}, "description": "[x, y, width, height] on `size`."},
    },
    "required": ["id", "prompt", "box"],
}


class Say(Tool):
    """Draw the story's next picture from a request in plain words. Characters keep their looks from one picture to
    the next, so say only what is new or changes. Each call makes one picture, which the user is shown."""

    text: str = Field(description='For example "A dog is on the beach", and later "Give it a red ball".')

    def start(self, call: Call) -> Job:
        return _turn(self.text, call)


class Direct(Tool):
    """Draw the story's next picture from exact cues, which is quicker and surer than `say`. Whatever no cue names
    stays as it is. Call characters by the labels in the last result, and write in English."""

    cues: Annotated[list[dict[str, Any]], WithJsonSchema(cue_schema()["properties"]["cues"])] = Field(
        description=f"Applied in order.\n{CUES}"
    )
    caption: str = Field("", description="The story's words for this picture.")

    def start(self, call: Call) -> Job:
        return _turn(self.cues, call, self.caption)


class Stage(Tool):
    """Draw the story's next picture from a whole layout. Use the ids in the last result for known characters, and
    new ids for new ones. Whoever is not listed leaves the stage."""

    background: str = Field(description="The scene, naming no character.")
    characters: list[Annotated[dict[str, Any], WithJsonSchema(ENTRY)]]
    style: str = ""
    size: list[int] = Field([512, 512], description="[width, height]")
    caption: str = Field("", description="The story's words for this picture.")

    def start(self, call: Call) -> Job:
        return _turn(self.model_dump(exclude={"caption"}), call, self.caption)


class Undo(Tool):
    """Take back the story's last turn, and show the picture before it."""

    def start(self, call: Call) -> Job:
        return _turn([{"cue": "undo"}], call)


class Show(Errand):
    """Show the story's present picture and who is in it. Nothing changes."""

    changes_story = False

    def run(self, call: Call, report: Report) -> Frame:
        return call.story.frame


class Cast(Errand):
    """Make a person, pet or product in a photo a character of the story. This draws nothing: next, bring the
    character on stage by name."""

    name: str
    look: str = Field("", description='What it is, in English, such as "a brown dog". It picks one out of a group.')
    photos: list[str] = Field(["attachment"], max_length=MOST_PHOTOS, description=f"Each is {NAMES}.")
    recast: bool = Field(False, description="Give new photos to the character who has this name or label already.")

    def run(self, call: Call, report: Report) -> Told:
        cast, name = call.story.cast, " ".join(self.name.split())
        photos = [call.pictures.find(photo) for photo in self.photos]
        if not self.recast and any(member.name.casefold() == name.casefold() != "" for member in cast.values()):
            raise InputError(f"{name} is in the cast already. To give them new photos, set `recast`.")
        member = (cast.recast if self.recast else cast.add)(name, *photos, look=self.look)
        frame = call.story.frame
        text = f"{frame.text} {described(frame, call.story.cast_at(frame))}"
        return {"text": text, "data": {**frame.to_dict(), "image": None, "cast": member.id}}


class Storyboard(Tool):
    """Invent a short story from a premise, and draw all of its pictures with one cast."""

    premise: str
    frames: int = Field(6, ge=1, le=MOST_FRAMES)

    def start(self, call: Call) -> Job:
        return call.story.submit_board(self.premise, self.frames, id=call.id)


STORY_TOOLS: tuple[type[Tool], ...] = (Say, Direct, Stage, Cast, Undo, Show, Storyboard)


def _turn(ask: Ask, call: Call, caption: str = "") -> Job:
    return call.story.submit(ask, id=call.id, parent=call.parent, caption=caption)
