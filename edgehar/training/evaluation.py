"""Score a model on labelled data, keeping what it was trained on apart from what it was not."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from edgehar.data.loading import DataSource, load_data
from edgehar.data.names import listing
from edgehar.data.recording import Stream
from edgehar.data.windows import Windows
from edgehar.errors import InputError
from edgehar.exporting.bundle import float_engine
from edgehar.ir.interpreter import Array
from edgehar.pipeline import Decisions, ModelSource, Pipeline, load_model
from edgehar.provenance import Score, fingerprint

Novelty = Literal["unseen people", "new recordings", "training data"]
Runner = Callable[[NDArray[np.int16], Array], Decisions]


def novelty(pipeline: Pipeline, streams: Sequence[Stream]) -> list[Novelty]:
    seen, people = set(pipeline.provenance.fingerprints), set(pipeline.provenance.subjects)
    return [
        "training data"
        if fingerprint(stream.samples) in seen
        else "unseen people"
        if people and stream.subject and stream.subject not in people
        else "new recordings"
        for stream in streams
    ]


def model_classes(pipeline: Pipeline, labels: Sequence[str]) -> Array:
    """The model's class for each of the data's labels, or -1."""
    known = {label.casefold(): index for index, label in enumerate(pipeline.labels)}
    known |= {label: index for index, label in enumerate(pipeline.labels)}
    return np.array([known.get(label, known.get(label.casefold(), -1)) for label in labels], int)


def score_stream(pipeline: Pipeline, stream: Stream, classes: Array, run: Runner) -> Score:
    windows = Windows.cut([stream], pipeline.window, pipeline.hop)
    truth = classes[windows.labels]
    predicted = run(stream.samples, windows.starts[truth >= 0]).label
    return Score.of(truth[truth >= 0], predicted, len(pipeline.labels))


def score_streams(pipeline: Pipeline, streams: Sequence[Stream], labels: Sequence[str]) -> Score:
    classes = model_classes(pipeline, labels)
    return Score.total(
        [score_stream(pipeline, s, classes, pipeline.run) for s in streams], len(pipeline.labels)
    )


@dataclass(frozen=True)
class Evaluation:
    """`score` is that of the newest part of the data, which `scored_on` names."""

    labels: tuple[str, ...]
    engine: str
    parts: dict[Novelty, Score]
    subjects: dict[str, Score]  # within the part that is scored
    unknown_labels: tuple[str, ...]  # in the data but not the model, so not scored

    @property
    def scored_on(self) -> Novelty:
        return next(iter(self.parts))

    @property
    def score(self) -> Score:
        return self.parts[self.scored_on]

    @property
    def balanced_accuracy(self) -> float:
        return self.score.balanced_accuracy

    def as_dict(self) -> dict[str, Any]:
        def summary(score: Score) -> dict[str, float]:
            return {
                "balanced_accuracy": score.balanced_accuracy,
                "accuracy": score.accuracy,
                "windows": score.windows,
            }

        def defined(values: Array) -> dict[str, float | None]:
            return {
                k: None if math.isnan(v) else v for k, v in zip(self.labels, values.tolist(), strict=True)
            }

        return {
            **summary(self.score),
            "scored_on": self.scored_on,
            "engine": self.engine,
            "labels": self.labels,
            "recall": defined(self.score.recall),
            "precision": defined(self.score.precision),
            "confusion": self.score.confusion.tolist(),
            "subjects": {name: summary(score) for name, score in self.subjects.items()},
            "parts": {name: summary(score) for name, score in self.parts.items()},
            "unknown_labels": self.unknown_labels,
        }


def evaluate(model: ModelSource, data: DataSource, *, engine: str = "int", **options: Any) -> Evaluation:
    """Score every window that lies wholly within one label. `options` are those of `load_data`."""
    pipeline, dataset = load_model(model), load_data(data, **options)
    run, classes = (float_engine(pipeline, engine) or pipeline).run, model_classes(pipeline, dataset.labels)
    scores: dict[Novelty, dict[str, list[Score]]] = {kind: {} for kind in get_args(Novelty)}
    for _, streams in pipeline.input.by_recording(dataset):
        for stream, kind in zip(streams, novelty(pipeline, streams), strict=True):
            if (score := score_stream(pipeline, stream, classes, run)).windows:
                scores[kind].setdefault(stream.subject, []).append(score)
    count = len(pipeline.labels)
    parts = {k: Score.total([s for own in by.values() for s in own], count) for k, by in scores.items() if by}
    if not parts:
        raise InputError(
            f"{dataset.source} has no window of {pipeline.window} samples within one of the model's labels "
            f"({listing(pipeline.labels)}); its own are {listing(dataset.labels) or 'none'}. "
            "For unlabelled data, use predict."
        )
    subjects = {name: Score.total(own, count) for name, own in scores[next(iter(parts))].items() if name}
    unknown = tuple(label for label, index in zip(dataset.labels, classes, strict=True) if index < 0)
    return Evaluation(pipeline.labels, engine, parts, subjects, unknown)
