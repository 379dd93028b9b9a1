"""Compute features with NumPy: the reference that training uses and every export is held to."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edgehar.ir.expr import REDUCTIONS, Expr, is_window_leaf, walk
from edgehar.ir.featurizer import Featurizer, has_fixed_range, is_independent
from edgehar.ir.interpreter import Array, apply, dtype_for, evaluate

# A piece of this many samples keeps every intermediate array in the processor's cache.
PIECE_SAMPLES = 1 << 15
GATHERED_ELEMENTS = 1 << 18


def running_extreme(terms: Array, count: int, pick: np.ufunc) -> Array:
    """The extreme of every run of `count` terms, by doubling the run."""
    covered = 1
    while covered < count:
        step = min(covered, count - covered)
        terms = pick(terms[:-step], terms[step:])
        covered += step
    return terms


class Piece:
    """The windows at `starts` in one short run of samples."""

    def __init__(self, samples: Array, starts: Array, window: int) -> None:
        self.samples, self.starts, self.window = samples, starts, window
        self.signals: dict[Expr, Array] = {}
        self.values: dict[Expr, Array] = {}
        self.sorted: dict[tuple[Expr, ...], Array] = {}

    def signal(self, source: Expr) -> Array:
        if source not in self.signals:
            inputs = [step for step in walk([source]) if step.op == "input"]
            columns = {step: self.samples[:, step.attr[0]].astype(np.int32) for step in inputs}
            self.signals[source] = evaluate(source, columns)
        return self.signals[source]

    def compute(self, root: Expr) -> Array:
        if root not in self.values:
            if root.op not in REDUCTIONS:
                value = apply(root, [self.compute(argument) for argument in root.args])
            else:
                value = self.independent(root) if is_independent(root) else self.dependent(root)
            self.values[root] = value
        return self.values[root]

    def independent(self, reduction: Expr) -> Array:
        """Each term is computed once, however many windows hold it."""
        term, start, stop = reduction.args
        end, count = len(self.samples), stop.low - start.low
        taps = [step for step in walk([term], is_window_leaf) if step.op == "tap"]
        given = {tap: self.signal(tap.args[0])[start.low - tap.lag : end - tap.lag] for tap in taps}
        terms = np.broadcast_to(evaluate(term, given), end - start.low)
        if reduction.op == "sum":
            running = np.zeros(len(terms) + 1, dtype_for(reduction))
            np.cumsum(terms, dtype=running.dtype, out=running[1:])  # may wrap; the differences are exact
            sums: Array = running[count:].take(self.starts) - running.take(self.starts)
            return sums
        if reduction.op != "rank":
            pick = np.minimum if reduction.op == "least" else np.maximum
            return running_extreme(terms, count, pick).take(self.starts)
        if len(self.starts) * count > 8 * end and dtype_for(term) == np.int32:
            from scipy.ndimage import rank_filter

            ranked: Array = rank_filter(terms.astype(np.int32), reduction.attr[0], size=count)
            return ranked.take(self.starts + count // 2)
        if reduction.args not in self.sorted:
            self.sorted[reduction.args] = np.sort(sliding_window_view(terms, count)[self.starts], axis=1)
        return self.sorted[reduction.args][:, reduction.attr[0]]

    def dependent(self, reduction: Expr) -> Array:
        rows = max(1, GATHERED_ELEMENTS // self.window)
        return np.concatenate(
            [self.gathered(reduction, slice(row, row + rows)) for row in range(0, len(self.starts), rows)]
        )

    def gathered(self, reduction: Expr, rows: slice) -> Array:
        """Lay the windows out as rows, for terms that differ from one window to the next."""
        term, start, stop = reduction.args
        starts, positions = self.starts[rows], np.arange(start.low, stop.high)

        def column(value: Expr) -> Array:
            return np.broadcast_to(self.compute(value), len(self.starts))[rows, None]

        def leaf(step: Expr) -> Array:
            if step.op == "tap":
                runs = sliding_window_view(self.signal(step.args[0]), len(positions))
                return np.asarray(runs[starts + (start.low - step.lag)])
            return positions if step.op == "position" else column(step)

        def is_leaf(step: Expr) -> bool:
            return step.op in ("tap", "position") or not step.per_sample

        given = {step: leaf(step) for step in walk([term], is_leaf) if is_leaf(step) and step.op != "const"}
        terms = np.broadcast_to(evaluate(term, given), (len(starts), len(positions)))
        if reduction.op == "rank":
            return np.sort(terms, axis=1)[:, reduction.attr[0]]
        pick, empty = {
            "sum": (np.add, 0),
            "least": (np.minimum, term.high),
            "greatest": (np.maximum, term.low),
        }[reduction.op]
        if not has_fixed_range(reduction):
            terms = np.where((positions >= column(start)) & (positions < column(stop)), terms, empty)
        reduced: Array = pick.reduce(terms, axis=1, dtype=np.int64)
        return reduced


def pieces(starts: Array, window: int) -> Iterator[slice]:
    first = 0
    while first < len(starts):
        last = int(np.searchsorted(starts, starts[first] + max(PIECE_SAMPLES, 4 * window)))
        yield slice(first, last)
        first = last


def compute_features(featurizer: Featurizer, samples: NDArray[np.int16], starts: Array) -> NDArray[np.int32]:
    """A row of features for the window at each of `starts`, which ascend."""
    columns = np.empty((len(featurizer.features), len(starts)), np.int32)
    for rows in pieces(starts, featurizer.window):
        first, last = starts[rows][[0, -1]]
        piece = Piece(samples[first : last + featurizer.window], starts[rows] - first, featurizer.window)
        for column, feature in zip(columns, featurizer.features, strict=True):
            column[rows] = piece.compute(feature.value)
    return columns.T
