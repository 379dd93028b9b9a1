"""What a model family is, and the registry that enrols one in training, search and the parity tests."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import ValidationError

from edgehar.errors import InputError
from edgehar.ir.classifier import Classifier
from edgehar.ir.interpreter import Array
from edgehar.ir.tables import Record

if TYPE_CHECKING:
    from optuna import Trial

FAMILIES: dict[str, type[Family]] = {}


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


class Family(Record):
    """A subclass with a `name` is registered. Its fields are the settings that `--set` changes."""

    name: ClassVar[str]

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if "name" in vars(cls):
            FAMILIES[cls.name] = cls

    @abstractmethod
    def fit(self, examples: Examples) -> Classifier: ...

    @classmethod
    def suggest(cls, trial: Trial) -> dict[str, Any]:
        """Settings for one trial of a search."""
        return {}


def find_family(name: str) -> type[Family]:
    if name.lower() not in FAMILIES:
        raise InputError(f"There is no model {name!r}. Choose from: auto, {', '.join(sorted(FAMILIES))}.")
    return FAMILIES[name.lower()]


def configure(name: str, settings: Mapping[str, object]) -> Family:
    family = find_family(name)
    try:
        return family.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]
        known = ", ".join(f"{key}={field.default}" for key, field in family.model_fields.items())
        problem = "no such setting" if first["type"] == "extra_forbidden" else first["msg"].lower()
        raise InputError(
            f"Cannot set {first['loc'][0]} of {name}: {problem}. Its settings: {known}."
        ) from error
