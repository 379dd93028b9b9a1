"""Train a triggered model: learn the trigger and its guards, then the model on the windows that they pass."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from edgehar import limits
from edgehar.backends.numpy_features import compute_features
from edgehar.data.recording import Dataset
from edgehar.decoding.decoder import Decoder
from edgehar.decoding.scoring import Labelled
from edgehar.decoding.trigger import Trigger, Watch, energies
from edgehar.errors import CheckError, InputError
from edgehar.features.fall import MOUNTED, PHASES, fall_features
from edgehar.features.geometry import ANGLE_UNIT, PER_DEGREE
from edgehar.features.impact import STANDARD_GRAVITY, WINDOW_SECONDS, Accelerometer, Impact
from edgehar.ir.featurizer import Feature, Featurizer
from edgehar.ir.interpreter import Array
from edgehar.ir.storage import StoredFeaturizer
from edgehar.models.family import Examples, configure
from edgehar.pipeline import Decisions, Pipeline
from edgehar.provenance import Validation
from edgehar.training.budget import INSTRUCTION_MARGIN, Budget, read_cost
from edgehar.training.choosing import Progress
from edgehar.training.decoder_choices import Choices
from edgehar.training.evaluation import alarm_score, labelled_recording
from edgehar.training.fall_data import FALL, OTHER, fall_problem, fold_recordings
from edgehar.training.fitting import provenance_of
from edgehar.training.gestures import reporting
from edgehar.training.options import TrainOptions, parse_range, to_samples
from edgehar.training.problem import Problem
from edgehar.training.tuning import Fold, Heard, Tuner

SHORTEST_WINDOW, MOST_CALM_WINDOWS = 32, 12
# The trigger lies between a level that sitting still never reaches and the published one.
LOWEST_G, HIGHEST_G = 1.2, 30 / STANDARD_GRAVITY
# It lies under all but this share of the training falls by a margin, and well under their typical height.
WEAKEST_SHARE, LEVEL_MARGIN, DEVIATIONS = 0.01, 0.9, 2.6
# The guards are at least as lenient as published, and more so if the training falls need it.
MOVING_G, MOVING_MARGIN, RESTLESS_SHARE, WEIGHTLESS_SECONDS = 11 / STANDARD_GRAVITY, 1.05, 0.02, 0.05
UNSUPPORTED = (
    "hop select max_features derive vote min_duration gap transitions forget counted trials seconds pick"
)


@dataclass(frozen=True)
class Peaks:
    """Every peak above the lowest level. Those above a higher level are the same as its trigger finds."""

    recording: Array
    stream: Array  # within its recording
    starts: Array  # of its window, within its stream
    fall: Array  # the number of the fall that it lies in, else -1
    is_judged: Array
    height: Array
    windows: Array  # peaks x time x axes

    @staticmethod
    def of(recordings: list[Labelled], trigger: Trigger, window: int) -> Peaks:
        rows, windows, falls = [], [], 0
        for number, recording in enumerate(recordings):
            owner = np.full(len(recording.labels), -1)
            for truth in recording.truth:
                owner[max(truth.start - recording.slack, 0) : truth.end + recording.slack + 1] = falls
                falls += 1
            for part, (offset, stream) in enumerate(zip(recording.offsets, recording.streams, strict=True)):
                for end in Watch(trigger).feed(stream.samples).tolist():
                    if (start := end - window + 1) >= 0:
                        at = offset + end - trigger.wait
                        rows.append(
                            (number, part, start, owner[at], recording.labels[at] >= 0, recording.energy[at])
                        )
                        windows.append(stream.samples[start : end + 1])
        columns = np.array(rows, np.int64).reshape(-1, 6).T
        return Peaks(*columns, np.array(windows, np.int16).reshape(-1, window, 3))  # type: ignore[call-arg]

    def measure(self, featurizer: Featurizer) -> Array:
        starts = np.arange(len(self.starts)) * featurizer.window
        return compute_features(featurizer, self.windows.reshape(-1, 3), starts)

    def highest_of_each_fall(self, among: Array) -> Array:
        """A label need not say when the fall was. Its other peaks are neither falls nor sure to be none."""
        rows = np.flatnonzero(among & (self.fall >= 0))
        rows = rows[np.argsort(-self.height[rows], kind="stable")]
        return np.sort(rows[np.unique(self.fall[rows], return_index=True)[1]])


class FallTrainer:
    def __init__(self, problem: Problem, sensor: Accelerometer) -> None:
        options, rate = problem.options, problem.input.rate_hz or 0
        window = to_samples(options.window or f"{WINDOW_SECONDS}s", rate, "--window")
        if not SHORTEST_WINDOW <= window <= limits.MAX_WINDOW:
            raise InputError(
                f"A fall's window of {window} samples must have {SHORTEST_WINDOW} to {limits.MAX_WINDOW}. "
                "Use data at 10 Hz or more, --resample 50, or another --window."
            )
        self.problem, self.options, self.sensor, self.impact = (
            problem,
            options,
            sensor,
            Impact(sensor, window),
        )
        self.family = configure("svm-rbf" if options.model == "auto" else options.model, options.settings)
        choice = (options.features or PHASES) + f",{MOUNTED}" * options.fixed_mounting
        self.featurizer = Featurizer(3, window, 1, fall_features(choice, self.impact))
        groups, self.folds = fold_recordings(problem.streams, options)
        self.recordings = [labelled_recording(own, OTHER, sensor, rate) for own in groups]
        self.peaks = Peaks.of(self.recordings, self.trigger(sensor.energy_at(LOWEST_G), 0, 0), window)
        self.features = self.peaks.measure(self.featurizer)
        measures = {
            "aftermath": self.impact.total_energy("after") >> 7,
            "weightless": self.impact.weightless(),
        }
        self.guarded = self.peaks.measure(
            Featurizer(3, window, 1, tuple(Feature(n, "", v) for n, v in measures.items()))
        )

    def trigger(self, level: int, moving: int, weightless: int) -> Trigger:
        impact = self.impact
        guards = (
            Feature("the wearer moves on", "", impact.total_energy("after") >> 7 > moving),
            Feature("the device was dropped", "", impact.weightless() > weightless),
        )
        stored = StoredFeaturizer.of(Featurizer(3, impact.window, 1, guards))
        return Trigger(sensor=self.sensor, level=level, wait=impact.window - 1 - impact.peak, guards=stored)

    def learn_trigger(self, known: Array) -> tuple[Trigger, Array]:
        """From the peaks that are `known`; and which of all the peaks it passes."""
        peaks, sensor = self.peaks, self.sensor
        if not len(falls := peaks.highest_of_each_fall(known)):
            raise InputError(
                f"No fall in {self.problem.source} has a peak above {LOWEST_G} g with {self.impact.peak} "
                f"samples before it and {self.impact.window - 1 - self.impact.peak} after. "
                "Give longer recordings, or a shorter --window."
            )
        spared = min(WEAKEST_SHARE, (1 - (self.options.recall or 0)) / 4)
        heights = np.log([sensor.in_g(height) for height in peaks.height[falls].tolist()])
        level_g = min(
            LEVEL_MARGIN * np.exp(np.quantile(heights, spared, method="lower")),
            np.exp(heights.mean() - DEVIATIONS * heights.std()),
        )
        level = sensor.energy_at(float(np.clip(level_g, LOWEST_G, HIGHEST_G)))
        usual = np.quantile(
            self.guarded[falls], 1 - spared * RESTLESS_SHARE / WEAKEST_SHARE, axis=0, method="higher"
        )
        published = sensor.energy_at(MOVING_G) * self.impact.phase("after").count >> 7
        moving = max(published, int(usual[0] * MOVING_MARGIN**2))
        weightless = max(int(WEIGHTLESS_SECONDS * (self.problem.input.rate_hz or 0)), int(usual[1]))
        passed = (peaks.height > level) & (self.guarded <= [moving, weightless]).all(axis=1)
        return self.trigger(level, moving, weightless), passed

    def fit(self, recordings: Array) -> tuple[Pipeline, Array, Array]:
        """The detector, untuned; the peaks that its trigger passes; and the columns that it reads."""
        peaks = self.peaks
        known = np.isin(peaks.recording, recordings)
        trigger, passed = self.learn_trigger(known)
        # The peaks that the trigger stops show what no fall is too, such as lying down with a soft knock.
        negatives = np.flatnonzero(known & (peaks.fall < 0) & (peaks.is_judged > 0))
        if not len(negatives):
            raise InputError(
                f"{self.problem.source} has no peak above {LOWEST_G} g besides those of its falls, so there "
                "is nothing to tell them from. Add daily life: walking, sitting down hard, lying down."
            )
        positives = peaks.highest_of_each_fall(known & passed)
        rows = np.r_[negatives, positives]
        labels = np.repeat([OTHER, FALL], [len(negatives), len(positives)])
        examples = Examples(
            self.features[rows], labels, self.folds.groups[peaks.recording[rows]], 2, self.options.seed
        )
        classifier, columns = self.family.fit(examples).trimmed(len(self.featurizer.features))
        # The known answers get the middling window of each class.
        confidence = classifier.confidence.apply(classifier.scores(examples.features[:, columns]))[:, FALL]
        typical = [rows[labels == label][np.argsort(confidence[labels == label])] for label in (OTHER, FALL)]
        pipeline = Pipeline(
            self.problem.input,
            self.problem.labels,
            self.featurizer.keeping(columns),
            classifier,
            provenance_of(self.problem, self.family),
            np.concatenate([peaks.windows[own[len(own) // 2]] for own in typical]),
            trigger,
            Decoder(none=OTHER),
        )
        return pipeline, passed, columns

    def fold(self, fitted: Array, held: Array) -> Fold:
        pipeline, passed, columns = self.fit(fitted)
        features = self.features[:, columns]
        scores = pipeline.classifier.scores(features)
        tables = (
            self.peaks.starts,
            features,
            scores,
            pipeline.classifier.confidence.apply(scores),
            scores.argmax(axis=1),
        )

        def decisions(number: int, part: int) -> Decisions:
            rows = np.arange(*np.searchsorted(self.peaks.recording, [number, number + 1]))
            rows = rows[passed[rows] & (self.peaks.stream[rows] == part)]
            return Decisions(*(table[rows] for table in tables))

        heard = [
            Heard(
                self.recordings[number],
                [decisions(number, part) for part in range(len(self.recordings[number].streams))],
            )
            for number in held.tolist()
        ]
        return Fold(heard, np.zeros((2, 2), int))

    def with_calm(self, pipeline: Pipeline, passed: Array) -> Pipeline:
        """Put a calm window before the examples, so often that decisions are as rare as in the training data.

        Costs are measured on the examples, and a mean over nothing but peaks would say little.
        """
        window, trigger = pipeline.window, pipeline.trigger
        assert trigger
        samples = sum(len(each.labels) for each in self.recordings)
        wanted = round(len(pipeline.starts(pipeline.examples)) * samples / passed.sum() / window) - 1
        for recording in self.recordings:
            for stream in recording.streams:
                calm = stream.samples[:window]
                if len(calm) == window and energies(self.sensor, calm).max() <= trigger.level:
                    examples = np.concatenate(
                        [*[calm] * min(max(wanted, 1), MOST_CALM_WINDOWS), pipeline.examples]
                    )
                    return replace(pipeline, examples=examples)
        return pipeline

    def with_peak(self, pipeline: Pipeline) -> Pipeline:
        """Alarms report the tilt, or the feature that was asked for."""
        offered = {each.name: each for each in (*self.impact.phase_features(), *self.featurizer.features)}
        name = "".join((self.options.peak or next(iter(offered))).lower().split())
        feature = offered.get(name) or fall_features(name, self.impact)[0]
        unit, per_unit = ("degrees", PER_DEGREE) if feature.unit.startswith(ANGLE_UNIT) else ("", 1)
        pipeline, peak = reporting(pipeline, feature, unit, per_unit)
        return replace(
            pipeline, decoder=pipeline.decoder and pipeline.decoder.model_copy(update={"peak": peak})
        )

    def train(self, progress: Progress) -> Pipeline:
        pipeline = self.with_calm(*self.fit(np.arange(len(self.recordings)))[:2])
        progress(f"Validating {self.family.name} on {len(self.peaks.starts):,} peaks")
        folds = [self.fold(*split) for split in self.folds.splits]
        choices = Choices.of(self.options, pipeline, Decoder(none=OTHER))
        tuner = Tuner(pipeline, choices, folds, self.options)
        decoder, events = choices.decoder(tuner.settle(), np.zeros(0)), tuner.validate(self.folds.by)
        if events:
            counts = [
                sum(len(own.starts) for heard in fold.heard for own in heard.decisions) for fold in folds
            ]
            scores = [alarm_score(score, count) for score, count in zip(events.folds, counts, strict=True)]
            validation = Validation(
                confusion=sum(score.confusion for score in scores),
                by=events.by,
                fold_scores=tuple(round(score.balanced_accuracy, 4) for score in scores),
            )
            record = pipeline.provenance.model_copy(update={"events": events, "validation": validation})
            pipeline = replace(pipeline, provenance=record)
        return self.with_peak(replace(pipeline, decoder=decoder))


def within_budget(pipeline: Pipeline, budget: Budget) -> Pipeline:
    """The mean is for peaks as frequent as in the training data."""
    if not budget.target:
        return pipeline
    reading = read_cost(pipeline, budget.target)
    flash, ram, _, worst = reading.needs
    needs = (flash, ram, reading.footprint.instructions * INSTRUCTION_MARGIN, worst)
    if budget.load(needs) > 1:
        raise CheckError(
            f"The detector is over budget on {budget.target}: it needs {budget.shortfall(needs)}. "
            "A lower --resample, or --model logistic, takes less."
        )
    return replace(
        pipeline, provenance=pipeline.provenance.model_copy(update={"footprint": reading.footprint})
    )


def train_falls(dataset: Dataset, options: TrainOptions, progress: Progress) -> Pipeline:
    given = [
        f"--{name.replace('_', '-')}"
        for name in UNSUPPORTED.split()
        if getattr(options, name) not in (None, ())
    ]
    given += (
        ["--parts"] * (str(options.parts) != "1")
        + ["--decode"] * options.decode
        + ["--none"] * bool(options.none)
    )
    given += ["a range in --set"] * any(map(parse_range, options.settings.values()))
    if given:
        raise InputError(
            f"A triggered model decides on each peak alone, without a search. Leave out {given[0]}."
        )
    progress("Finding the peaks")
    return within_budget(FallTrainer(*fall_problem(dataset, options)).train(progress), Budget.of(options))
