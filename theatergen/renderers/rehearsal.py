"""Rehearsal (TheaterGen, section 3.2): draw each character alone, from its reference, and cut it out."""

from dataclasses import dataclass, replace

from PIL import Image

from theatergen.book.model import Box, Cast, Character
from theatergen.book.phrases import changes_look
from theatergen.memory.cache import Cache, derive_seed, digest
from theatergen.renderers.composite import cut_out
from theatergen.renderers.job import Job, Progress, Rehearsed, Report
from theatergen.tools.draw import Drawing, Hint
from theatergen.tools.toolbox import Toolbox

ATTEMPTS = 3
MOST_LOOKALIKES = 8


@dataclass(frozen=True)
class Take:
    image: str
    box: Box
    seed: int


class Rehearsal:
    def __init__(self, tools: Toolbox, cache: Cache, job: Job, report: Report) -> None:
        self._tools, self._cache, self._job, self._report = tools, cache, job, report
        self._models, self._images = tools.models, cache.images

    def run(self) -> Rehearsed:
        cast = dict(self._job.cast)
        takes: dict[tuple[int, str], Take | None] = {}
        cutouts = self._unchanged()
        notes = []
        for id, prompt in sorted({(entry.id, entry.prompt) for entry in self._job.book.characters} - cutouts.keys()):
            if not self._tools.detector.knows(prompt):
                notes.append(
                    f"The {self._models.name} models do not know what {prompt!r} looks like, so it is left out. "
                    "Use a real model set, such as sd15 or sdxl."
                )
                continue
            if not cast[id].reference:
                cast[id] = self._with_reference(cast[id], cast)
            takes[id, prompt] = self._perform(cast[id], prompt) if cast[id].reference else None
            if not takes[id, prompt]:
                notes.append(
                    f"{prompt!r} was not found in {ATTEMPTS} takes, so it is left out. Try again, or reword it."
                )
        cut = self._cut_out([take for take in takes.values() if take])
        cutouts |= {role: cut[take] for role, take in takes.items() if take}
        placed = tuple(cutouts.get((entry.id, entry.prompt)) for entry in self._job.book.characters)
        return Rehearsed(cast=cast, cutouts=placed, notes=tuple(notes))

    def _unchanged(self) -> dict[tuple[int, str], str]:
        """The cut-outs of the frame before, by id and prompt. They may come from a retry, which no key would find."""
        earlier = self._job.earlier(self._models.fingerprint)
        if not (earlier and self._models.recipe.reuse_takes):
            return {}
        entries = zip(earlier[0].characters, earlier[1].cutouts, strict=True)
        return {(e.id, e.prompt): cutout for e, cutout in entries if cutout and self._job.cast[e.id].reference}

    def _with_reference(self, character: Character, cast: Cast) -> Character:
        """Equation 3. A changed look starts from the first reference and its noise, so little else changes."""
        origin = character.first_reference
        if origin and character.seed is not None:
            take = self._take(character.look, self._seed(character.seed), origin)
        else:
            take = self._audition(character, cast)
        if not take:
            return character
        return character.model_copy(
            update={"reference": take.image, "first_reference": origin or take.image, "seed": take.seed}
        )

    def _audition(self, character: Character, cast: Cast) -> Take | None:
        """A first reference. Among lookalikes, it is the candidate least like any of them."""
        alike = [c.reference for c in cast.values() if c.reference and not changes_look(c.look, character.look)]
        rivals = [self._images.get(key) for key in alike[-MOST_LOOKALIKES:]]
        job = self._job
        seeds = [
            derive_seed(job.seed, character.id, character.look, job.attempt, number)
            for number in range(self._models.recipe.auditions if rivals else 1)
        ]
        candidates = [take for seed in seeds if (take := self._take(character.look, seed, None))]

        def distance(take: Take) -> float:
            image = self._images.get(take.image)
            return min((self._tools.embedder.distance(image, rival) for rival in rivals), default=0)

        return max(candidates, key=distance, default=None)

    def _perform(self, character: Character, prompt: str) -> Take | None:
        """Equation 2. A reference that already shows what is asked for is its own take."""
        recipe = self._models.recipe
        if recipe.reuse_takes and (own := self._kept(self._key("shows", character.reference, prompt))):
            return own
        seed = self._seed(character.seed or 0)
        return self._take(
            prompt, seed if recipe.reuse_takes else derive_seed(seed, self._job.turn), character.reference
        )

    def _seed(self, seed: int) -> int:
        return derive_seed(seed, "again", self._job.attempt) if self._job.attempt else seed

    def _take(self, prompt: str, seed: int, reference: str | None) -> Take | None:
        key = self._key("take", reference, prompt, seed)
        if kept := self._kept(key):
            return kept
        for attempt in range(ATTEMPTS):
            tried = derive_seed(seed, attempt) if attempt else seed
            image = self._draw(prompt, tried, reference)
            if found := self._tools.detector.find(image, prompt):
                take = Take(self._images.put(image), found[0].box, tried)
                for name in (key, self._key("shows", take.image, prompt)):
                    self._cache.put(name, take.image, box=take.box, seed=take.seed)
                return take
        return None

    def _kept(self, key: str) -> Take | None:
        kept = self._cache.get(key)
        return Take(kept["image"], Box(*kept["box"]), kept["seed"]) if kept else None

    def _draw(self, prompt: str, seed: int, reference: str | None) -> Image.Image:
        models, style = self._models, self._job.book.style
        drawing = Drawing(
            prompt=[models.wording.take.format(prompt), style and models.wording.style.format(style)],
            negative=[models.wording.take_negative],
            size=(models.take_side, models.take_side),
            seed=seed,
            sampling=models.takes,
            reference=Hint(self._images.get(reference), models.recipe.adapter_scale) if reference else None,
        )
        if not reference and models.recipe.variation:
            typical = Hint(self._tools.painter.draw(drawing), models.recipe.adapter_scale, models.recipe.variation)
            drawing = replace(drawing, reference=typical)
        return self._tools.painter.draw(drawing, lambda *steps: self._report(Progress("rehearsal", prompt, *steps)))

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
        return digest(self._models.fingerprint, self._job.book.style, *parts)
