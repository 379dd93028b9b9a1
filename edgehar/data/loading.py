"""Read any DATA into a data set."""

import os
from typing import Any, TypeAlias

import pandas as pd

from edgehar.data.arrays import from_arrays
from edgehar.data.layout import resolve
from edgehar.data.recording import Dataset

__all__ = ["DataSource", "from_arrays", "load_data"]

DataSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Dataset


def load_data(source: DataSource, **options: Any) -> Dataset:
    if isinstance(source, Dataset):
        return source
    source, parsed = resolve(source, options)
    keys = {"label": "labels", "subject": "subjects", "recording": "recordings"}
    table = (
        source if isinstance(source, pd.DataFrame) else pd.read_csv(source, dtype=dict.fromkeys(keys, str))
    )
    roles = {keys[name]: table[name] for name in keys if name in table}
    samples = table.drop(columns=list(keys), errors="ignore")
    return from_arrays(samples, **roles, rate=parsed.rate, units=parsed.units)
