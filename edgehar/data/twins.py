"""Find identical recordings, which must stay on one side of every split."""

import hashlib
from collections.abc import Sequence

import numpy as np

from edgehar.data.recording import Recording, Stream


def twin_groups(streams: Sequence[Stream | Recording]) -> list[int]:
    """A group number for each: the stretches of one recording share it, and so do identical recordings."""
    keys = [(each.subject, each.recording if isinstance(each, Stream) else each.name) for each in streams]
    digests = {key: hashlib.sha256() for key in keys}
    for key, each in zip(keys, streams, strict=True):
        digests[key].update(np.ascontiguousarray(each.samples).data)
    groups: dict[bytes, int] = {}
    return [groups.setdefault(digests[key].digest(), len(groups)) for key in keys]
