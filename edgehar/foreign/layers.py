"""Models other than trees, as their library defines them. Each layer maps a row of doubles to another."""

from abc import abstractmethod
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.spatial.distance import cdist

from edgehar.ir.expr import require
from edgehar.ir.interpreter import Array
from edgehar.ir.tables import FloatRows, Floats, Record


class Layer(Record):
    @abstractmethod
    def outputs(self, inputs: int) -> int:
        """Refuses tables that do not fit the inputs."""

    @abstractmethod
    def apply(self, rows: Array) -> Array: ...


def counted(outputs: int, fits: bool) -> int:
    require(fits and outputs > 0, "The model's tables do not match each other.")
    return outputs


class Linear(Layer):
    """bias + weights . inputs."""

    kind: Literal["affine"] = "affine"
    weights: FloatRows
    bias: Floats

    def outputs(self, inputs: int) -> int:
        return counted(len(self.bias), self.weights.shape == (len(self.bias), inputs))

    def apply(self, rows: Array) -> Array:
        return rows @ self.weights.T + self.bias

    def then(self, later: "Linear | Scaling") -> "Linear":
        bias = later.apply(self.bias)
        if isinstance(later, Scaling):
            return Linear(weights=later.gain[:, None] * self.weights, bias=bias)
        return Linear(weights=later.weights @ self.weights, bias=bias)


class Scaling(Layer):
    """bias + gain * input, for each input alone."""

    kind: Literal["scaling"] = "scaling"
    gain: Floats
    bias: Floats

    @staticmethod
    def identity(inputs: int) -> "Scaling":
        return Scaling(gain=np.ones(inputs), bias=np.zeros(inputs))

    def outputs(self, inputs: int) -> int:
        return counted(inputs, len(self.gain) == len(self.bias) == inputs and self.gain.min() > 0)

    def apply(self, rows: Array) -> Array:
        return rows * self.gain + self.bias

    def then(self, later: "Linear | Scaling") -> "Linear | Scaling":
        bias = later.apply(self.bias)
        if isinstance(later, Scaling):
            return Scaling(gain=later.gain * self.gain, bias=bias)
        return Linear(weights=later.weights * self.gain, bias=bias)


class Rbf(Layer):
    """exp(-gamma * the squared distance from a centre)."""

    kind: Literal["kernel"] = "kernel"
    centres: FloatRows
    gamma: float = Field(gt=0)

    def outputs(self, inputs: int) -> int:
        return counted(len(self.centres), self.centres.shape[1] == inputs)

    def apply(self, rows: Array) -> Array:
        nearness: Array = np.exp(-self.gamma * cdist(rows, self.centres, "sqeuclidean"))
        return nearness


class Gaussian(Layer):
    """bias - the weighted squared distance from a centre."""

    kind: Literal["distances"] = "distances"
    centres: FloatRows
    weights: FloatRows
    bias: Floats

    def outputs(self, inputs: int) -> int:
        return counted(len(self.bias), self.centres.shape == self.weights.shape == (len(self.bias), inputs))

    def apply(self, rows: Array) -> Array:
        pairs = zip(self.centres, self.weights, strict=True)
        scores: Array = self.bias - np.column_stack([np.square(rows - centre) @ own for centre, own in pairs])
        return scores


AnyLayer = Annotated[Scaling | Linear | Rbf | Gaussian, Field(discriminator="kind")]
