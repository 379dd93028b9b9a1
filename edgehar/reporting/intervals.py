"""Intervals that resample whole people or recordings, since the windows of one are far from independent."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from edgehar.data.windows import Windows
from edgehar.ir.interpreter import Array
from edgehar.reporting.evidence import Evidence

DRAWS = 2000
FEWEST_UNITS = 3
MOST_UNITS = 2000


@dataclass(frozen=True, eq=False)
class Bootstrap:
    unit: str  # "people" or "recordings"
    members: Array  # per row, its unit
    draws: Array  # how often each draw takes each unit

    @staticmethod
    def of(subjects: Array, recordings: Array) -> Bootstrap | None:
        """From each row's person and recording. None where there are too few of either to resample."""
        for unit, keys in (("people", subjects), ("recordings", recordings)):
            # Pooling units beyond the most keeps the draws small, and leaves the variance as it is.
            members = np.unique(keys, return_inverse=True)[1] % MOST_UNITS
            if (count := int(members.max()) + 1) >= FEWEST_UNITS:
                draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), DRAWS)
                return Bootstrap(unit, members, draws.astype(float))
        return None

    @property
    def units(self) -> int:
        return int(self.draws.shape[1])

    def sums(self, values: Array) -> Array:
        """Draws x columns, from rows x columns."""
        own = np.column_stack([np.bincount(self.members, column) for column in values.T])
        totals: Array = self.draws @ own
        return totals

    def bounds(self, estimates: Array, level: float) -> Array:
        """Percentiles or Student's t, whichever reaches further: few units make percentiles too narrow."""
        low, high = np.nanquantile(estimates, [(1 - level) / 2, (1 + level) / 2], axis=0)
        errors = np.nanstd(estimates, axis=0) * np.sqrt(self.units / (self.units - 1))
        middle, reach = np.nanmean(estimates, axis=0), errors * stats.t.ppf((1 + level) / 2, self.units - 1)
        return np.array([np.minimum(low, middle - reach).clip(0), np.maximum(high, middle + reach)])


def widest(first: ArrayLike, second: ArrayLike) -> Array:
    ends = np.array([first, second])
    return np.array([ends[:, 0].min(), ends[:, 1].max()])


def share_interval(share: float, trials: float, level: float) -> tuple[float, float]:
    """Wilson's, which has a width even when every trial succeeds."""
    square = stats.norm.ppf((1 + level) / 2) ** 2 / trials
    half = np.sqrt(square * share * (1 - share) + square**2 / 4)
    return max(0, (share + square / 2 - half) / (1 + square)), min(
        1, (share + square / 2 + half) / (1 + square)
    )


def score_intervals(evidence: Evidence, bootstrap: Bootstrap, level: float) -> tuple[Array, Array]:
    """The ends for balanced accuracy, and a row of ends per class for recall (NaN for an absent one).

    Resampling cannot show mistakes that never happened, so no interval is narrower than counting allows.
    """
    score = evidence.score
    counts = score.confusion.sum(axis=1)
    present = np.flatnonzero(counts)
    own = np.equal.outer(evidence.truth, present)
    with np.errstate(invalid="ignore"):
        recalls = bootstrap.sums(own & (evidence.predicted == evidence.truth)[:, None]) / bootstrap.sums(own)
    ends = bootstrap.bounds(np.c_[np.nanmean(recalls, axis=1), recalls], level).T.clip(max=1)
    apart = (new_parts(evidence.windows) @ own).clip(1)
    shares = [score.balanced_accuracy, *score.recall[present]]
    for row, share, trials in zip(ends, shares, [len(apart) ** 2 / (1 / apart).sum(), *apart], strict=True):
        row[:] = widest(row, share_interval(share, trials, level))
    by_class = np.full((evidence.classes, 2), np.nan)
    by_class[present] = ends[1:]
    return ends[0], by_class


def new_parts(windows: Windows) -> Array:
    """Of each window, the share that the one before it does not cover."""
    steps = np.minimum(np.diff(windows.starts, prepend=0) / windows.length, 1)
    return np.where(np.diff(windows.stream, prepend=-1), 1, steps)


def deviation_intervals(values: Array, bootstrap: Bootstrap, level: float) -> Array:
    """A row of ends per column, for its sample standard deviation."""
    centred = values - values.mean(axis=0)
    count, total, squares = map(bootstrap.sums, (np.ones((len(values), 1)), centred, centred**2))
    return bootstrap.bounds(np.sqrt((squares - total**2 / count).clip(0) / (count - 1)), level).T
