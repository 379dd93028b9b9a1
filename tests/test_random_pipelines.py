"""Random pipelines and hostile samples, equal in every target, with the C under ASan and UBSan.

For a long run: EDGEHAR_FUZZ_SEEDS=0:2000 pytest tests/test_random_pipelines.py -n auto
"""

import os
import random
import shutil

import numpy as np
import pytest
from parity import assert_parity
from synthetic import around, wandering

from edgehar import InputError
from edgehar.features.catalogue import KINDS, build_featurizer
from edgehar.features.parts import in_parts
from edgehar.ir import expr
from edgehar.ir.featurizer import Feature, Featurizer
from edgehar.ir.fixed import log2
from edgehar.ir.window import Signal, Span
from edgehar.models.family import FAMILIES

SEEDS = range(*map(int, os.environ.get("EDGEHAR_FUZZ_SEEDS", "0:16").split(":")))
SETTINGS = {
    "pieces": [1, 2, 3, 8, 32],
    "rounds": [1, 3, 20],
    "leaves": [2, 3, 9, 40],
    "trees": [1, 4],
    "vectors": [1, 5, 20],
    "c": [0.001, 1, 1000],
    "gamma": [0.01, 1, 50],
    "folded": [True, False],
    "pca": [0, 0, 0, 1, 4],
}


def arithmetic(chance, leaves, depth):
    """An expression such as a user's own feature might hold."""
    if not depth:
        return chance.choice(leaves)
    a = arithmetic(chance, leaves, depth - 1)
    b = chance.choice(
        [arithmetic(chance, leaves, depth - 1), chance.choice([-1, 1]) * 3 ** chance.randrange(24)]
    )
    operations = [
        lambda: a + b,
        lambda: b - a,
        lambda: a * b,
        lambda: -abs(a),
        lambda: a >> chance.randrange(40),
        lambda: a >> expr.clamp(expr.as_expr(b), 0, chance.choice([7, 40])),
        lambda: a // chance.choice([3, 10, 70_000, 5**14]),
        lambda: expr.truncating_div(b, abs(a) + 1),
        lambda: expr.minimum(a, b),
        lambda: expr.maximum(b, a),
        lambda: expr.where((a < b) ^ (a >= 0), a, b),
        lambda: (a <= b) & (a > -5),
        lambda: (a > b) * 30_000 + (a < 0) * 30_000,
        lambda: expr.low_bits(a, chance.choice([1, 12, 30])),
        lambda: expr.isqrt(a),
        lambda: log2(a),
    ]
    return chance.choice(operations)()


def invented_feature(chance, channels, window):
    span, raw = Span.whole(window), [Signal.channel(name, n) for n, name in enumerate(channels)]
    derived = expr.clamp(arithmetic(chance, [signal.source for signal in raw], 1), -32768, 32767)
    taps = [chance.choice([*raw, Signal("made", derived)]).ago(chance.choice([0, 0, 1, 3])) for _ in range(3)]
    results = []
    for _ in range(chance.randint(1, 3)):
        ends = [expr.low_bits(result, 6) for result in results] + [0, chance.randrange(window), window]
        over = chance.choice([span, span, span.between(chance.choice(ends[:-1]), chance.choice(ends))])
        term = arithmetic(
            chance, taps + chance.choice([[], [], results, [span.position]]), chance.randrange(3)
        )
        results.append(chance.choice([over.sum, over.min, over.max, lambda t: span.rank(t, 1)])(term))
    value = arithmetic(chance, results, chance.randrange(3))
    return chance.choice([expr.clamp(value, -9_000_000, 8_000_000), expr.low_bits(value, 15)])


def random_featurizer(chance):
    window = chance.choice(
        [2, 3, 8, 16, 64, chance.randint(4, 40), chance.randint(40, 300), chance.randint(300, 3000)]
    )
    hop = chance.choice(
        [1, 2, window, max(1, window // 2), chance.randint(1, window), chance.randint(1, 3 * window)]
    )
    hop = max(hop, window // 100)
    channels = [f"c{n}" for n in range(chance.choice([1, 2, 3, 3, 6, 11]))]
    sensors = {"acc": (0, 1, 2)} if len(channels) > 2 else {}
    kinds = [
        f"{kind}:{chance.randint(1, window)}" if KINDS[kind].lags and chance.random() < 0.4 else kind
        for kind in chance.sample(sorted(KINDS), chance.randint(1, 6))
    ]
    choice, parts = ",".join(kinds + ["magnitude"] * chance.randrange(2)), chance.choice([1, 1, 1, 1, 3])
    offered = in_parts(lambda length: build_featurizer(choice, channels, sensors, length, hop), window, parts)
    features = chance.sample(offered.features, min(len(offered.features), chance.choice([1, 4, 12, 50])))
    for number in range(chance.choice([0, 2, 5])):
        try:
            features.append(Feature(f"invented {number}", "", invented_feature(chance, channels, window)))
        except InputError:
            continue  # it could overflow, so it is refused
    return Featurizer(len(channels), window, hop, tuple(features))


def hostile_samples(chance, featurizer):
    length, random_numbers = (
        featurizer.window + 12 * featurizer.hop,
        np.random.default_rng(chance.randrange(999)),
    )
    shape = (length, featurizer.channels)
    runs = np.repeat(random_numbers.choice([-32768, 32767, 0, -1], shape), chance.choice([1, 2, 50]), axis=0)
    spikes = (random_numbers.random(shape) < 0.03) * 65535 - 32768
    return np.concatenate([runs[:length], wandering(*shape, seed=length), spikes]).astype(np.int16)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_pipeline(seed, tmp_path):
    chance = random.Random(seed)
    while True:
        try:
            featurizer = random_featurizer(chance)
            break
        except InputError:
            continue  # a lag or a kind that does not fit the window
    family = FAMILIES[chance.choice(sorted(FAMILIES))]
    settings = {
        name: chance.choice(values) for name, values in SETTINGS.items() if name in family.model_fields
    }
    pipeline = around(
        featurizer, family.name, list(map(str, range(chance.choice([2, 2, 3, 6, 20])))), **settings
    )
    engine = "m2cgen" if pipeline.classifier.parent and chance.random() < 0.1 else "int"
    small = (
        engine == "int"
        and featurizer.window <= 40
        and len(featurizer.features) <= 8
        and len(pipeline.labels) < 9
    )
    chips = [chance.choice(["avr", "avr", "cortex-m0plus", "cortex-m4f"])] * small
    bundle = assert_parity(
        pipeline, tmp_path, ["c", "java", "onnx", *chips], engine, hostile_samples(chance, featurizer)
    )
    shutil.rmtree(bundle.folder)
