"""Folds that keep a person, else a recording, else a stretch of time on one side."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from sklearn.model_selection import StratifiedGroupKFold

from edgehar.data.twins import twin_groups
from edgehar.data.windows import Indices, Windows


@dataclass(frozen=True)
class Folds:
    by: Literal["person", "recording", "block"]
    groups: Indices  # per window
    splits: list[tuple[Indices, Indices]]  # the rows to fit on, and the rows to score


def merged(keys: Sequence[Hashable], twins: Sequence[int]) -> Indices:
    """A group per key, with keys that share an identical recording joined."""
    sets = DisjointSet(range(len(keys)))
    for names in (keys, twins):
        first: dict[Hashable, int] = {}
        for stream, name in enumerate(names):
            sets.merge(stream, first.setdefault(name, stream))
    return np.array([sets[stream] for stream in range(len(keys))])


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
    twins = twin_groups(windows.streams)
    keys: dict[Literal["person", "recording"], list[Hashable]] = {
        "person": [stream.subject for stream in windows.streams],
        "recording": [(stream.subject, stream.recording) for stream in windows.streams],
    }
    classes = np.unique(windows.labels)
    for by, key in keys.items():
        groups = merged(key, twins)[windows.stream]
        repeated = sum(len(np.unique(groups[windows.labels == label])) > 1 for label in classes)
        if 2 * repeated > len(classes):
            folds = Folds(by, groups, by_group(windows.labels, groups, count, seed))
            break
    else:
        folds = by_block(windows, np.array(twins), count)
    usable = [(fit, held) for fit, held in folds.splits if len(np.unique(windows.labels[fit])) > 1]
    return Folds(folds.by, folds.groups, usable)
