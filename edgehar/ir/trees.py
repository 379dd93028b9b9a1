"""A tree ensemble without pointers.

Nodes and leaves are both in preorder, and a node stores only how many leaves lie to its left. That finds both
children: the left is the next node, and the right is that many nodes on.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from edgehar.ir.expr import require
from edgehar.ir.featurizer import FEATURE_LIMIT
from edgehar.ir.interpreter import Array
from edgehar.ir.stages import Stage
from edgehar.ir.tables import IntRows, Ints, Range


@dataclass(frozen=True)
class Linked:
    """One tree with its children written out. A child is a node's number, or ~leaf; both count from 0."""

    nodes: slice
    leaves: slice
    output: int  # the first output that its leaves add to
    left: Array
    right: Array

    @property
    def root(self) -> int:
        return 0 if len(self.left) else ~0


class Trees(Stage):
    """Each output is its bias plus the leaves reached. A row goes left when its input <= the threshold.

    The trees take `turns` at the last outputs: boosting has a leaf of one value and a turn per class, and a
    forest has a value per class and one turn.
    """

    # Within 24 bits, which the float32 of ONNX's trees holds exactly.
    input_limit: ClassVar[int] = FEATURE_LIMIT
    sum_limit: ClassVar[int] = FEATURE_LIMIT

    kind: Literal["trees"] = "trees"
    sizes: Ints  # leaves per tree
    inputs: Ints  # per node
    thresholds: Ints
    left_leaves: Ints
    leaves: IntRows
    bias: Ints
    turns: int = Field(ge=1)

    @property
    def width(self) -> int:
        return int(self.leaves.shape[1])

    @property
    def first_output(self) -> int:
        return len(self.bias) - self.turns * self.width

    def linked(self) -> Iterator[Linked]:
        first_leaf = 0
        for tree, size in enumerate(self.sizes.tolist()):
            nodes = slice(first_leaf - tree, first_leaf - tree + size - 1)
            left, right = [], []
            pending = [(0, size)]  # the first leaf and the leaf count of subtrees still to come
            for node, on_left in enumerate(self.left_leaves[nodes].tolist()):
                leaf, count = pending.pop()
                require(0 < on_left < count, "A tree's nodes do not add up to its leaves.")
                left.append(node + 1 if on_left > 1 else ~leaf)
                right.append(node + on_left if count - on_left > 1 else ~(leaf + on_left))
                pending += [
                    part for part in ((leaf + on_left, count - on_left), (leaf, on_left)) if part[1] > 1
                ]
            output = self.first_output + tree % self.turns * self.width
            yield Linked(nodes, slice(first_leaf, first_leaf + size), output, np.array(left), np.array(right))
            first_leaf += size

    def ranges(self, inputs: list[Range]) -> list[Range]:
        nodes = len(self.leaves) - len(self.sizes)
        require(
            self.leaves.size > 0
            and self.sizes.sum() == len(self.leaves)
            and self.sizes.min() > 0
            and len(self.sizes) % self.turns == 0
            and self.first_output >= 0
            and len(self.inputs) == len(self.thresholds) == len(self.left_leaves) == nodes
            and bool(np.all((self.inputs >= 0) & (self.inputs < len(inputs)))),
            "The tables of the trees do not match each other or their inputs.",
        )
        reach = np.abs(self.bias)
        for tree in self.linked():
            reach[tree.output : tree.output + self.width] += np.abs(self.leaves[tree.leaves]).max(axis=0)
        largest = max(np.abs(self.thresholds).max(initial=0), np.abs(inputs).max())
        require(
            largest <= self.input_limit and reach.max() <= self.sum_limit,
            f"Trees must keep within {self.sum_limit.bit_length() - 1} bits.",
        )
        return [(-size, size) for size in reach.tolist()]

    def centred(self, leaves: Array) -> tuple[Array, Array, float]:
        """Float leaves with each tree's middle moved into a bias; and a bound on the size of any sum."""
        centred, bias, reach = leaves.copy(), np.zeros(len(self.bias)), np.zeros(len(self.bias))
        for tree in self.linked():
            own, outputs = leaves[tree.leaves], slice(tree.output, tree.output + self.width)
            middle = (own.max(axis=0) + own.min(axis=0)) / 2
            centred[tree.leaves] -= middle
            bias[outputs] += middle
            reach[outputs] += np.abs(own).max(axis=0)
        return centred, bias, float(reach.max())

    def reached(self, rows: Array) -> Iterator[tuple[Linked, Array]]:
        """Per tree, the leaf that each row ends in, counted over all the trees."""
        columns = np.ascontiguousarray(rows.T)
        for tree in self.linked():
            inputs, thresholds = self.inputs[tree.nodes].tolist(), self.thresholds[tree.nodes].tolist()
            leaf = np.empty(len(rows), np.intp)
            pending = [(tree.root, np.arange(len(rows)))]
            while pending:
                node, members = pending.pop()
                if node < 0:
                    leaf[members] = tree.leaves.start + ~node
                elif len(members):
                    left = columns[inputs[node]].take(members) <= thresholds[node]
                    pending += [(tree.left[node], members[left]), (tree.right[node], members[~left])]
            yield tree, leaf

    def add_up(self, rows: Array, leaves: Array) -> Array:
        """The sums of these trees with other leaves, such as the float ones that ours were rounded from."""
        sums = np.zeros((len(rows), len(self.bias)), leaves.dtype, order="F")
        for tree, leaf in self.reached(rows):
            sums[:, tree.output : tree.output + self.width] += leaves.take(leaf, axis=0)
        return sums

    def apply(self, rows: Array) -> Array:
        scores: Array = self.add_up(rows, self.leaves) + self.bias
        return scores
