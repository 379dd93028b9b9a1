"""The labelled windows of some streams: where a device would decide, and wholly within one label."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgehar.data.recording import UNLABELLED, Stream

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Windows:
    streams: Sequence[Stream]
    length: int
    stream: Indices  # per window, ascending
    starts: Indices  # within its stream, ascending
    labels: Indices

    @staticmethod
    def cut(streams: Sequence[Stream], length: int, hop: int) -> Windows:
        parts: list[tuple[NDArray[Any], ...]] = [(np.zeros(0, np.intp),) * 3]
        for number, stream in enumerate(streams):
            starts = np.arange(0, len(stream.samples) - length + 1, hop)
            changes = np.flatnonzero(np.diff(stream.labels)) + 1
            pure = np.searchsorted(changes, starts, "right") == np.searchsorted(changes, starts + length)
            starts = starts[pure & (stream.labels[starts] != UNLABELLED)]
            parts.append((np.full(len(starts), number), starts, stream.labels[starts]))
        return Windows(streams, length, *(np.concatenate(column) for column in zip(*parts, strict=True)))

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, rows: NDArray[Any]) -> Windows:
        return replace(self, stream=self.stream[rows], starts=self.starts[rows], labels=self.labels[rows])

    @cached_property
    def subjects(self) -> NDArray[np.str_]:
        return np.array([stream.subject for stream in self.streams])[self.stream]

    def samples_of(self, row: int) -> NDArray[np.int16]:
        start = int(self.starts[row])
        return self.streams[int(self.stream[row])].samples[start : start + self.length]

    def joined(self) -> tuple[NDArray[np.int16], Indices]:
        """All streams end to end, and the windows' starts there. One pass is faster than one per stream."""
        offsets = np.cumsum([0, *(len(stream.samples) for stream in self.streams)])
        return np.concatenate([stream.samples for stream in self.streams]), offsets[self.stream] + self.starts
