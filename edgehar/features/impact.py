"""A window around a peak of acceleration, and what its fixed phases say about a fall.

Everything here works on squared magnitudes and sums of the axes, so no sample needs a root.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add

from pydantic import Field

from edgehar.features.geometry import ANGLE_UNIT, angle, dot
from edgehar.ir.expr import Expr, maximum, minimum, routine
from edgehar.ir.featurizer import Feature
from edgehar.ir.fixed import log2, log2_constant
from edgehar.ir.tables import INT32_MAX, Record
from edgehar.ir.window import Signal, Span

STANDARD_GRAVITY = 9.80665
WINDOW_SECONDS, PEAK_SECONDS = 3.2, 1.44
# Seconds from the peak.
PHASES = {
    "before": (-PEAK_SECONDS, -0.8),
    "descent": (-0.8, -0.06),
    "impact": (-0.06, 0.26),
    "settling": (0.26, 1.0),
    "after": (1.0, WINDOW_SECONDS - PEAK_SECONDS),
}
NOISE_G = 0.02  # spreads below this say more about the sensor than about its wearer
WEIGHTLESS_G = 0.5 / STANDARD_GRAVITY
LOG_UNIT = "512 log2 of g^2"


class Accelerometer(Record):
    names: tuple[str, str, str]
    channels: tuple[int, int, int]
    gravity: float = Field(ge=8, le=16384)  # counts in 1 g

    @property
    def axes(self) -> list[Signal]:
        return [Signal.channel(*pair) for pair in zip(self.names, self.channels, strict=True)]

    @property
    def shift(self) -> int:
        """Bits dropped from each square, which leave 1 g at about 2^15 and any sample within 32 bits."""
        return max(1, int(math.log2(self.gravity**2)) - 15)

    def energy(self, lag: int = 0) -> Expr:
        """The squared magnitude, gravity included."""
        squares = (axis.ago(lag) * axis.ago(lag) >> self.shift for axis in self.axes)
        return reduce(add, squares).named("energy")

    def energy_at(self, g: float) -> int:
        return min(round((g * self.gravity) ** 2 / 2**self.shift), INT32_MAX - 1)

    def in_g(self, energy: float) -> float:
        return math.sqrt(energy * 2**self.shift) / self.gravity


@routine
def log_spread(x: Expr, y: Expr, z: Expr, energy: Expr, count: Expr, *, shift: int) -> Expr:
    """512 log2(count^2 variance) of a vector, from sums."""
    return log2(energy * count - (dot((x, y, z), (x, y, z)) >> shift))


@routine
def log_length(x: Expr, y: Expr, z: Expr) -> Expr:
    """512 log2 of a vector's squared length."""
    return log2(dot((x, y, z), (x, y, z)))


@dataclass(frozen=True)
class Impact:
    """A window of another length than 3.2 s stretches every time here alike."""

    sensor: Accelerometer
    window: int

    def samples(self, seconds: float) -> int:
        return round(seconds * self.window / WINDOW_SECONDS)

    @property
    def peak(self) -> int:
        return self.samples(PEAK_SECONDS)

    @cached_property
    def whole(self) -> Span:
        return Span.whole(self.window)

    def phase(self, name: str) -> Span:
        return self.whole.between(*(self.samples(PEAK_SECONDS + seconds) for seconds in PHASES[name]))

    def sums(self, span: Span, name: str) -> list[Expr]:
        return [
            span.sum(axis.now, f"{name}_{xyz}") for xyz, axis in zip("xyz", self.sensor.axes, strict=True)
        ]

    @property
    def sum_shift(self) -> int:
        """Bits that bring a second's sum of an axis to about 2^11 a g."""
        return max(0, int(math.log2(self.sensor.gravity * self.samples(1))) - 11)

    def total_energy(self, phase: str) -> Expr:
        most = (1 << 30) // max(self.phase(name).count for name in PHASES)
        return self.phase(phase).sum(minimum(self.sensor.energy(), most), f"{phase}_energy")

    def spread(self, phase: str) -> Feature:
        span, sensor = self.phase(phase), self.sensor
        energy = self.total_energy(phase) + max(2, sensor.energy_at(NOISE_G)) * span.count
        scaled = log_spread(*self.sums(span, phase), energy, span.count, shift=sensor.shift)
        return Feature(
            f"spread({phase})", LOG_UNIT, scaled - log2_constant(span.count**2 * sensor.energy_at(1))
        )

    def push(self, phase: str) -> Feature:
        """The length of the mean vector: under 1 g while the body drops, over it while it is stopped."""
        span = self.phase(phase)
        one_g = log2_constant((span.count * self.sensor.gravity) ** 2)
        return Feature(f"push({phase})", LOG_UNIT, log_length(*self.sums(span, phase)) - one_g)

    def turn(self, first: str, second: str) -> Feature:
        a, b = (self.sums(self.phase(name), name) for name in (first, second))
        return Feature(f"turn({first},{second})", ANGLE_UNIT, angle(*a, *b, shift=self.sum_shift))

    def phase_features(self) -> list[Feature]:
        return [
            self.turn("before", "after"),
            self.turn("before", "impact"),
            self.turn("impact", "after"),
            *map(self.push, ("descent", "impact")),
            *map(self.spread, PHASES),
        ]

    def mounted_features(self) -> list[Feature]:
        """The mean vectors themselves, which mean something only if the device always sits the same way."""
        features = []
        for phase in ("before", "after"):
            span = self.phase(phase)
            for name, total in zip(self.sensor.names, self.sums(span, phase), strict=True):
                features.append(Feature(f"mean({name},{phase})", "counts", total // span.count))
        return features

    def weightless(self) -> Expr:
        """How many samples of the descent are in free fall. A body is never so, a dropped device is."""
        floating = self.sensor.energy() < maximum(self.sensor.energy_at(WEIGHTLESS_G), 1)
        return self.whole.between(self.phase("descent").start, self.peak).sum(floating, "weightless")
