"""One person's recordings end to end: signals, true and predicted labels, and the best features."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from edgehar.data.recording import UNLABELLED
from edgehar.ir.interpreter import Array
from edgehar.reporting import style
from edgehar.reporting.evidence import Evidence
from edgehar.reporting.importance import FeatureRow

MOST_STREAMS, MOST_WINDOWS, MOST_SENSORS, MOST_FEATURES, COLUMNS = 20, 300, 2, 3, 1500
SHADES = (style.INK, "#6f86a6", "#b9c2cf")


def excerpt(evidence: Evidence, rows: Array) -> list[tuple[int, int, int]]:
    """Stream, first sample and end of what is drawn: a stream for each new class first, then more."""
    windows, pipeline = evidence.windows, evidence.pipeline
    streams, truth = windows.stream[rows], evidence.truth[rows]
    varied = np.unique(streams[np.unique(truth, return_index=True)[1]])[:MOST_STREAMS].tolist()
    chosen, room = list(varied), MOST_WINDOWS * pipeline.window
    for number in np.setdiff1d(streams, varied).tolist():
        if (
            len(chosen) < MOST_STREAMS
            and sum(len(windows.streams[n].samples) for n in [*chosen, number]) <= room
        ):
            chosen.append(number)
    lengths = {number: len(windows.streams[number].samples) for number in sorted(chosen)}
    most, parts = room if sum(lengths.values()) <= room else room // len(chosen), []
    for number, length in lengths.items():
        first = max(0, min(int(windows.starts[rows][streams == number][0]), length - most))
        parts.append((number, first, min(length, first + most)))
    return parts


def envelope(axes: Axes, clock: Array, values: Array, colour: str) -> None:
    """The lowest and highest of each column of the picture, so that no peak is lost."""
    firsts = np.arange(0, len(clock), -(-len(clock) // COLUMNS))
    ends = np.c_[np.minimum.reduceat(values, firsts), np.maximum.reduceat(values, firsts)].ravel()
    axes.plot(clock[firsts].repeat(2), ends, color=colour, linewidth=0.5, rasterized=True)


def timeline(evidence: Evidence, rows: Array, features: Sequence[FeatureRow]) -> Figure:
    pipeline, windows, spec = evidence.pipeline, evidence.windows, evidence.pipeline.input
    parts, window = excerpt(evidence, rows), pipeline.window
    samples = np.concatenate([windows.streams[n].samples[first:end] for n, first, end in parts])
    truth = np.concatenate([windows.streams[n].labels[first:end] for n, first, end in parts])
    offsets = np.cumsum([0, *(end - first for _, first, end in parts)])
    clock, predicted = np.arange(len(samples)) / (spec.rate_hz or 1), np.full(len(samples), UNLABELLED)
    shown, middles = [], []
    for (number, first, end), offset in zip(parts, offsets, strict=False):
        inside = (windows.stream == number) & (windows.starts >= first) & (windows.starts + window <= end)
        for row in np.flatnonzero(inside):
            start = offset + windows.starts[row] - first
            # Each sample shows the window whose middle is nearest.
            painted = start + (window - pipeline.hop) // 2 if predicted[start] != UNLABELLED else start
            predicted[painted : start + window] = evidence.predicted[row]
            shown.append(row)
            middles.append(clock[start + window // 2])

    sensors = list((spec.sensors or {name: (at,) for at, name in enumerate(spec.channels)}).items())[
        :MOST_SENSORS
    ]
    best = features[:MOST_FEATURES]
    heights = [*[1] * len(sensors), 0.75, *[0.6] * len(best)]
    figure = style.new_figure(style.FULL, 0.5 + 0.95 * sum(heights))
    grid = figure.subplots(len(heights), height_ratios=heights)
    for axes, (name, channels) in zip(grid, sensors, strict=False):
        for channel, shade in zip(channels, SHADES, strict=False):
            envelope(axes, clock, samples[:, channel] / spec.scales[channel], shade)
        unit = spec.units[channels[0]]
        axes.set_ylabel(
            style.short(f"{name} ({unit})" if unit else name), rotation=0, ha="right", va="center"
        )
    colours = to_rgba_array([*style.class_colours(evidence.classes), style.INK, "white"])
    wrong = np.where((predicted != truth) & (predicted != UNLABELLED), evidence.classes, UNLABELLED)
    bands, span = grid[len(sensors)], clock[-1] + 1 / (spec.rate_hz or 1)
    picked = np.linspace(0, len(samples) - 1, 2 * COLUMNS).astype(int)
    picture = colours[np.array([truth, predicted, wrong])[:, picked]]
    bands.imshow(picture, aspect="auto", interpolation="none", extent=(0, span, 2.5, -0.5))
    bands.hlines([0.5, 1.5], 0, span, "white", linewidth=2)
    bands.set_yticks(range(3), ["True", "Predicted", "Wrong"])
    bands.tick_params(length=0)
    bands.spines[:].set_visible(False)
    for axes, feature in zip(grid[len(sensors) + 1 :], best, strict=True):
        values, size = evidence.features[shown, feature.column], 4 if len(shown) > 100 else 16
        axes.scatter(middles, values, size, colours[evidence.truth[shown]], linewidths=0, rasterized=True)
        axes.set_ylabel(style.short(feature.name), rotation=0, ha="right", va="center", size=8)
        axes.set_yticks([])
        axes.margins(y=0.12)
    for axes in grid:
        axes.vlines(clock[offsets[1:-1]], 0, 1, style.FAINT, lw=0.8, transform=axes.get_xaxis_transform())
        axes.set_xlim(0, span)
        if axes is not grid[-1]:
            axes.set_xticks([])
    grid[-1].set_xlabel("Seconds" if spec.rate_hz else "Samples")
    style.class_legend(figure, pipeline.labels, np.setdiff1d(np.r_[truth, predicted], UNLABELLED).tolist())
    return figure
