"""Linear models, SVMs and Bayes as integer stages, fitted to the range of a sample; or in floating point."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from edgehar.foreign.entries import Fixed, Keys, Margins
from edgehar.foreign.imported import Formula, Imported
from edgehar.foreign.layers import Gaussian, Linear, Rbf, Scaling
from edgehar.foreign.program import AnyStage, Program
from edgehar.foreign.stages import Clamp, Votes
from edgehar.ir.classifier import Confidence
from edgehar.ir.fixed import LOG_ONE, as_ratio
from edgehar.ir.interpreter import Array
from edgehar.ir.stages import Affine, Distances, Kernel
from edgehar.ir.tables import INT32_MAX

# A feature saturates only this many times further from the middle of the sample than the sample's ends.
HEADROOM = 8
INT8, INT16, INT19 = 127, 32767, (1 << 18) - 1
KERNEL_BITS = 15
VOTE_SHARES = Confidence(rule="linear")


def whole(values: Array) -> Array:
    return np.rint(values).astype(np.int64)


def extent(rows: Array) -> tuple[Array, Array]:
    """The middle of each column and how far its ends are. One that never varies is taken to be usual."""
    low, high = rows.min(axis=0).astype(float), rows.max(axis=0).astype(float)
    middle, half = (low + high) / 2, (high - low) / 2
    usual = np.median(half[half > 0]) if half.any() else 1
    return middle, np.where(half > 0, half, np.maximum(np.abs(middle), usual))


def rounded_affine(layer: Linear, scale: Array | float, largest_input: int, shift: int = 0) -> Affine:
    """The layer times `scale`, shifted down at least by `shift`, and as far as 30 bits need."""
    weights, bias = whole(layer.weights.T * scale).T, whole(layer.bias * scale)
    reach = int((np.abs(weights).sum(axis=1) * largest_input + np.abs(bias)).max())
    return Affine(weights=weights, bias=bias, shift=max(shift, reach.bit_length() - 29))


@dataclass(frozen=True)
class Narrowing:
    front: Scaling | Linear
    votes: bool
    rows: Array

    def counted(self, layer: Linear, limit: int) -> tuple[Fixed, Linear]:
        """The features in counts of a power of two each, and a layer on the features as one on the counts."""
        middle, half = extent(self.rows)
        units = np.exp2(np.ceil(np.log2(np.maximum(half * HEADROOM / limit, np.abs(middle) / 2**28))))
        middle = np.rint(middle / units) * units
        return Fixed.fit(middle, units, limit), Linear(
            weights=layer.weights * units, bias=layer.apply(middle)
        )

    def entering(self, centres: Array, units: Array, limit: int) -> tuple[Fixed, tuple[AnyStage, ...]]:
        """What gives (the front's output - centres) / units, held within `limit`."""
        front = self.front.then(Scaling(gain=1 / units, bias=-centres / units))
        if isinstance(front, Scaling):
            return Fixed.fit(-front.bias / front.gain, 1 / front.gain, limit), ()
        entry, layer = self.counted(front, INT16)
        room = min(INT16 / np.abs(layer.weights).max(), INT32_MAX / (np.abs(layer.bias).max() + 1))
        shift = math.floor(math.log2(room))
        rounding = Linear(weights=layer.weights, bias=layer.bias + 0.5)
        return entry, (rounded_affine(rounding, 2.0**shift, INT16, shift), Clamp(limit=limit))

    def ending(
        self, entry: Fixed, stages: tuple[AnyStage, ...], layer: Linear, top: int, limit: int
    ) -> Program:
        """With weights up to `top` on inputs up to `limit`. A `top` of 0 is as much as 32-bit sums allow."""
        weights, bias = layer.weights, layer.bias
        if not self.votes:  # moving every class alike changes no decision, and gains a bit
            weights, bias = weights - (weights.max(axis=0) + weights.min(axis=0)) / 2, bias - bias.mean()
        sizes = np.maximum(np.abs(weights), 1e-300)
        reach = np.abs(bias) + (sizes.max(axis=1) if top else sizes.sum(axis=1) * limit)
        scales = np.minimum((top or INT16) / sizes.max(axis=1), 0.97 * INT32_MAX / reach)
        # Only the sign of a vote counts, so each has a scale of its own.
        affine = rounded_affine(
            Linear(weights=weights, bias=bias), scales if self.votes else scales.min(), limit
        )
        if self.votes:
            return Program(entry=entry, stages=(*stages, affine, Votes()), confidence=VOTE_SHARES)
        confidence = Confidence.softmax(2**affine.shift / scales.min())
        return Program(entry=entry, stages=(*stages, affine), confidence=confidence)

    def linear(self, layer: Linear, top: int, limit: int) -> Program:
        folded = self.front.then(layer)
        assert isinstance(folded, Linear)
        entry, on_counts = self.counted(folded, limit)
        return self.ending(entry, (), on_counts, top, limit)

    def rbf(self, kernel: Rbf, layer: Linear, top: int, centre_top: int) -> Program:
        low, high = kernel.centres.min(axis=0), kernel.centres.max(axis=0)
        middle, half, halvings = (low + high) / 2, (high - low).max() / 2, kernel.gamma / math.log(2)
        # The unit follows from the kernel's multiplier, which then has no error.
        multiplier, shift = as_ratio(halvings * LOG_ONE * (half / (centre_top * 0.99)) ** 2, 9)
        unit = math.sqrt(multiplier / 2**shift / halvings / LOG_ONE)
        # Further out than this, no centre is near at all.
        limit = min(int((half + math.sqrt((KERNEL_BITS + 1) / halvings)) / unit) + 1, INT16)
        entry, stages = self.entering(middle, np.full(len(middle), unit), limit)
        centres = whole((kernel.centres - middle) / unit)
        nearness = Kernel(centres=centres, multiplier=multiplier, shift=shift, bits=KERNEL_BITS)
        on_counts = Linear(weights=layer.weights / 2**KERNEL_BITS, bias=layer.bias)
        return self.ending(entry, (*stages, nearness), on_counts, top, INT16)

    def gaussian(self, layer: Gaussian, top: int) -> Program:
        middle, half = extent(np.r_[self.front.apply(self.rows), layer.centres])
        units = half * HEADROOM / INT16
        entry, stages = self.entering(middle, units, INT16)
        centres, weights = whole((layer.centres - middle) / units), layer.weights * units**2
        reach = (weights * (INT16 + np.abs(centres)) ** 2).sum(axis=1).max() + np.ptp(layer.bias)
        scale = min(top / weights.max(), 2**62 / reach)
        shift = max(0, int(reach * scale).bit_length() - 29)
        bias = whole((layer.bias - layer.bias.max()) * scale / 2**shift)
        stage = Distances(centres=centres, weights=whole(weights * scale), bias=bias, shift=shift)
        return Program(entry=entry, stages=(*stages, stage), confidence=Confidence.softmax(2**shift / scale))

    def ladder(self, formula: Formula) -> list[tuple[str, Callable[[], Program]]]:
        """From the narrowest to the widest."""
        match formula.layers:
            case (Rbf() as kernel, Linear() as layer):
                rungs = [(8, INT8, INT8), (16, INT16, INT8), (16, INT16, HEADROOM * INT8), (16, INT16, 4095)]
                return [
                    (
                        f"{bits}-bit weights and {8 if centres == INT8 else 16}-bit vectors",
                        partial(self.rbf, kernel, layer, top, centres),
                    )
                    for bits, top, centres in rungs
                ]
            case (Linear() as layer,):
                rungs = [(8, INT8, INT16), (16, 0, INT16), (16, INT16, INT16), (16, INT16, INT19)]
                return [(f"{bits}-bit weights", partial(self.linear, layer, *rest)) for bits, *rest in rungs]
            case (Gaussian() as layer,):
                return [
                    (f"{n}-bit weights", partial(self.gaussian, layer, 2 ** (n - 1) - 1)) for n in (16, 32)
                ]
        return []


def in_floating_point(model: Imported, formula: Formula) -> Program:
    layers: list[Scaling | Linear | Rbf | Gaussian] = [*formula.layers]
    if model.front and isinstance(layers[0], Linear):
        layers[0] = model.front.then(layers[0])
    elif model.front:
        layers.insert(0, model.front)
    if formula.decides_by == "highest":
        return Program(
            layers=tuple(layers), entry=Margins(), confidence=Confidence.softmax(1 / Margins().one)
        )
    slots = np.array([(0, pair, 1, 0) for pair in range(math.comb(len(model.classes), 2))])
    return Program(
        layers=tuple(layers), entry=Keys.of_slots(slots), stages=(Votes(),), confidence=VOTE_SHARES
    )


def formula_forms(model: Imported, formula: Formula, rows: Array | None) -> Iterator[tuple[str, Program]]:
    """From the narrowest integers to floating point."""
    if rows is not None:
        front = model.front or Scaling.identity(model.features)
        for form, lower in Narrowing(front, formula.decides_by == "votes", rows).ladder(formula):
            # A model whose numbers do not fit this form is refused by the stages' own checks.
            with suppress(ValueError, ArithmeticError):
                with np.errstate(all="raise", under="ignore"):
                    program = lower()
                program.ranges(model.features)
                yield form, program
    yield "floating point", in_floating_point(model, formula)
