"""The training data, ready to learn from: streams, and for a window and hop their features and folds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edgehar.backends.numpy_features import compute_features
from edgehar.data.input_spec import InputSpec
from edgehar.data.recording import UNLABELLED, Dataset, Stream
from edgehar.data.splits import Folds, make_folds
from edgehar.data.twins import twin_groups
from edgehar.data.windows import Windows
from edgehar.errors import InputError
from edgehar.features.catalogue import build_featurizer, default_choice
from edgehar.ir.featurizer import Featurizer
from edgehar.limits import MAX_CLASSES
from edgehar.models.family import Examples, thinned_rows
from edgehar.training.cost import Prices
from edgehar.training.options import TrainOptions, to_samples, usual_window


@dataclass(frozen=True)
class Problem:
    """Holds the training people only."""

    source: str
    input: InputSpec
    labels: tuple[str, ...]
    streams: Sequence[Stream]
    options: TrainOptions

    @staticmethod
    def of(dataset: Dataset, options: TrainOptions) -> Problem:
        training = dataset.without(options.held_out) if options.held_out else dataset
        spec = InputSpec.fit(training, options.resample, options.sensors)
        streams = spec.streams(training)
        if options.held_out:
            twins = twin_groups([*streams, *spec.streams(dataset.select(options.held_out))])
            tested = set(twins[len(streams) :])
            streams = [stream for stream, twin in zip(streams, twins, strict=False) if twin not in tested]
        problem = Problem(dataset.source, spec, dataset.labels, streams, options)
        if len(problem.runs) < 2:
            found = f"only the class {dataset.labels[min(problem.runs)]!r}" if problem.runs else "no labels"
            raise InputError(
                f"{dataset.source} has {found} to train on. Give two classes or more, in a label column."
            )
        return problem

    @cached_property
    def runs(self) -> dict[int, list[int]]:
        """Per class, the lengths of its unbroken stretches."""
        runs: dict[int, list[int]] = {}
        for stream in self.streams:
            starts = np.flatnonzero(np.diff(stream.labels, prepend=UNLABELLED - 1))
            lengths = np.diff(starts, append=len(stream.labels))
            for label, length in zip(stream.labels[starts].tolist(), lengths.tolist(), strict=True):
                runs.setdefault(label, []).append(length)
        runs.pop(UNLABELLED, None)
        return runs

    def window(self) -> int:
        if self.options.window is not None:
            return to_samples(self.options.window, self.input.rate_hz, "--window")
        typical = min(int(np.median(lengths)) for lengths in self.runs.values())
        # A stretch within a longer stream needs a hop to spare, since it starts anywhere.
        whole = sum(map(len, self.runs.values())) == len(self.streams)
        return usual_window(self.input.rate_hz, typical if whole else 2 * typical // 3)

    def hop(self, window: int) -> int:
        given = self.options.hop
        return max(window // 2, 1) if given is None else to_samples(given, self.input.rate_hz, "--hop")

    def candidates(self, window: int, hop: int, most_windows: int | None = None) -> Candidates:
        spec, options = self.input, self.options
        choice = options.features or default_choice(len(spec.channels), window)
        featurizer = build_featurizer(choice, spec.channels, spec.sensors, window, hop)
        windows = Windows.cut(self.streams, window, hop)
        present = np.unique(windows.labels)
        if len(present) < 2:
            second = sorted(map(max, self.runs.values()))[-2]
            raise InputError(
                f"A window of {window} samples with hop {hop} fits {len(present)} of the classes of "
                f"{self.source}; the longest stretch of a second class has {second}. "
                "Use a shorter --window or --hop."
            )
        if len(present) > MAX_CLASSES:
            raise InputError(f"{self.source} has {len(present)} classes, above {MAX_CLASSES}. Merge some.")
        windows = windows.take(thinned_rows(windows.labels, min(options.max_windows, most_windows or 2**31)))
        folds = make_folds(windows, options.folds, options.seed)
        features = compute_features(featurizer, *windows.joined())
        examples = Examples(
            features, np.searchsorted(present, windows.labels), folds.groups, len(present), options.seed
        )
        labels = tuple(self.labels[label] for label in present)
        return Candidates(featurizer, labels, replace(windows, labels=examples.labels), examples, folds)


@dataclass(frozen=True, eq=False)
class Candidates:
    """Every feature on offer, computed on the labelled windows."""

    featurizer: Featurizer
    labels: tuple[str, ...]
    windows: Windows
    examples: Examples
    folds: Folds

    @cached_property
    def prices(self) -> Prices:
        return Prices.of(self.featurizer, len(self.labels))
