"""What each operation computes, on NumPy arrays."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgehar.ir.expr import MANTISSA_BITS, Expr, Routine, walk

Array = NDArray[Any]


def dtype_for(*values: Expr) -> type[np.signedinteger[Any]]:
    return np.int32 if all(v.low > -(2**31) and v.high < 2**31 for v in values) else np.int64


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
        return call(step.routine, *args)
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


def call(routine: Routine, *args: Array) -> Array:
    return evaluate(routine.body, dict(zip(routine.parameters, args, strict=True)))
