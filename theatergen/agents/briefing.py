"""What a chat model reads, and how its answer is read. The prompt does not grow with the story."""

import json
from functools import cache
from importlib.resources import files
from typing import Any, get_args

from pydantic import ValidationError

from theatergen.agents.screenwriter import Brief, Draft, InvalidReplyError
from theatergen.book.cues import Cue, Direction
from theatergen.book.labels import labels, likely_away
from theatergen.book.reading import read_book, read_json, without_thinking
from theatergen.errors import BookError, explain

RECALLED = 400  # characters of an earlier turn, or of a look
MOST_CUES = 96
Message = dict[str, str]


@cache
def prompt(name: str) -> str:
    return (files("theatergen.agents") / "prompts" / f"{name}.md").read_text("utf-8")


@cache
def cue_schema() -> dict[str, Any]:
    """`Direction` as plain JSON schema, without the references and discriminators that some servers lack."""
    forms = [
        {"type": "object", "properties": form["properties"], "additionalProperties": False}
        | {"required": sorted({"cue", *form.get("required", [])})}
        for form in (cue.model_json_schema() for cue in get_args(Cue))
    ]
    return {
        "title": "direct",
        "description": "Give all the cues for this turn.",
        "type": "object",
        "properties": {"cues": {"type": "array", "items": {"anyOf": forms}, "maxItems": MOST_CUES}},
        "required": ["cues"],
        "additionalProperties": False,
    }


def messages(brief: Brief) -> list[Message]:
    chat = [
        {"role": "system", "content": prompt("screenwriter") + prompt("prose") * brief.prose},
        {"role": "user", "content": f"{json.dumps(_situation(brief), ensure_ascii=False)}\n\nMessage:\n{brief.text}"},
    ]
    for rejection in brief.rejected:
        chat.append({"role": "assistant", "content": without_thinking(rejection.reply)[:4000].strip() or "(nothing)"})
        chat.append({"role": "user", "content": f"That cannot be used: {rejection.reason} Give all the cues again."})
    return chat


def read_reply(reply: str) -> Draft:
    """Cues, or a whole book in any format that `read_book` takes."""
    try:
        if "cue" not in without_thinking(reply).replace("'", '"').split('"') and '"cues"' not in reply:
            return Draft(reply=reply, plan=read_book(reply)[0])
        return Draft(reply=reply, plan=Direction.model_validate(read_json(reply)))
    except ValidationError as error:
        raise InvalidReplyError(reply, f"{explain(error)}.") from None
    except BookError as error:
        raise InvalidReplyError(reply, str(error)) from None


def _situation(brief: Brief) -> dict[str, Any]:
    stage, book, label = brief.stage, brief.stage.book, labels(brief.stage.cast)

    def describe(id: int, **more: object) -> dict[str, object]:
        details = {"label": label[id], "name": stage.cast[id].name, "look": stage.cast[id].look[:RECALLED], **more}
        return {key: value for key, value in details.items() if value}

    return {
        "size": book.size,
        "scene": book.background,
        "style": book.style,
        "on_stage": [describe(e.id, action=e.action, box=e.box) for e in sorted(book.characters, key=lambda e: e.box)],
        "away": [describe(id) for id in likely_away(stage, brief.text)],
        "last_mentioned": [label[id] for id in stage.focus],
        "earlier_messages": [text[-RECALLED:] for text in brief.recent],
    }
