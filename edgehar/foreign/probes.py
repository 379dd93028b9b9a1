"""Rows of features on which a wrong export would show."""

import numpy as np

from edgehar.foreign.entries import INFINITY_KEY, Keys, floats_of, keys_of
from edgehar.foreign.program import Program
from edgehar.ir.interpreter import Array
from edgehar.ir.trees import Trees

NAN_KEY = 0x7FC0_0000
ODD_VALUES = np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-45, -1e-45, 1e-35, -1e-35], np.float32)
VARIATIONS = 200


def spread_over(rows: Array, most: int) -> Array:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows)), dtype=int)]


def made_up_rows(program: Program, features: int, count: int) -> Array:
    """Stand-ins for a sample: values among the trees' thresholds, else normal ones."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(count, features)).astype(np.float32)
    if isinstance(program.entry, Keys) and (trees := program.trees) and not program.layers:
        columns = program.entry.columns[trees.inputs]
        for column in np.unique(columns):
            keys = random.choice(trees.thresholds[columns == column], count) + random.integers(0, 2, count)
            rows[:, column] = floats_of(np.clip(keys, 1 - INFINITY_KEY, INFINITY_KEY - 1))
    return rows


def at_splits(trees: Trees, entry: Keys, examples: Array, most: int) -> Array:
    """For up to `most` splits, a row that reaches it: on the threshold, on both neighbours, zero and NaN."""
    chosen = set(spread_over(np.arange(len(trees.inputs)), most).tolist())
    columns, thresholds = entry.columns[trees.inputs].tolist(), trees.thresholds.tolist()
    starts, rows = keys_of(np.nan_to_num(examples)), []
    for number, tree in enumerate(trees.linked()):
        pending = [(tree.root, starts[number % len(starts)])]
        while pending:
            node, row = pending.pop()
            if node < 0:
                continue
            column, threshold = columns[at := tree.nodes.start + node], thresholds[at]
            keys = [threshold - 1, threshold, threshold + 1, 0, NAN_KEY] * (at in chosen)
            variants = np.tile(row, (len(keys) + 2, 1))
            variants[:, column] = [min(row[column], threshold), max(row[column], threshold + 1), *keys]
            pending += [(tree.left[node], variants[0]), (tree.right[node], variants[1])]
            rows += list(variants[2:])
    return floats_of(np.array(rows, np.int64).reshape(-1, starts.shape[1]))


def probe_rows(program: Program, examples: Array, splits: int) -> Array:
    """The examples, mixtures of them, odd values, and rows at `splits` of the splits."""
    random, shape = np.random.default_rng(0), (VARIATIONS, examples.shape[1])
    first, second = np.nan_to_num(random.choice(examples, (2, VARIATIONS))).astype(float)
    with np.errstate(over="ignore"):
        mixed = (first + (second - first) * random.normal(0.5, 0.5, shape)).astype(np.float32)

    def sprinkled(values: Array) -> Array:
        return np.where(random.random(shape) < 1.5 / (shape[1] + 1), values, mixed)

    parts = [examples, mixed, sprinkled(random.choice(ODD_VALUES, shape))]
    if not program.layers:  # in floating point, the order of a sum shows with such values
        parts.append(sprinkled(floats_of(random.integers(-INFINITY_KEY, INFINITY_KEY, shape))))
        if isinstance(program.entry, Keys) and program.trees:
            parts.append(at_splits(program.trees, program.entry, examples, splits))
    return np.concatenate(parts)
