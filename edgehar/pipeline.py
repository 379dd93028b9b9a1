"""The trained thing: one integer program from samples to decisions, and its model file."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from edgehar import files, limits
from edgehar.backends.numpy_features import compute_features
from edgehar.data.input_spec import InputSpec
from edgehar.errors import InputError
from edgehar.ir.classifier import Classifier
from edgehar.ir.expr import require
from edgehar.ir.featurizer import Featurizer
from edgehar.ir.interpreter import Array
from edgehar.ir.storage import StoredFeaturizer
from edgehar.ir.tables import IntRows, Record
from edgehar.provenance import Provenance

FORMAT_VERSION = 1
is_model_file = files.starts_with(b'{"format":"edgehar"', b'{\n  "format": "edgehar"')


@dataclass(frozen=True)
class Decisions:
    """A row per window."""

    starts: Array  # the window's first sample
    features: Array
    scores: Array
    confidence: Array  # Q15
    label: Array  # an index into Pipeline.labels


class ModelFile(Record):
    format: Literal["edgehar"]
    version: int
    labels: tuple[str, ...]
    input: InputSpec
    provenance: Provenance
    featurizer: StoredFeaturizer
    classifier: Classifier
    examples: IntRows


@dataclass(frozen=True, eq=False, repr=False)
class Pipeline:
    input: InputSpec
    labels: tuple[str, ...]
    featurizer: Featurizer
    classifier: Classifier
    provenance: Provenance
    examples: Array  # time x channels: a training window of each class, for known-answer tests and metering

    def __post_init__(self) -> None:
        count = len(self.featurizer.features)
        require(
            count <= limits.MAX_MODEL_FEATURES,
            f"The model reads {count} features, above {limits.MAX_MODEL_FEATURES}. Lower --max-features.",
        )
        scores = self.classifier.ranges(self.featurizer.ranges)[-1]
        require(
            2 <= len(scores) == len(self.labels) == len(set(self.labels)) <= limits.MAX_CLASSES,
            f"A model needs 2 to {limits.MAX_CLASSES} distinct labels, and a score for each.",
        )
        require(
            self.examples.shape[1:] == (self.featurizer.channels,)
            and len(self.examples) >= self.window
            and np.array_equal(self.examples, self.examples.astype(np.int16)),
            "The example windows must be int16, with the model's channels.",
        )

    def __repr__(self) -> str:
        count = len(self.featurizer.features)
        return f"<Pipeline {self.provenance.model}: {count} features, {len(self.labels)} classes>"

    @property
    def window(self) -> int:
        return self.featurizer.window

    @property
    def hop(self) -> int:
        return self.featurizer.hop

    def run(self, samples: NDArray[np.int16], starts: Array | None = None) -> Decisions:
        """The decisions that a device makes on one stream of counts, or on the windows at `starts`."""
        require(
            samples.dtype == np.int16 and samples.shape[1:] == (self.featurizer.channels,),
            f"Give int16 samples as time x {self.featurizer.channels}. For floats, use `input.quantize`.",
        )
        if starts is None:
            starts = np.arange(0, len(samples) - self.window + 1, self.hop)
        features = compute_features(self.featurizer, samples, starts)
        scores = self.classifier.scores(features)
        return Decisions(
            starts, features, scores, self.classifier.confidence.apply(scores), scores.argmax(axis=1)
        )

    def interface(self) -> dict[str, object]:
        """What a program needs to know to feed the model and read its outputs."""
        return {
            "labels": self.labels,
            "channels": self.input.channels,
            "units": self.input.units,
            "scales": self.input.scales,
            "rate_hz": self.input.rate_hz,
            "window": self.window,
            "hop": self.hop,
            "features": tuple(self.featurizer.names),
        }

    def to_json(self) -> str:
        stored = ModelFile(
            format="edgehar",
            version=FORMAT_VERSION,
            labels=self.labels,
            input=self.input,
            provenance=self.provenance,
            featurizer=StoredFeaturizer.of(self.featurizer),
            classifier=self.classifier,
            examples=self.examples,
        )
        document = stored.model_dump(mode="json")
        document["featurizer"] = stored.featurizer.model_dump(mode="json", exclude_defaults=True)
        return json.dumps(document, separators=(",", ":")) + "\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        with files.replacing(Path(path), is_model_file) as scratch:
            scratch.write_bytes(self.to_json().encode())


ModelSource = Pipeline | str | os.PathLike[str]


def read_document(path: Path) -> dict[str, object]:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a model file, which `edgehar train` writes.")
    if path.stat().st_size > limits.MAX_MODEL_FILE_BYTES:
        raise InputError(f"{path} is over {limits.MAX_MODEL_FILE_BYTES >> 20} MB, so it is no edgehar model.")
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        if is_model_file(path):
            raise InputError(f"{path} is damaged or cut short. Restore it, or train again.") from error
        document = None
    if not isinstance(document, dict) or document.get("format") != "edgehar":
        raise InputError(f"{path} is not an edgehar model. Give the file that `edgehar train` wrote.")
    version = document.get("version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, newer than this edgehar's {FORMAT_VERSION}. Upgrade edgehar."
        )
    return document


def load_model(source: ModelSource) -> Pipeline:
    """Open a model file. It is data only: nothing in it is run, and its arithmetic is checked anew."""
    if isinstance(source, Pipeline):
        return source
    document = read_document(Path(source))
    try:
        stored = ModelFile.model_validate(document)
        require(stored.version == FORMAT_VERSION, f"There is no format {stored.version}.")
        featurizer = stored.featurizer.restore(len(stored.input.channels))
        return Pipeline(
            stored.input, stored.labels, featurizer, stored.classifier, stored.provenance, stored.examples
        )
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))}: {first['msg'].removeprefix('Value error, ')}"
    except InputError as error:
        problem = str(error)
    raise InputError(f"{source} is damaged ({problem.rstrip('.')}). Restore it, or train again.")
