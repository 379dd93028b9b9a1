"""Recordings as they were read, in the data's own units and at its own times."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

UNLABELLED = -1


@dataclass(frozen=True)
class Recording:
    """One unbroken run of a person's sensors, keyed by subject and name."""

    subject: str  # empty when the data names no people
    name: str
    samples: NDArray[Any]  # time x channels
    labels: NDArray[np.int16]  # per sample: an index into Dataset.labels, or UNLABELLED
    times: NDArray[np.float64] | None = None  # seconds
    attributes: Mapping[str, str] = field(default_factory=dict)  # such as placement


@dataclass(frozen=True)
class Dataset:
    """Recordings that share their channels."""

    recordings: Sequence[Recording]
    channels: tuple[str, ...]
    labels: tuple[str, ...]
    units: tuple[str, ...]  # per channel; empty where undeclared
    rate_hz: float | None = None
    source: str = "the data"  # how messages name it


@dataclass(frozen=True)
class Stream:
    """A gapless stretch of a recording as a model sees it: int16, in its channel order, at its rate."""

    subject: str
    recording: str
    samples: NDArray[np.int16]  # time x channels
    labels: NDArray[np.int16]  # per sample: an index into Dataset.labels, or UNLABELLED
    offset: int = 0  # the row of the recording where this stretch starts
    times: NDArray[np.float64] | None = None  # seconds on the file's own clock
    attributes: Mapping[str, str] = field(default_factory=dict)
