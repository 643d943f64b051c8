"""Estimates with 95% intervals. The dialogue is the unit, because its turns are not independent."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from statistics import NormalDist, fmean, stdev
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from theatergen.evaluation.judges import Vectors
from theatergen.evaluation.results import Estimate, Sides

GROUPS = 8  # of dialogues, each left out in turn; every one costs an eigendecomposition
Matrix = NDArray[np.float64]


def mean(values: Sequence[float], most: float = math.inf) -> Estimate:
    """With Student's interval."""
    centre, count = fmean(values), len(values)
    if count < 2:
        return Estimate(centre, None, count)
    reach = stdtrit(count - 1, 0.975) * stdev(values) / math.sqrt(count)
    return Estimate(centre, (max(0, centre - reach), min(most, centre + reach)), count)


def accuracy(percentages: Sequence[float]) -> Estimate:
    """With Wilson's interval, which does not shrink to nothing at 0% and 100%."""
    share, count = fmean(percentages) / 100, len(percentages)
    prior = NormalDist().inv_cdf(0.975) ** 2 / count
    reach = math.sqrt(prior * share * (1 - share) + prior**2 / 4)
    low, high = (100 * (share + prior / 2 + sign * reach) / (1 + prior) for sign in (-1, 1))
    return Estimate(100 * share, (max(0, low), min(100, high)), count)


def frechet(sides: Sides) -> float:
    return _distance(_moments([sides], _basis([sides])))


def pooled_frechet(read: Callable[[], Iterable[Sides]]) -> Estimate | None:
    """Over all dialogues, which are read as often as needed and never held. The interval is a grouped jackknife."""
    sizes = np.array([[len(side) for side in sides] for sides in read()]).reshape(-1, 2)
    if sizes.sum(0).min() < 2:
        return None
    basis, count = _basis(read()), len(sizes)
    total = _moments(read(), basis)
    value = _distance(total)
    if count < 2 * GROUPS or any((sizes.sum(0) - sizes[k::GROUPS].sum(0)).min() < 2 for k in range(GROUPS)):
        return Estimate(value, None, count)
    without = [_distance(total - _moments(islice(read(), k, None, GROUPS), basis)) for k in range(GROUPS)]
    reach = float(stdtrit(GROUPS - 1, 0.975) * np.std(without) * math.sqrt(GROUPS - 1))
    return Estimate(value, (max(0, value - reach), value + reach), count)


def _basis(dialogues: Iterable[Sides]) -> Matrix | None:
    """Of the space that the samples span, if they are fewer than their width. The distance is the same there."""
    rows: list[Vectors] = []
    for sides in dialogues:
        rows += [row for side in sides for row in side]
        if rows and len(rows) >= len(rows[0]):
            return None
    return np.linalg.qr(np.array(rows, np.float64).T)[0]


def _moments(dialogues: Iterable[Sides], basis: Matrix | None) -> Matrix:
    """For each side, the sum of the outer products of [1, features], which holds the count, sums and squares."""
    total: Any = 0
    for batch in _batches(iter(dialogues)):
        sides = [np.concatenate(side, dtype=np.float64) for side in zip(*batch, strict=True)]
        sides = [np.insert(side if basis is None else side @ basis, 0, 1, axis=1) for side in sides]
        total += np.stack([side.T @ side for side in sides])
    return np.asarray(total)


def _batches(dialogues: Iterator[Sides]) -> Iterator[list[Sides]]:
    while batch := list(islice(dialogues, 256)):
        yield batch


def _distance(moments: Matrix) -> float:
    from torch_fidelity.metric_fid import KEY_METRIC_FID, fid_statistics_to_metric  # it loads torch

    sides = []
    for side in moments:
        count, centre = side[0, 0], side[0, 1:] / side[0, 0]
        sides.append({"mu": centre, "sigma": (side[1:, 1:] - count * np.outer(centre, centre)) / (count - 1)})
    return max(0.0, float(fid_statistics_to_metric(*sides, verbose=False)[KEY_METRIC_FID]))
