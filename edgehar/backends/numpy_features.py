"""Compute features with NumPy: the reference that training uses and every export is held to."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edgehar.ir.expr import MANTISSA_BITS, REDUCTIONS, Expr, is_window_leaf, walk
from edgehar.ir.featurizer import Featurizer, has_fixed_range, is_independent

Array = NDArray[Any]
# A piece of this many samples keeps every intermediate array in the processor's cache.
PIECE_SAMPLES = 1 << 15
GATHERED_ELEMENTS = 1 << 18


def dtype_for(*values: Expr) -> type[np.signedinteger[Any]]:
    return np.int32 if all(-(2**31) < v.low and v.high < 2**31 for v in values) else np.int64


def isqrt(value: Array) -> Array:
    positive = np.maximum(value, 0)
    root = np.sqrt(positive).astype(np.int64)
    root -= root * root > positive
    return root


def coarse_log2(value: Array) -> Array:
    positive = np.maximum(value, 1)
    if positive.dtype == np.int64:  # above 53 bits the conversion would round up; these bits are never kept
        positive = np.where(positive >> 53, positive & ~0x7FF, positive)
    bits: Array = positive.astype(np.float64).view(np.int64)
    return (bits >> (52 - MANTISSA_BITS)) - (1023 << MANTISSA_BITS)


def truncating_div(dividend: Array, divisor: Array) -> Array:
    quotient: Array = (dividend + (dividend < 0) * (divisor - 1)) // divisor
    return quotient


OPERATIONS: dict[str, Callable[..., Array]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": truncating_div,
    "shr": np.right_shift,
    "min": np.minimum,
    "max": np.maximum,
    "lt": np.less,
    "le": np.less_equal,
    "and": np.bitwise_and,
    "xor": np.bitwise_xor,
    "abs": np.abs,
    "where": np.where,
    "isqrt": isqrt,
    "coarse_log2": coarse_log2,
}


def apply(step: Expr, args: list[Array]) -> Array:
    """One operation, in the narrowest type that its proven ranges allow."""
    dtype = dtype_for(step, *step.args)
    if step.op == "const":
        return np.asarray(step.low, dtype)
    if step.routine:
        return evaluate(step.routine.body, dict(zip(step.routine.parameters, args, strict=True)))
    args = [argument.astype(dtype, copy=False) for argument in args]
    if step.op == "low_bits":
        return args[0] & step.high
    if step.op == "div" and step.args[0].low >= 0:
        return args[0] // args[1]
    return OPERATIONS[step.op](*args)


def evaluate(root: Expr, given: Mapping[Expr, Array]) -> Array:
    """An expression without reductions, from the values of its leaves."""
    values = dict(given)
    for step in walk([root], given.__contains__):
        if step not in values:
            values[step] = apply(step, [values[argument] for argument in step.args])
    return values[root]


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
                return runs[starts + (start.low - step.lag)]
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
