"""Folds that keep a person, else a recording, else a stretch of time on one side."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from edgehar.data.twins import twin_groups
from edgehar.data.windows import Indices, Windows


@dataclass(frozen=True)
class Folds:
    by: Literal["person", "recording", "block"]
    groups: Indices  # per window
    splits: list[tuple[Indices, Indices]]  # the rows to fit on, and the rows to score


def numbered(keys: Sequence[Hashable]) -> Indices:
    first: dict[Hashable, int] = {}
    return np.array([first.setdefault(key, stream) for stream, key in enumerate(keys)])


def by_group(labels: Indices, groups: Indices, count: int, seed: int) -> list[tuple[Indices, Indices]]:
    # Shuffling the groups' numbers varies the folds with the seed and leaves them stratified.
    shuffled = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    count = min(count, len(np.unique(groups)), int(np.bincount(labels).max()))
    if count < 2:
        return []
    # The splitter warns of classes rarer than the folds; repeating each row changes no proportion.
    repeats = count if np.unique(labels, return_counts=True)[1].min() < count else 1
    splits = StratifiedGroupKFold(count).split(*(np.tile(a, repeats) for a in (labels, labels, shuffled)))
    return [(fit[fit < len(labels)], held[held < len(labels)]) for fit, held in splits if len(held)]


def by_block(windows: Windows, twins: Indices, count: int) -> Folds:
    """Each class's windows in time order, cut into blocks. Those near the scored block are left out."""
    source = twins[windows.stream]
    time = source * (windows.starts.max() + 4 * windows.length) + windows.starts
    blocks = np.zeros(len(windows), np.intp)
    for label in np.unique(windows.labels):
        rows = np.flatnonzero(windows.labels == label)
        moments, order = np.unique(time[rows], return_inverse=True)
        blocks[rows] = order * count // len(moments)
    splits = []
    for block in np.unique(blocks):
        scored = np.sort(time[blocks == block])
        reach = windows.length + windows.length // 2
        near = np.searchsorted(scored, time - reach, "right") < np.searchsorted(scored, time + reach)
        splits.append((np.flatnonzero(~near), np.flatnonzero(blocks == block)))
    return Folds("block", blocks, splits)


def make_folds(windows: Windows, count: int, seed: int) -> Folds:
    """The strictest kind of fold in which most classes can be both learned and scored."""
    twins, labels = np.array(twin_groups(windows.streams)), windows.labels
    sources, classes = twins[windows.stream], np.unique(labels)
    keys: dict[Literal["person", "recording"], list[Hashable]] = {
        "person": [stream.subject for stream in windows.streams],
        "recording": [(stream.subject, stream.recording) for stream in windows.streams],
    }
    for by, key in keys.items():
        groups = numbered(key)[windows.stream]
        repeated = sum(np.ptp(groups[labels == c]) > 0 and np.ptp(sources[labels == c]) > 0 for c in classes)
        if 2 * repeated > len(classes):
            splits = by_group(labels, groups, count, seed)
            # A copy of a scored recording is not learned from.
            folds = Folds(
                by, groups, [(fit[~np.isin(sources[fit], sources[held])], held) for fit, held in splits]
            )
            break
    else:
        folds = by_block(windows, twins, count)
    usable = [(fit, held) for fit, held in folds.splits if len(np.unique(labels[fit])) > 1]
    scored = {label for _, held in usable for label in np.unique(labels[held]).tolist()}
    return Folds(folds.by, folds.groups, usable if len(scored) > 1 else [])
