"""The signal that an export's self-test makes for itself, and the checksum that it must arrive at."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from edgehar.ir.interpreter import Array
from edgehar.pipeline import Decisions, Pipeline

DECISIONS = 4
MASK = 2**32 - 1


@dataclass(frozen=True)
class SelfTest:
    """Noise from a linear congruential generator: at full scale first, and quieter after each decision."""

    MULTIPLIER: ClassVar[int] = 1664525
    INCREMENT: ClassVar[int] = 1013904223
    QUIETER: ClassVar[int] = 3  # bits

    samples: int
    checksum: int

    @classmethod
    def of(cls, pipeline: Pipeline, run: Callable[[NDArray[np.int16]], Decisions]) -> "SelfTest":
        length, channels = pipeline.window + (DECISIONS - 1) * pipeline.hop, pipeline.featurizer.channels
        powers = np.cumprod(np.full(length * channels, cls.MULTIPLIER, np.uint32), dtype=np.uint32)
        random: Array = powers + np.uint32(cls.INCREMENT) * (
            np.cumsum(powers, dtype=np.uint32) - powers + np.uint32(1)
        )
        decided = np.maximum((np.arange(length) - pipeline.window) // pipeline.hop + 1, 0)
        noise = ((random >> 16).astype(np.int64) - 32768).reshape(length, channels)
        decisions = run((noise >> cls.QUIETER * decided[:, None]).astype(np.int16))
        exact = [decisions.scores + decisions.confidence] if decisions.scores.dtype.kind == "i" else []
        checksum = 0
        for value in np.column_stack([decisions.label, decisions.features, *exact]).ravel().tolist():
            checksum = (checksum * 31 + value) & MASK
        return cls(length, checksum)
