"""Run a model on a board's samples as they come, or on a replayed file."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edgehar.data.loading import load_data
from edgehar.data.recording import Dataset
from edgehar.data.timing import check_rate
from edgehar.errors import InputError
from edgehar.ir.classifier import CONFIDENCE_ONE
from edgehar.live.feed import Counts, model_samples
from edgehar.live.lines import Lines
from edgehar.live.port import DEFAULT_BAUD, Port
from edgehar.pipeline import ModelSource, Pipeline, load_model

UNKNOWN_RATE_HZ = 50.0  # paces the replay of a model that has no rate


@dataclass(frozen=True)
class Decision:
    recording: str  # empty for a live source
    samples: int  # how many of its stream the model has taken
    seconds: float | None  # the same as a time, if the model has a rate
    label: str
    confidences: dict[str, float]  # of every class, 0..1

    @property
    def confidence(self) -> float:
        return self.confidences[self.label]


def decide(pipeline: Pipeline, pieces: Iterable[Counts], recording: str = "") -> Iterator[Decision]:
    """The decisions on one stream, each as soon as its last sample has come."""
    kept: Counts = np.empty((0, len(pipeline.input.channels)), np.int16)
    taken = start = 0  # samples so far, and where the next window starts
    rate = pipeline.input.rate_hz
    for piece in pieces:
        taken += len(piece)
        kept = np.concatenate([kept, piece])
        kept = kept[max(len(kept) - (taken - start), 0) :]
        if len(kept) < pipeline.window:
            continue
        decisions = pipeline.run(kept)
        for offset, label, shares in zip(
            decisions.starts, decisions.label, decisions.confidence, strict=True
        ):
            end = start + int(offset) + pipeline.window
            confidences = dict(zip(pipeline.labels, (shares / CONFIDENCE_ONE).tolist(), strict=True))
            yield Decision(recording, end, rate and end / rate, pipeline.labels[label], confidences)
        start += ((len(kept) - pipeline.window) // pipeline.hop + 1) * pipeline.hop


def replay(pipeline: Pipeline, dataset: Dataset, speed: float) -> Iterator[Decision]:
    rate = pipeline.input.rate_hz or dataset.rate_hz or UNKNOWN_RATE_HZ
    for recording, streams in pipeline.input.by_recording(dataset):
        name = "/".join(filter(None, [recording.subject, recording.name]))
        for stream in streams:
            began = time.monotonic()
            for decision in decide(pipeline, [stream.samples], name):
                if speed:
                    time.sleep(max(began + decision.samples / rate / speed - time.monotonic(), 0))
                yield decision


def monitor(
    model: ModelSource,
    source: str | os.PathLike[str] | Dataset,
    *,
    columns: str | Sequence[str] = (),
    units: str = "",
    rate: float | None = None,
    any_magnitude: bool = False,
    baud: int = DEFAULT_BAUD,
    speed: float = 0,
    note: Callable[[str], None] = lambda text: None,
) -> Iterator[Decision]:
    """Yield the model's decisions on a serial port, on `-` (standard input), or on recordings.

    Recordings are replayed at `speed` times their own pace; 0 does not wait. `note` is told what was
    assumed about the source, and why it ended.
    """
    pipeline = load_model(model)
    if not 0 <= speed < float("inf"):
        raise InputError(f"--speed is {speed:g}. Give 1 for the recording's own pace, or 0 for no waiting.")
    if isinstance(source, Dataset) or Path(source).is_file() or Path(source).is_dir():
        given = {"columns": columns, "units": units, "rate": rate, "any_magnitude": any_magnitude}
        options: dict[str, Any] = {name: value for name, value in given.items() if value}
        dataset = load_data(source, **options)
        yield from replay(pipeline, dataset, speed)
        return
    rate = None if rate is None else check_rate(rate, "--rate")
    port = Port(source, baud)
    lines = Lines(port, columns)
    with port.opened() as chunks:
        note(f"Listening to {port.name}.")
        batches, lead = lines.batches(chunks), pipeline.window
        samples = model_samples(pipeline.input, lines, batches, lead, units, rate, any_magnitude, note)
        yield from decide(pipeline, samples)
    note(f"Ended: {port.ending}." + f" Lines left out as noise: {lines.skipped:,}." * bool(lines.skipped))
