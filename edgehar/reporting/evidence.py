"""The decisions that a report judges: the model's own on new data, else those of refits in folds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np

from edgehar.data.names import listing
from edgehar.data.recording import UNLABELLED, Dataset, Stream
from edgehar.data.windows import Windows
from edgehar.errors import InputError
from edgehar.ir.interpreter import Array
from edgehar.models.family import FAMILIES, configure
from edgehar.pipeline import Pipeline
from edgehar.provenance import Grouping, Score
from edgehar.training.choosing import setups_for
from edgehar.training.evaluation import Novelty, model_classes, novelty
from edgehar.training.fitting import Setup
from edgehar.training.options import TrainOptions
from edgehar.training.problem import Problem
from edgehar.training.space import MOST_WINDOWS

Basis = Novelty | Literal["refits"]


@dataclass(frozen=True, eq=False)
class Evidence:
    """A row per scored window. Its label is one of the model's classes."""

    pipeline: Pipeline
    basis: Basis
    windows: Windows
    features: Array  # those that the model reads
    predicted: Array
    confidence: Array
    folds: int = 0  # of the refits
    folds_by: Grouping | None = None

    @property
    def truth(self) -> Array:
        return self.windows.labels

    @property
    def classes(self) -> int:
        return len(self.pipeline.labels)

    @cached_property
    def score(self) -> Score:
        return self.score_of(slice(None))

    def score_of(self, rows: Array | slice) -> Score:
        return Score.of(self.truth[rows], self.predicted[rows], self.classes)

    @cached_property
    def recordings(self) -> Array:
        """A number per window."""
        numbers: dict[tuple[str, str], int] = {}
        own = [numbers.setdefault((s.subject, s.recording), len(numbers)) for s in self.windows.streams]
        return np.array(own)[self.windows.stream]


def in_model_terms(pipeline: Pipeline, dataset: Dataset) -> list[Stream]:
    """The model's streams, labelled with its classes. Labels that it does not know count as none."""
    classes = np.append(model_classes(pipeline, dataset.labels), UNLABELLED).astype(np.int16)
    return [replace(stream, labels=classes[stream.labels]) for stream in pipeline.input.streams(dataset)]


def labelled_windows(pipeline: Pipeline, streams: Sequence[Stream]) -> Windows:
    return Windows.cut(streams, pipeline.window, pipeline.hop)


def decided(pipeline: Pipeline, basis: Basis, windows: Windows) -> Evidence:
    decisions = pipeline.run(*windows.joined())
    return Evidence(pipeline, basis, windows, decisions.features, decisions.label, decisions.confidence)


def recorded_setup(pipeline: Pipeline, streams: Sequence[Stream]) -> Setup:
    record = pipeline.provenance
    given: dict[str, Any] = {"seed": record.seed, **record.options}
    if record.trial is not None:
        given["max_features"] = len(pipeline.featurizer.names)  # the search chose how many
    options = TrainOptions(**given)
    problem = Problem("the data", pipeline.input, pipeline.labels, streams, options)
    candidates = problem.candidates(pipeline.window, pipeline.hop, MOST_WINDOWS, int(options.parts))
    return setups_for(candidates, [configure(record.model, record.settings)], options)[0]


def refitted(pipeline: Pipeline, windows: Windows, progress: Callable[[str], None]) -> Evidence | None:
    """Repeat the training in folds, the choice of features too. None where that cannot be done."""
    if pipeline.provenance.model not in FAMILIES or len(np.unique(windows.labels)) < 2:
        return None
    setup = recorded_setup(pipeline, windows.streams)
    candidates, splits = setup.candidates, setup.candidates.folds.splits
    if not splits:
        return None
    classes = model_classes(pipeline, candidates.labels)
    predicted = np.full(len(candidates.examples), UNLABELLED)
    confidence = np.zeros((len(predicted), len(pipeline.labels)), np.int64)
    for fold, (_, held) in enumerate(splits):
        progress(f"Refitting fold {fold + 1} of {len(splits)}, as the model was trained on this data")
        classifier, columns = setup.fit(fold)
        scores = classifier.scores(candidates.examples.features[np.ix_(held, columns)])
        predicted[held] = classes[scores.argmax(axis=1)]
        confidence[np.ix_(held, classes)] = classifier.confidence.apply(scores)
    scored = predicted != UNLABELLED
    windows = replace(candidates.windows, labels=classes[candidates.windows.labels]).take(scored)
    return replace(
        decided(pipeline, "refits", windows),
        predicted=predicted[scored],
        confidence=confidence[scored],
        folds=len(splits),
        folds_by=candidates.folds.by,
    )


def split_by_novelty(
    pipeline: Pipeline, streams: Sequence[Stream], dataset: Dataset
) -> dict[Novelty, Windows]:
    """The parts that have labelled windows, newest first."""
    kinds = novelty(pipeline, streams)
    parts = {
        kind: labelled_windows(pipeline, [s for s, own in zip(streams, kinds, strict=True) if own == kind])
        for kind in get_args(Novelty)
    }
    if not any(parts.values()):
        raise InputError(
            f"{dataset.source} has nothing to score: no window of {pipeline.window} samples lies within one "
            f"of the model's labels ({listing(pipeline.labels)}); its own are "
            f"{listing(dataset.labels) or 'none'}. For unlabelled data, use predict."
        )
    return {kind: windows for kind, windows in parts.items() if windows}


def gather(pipeline: Pipeline, parts: dict[Novelty, Windows], progress: Callable[[str], None]) -> Evidence:
    kind, windows = next(iter(parts.items()))
    refits = refitted(pipeline, windows, progress) if kind == "training data" else None
    return refits or decided(pipeline, kind, windows)
