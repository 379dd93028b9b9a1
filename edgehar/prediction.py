"""Run a model over recordings, one at a time, and give its decisions on the data's own rows and clock."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from edgehar import files
from edgehar.data import matlab
from edgehar.data.loading import DataSource, load_data
from edgehar.data.recording import Dataset, Recording, Stream
from edgehar.errors import InputError
from edgehar.pipeline import ModelSource, Pipeline, load_model

COLUMNS = ("subject", "recording", "start_sample", "end_sample", "start_s", "end_s", "label", "confidence")
WINDOWS_AT_ONCE = 1 << 15
Q15 = 1 << 15
is_prediction_file = files.starts_with(b"subject,recording,start_sample,end_sample,", matlab.SIGNATURE)

Rows = NDArray[np.int64]


def predict(
    model: ModelSource, data: DataSource, *, every_sample: bool = False, **options: Any
) -> pd.DataFrame:
    """A row per decision, with the first and last sample of its window, counted from 0 in its recording.

    With `every_sample` there is a row per sample of the data, decided on the window that ends there; the
    first windows are completed by mirroring the start, which a device cannot do.
    """
    pipeline = load_model(model)
    dataset = load_data(data, lazy=True, **options)
    return pd.concat([frame for _, frame in _decide(pipeline, dataset, every_sample)], ignore_index=True)


def write_predictions(
    model: ModelSource,
    data: DataSource,
    path: str | os.PathLike[str],
    *,
    every_sample: bool = False,
    **options: Any,
) -> int:
    """Save what `predict` gives as CSV, or every sample's label as .mat. Returns the number of rows."""
    path = Path(path)
    check_output(path)
    pipeline = load_model(model)
    dataset = load_data(data, lazy=True, **options)
    with files.replacing(path, is_prediction_file) as scratch:
        if path.suffix.lower() == ".mat":
            return _write_matlab(pipeline, dataset, scratch)
        count = 0
        with scratch.open("w", encoding="utf-8", newline="") as file:
            for _, frame in _decide(pipeline, dataset, every_sample):
                for column in ("subject", "recording", "label"):
                    inert = {text: as_cell(text, exact=column != "label") for text in frame[column].unique()}
                    frame[column] = frame[column].map(inert)
                frame.round({"confidence": 5}).to_csv(
                    file, header=not count, index=False, lineterminator="\n"
                )
                count += len(frame)
        return count


def check_output(path: Path) -> None:
    if path.suffix.lower() in (".xlsx", ".xls", ".parquet", ".json"):
        raise InputError(f"Cannot write {path}: predictions are saved as .csv or .mat.")
    files.check_writable(path, is_prediction_file)


def as_cell(text: str, exact: bool = False) -> str:
    """Text that no spreadsheet takes for a formula. An `exact` one changes only if it could run."""
    active = r"=|[-+@].*[(|!]" if exact else r"[=@]|[-+](?![\d.]*$)"
    return "'" + text if re.match(active, text, re.DOTALL) else text


def _decide(
    pipeline: Pipeline, dataset: Dataset, every_sample: bool
) -> Iterator[tuple[Recording, pd.DataFrame]]:
    rate = dataset.rate_hz or pipeline.input.rate_hz
    longest, decided = 0, False
    for recording, streams in pipeline.input.by_recording(dataset):
        longest = max([longest, *(len(stream.samples) for stream in streams)])
        if not streams:
            continue
        first, last, label, confidence = (_each_sample if every_sample else _each_hop)(
            pipeline, recording, streams
        )
        if not len(last):
            continue
        decided = True
        times = (
            rows / (rate or np.nan) if recording.times is None else recording.times[rows]
            for rows in (first, last)
        )
        values = (
            recording.subject,
            recording.name,
            first,
            last,
            *times,
            np.array(pipeline.labels, object)[label],
        )
        yield recording, pd.DataFrame(dict(zip(COLUMNS, (*values, confidence / Q15), strict=True)))
    if not decided:
        raise InputError(
            f"The model's window is {pipeline.window:,} samples, but the longest unbroken stretch in "
            f"{dataset.source} has {longest:,}. Give longer recordings, or add --every-sample."
        )


def _run(pipeline: Pipeline, samples: NDArray[np.int16], starts: Rows) -> tuple[Rows, Rows]:
    """The label of each window and its confidence, in batches, as all the features at once would be large."""
    label, confidence = np.empty((2, len(starts)), np.int64)
    for index in range(0, len(starts), WINDOWS_AT_ONCE):
        batch = slice(index, index + WINDOWS_AT_ONCE)
        own = starts[batch]
        decisions = pipeline.run(samples[own[0] : own[-1] + pipeline.window], own - own[0])
        label[batch] = decisions.label
        confidence[batch] = decisions.confidence[np.arange(len(own)), decisions.label]
    return label, confidence


def _each_hop(pipeline: Pipeline, recording: Recording, streams: Sequence[Stream]) -> Rows:
    """Four rows of values: the first and last sample of each window, its label and its confidence."""
    found = []
    for stream in streams:
        starts = np.arange(0, len(stream.samples) - pipeline.window + 1, pipeline.hop)
        bounds = stream.rows_at(starts), stream.rows_at(starts + pipeline.window - 1)
        found.append(np.array([*bounds, *_run(pipeline, stream.samples, starts)]))
    return np.hstack(found)


def _each_sample(pipeline: Pipeline, recording: Recording, streams: Sequence[Stream]) -> Rows:
    found = []
    for stream in streams:
        ends = np.arange(len(stream.samples))
        mirrored = np.pad(stream.samples, ((pipeline.window - 1, 0), (0, 0)), "reflect")
        bounds = stream.rows_at(np.maximum(ends - pipeline.window + 1, 0)), stream.rows_at(ends)
        found.append(np.array([*bounds, *_run(pipeline, mirrored, ends)]))
    # Resampling leaves rows without a decision of their own; each takes the latest one before it.
    decisions, rows = np.hstack(found), np.arange(len(recording.samples))
    decisions = decisions[:, np.maximum(np.searchsorted(decisions[1], rows, "right") - 1, 0)]
    decisions[0], decisions[1] = np.minimum(decisions[0], rows), rows
    return decisions


def _write_matlab(pipeline: Pipeline, dataset: Dataset, path: Path) -> int:
    """Labels that are whole numbers stay; others are numbered from 1, as `label_names` lists them."""
    numeric = all(re.fullmatch(r"-?\d{1,15}", label) for label in pipeline.labels)
    numbers = {label: float(label if numeric else index) for index, label in enumerate(pipeline.labels, 1)}
    predicted = [
        (recording, frame["label"].map(numbers).to_numpy(np.float64))
        for recording, frame in _decide(pipeline, dataset, every_sample=True)
    ]
    variables = matlab.with_predictions(dataset, predicted)
    if not numeric:
        variables["label_names"] = np.array(pipeline.labels, object)
    matlab.write(path, variables)
    return sum(len(labels) for _, labels in predicted)
