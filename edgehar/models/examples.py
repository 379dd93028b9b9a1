"""What a model learns from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edgehar.ir.interpreter import Array


@dataclass(frozen=True)
class Examples:
    """Integer features to learn from. A fold may lack some of the classes."""

    features: Array
    labels: Array
    groups: Array  # the person, recording or block of each row
    classes: int
    seed: int

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def weights(self) -> Array:
        """Every class counts the same; the mean weight is 1."""
        counts = np.bincount(self.labels)
        weights: Array = len(self) / np.count_nonzero(counts) / counts[self.labels]
        return weights

    @property
    def one_hot(self) -> Array:
        return np.equal.outer(self.labels, np.arange(self.classes))

    def take(self, rows: Array) -> Examples:
        return replace(self, features=self.features[rows], labels=self.labels[rows], groups=self.groups[rows])

    def keeping(self, columns: Array) -> Examples:
        return replace(self, features=self.features[:, columns])

    def undersampled(self) -> Examples:
        """As many rows of every class as the rarest has."""
        counts = np.bincount(self.labels)
        return self.thinned(int(counts[counts > 0].min() * np.count_nonzero(counts)))

    def thinned(self, most: int) -> Examples:
        rows = thinned_rows(self.labels, most)
        return self if len(rows) == len(self) else self.take(rows)


def thinned_rows(labels: Array, most: int) -> Array:
    """About `most` rows, evenly spaced within each class, so rare classes keep all of theirs."""
    if len(labels) <= most:
        return np.arange(len(labels))
    members = sorted((np.flatnonzero(labels == label) for label in np.unique(labels)), key=len)
    kept = []
    for done, rows in enumerate(members):
        count = min(len(rows), max(1, most // (len(members) - done)))
        kept.append(rows[np.arange(count) * len(rows) // count])
        most -= count
    return np.sort(np.concatenate(kept))
