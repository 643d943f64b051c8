"""From a chat's last message to the turn that it asks for."""

import re
from dataclasses import dataclass
from itertools import count

from theatergen import ConflictError, Frame, InputError, JobHandle, Story
from theatergen.book.cues import Return, Rewind
from theatergen.interfaces.http.files import photo

_NAME = r"(?P<name>[^\W\d_a-z][\w'’-]*(?: [^\W\d_a-z][\w'’-]*){0,3})"
_LOOK = r"(?i:an?|my|our|the) (?P<look>[^.,;:!?\n]{1,100}?)"
_INTRODUCTIONS = [
    re.compile(rf"(?i:this is|here is|here['’]s|meet|cast) {whom} *(?:[.;:!\n]+|$)")
    for whom in (rf"{_NAME}(?:,? {_LOOK})?", rf"{_LOOK}(?:,? (?:called |named |as )?{_NAME})?")
]


@dataclass(frozen=True)
class Order:
    """All that a retry needs, beside its words, to ask for the same turn. It is plain data."""

    parent: str | None  # a turn's id
    again: bool = False  # draw that turn again
    name: str = ""  # of who was cast from the message's photos
    look: str = ""
    skipped: int = 0  # characters of the words, which introduced them

    @property
    def preface(self) -> str:
        return self.name and f"{self.name} is in the cast, as {self.look}."

    def parent_in(self, story: Story) -> Frame | None:
        if not (found := story.turns([self.parent]) if self.parent else [None]):
            raise InputError("This chat's story was deleted. Start a new chat.")
        return found[0]

    def submit(self, story: Story, text: str, parent: Frame | None, id: str) -> JobHandle[Frame]:
        if self.again:
            return story.submit([Rewind(cue="retry")], id=id, parent=parent)
        if (rest := text[self.skipped :].strip()) or not self.name:
            return story.submit(rest, id=id, parent=parent)
        return story.submit([Return(who=self.name)], id=id, parent=parent, caption=text or f"{self.name} enters.")


def story_name(words: str, id: str) -> str:
    return " ".join([*re.findall(r"\w{1,20}", words[:200])[:6], f"({id[:8]})"])


def from_words(story: Story, parent: Frame | None, text: str) -> Order:
    """The same words in the same place would give the same pixels, so a regenerated message is a retry."""
    children = [id for id, before in story.tree().items() if before == parent.id] if parent else []
    twins = [frame for frame in story.turns(children) if frame.text == text and frame.drawn]
    return Order(twins[-1].id, again=True) if twins else Order(parent.id if parent else None)


def from_photos(story: Story, parent: Frame | None, text: str, files: list[bytes]) -> Order:
    """Cast them as one character, whom the first sentence may introduce. The rest is the turn."""
    found = next(filter(None, (pattern.match(text) for pattern in _INTRODUCTIONS)), None)
    name, look, skipped = (found["name"], found["look"], found.end()) if found else (None, None, 0)
    photos, look = list(map(photo, files)), f"{'an' if look[0] in 'aeiou' else 'a'} {look}" if look else ""
    if story.stored:  # even without a parent, if an earlier try was cut short
        story.goto(parent or 0)
    cast = story.cast
    taken = {member.name.casefold() for member in cast.values()}
    name = name or next(guest for k in count(1) if (guest := f"Guest {k}").casefold() not in taken)
    member = (cast.recast if name.casefold() in taken else cast.add)(name, *photos, look=look)
    if (joined := story.frame).parent != (parent.id if parent else None):
        raise ConflictError("Another turn moved the story while the picture was being cast. Send it again.")
    return Order(joined.id, name=member.name, look=member.look, skipped=skipped)
