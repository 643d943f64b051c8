"""The labels by which a Screenwriter names characters: "dog", then "dog2"."""

from collections import Counter

from theatergen.book.model import Cast, Stage
from theatergen.book.phrases import kind, stems

MOST_AWAY = 12


def labels(cast: Cast) -> dict[int, str]:
    seen: Counter[str] = Counter()
    named = {}
    for id in sorted(cast):
        noun = kind(cast[id].look)
        seen[noun] += 1
        named[id] = noun if seen[noun] == 1 else f"{noun}{seen[noun]}"
    return named


def likely_away(stage: Stage, text: str, most: int = MOST_AWAY) -> list[int]:
    """The few off stage whom `text` may mean, so that a prompt does not grow with the cast."""
    said, here = stems(text), set(stage.book.ids)
    away = {id: stems(f"{c.look} {c.name}") for id, c in stage.cast.items() if id not in here}
    bearers = Counter(word for known in away.values() for word in known & said)

    def likelihood(id: int) -> tuple[bool, float, int]:
        return id in stage.focus, sum(1 / bearers[word] for word in away[id] & said), id

    ranked = sorted(away, key=likelihood, reverse=True)
    best_match = sorted(away, key=lambda id: likelihood(id)[1:], reverse=True)[: most // 2]
    return sorted(list(dict.fromkeys([*best_match, *ranked]))[:most])
