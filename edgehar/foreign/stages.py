"""Stages that only models from elsewhere need."""

import math
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from edgehar.ir.classifier import SCORE_LIMIT
from edgehar.ir.expr import require
from edgehar.ir.interpreter import Array
from edgehar.ir.stages import Stage
from edgehar.ir.tables import INT32_MAX, Range
from edgehar.ir.trees import Trees


class KeyedTrees(Trees):
    """Trees on the keys of floats, which take all 32 bits."""

    input_limit: ClassVar[int] = INT32_MAX
    sum_limit: ClassVar[int] = SCORE_LIMIT


class Clamp(Stage):
    kind: Literal["clamp"] = "clamp"
    limit: int = Field(ge=1, lt=SCORE_LIMIT)

    def ranges(self, inputs: list[Range]) -> list[Range]:
        return [(-self.limit, self.limit)] * len(inputs)

    def apply(self, rows: Array) -> Array:
        held: Array = np.clip(rows, -self.limit, self.limit)
        return held


class Votes(Stage):
    """One against one. Each pair of classes has an input: above zero votes for the first, else the second."""

    kind: Literal["votes"] = "votes"

    @staticmethod
    def classes(pairs: int) -> int:
        return (1 + math.isqrt(1 + 8 * pairs)) // 2

    @staticmethod
    def tally(pairs: int) -> tuple[Array, Array]:
        """The votes are `wins @ weights + bias`."""
        one_hot = np.eye(Votes.classes(pairs), dtype=np.int64)
        first, second = (one_hot[members] for members in np.triu_indices(len(one_hot), 1))
        return first - second, second.sum(axis=0)

    def ranges(self, inputs: list[Range]) -> list[Range]:
        classes = self.classes(len(inputs))
        require(math.comb(classes, 2) == len(inputs), "Votes need an input for each pair of classes.")
        return [(0, classes - 1)] * classes

    def apply(self, rows: Array) -> Array:
        weights, bias = self.tally(rows.shape[1])
        votes: Array = (rows > 0) @ weights + bias
        return votes
