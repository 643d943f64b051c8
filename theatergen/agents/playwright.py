"""The playwright: from a premise or a story to a cast and a plot, and then to frames, a few at a time.

No prompt grows with the number of frames, or with the story that came before.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, ValidationError

from theatergen.agents.briefing import RECALLED, Message, prompt
from theatergen.agents.screenwriter import InvalidReplyError
from theatergen.book import cues
from theatergen.book.directing import apply_cues
from theatergen.book.labels import labels, likely_away
from theatergen.book.model import Book, Character, Frozen, Size, Stage
from theatergen.book.storyboard import Framing, Sketch, framed, varied
from theatergen.book.syntax import read_json, without_thinking
from theatergen.errors import BookError, LLMError, explain
from theatergen.memory.cache import digest

AT_ONCE = 6  # frames in one answer
MOST_DRAFTS = 3
SHORT_PREMISE = 3_000  # characters; of a longer one, each answer sees only its own passage
SYNOPSIS_PAGES, SYNOPSIS_CAPTION = 16, 200
CAPABLE = "Give a capable one with `--llm`, such as openai:MODEL, or write the frames yourself, one to a line."

Writer = Callable[[list[Message], dict[str, Any]], str]  # from a chat and a JSON schema to the answer
Recall = Callable[[str, Callable[[], str]], str]  # what was once made under a key, or else what is made now
Settle = Callable[[str, Stage], Sketch]  # the validators: from a caption and a stage, or BookError
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=600)]


class Part(Frozen):
    name: Annotated[Words, StringConstraints(max_length=100)]
    look: Words
    size: Size = "medium"


class Outline(Frozen):
    style: Annotated[str, Field(max_length=200)] = ""
    cast: Annotated[list[Part], Field(max_length=12)]
    plot: Annotated[list[Words], Field(min_length=1, max_length=24)]


class Appearance(Frozen):
    who: Words
    action: Words
    where: Literal["", "left", "right", "above", "below", "beside", "on", "in", "behind", "holding", "wearing"] = ""
    of: str = ""


class Moment(Frozen):
    caption: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
    scene: Words
    shot: Framing
    characters: Annotated[list[Appearance], Field(max_length=12)]


class Moments(Frozen):
    frames: list[Moment]


def synopsis(captions: Sequence[str]) -> list[str]:
    """The newest pages, and a spread of the earlier ones from the first on."""
    half = SYNOPSIS_PAGES // 2
    early, late = captions[:-half], captions[-half:]
    spread = [early[place] for place in sorted({k * len(early) // half for k in range(half)})] if early else []
    return [caption[:SYNOPSIS_CAPTION] for caption in (*spread, *late)]


@dataclass(frozen=True)
class Playwright:
    writer: Callable[[], Writer]  # called only if there is something to ask
    recall: Recall
    settle: Settle
    stage: Stage  # that the board goes on from
    so_far: Sequence[str]  # a synopsis

    def write(self, premise: str, frames: int) -> Iterator[Sketch]:
        known = self._known(premise)
        brief = {"premise": premise, "pictures": frames, "story_so_far": self.so_far, "known": list(known.values())}
        outline = self._ask("outline", brief, Outline.model_json_schema(), _read_outline)
        stage, troupe = self._cast(outline, known)
        told: list[Moment] = []
        for start in range(0, frames, AT_ONCE):
            end = min(start + AT_ONCE, frames)
            brief = {
                "premise": premise if len(premise) <= SHORT_PREMISE else _stretch(premise, start, end, frames),
                "cast": troupe,
                "plot": outline.plot,
                "now": _stretch(outline.plot, start, end, frames),
                "frames_before": [moment.model_dump(exclude_defaults=True) for moment in told[-2:]],
                "write": f"{end - start} frames: {start + 1} to {end} of {frames}",
            }
            for moment, sketch in self._frames(brief, stage, told, end - start):
                told.append(moment)
                yield sketch

    def _known(self, premise: str) -> dict[int, dict[str, str]]:
        """Those on stage, and the few others whom the premise may mean."""
        cast, label = self.stage.cast, labels(self.stage.cast)
        ids = [*self.stage.book.ids, *likely_away(self.stage, premise)]
        return {id: {"name": cast[id].name or label[id], "look": cast[id].look[:RECALLED]} for id in ids}

    def _cast(self, outline: Outline, known: dict[int, dict[str, str]]) -> tuple[Stage, list[dict[str, str]]]:
        """An empty stage with the newcomers in its cast, and everyone whom the frames may name."""
        cast, troupe, before = dict(self.stage.cast), dict(known), self.stage.book
        ids = {called.casefold(): id for id, label in labels(cast).items() for called in (label, cast[id].name)}
        for part in outline.cast:
            if (id := ids.get(part.name.casefold())) is None:
                id = max(cast, default=0) + 1
                cast[id] = Character(id=id, name=part.name, look=part.look, size=part.size)
            troupe[id] = {"name": part.name, "look": cast[id].look[:RECALLED]}
        # An episode keeps the story's style, since another would have every reference drawn anew.
        style = before.style if before.style or any(c.reference for c in cast.values()) else outline.style
        return Stage(book=Book(size=before.size, style=style), cast=cast), list(troupe.values())

    def _frames(
        self, brief: dict[str, Any], stage: Stage, told: Sequence[Moment], count: int
    ) -> list[tuple[Moment, Sketch]]:
        def read(answer: Any) -> list[tuple[Moment, Sketch]]:
            moments = Moments.model_validate(answer).frames
            if len(moments) != count:
                raise BookError(f"It has {len(moments)} frames, and {count} were asked for.")
            shots, frames = [moment.shot for moment in told[-2:]], []
            for number, moment in enumerate(moments, len(told)):
                shots.append(varied(moment.shot, shots))
                moment = moment.model_copy(update={"shot": shots[-1]})
                try:
                    frames.append((moment, self.settle(moment.caption, _blocked(moment, stage, number))))
                except BookError as error:
                    raise BookError(f"Frame {number + 1}: {error}") from None
            return frames

        schema = Moments.model_json_schema()
        schema["properties"]["frames"] |= {"minItems": count, "maxItems": count}
        if names := [part["name"] for part in brief["cast"]]:
            schema["$defs"]["Appearance"]["properties"]["who"] = {"enum": names}
        return self._ask("frames", brief, schema, read)

    def _ask[T](self, task: str, brief: dict[str, Any], schema: dict[str, Any], read: Callable[[Any], T]) -> T:
        """An answer that could be used is kept, and never asked for again."""
        situation = json.dumps({key: value for key, value in brief.items() if value}, ensure_ascii=False)
        chat = [{"role": "system", "content": prompt(task)}, {"role": "user", "content": situation}]
        return read(json.loads(self.recall(digest(chat), lambda: self._usable(chat, schema, read))))

    def _usable(self, chat: list[Message], schema: dict[str, Any], read: Callable[[Any], object]) -> str:
        write, reply, reason = self.writer(), "", ""
        for _ in range(MOST_DRAFTS):
            try:
                read(answer := read_json(reply := write(chat, schema)))
                return json.dumps(answer)
            except InvalidReplyError as error:
                reply, reason = error.rejection.reply, error.rejection.reason
            except ValidationError as error:
                reason = f"{explain(error)}."
            except BookError as error:
                reason = str(error)
            chat = [
                *chat[:2],
                {"role": "assistant", "content": without_thinking(reply)[:8000].strip() or "(nothing)"},
                {"role": "user", "content": f"That cannot be used: {reason} Give the whole answer again."},
            ]
        raise LLMError(
            f"The language model cannot plan this storyboard: it gave no usable answer in {MOST_DRAFTS} tries. "
            f"The last: {reason} {CAPABLE}"
        )


def _read_outline(answer: Any) -> Outline:
    outline = Outline.model_validate(answer)
    if len({part.name.casefold() for part in outline.cast}) < len(outline.cast):
        raise BookError("Two of the cast have the same name.")
    return outline


def _blocked(moment: Moment, stage: Stage, number: int) -> Stage:
    """A moment is played as cues on an empty stage, so it is laid out as any turn is."""
    ids = {c.name.casefold(): id for id, c in stage.cast.items() if c.name}
    label = labels(stage.cast)

    def called(who: str) -> str:
        if who.casefold() in ids:
            return label[ids[who.casefold()]]
        if who.casefold() in label.values():
            return who
        raise BookError(f"{who!r} is not a name from the cast. Leave them out, or put them in the scene.")

    seen = moment.characters
    if len({called(one.who) for one in seen}) < len(seen):
        raise BookError("Someone is in it twice.")
    direction: list[cues.Cue] = [cues.Scenery(cue="scene", text=moment.scene)]
    direction += [cues.Action(who=called(one.who), action=one.action) for one in seen]
    direction += [
        cues.Place(who=called(one.who), where=one.where, of=(called(one.of),))
        for one in seen
        if one.where and one.of.casefold() in {other.who.casefold() for other in seen if other is not one}
    ]
    staged = apply_cues(stage, direction)
    return staged.model_copy(update={"book": framed(staged.book, moment.shot, number)})


def _stretch[T](whole: Sequence[T], start: int, end: int, frames: int) -> Sequence[T]:
    """The share of `whole` that some of the frames tell."""
    return whole[start * len(whole) // frames : -(-end * len(whole) // frames)]
