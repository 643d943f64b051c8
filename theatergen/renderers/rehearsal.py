"""Rehearsal (TheaterGen, section 3.2): draw each character alone, from its reference, and cut it out."""

from dataclasses import astuple, dataclass, replace
from functools import cached_property

from PIL import Image

from theatergen.book.model import Box, Cast, Character, Reference
from theatergen.book.phrases import changes_look, changes_outline, in_full
from theatergen.book.verdict import Fault, Kind
from theatergen.memory.cache import derive_seed, digest
from theatergen.renderers.composite import cut_out
from theatergen.renderers.job import Progress, Rehearsed
from theatergen.renderers.workshop import Sources, Workshop, sources
from theatergen.tools.adapter import Likeness
from theatergen.tools.detect import Detection
from theatergen.tools.draw import Drawing
from theatergen.tools.inspector import least_alike, lone_shape, resemblance, take_faults

ATTEMPTS = 3
MOST_LOOKALIKES = 8


@dataclass(frozen=True)
class Call:
    """All that shapes a take, apart from the models and the style."""

    prompt: str
    seed: int
    sources: Sources
    outline: str | None = None
    like: str | None = None  # the reference that it must resemble


@dataclass(frozen=True)
class Take:
    image: str
    box: Box
    seed: int
    faults: tuple[Kind, ...] = ()


class Rehearsal(Workshop):
    node = "rehearsal"

    @cached_property
    def _hopeless(self) -> set[Call]:
        return set()

    def run(self) -> Rehearsed:
        cast = dict(self._job.cast)
        takes: dict[tuple[int, str], Take | None] = {}
        cutouts = self._unchanged()
        notes, faults = list[str](), list[Fault]()
        for id, prompt in sorted({(entry.id, entry.prompt) for entry in self._book.characters} - cutouts.keys()):
            if not self._tools.detector.knows(prompt):
                notes.append(
                    f"The {self._models.name} models do not know what {prompt!r} looks like, so it is left out. "
                    "Use a real model set, such as sd15 or sdxl."
                )
                continue
            if not self._is_ready(cast[id]):
                cast[id] = self._with_reference(cast[id].undrawn(wholly=False), cast)
            take = takes[id, prompt] = self._perform(cast[id], prompt)
            faults += [Fault(kind=kind, subject=prompt, id=id) for kind in (take.faults if take else ("missing",))]
        cut = self._cut_out([take for take in takes.values() if take])
        cutouts |= {role: cut[take] for role, take in takes.items() if take}
        placed = tuple(cutouts.get((entry.id, entry.prompt)) for entry in self._book.characters)
        return Rehearsed(cast=cast, cutouts=placed, notes=tuple(notes), faults=tuple(faults))

    def _is_ready(self, character: Character) -> bool:
        return character.reference is not None and character.reference.style == self._book.style

    def _unchanged(self) -> dict[tuple[int, str], str]:
        """The cut-outs of the frame before, by id and prompt. They may come from a retry, which no key would find."""
        job, earlier = self._job, self._job.earlier(self._models.fingerprint)
        if not (earlier and self._recipe.reuse_takes):
            return {}
        return {
            (entry.id, entry.prompt): cutout
            for entry, cutout in zip(earlier.book.characters, earlier.picture.cutouts, strict=True)
            if cutout and entry.id not in job.again and self._is_ready(job.cast[entry.id])
        }

    def _with_reference(self, character: Character, cast: Cast) -> Character:
        """Equation 3. Another look or style starts from the first reference and its noise, so little else changes."""
        first, look, style = character.first_reference, character.look, self._book.style
        if first and (first.look, first.style) == (look, style):
            return character.model_copy(update={"reference": first})
        if first:
            outline = None if changes_outline(first.look, look) else first.image
            take = self._take(Call(look, self._seed(character, first.seed), sources(character), outline))
        else:
            take = self._audition(character, cast)
        if not take or take.faults:
            return character
        reference = Reference(image=take.image, look=look, style=style, seed=take.seed)
        return character.model_copy(update={"reference": reference, "first_reference": first or reference})

    def _audition(self, character: Character, cast: Cast) -> Take | None:
        """A first reference. Among lookalikes, it is the candidate least like any of them."""
        given = sources(character)
        alike = [c.reference.image for c in cast.values() if c.reference and not changes_look(c.look, character.look)]
        rivals = [] if given[0] else alike[-MOST_LOOKALIKES:]
        seeds = [self._first_seed(character, number) for number in range(self._recipe.auditions if rivals else 1)]
        candidates = [take for seed in seeds if (take := self._take(Call(character.look, seed, given)))]
        candidates = [take for take in candidates if not take.faults]
        if len(candidates) < 2:
            return next(iter(candidates), None)
        theirs, own = ([self._images.get(key) for key in keys] for keys in (rivals, [t.image for t in candidates]))
        return candidates[least_alike(self._tools.embedder, own, theirs)]

    def _perform(self, character: Character, prompt: str) -> Take | None:
        """Equation 2. A reference that already shows what is asked for is its own take."""
        job, prompt = self._job, in_full(prompt, character.look)
        if not (reference := character.reference):  # none was good enough, so the best take stands in for now
            return self._take(Call(prompt, self._first_seed(character, 0), sources(character)))
        seed = self._seed(character, reference.seed)
        rejected = character.id in job.again and reference == job.cast[character.id].reference
        if not self._recipe.reuse_takes:
            seed = derive_seed(seed, job.turn)
        elif not rejected and (own := self._kept(self._key("shows", reference.image, prompt))):
            return own
        return self._take(Call(prompt, seed, sources(character), like=reference.image))

    def _first_seed(self, character: Character, number: int) -> int:
        return derive_seed(self._job.seed, character.id, character.look, self._job.attempt, number)

    def _seed(self, character: Character, seed: int) -> int:
        return derive_seed(seed, "again", self._job.attempt) if character.id in self._job.again else seed

    def _take(self, call: Call) -> Take | None:
        """The first take with no fault, or else the one with the fewest. None if all are blank."""
        key = self._key("take", *astuple(call))
        if (kept := self._kept(key)) or call in self._hopeless:
            return kept
        tries: list[tuple[Image.Image, Box, int, tuple[Kind, ...]]] = []
        for attempt in range(ATTEMPTS):
            seed = derive_seed(call.seed, attempt) if attempt else call.seed
            image = self._draw_take(replace(call, seed=seed))
            if found := self._tools.detector.find(image, call.prompt):
                faults = self._faults(image, call, found)
                tries.append((image, found[0].box, seed, faults))
                if not faults:
                    break
            elif self._recipe.critic and (shape := lone_shape(image)):
                tries.append((image, shape, seed, ("unclear",)))
        if not tries:
            self._hopeless.add(call)
            return None
        image, box, seed, faults = min(tries, key=lambda tried: ("unclear" in tried[3], len(tried[3])))
        take = Take(self._images.put(image), box, seed, faults)
        for name in (key, self._key("shows", take.image, call.prompt)):
            self._cache.put(name, take.image, box=box, seed=seed, faults=faults)
        return take

    def _faults(self, image: Image.Image, call: Call, found: list[Detection]) -> tuple[Kind, ...]:
        if not self._recipe.critic:
            return ()
        faults = take_faults(image, call.prompt, found)
        if (
            call.like
            and resemblance(self._tools.embedder, image, self._images.get(call.like)) < self._recipe.least_likeness
        ):
            faults.append("identity")
        return tuple(faults)

    def _kept(self, key: str) -> Take | None:
        kept = self._cache.get(key)
        return Take(kept["image"], Box(*kept["box"]), kept["seed"], tuple(kept["faults"])) if kept else None

    def _draw_take(self, call: Call) -> Image.Image:
        size, recipe = (self._models.take_side,) * 2, self._recipe
        drawing = Drawing(
            prompt=[self._wording.take.format(call.prompt), self._style],
            negative=[self._wording.take_negative],
            size=size,
            seed=call.seed,
            sampling=self._models.takes,
            likenesses=[self._likeness(call.sources)] if call.sources[0] else (),
            lines=self._outline(call.outline, size),
        )
        if not drawing.likenesses and recipe.variation:
            typical = self._draw(drawing, f"a sketch of {call.prompt}")
            drawing = replace(drawing, likenesses=[Likeness([typical], recipe.adapter_scale, noise=recipe.variation)])
        return self._draw(drawing, call.prompt)

    def _cut_out(self, takes: list[Take]) -> dict[Take, str]:
        keys = {take: self._key("cutout", take.image, take.box) for take in takes}
        cutouts = {take: kept["image"] for take, key in keys.items() if (kept := self._cache.get(key))}
        if uncut := {take: self._images.get(take.image) for take in keys if take not in cutouts}:
            self._report(Progress("rehearsal", "cutting out"))
            masks = self._tools.segmenter.masks([(image, take.box) for take, image in uncut.items()])
            for (take, image), mask in zip(uncut.items(), masks, strict=True):
                cutouts[take] = self._images.put(cut_out(image, mask, take.box))
                self._cache.put(keys[take], cutouts[take])
        return cutouts

    def _key(self, *parts: object) -> str:
        return digest(self._models.fingerprint, self._book.style, *parts)
