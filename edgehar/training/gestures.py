"""Give a fitted model its decoder, and the feature whose peak its events report."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from edgehar.data.names import key, listing
from edgehar.data.recording import UNLABELLED, Stream
from edgehar.decoding.decoder import Decoder, Peak
from edgehar.decoding.scoring import Labelled
from edgehar.errors import InputError
from edgehar.features.basic import highest
from edgehar.features.derived import derived_channels, raw_channels
from edgehar.ir.classifier import Classifier
from edgehar.ir.featurizer import Feature, Featurizer
from edgehar.ir.interpreter import Array
from edgehar.ir.stages import Affine, Curves, Distances, Halves, Kernel
from edgehar.ir.window import Span
from edgehar.pipeline import Pipeline
from edgehar.training.decoder_choices import Choices, none_class
from edgehar.training.problem import Problem
from edgehar.training.transitions import learned_factors
from edgehar.training.truth import by_recording
from edgehar.training.tuning import Fold, Heard, Tuner

if TYPE_CHECKING:
    from edgehar.training.fitting import Setup


def ignoring_one_more(classifier: Classifier) -> Classifier:
    """The same scores, from a row of features with another at its end."""

    def widened(table: Array, value: int = 0) -> Array:
        return np.pad(table, ((0, 0), (0, added)), constant_values=value)

    stages, parent, level, added = list(classifier.stages), classifier.parent, 0, 1
    for number, stage in enumerate(stages):
        if isinstance(stage, Curves):
            stages[number] = Curves(knots=np.pad(stage.knots, ((0, 1), (0, 0))))
            level = int(Curves(knots=np.zeros((1, stage.pieces + 1), int)).apply(np.zeros((1, 1), int))[0, 0])
            continue
        if isinstance(stage, Halves):
            added *= 2
            continue
        changes = {"weights": widened(stage.weights)} if isinstance(stage, Affine | Distances) else {}
        changes |= {"centres": widened(stage.centres, level)} if isinstance(stage, Kernel | Distances) else {}
        stages[number] = stage.model_copy(update=changes)
        if parent and parent.estimator == "linear" and number == len(stages) - 1:
            parent = parent.model_copy(update={"values": widened(parent.values)})
        break
    return classifier.model_copy(update={"stages": tuple(stages), "parent": parent})


def reporting(pipeline: Pipeline, feature: Feature, unit: str, per_unit: float) -> tuple[Pipeline, Peak]:
    """The pipeline with this feature among its own, whether its model reads it or not."""
    featurizer = pipeline.featurizer
    if feature.name not in featurizer.names:
        featurizer = replace(featurizer, features=(*featurizer.features, feature))
        pipeline = replace(pipeline, featurizer=featurizer, classifier=ignoring_one_more(pipeline.classifier))
    return pipeline, Peak(feature=featurizer.names.index(feature.name), unit=unit, per_unit=per_unit)


def with_peak(pipeline: Pipeline, offered: Featurizer, problem: Problem) -> tuple[Pipeline, Peak | None]:
    """`--peak` names a channel, whose highest value is meant, or one of the features on offer."""
    if not (name := problem.options.peak):
        return pipeline, None
    channels = [*derived_channels(problem.options.derive, problem.input), *raw_channels(problem.input)]
    for channel in channels:
        if key(name) in (key(channel.signal.name), key(f"max({channel.signal.name})")):
            value = highest(Span.whole(pipeline.window), channel.signal)
            feature = Feature(
                f"max({channel.signal.name})", f"1/{channel.per_unit:g} {channel.unit or 'unit'}", value
            )
            return reporting(pipeline, feature, channel.unit, channel.per_unit)
    for feature in offered.features:
        if key(feature.name) == key(name):
            return reporting(pipeline, feature, "", 1)
    names = [each.signal.name for each in sorted(channels, key=lambda each: each.unit != "degrees")]
    raise InputError(
        f"--peak {name!r} is no channel or feature. Choose from {listing(names)}, "
        f"or a feature such as {offered.names[0]}."
    )


def held_streams(setup: Setup, rows: Array) -> Iterator[Stream]:
    """The streams of a fold's windows; where folds are blocks of time, only those blocks."""
    windows = setup.candidates.windows
    by_block = setup.candidates.folds.by == "block"
    breaks = (np.diff(windows.stream[rows]) != 0) | (by_block & (np.diff(rows) != 1))
    for own in np.split(rows, np.flatnonzero(breaks) + 1):
        stream = windows.streams[windows.stream[own[0]]]
        part = slice(windows.starts[own[0]], windows.starts[own[-1]] + windows.length)
        cut = {"samples": stream.samples[part], "labels": stream.labels[part], "recording": f"block {own[0]}"}
        yield replace(stream, **cut) if by_block else stream


def with_decoder(pipeline: Pipeline, setup: Setup, problem: Problem, tune: bool) -> Pipeline:
    """Untuned in a search, it is the dearest that the options allow, so that the tuned one fits too."""
    candidates, options, classes = setup.candidates, problem.options, len(pipeline.labels)
    none = none_class(pipeline.labels, options)
    table = np.array(
        [*(pipeline.labels.index(n) if n in pipeline.labels else UNLABELLED for n in problem.labels), -1]
    )

    def labelled(streams: Iterator[Stream]) -> list[Labelled]:
        groups = by_recording(list(streams))
        return [Labelled(own, table[np.concatenate([each.labels for each in own])], none) for own in groups]

    def fold(number: int) -> Fold:
        classifier, columns = setup.fit(number)
        own = replace(pipeline, featurizer=candidates.featurizer.keeping(columns), classifier=classifier)
        fitted, held = (labelled(held_streams(setup, rows)) for rows in candidates.folds.splits[number])
        heard = [Heard(each, [own.run(stream.samples) for stream in each.streams]) for each in held]
        return Fold(heard, learned_factors(fitted, classes))

    reporter, peak = with_peak(pipeline, candidates.featurizer, problem)
    choices = Choices.of(options, pipeline, Decoder(none=none))
    choices.decoder(choices.start, np.ones((classes, classes), int)).check(classes, 0, triggered=False)
    if options.searches and not tune:
        settings, validation = choices.dearest, None
    else:
        tuner = Tuner(pipeline, choices, list(map(fold, range(len(candidates.folds.splits)))), options)
        settings, validation = tuner.settle(), tuner.validate(candidates.folds.by)
    decoder = choices.decoder(settings, learned_factors(labelled(iter(problem.streams)), classes))
    provenance = pipeline.provenance.model_copy(update={"events": validation})
    return replace(reporter, decoder=decoder.model_copy(update={"peak": peak}), provenance=provenance)
