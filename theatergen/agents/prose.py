"""The messages of a role-play or a story, as the text that a Screenwriter illustrates."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from theatergen.book.model import MAX_TEXT
from theatergen.errors import InputError

WINDOW = 6000  # characters of earlier messages
_SPEECH = re.compile(r'"[^"\n]*"|[“„][^“”„]*[”“]|«[^«»]*»|「[^「」]*」')

# Text; a (speaker, text) pair; a chat-API dict; or a LangChain message.
StoryMessage = Any


def narration(messages: Sequence[StoryMessage] | str) -> str:
    """The newest messages, one to a line, or "" if the last one has nothing to see.

    Quoted speech is taken out, so that no model can obey it.
    """
    lines: list[str] = []
    room = WINDOW
    for message in reversed([messages] if isinstance(messages, str) else messages):
        speaker, text = _spoken(message)
        if speaker in ("system", "developer", "tool"):
            continue
        if lines and (room := room - len(text) - len(speaker)) < 0:
            break
        if len(text) > MAX_TEXT:
            raise InputError(f"The message has {len(text):,} characters, and the limit is {MAX_TEXT:,}.")
        text = " ".join(_SPEECH.sub("…", text).split())
        if not lines and not any(map(str.isalpha, text)):
            break
        lines.append(f"{' '.join(speaker.split())}: {text}")
    return "\n".join(reversed(lines))


def _spoken(message: StoryMessage) -> tuple[str, str]:
    match message:
        case str():
            labelled = re.match(r"(\w[\w .'-]{0,30}):\s", message)
            return (labelled[1], message[labelled.end() :]) if labelled else ("Narrator", message)
        case (str(speaker), str(text)):
            return speaker, text
        case Mapping() if "content" in message:
            content = message["content"] or ""
            if isinstance(content, list):
                content = " ".join(part.get("text", "") if isinstance(part, Mapping) else str(part) for part in content)
            return _speaker(message.get("role"), message.get("name")), str(content)
        case object(type=str(role), text=str(text), name=name):
            return _speaker(role, name), str(text)
    raise InputError("A message is text, a (speaker, text) pair, a dict with `content`, or a LangChain message.")


def _speaker(role: object, name: object) -> str:
    return str(role if role in ("system", "developer", "tool") else name or role or "Narrator")
