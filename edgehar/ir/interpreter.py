"""What each operation computes, on NumPy arrays."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgehar.ir.expr import MANTISSA_BITS, Expr, Routine, walk

Array = NDArray[Any]
Operation = Callable[..., Array]
CACHED = 1 << 14


def dtype_for(*values: Expr) -> type[np.signedinteger[Any]]:
    return np.int32 if all(v.low > -(2**31) and v.high < 2**31 for v in values) else np.int64


def isqrt(value: Array) -> Array:
    positive = np.maximum(value, 0)
    root = np.sqrt(positive).astype(np.int64)
    root -= root * root > positive
    return root


def coarse_log2(value: Array) -> Array:
    positive = np.maximum(value, 1)
    if positive.dtype == np.int64:  # a zero in the last bit that a double holds keeps it from rounding up
        positive = positive & ~(positive >> 52)
    bits: Array = positive.astype(np.float64).view(np.int64)
    return (bits >> (52 - MANTISSA_BITS)).astype(np.int32) - (1023 << MANTISSA_BITS)


def truncating_div(dividend: Array, divisor: Array) -> Array:
    sign = dividend >> (8 * dividend.itemsize - 1)
    quotient: Array = (dividend + (sign & (divisor - 1))) // divisor
    return quotient


def choose(condition: Array, then: Array, otherwise: Array) -> Array:
    chosen: Array = otherwise ^ (-condition & (then ^ otherwise))  # several times faster than np.where
    return chosen


OPERATIONS: dict[str, Operation] = {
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
    "where": choose,
    "isqrt": isqrt,
    "coarse_log2": coarse_log2,
}


@lru_cache(CACHED)
def operation(step: Expr) -> Operation:
    """One operation, in the narrowest type that its proven ranges allow."""
    dtype, function = dtype_for(step, *step.args), OPERATIONS.get(step.op)
    if step.op == "const":
        return partial(np.asarray, step.low, dtype)
    if step.routine:
        return partial(call, step.routine)
    if step.op == "low_bits":
        function = partial(np.bitwise_and, step.high)
    elif step.op == "div" and step.args[0].low >= 0:
        function = np.floor_divide
    assert function
    if len(step.args) == 2:
        return lambda a, b: function(a.astype(dtype, copy=False), b.astype(dtype, copy=False))
    return lambda *args: function(*(argument.astype(dtype, copy=False) for argument in args))


@lru_cache(CACHED)
def compiled(root: Expr, leaves: tuple[Expr, ...]) -> Operation:
    """An expression without reductions, as a function of its leaves."""
    steps = [step for step in walk([root], leaves.__contains__) if step not in leaves]
    constants = [step for step in steps if step.op == "const"]
    steps = [step for step in steps if step.op != "const"]
    slots = {step: slot for slot, step in enumerate((*leaves, *constants, *steps))}
    last_use = {slots[argument]: step for step in steps for argument in step.args}
    program = [
        (
            operation(step),
            [slots[a] for a in step.args],
            [slot for slot, last in last_use.items() if last is step],
        )
        for step in steps
    ]
    known = [operation(step)() for step in constants]

    def run(*args: Array) -> Array:
        values: list[Any] = [*args, *known]
        for function, arguments, finished in program:
            values.append(function(*[values[slot] for slot in arguments]))
            for slot in finished:  # so that the next result reuses memory that is still in the cache
                values[slot] = None
        result: Array = values[slots[root]]
        return result

    return run


def evaluate(root: Expr, given: Mapping[Expr, Array]) -> Array:
    return compiled(root, tuple(given))(*given.values())


def call(routine: Routine, *args: Array) -> Array:
    return compiled(routine.body, routine.parameters)(*args)
