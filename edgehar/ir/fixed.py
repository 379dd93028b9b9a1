"""Logarithms and powers in fixed point. They turn ratios into differences, so features need no division."""

import math

from edgehar.ir.expr import (
    MANTISSA_BITS,
    Expr,
    Routine,
    clamp,
    coarse_log2,
    low_bits,
    minimum,
    node,
    routine,
    where,
)

LOG_BITS = 9
LOG_ONE = 1 << LOG_BITS  # one doubling
UNIT = 1 << MANTISSA_BITS


def log2_constant(value: float) -> int:
    return round(LOG_ONE * math.log2(value))


@routine
def _log2_refined(coarse: Expr) -> Expr:
    """Bends a coarse logarithm (Q14) onto the true curve: Q9, within 0.002."""
    fraction = low_bits(coarse, MANTISSA_BITS).named("fraction")
    arch = (fraction * (UNIT - fraction) >> MANTISSA_BITS).named("arch")
    bend = (arch * (6929 - (fraction * 2597 >> MANTISSA_BITS)) >> MANTISSA_BITS).named("bend")
    return (coarse + bend + 16) >> (MANTISSA_BITS - LOG_BITS)


def log2(value: Expr) -> Expr:
    """512 log2(value); 0 below one."""
    return _log2_refined(coarse_log2(value))


def exp2(power: Expr, bits: int) -> Expr:
    """2 ** (power / 512), within 0.02%, capped just below 2 ** bits (at most 15)."""
    bounded = clamp(power, -LOG_ONE, bits * LOG_ONE - 1).named("power")
    fraction = low_bits(bounded, LOG_BITS).named("fraction")
    sag = (fraction * (LOG_ONE - fraction) * (2492 + (fraction * 5 >> 2)) >> 17).named("sag")
    mantissa = clamp(UNIT + (fraction << 5) - sag, UNIT, 2 * UNIT - 1).named("mantissa")
    return mantissa >> (MANTISSA_BITS - (bounded >> LOG_BITS))


@routine
def signed_ratio(value: Expr, log_divisor: Expr, *, limit: int) -> Expr:
    """value / 2 ** (log_divisor / 512), toward zero and saturated, within 0.4%."""
    size = clamp(exp2(log2(abs(value)) - log_divisor, 15), 0, limit).named("size")
    return where(value < 0, -size, where(value > 0, size, 0))


def as_ratio(value: float, bits: int) -> tuple[int, int]:
    """A multiplier of at most `bits` bits and a right shift that together come just under `value`."""
    shift = min(max(bits - math.frexp(value)[1], 0), 62)
    return min(int(value * 2**shift), (1 << bits) - 1), shift


def decay(multiplier: int, shift: int, bits: int, limit: int, name: str) -> Routine:
    """2 ** (bits - gap * multiplier / 2 ** shift / 512), for a gap of 0 to `limit`."""
    gap = node("parameter", attr=(0, limit), name="gap")
    # Capping the gap where the result has reached zero usually keeps the product within 32 bits.
    capped = minimum(gap, (((bits + 1) * LOG_ONE << shift) // multiplier) + 1)
    body = exp2(bits * LOG_ONE - (capped * multiplier >> shift), bits)
    doc = f"Just under 2^{bits} at 0, halving with every {LOG_ONE * 2**shift / multiplier:.6g} of the gap."
    return Routine(name, doc, (gap,), body)
