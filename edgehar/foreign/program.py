"""What a compiled model computes: any layers in floating point, an entry to integers, then integer stages."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from edgehar.foreign.entries import AnyEntry, Fixed, Keys, Margins
from edgehar.foreign.layers import AnyLayer
from edgehar.foreign.stages import Clamp, KeyedTrees, Votes
from edgehar.ir.classifier import ROWS_AT_ONCE, Confidence, stage_ranges
from edgehar.ir.expr import require
from edgehar.ir.interpreter import Array
from edgehar.ir.stages import Affine, Distances, Kernel
from edgehar.ir.tables import Range, Record

AnyStage = Annotated[KeyedTrees | Affine | Kernel | Distances | Clamp | Votes, Field(discriminator="kind")]
NO_CLASS = -1


@dataclass(frozen=True)
class Answers:
    """A row for each row of features. Where the label is NO_CLASS, the rest is zero."""

    label: Array
    scores: Array
    confidence: Array  # Q15


class Program(Record):
    layers: tuple[AnyLayer, ...] = Field((), max_length=4)
    entry: AnyEntry
    stages: tuple[AnyStage, ...] = Field((), max_length=8)
    confidence: Confidence
    finite_only: bool = True  # NaN and infinity give NO_CLASS, as the library gives no answer for them

    @property
    def trees(self) -> KeyedTrees | None:
        return self.stages[0] if self.stages and isinstance(self.stages[0], KeyedTrees) else None

    def widths(self, features: int) -> list[int]:
        """How many values enter each layer, and then the entry."""
        widths = [features]
        for layer in self.layers:
            widths.append(layer.outputs(widths[-1]))
        return widths

    def ranges(self, features: int) -> list[list[Range]]:
        """Of the entry's outputs, then of each stage's. Refuses a program that could overflow."""
        kinds = [stage.kind for stage in self.stages]
        if isinstance(self.entry, Keys):
            sound = kinds in (["trees"], ["votes"])
        elif isinstance(self.entry, Fixed):
            sound = bool(kinds) and "trees" not in kinds and not self.layers
        else:
            sound = isinstance(self.entry, Margins) and bool(self.layers) and not kinds
        require(sound, "The stages do not match their entry.")
        return stage_ranges(self.stages, self.entry.ranges(self.widths(features)[-1]))

    def run(self, features: Array) -> Answers:
        """`features` are float32."""
        step = ROWS_AT_ONCE if self.trees else ROWS_AT_ONCE // 16  # a kernel may have thousands of outputs
        parts = range(0, max(len(features), 1), step)
        scores = np.concatenate([self._scores(features[first : first + step]) for first in parts])
        refused = np.reshape(~np.isfinite(features).all(axis=1) & self.finite_only, (-1, 1))
        return Answers(
            np.where(refused[:, 0], NO_CLASS, scores.argmax(axis=1)),
            np.where(refused, 0, scores),
            np.where(refused, 0, self.confidence.apply(scores)),
        )

    def _scores(self, rows: Array) -> Array:
        with np.errstate(all="ignore"):  # NaN and infinity are inputs like any other
            for step in (*self.layers, self.entry, *self.stages):
                rows = step.apply(rows)
        return rows.astype(np.int32)
