"""Performance (TheaterGen, section 3.3): draw the frame, held to the composite by its lines and latents."""

from PIL import Image

from theatergen.book.model import Book
from theatergen.memory.cache import Cache, derive_seed, digest
from theatergen.memory.picture import Picture
from theatergen.renderers.composite import Composite, compose, grown
from theatergen.renderers.job import Job, Progress, Rehearsed, Report
from theatergen.tools.draw import Drawing, Guide, Hint, Region
from theatergen.tools.toolbox import Toolbox

CELL = 8  # pixels to a latent cell
GRID = 32  # picture sides that every UNet and annotator takes


def frame_size(book: Book, side: int) -> tuple[int, int]:
    """The book's shape, with about as many pixels as the model was trained on."""
    width, height = book.size
    scale = min(side / (width * height) ** 0.5, 2 * side / max(width, height))
    return max(2, round(width * scale / GRID)) * GRID, max(2, round(height * scale / GRID)) * GRID


class Performance:
    def __init__(self, tools: Toolbox, cache: Cache, job: Job, report: Report) -> None:
        self._tools, self._cache, self._job, self._report = tools, cache, job, report
        self._models, self._images, self._book = tools.models, cache.images, job.book
        self._size = frame_size(job.book, tools.models.frame_side)
        wording = self._models.wording
        self._scenery = wording.scenery.format(job.book.background or "a plain background")
        self._style = job.book.style and wording.style.format(job.book.style)
        self._negative = [job.book.negative, wording.frame_negative]

    def run(self, rehearsed: Rehearsed) -> Picture:
        backdrop = self._backdrop() if self._models.recipe.backdrop else None
        if backdrop and not any(rehearsed.cutouts):
            image = backdrop
        else:
            canvas = self._images.get(backdrop) if backdrop else Image.new("RGB", self._size)
            cutouts = [self._images.get(key) if key else None for key in rehearsed.cutouts]
            image = self._draw(self.drawing(compose(self._book, cutouts, canvas)), "the frame")
        return Picture(
            image=image,
            backdrop=backdrop,
            cutouts=rehearsed.cutouts,
            models=self._models.name,
            fingerprint=self._models.fingerprint,
            notes=rehearsed.notes,
        )

    def drawing(self, composite: Composite) -> Drawing:
        models, job = self._models, self._job
        recipe = models.recipe
        figures = {
            place: models.wording.figure.format(job.book.characters[place].prompt) for place in sorted(composite.parts)
        }
        # Character words outside their masks are what draws stray copies.
        regions = [
            Region([figure, self._scenery, self._style], grown(composite.parts[place], CELL // 2))
            for place, figure in figures.items()
        ]
        # On a backdrop the surroundings are right too, so the cells that an edge crosses can be held.
        mask = grown(composite.mask, CELL) if recipe.backdrop else composite.mask
        return Drawing(
            prompt=[self._scenery, *([] if recipe.regional else figures.values()), self._style],
            regions=regions if recipe.regional else (),
            negative=self._negative,
            size=self._size,
            # On a backdrop the noise never changes, so an unchanged book gives an unchanged frame.
            seed=derive_seed(job.seed, "frame", *((0, 0) if recipe.backdrop else (job.attempt, job.turn))),
            sampling=models.frames,
            lines=Hint(self._tools.line_finder.lines(composite.image), recipe.control_scale),
            guide=Guide(composite.image, mask, recipe.release, recipe.strength),
        )

    def _backdrop(self) -> str:
        """The empty scene, drawn once, so that the place stays the same from turn to turn."""
        if earlier := self._job.earlier(self._models.fingerprint):
            book, picture = earlier
            if picture.backdrop and book.with_characters([]) == self._book.with_characters([]):
                return picture.backdrop
        seed = derive_seed(self._job.seed, "backdrop", self._job.attempt)
        prompt = [self._scenery, self._style]
        key = digest(self._models.fingerprint, "backdrop", prompt, self._negative, self._size, seed)
        if kept := self._cache.get(key):
            return str(kept["image"])
        sampling = self._models.backdrops or self._models.frames
        image = self._draw(Drawing(prompt, self._size, seed, sampling, self._negative), "the backdrop")
        self._cache.put(key, image)
        return image

    def _draw(self, drawing: Drawing, subject: str) -> str:
        image = self._tools.painter.draw(drawing, lambda *steps: self._report(Progress("performance", subject, *steps)))
        return self._images.put(image)
