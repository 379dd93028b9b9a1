import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgehar import InputError
from edgehar.features.catalogue import build_featurizer
from edgehar.ir import expr, fixed
from edgehar.ir.featurizer import Feature
from edgehar.ir.interpreter import evaluate
from edgehar.ir.storage import StoredFeaturizer
from edgehar.ir.window import Signal, Span

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
# Each beside its meaning on Python's own integers.
OPERATIONS = [
    (lambda a, b: a * b - a, lambda a, b: a * b - a),
    (lambda a, b: a // 7 + (b >> 3), lambda a, b: a // 7 + (b >> 3)),
    (lambda a, b: expr.truncating_div(a, abs(b) + 1), lambda a, b: math.trunc(a / (abs(b) + 1))),
    (lambda a, b: expr.where(a < b, a * a, -b), lambda a, b: a * a if a < b else -b),
    (lambda a, b: expr.isqrt(a * b), lambda a, b: math.isqrt(max(a * b, 0))),
    (lambda a, b: expr.coarse_log2(a * b), lambda a, b: expr.coarse_log2_of(a * b)),
    (
        lambda a, b: expr.clamp(a, -5, 1 << 20) + expr.low_bits(b, 5),
        lambda a, b: min(max(a, -5), 1 << 20) + b % 32,
    ),
]


def parameter(name, low, high):
    return expr.node("parameter", attr=(low, high), name=name)


@seeded
@given(st.lists(st.integers(-(2**31), 2**31), min_size=6, max_size=6))
def test_values_are_pythons_and_stay_in_their_ranges(numbers):
    (a_low, a, a_high), (b_low, b, b_high) = sorted(numbers[:3]), sorted(numbers[3:])
    leaves = {parameter("a", a_low, a_high): np.array([a]), parameter("b", b_low, b_high): np.array([b])}
    for build, meaning in OPERATIONS:
        value = build(*leaves)
        assert value.low <= evaluate(value, leaves).item() == meaning(a, b) <= value.high


def test_logarithm_and_power_are_as_close_as_they_say():
    x, values = parameter("x", 1, 2**62), np.unique((2 ** np.linspace(0, 62, 5000)).astype(np.int64))
    assert np.abs(evaluate(fixed.log2(x), {x: values}) / 512 - np.log2(values)).max() < 0.002
    power, powers = parameter("power", 0, 7679), np.arange(7680)
    exact = 2 ** (powers / 512)
    assert np.all(np.abs(evaluate(fixed.exp2(power, 15), {power: powers}) - exact) <= 1 + 0.0003 * exact)


def test_what_could_overflow_is_refused():
    span, x = Span.whole(128), Signal.channel("x", 0)
    with pytest.raises(InputError, match="beyond 64 bits"):
        span.sum(x.now * x.now * x.now * x.now)
    with pytest.raises(InputError, match="beyond 24 bits"):
        Feature("energy", "", span.sum(x.now * x.now))
    with pytest.raises(InputError, match="divisor could be zero"):
        expr.truncating_div(span.sum(x.now), span.max(x.now))


def test_what_is_constant_is_folded():
    x = Span.whole(8).sum(Signal.channel("x", 0).now)
    zero = x - x
    assert {value.op for value in (x < x, fixed.log2(zero), expr.where(x <= x, 3, x), (zero < 1) ^ 1)} == {
        "const"
    }


def test_equal_reductions_are_shared():
    featurizer = build_featurizer("mean,variance,std,rms", ["x"], {}, 32, 16)
    assert len(featurizer.reductions) == 2


def test_a_stored_featurizer_is_the_same_program():
    featurizer = build_featurizer("all", "xyz", {"acc": (0, 1, 2)}, 50, 7)
    stored = StoredFeaturizer.model_validate_json(StoredFeaturizer.of(featurizer).model_dump_json())
    assert stored.restore(3) == featurizer
