"""Reading the hapt workload as a plain CSV, beside pandas.

    python benchmarks/loading.py

Times are CPU seconds, the best of several turns taken in alternation.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import workloads

import edgehar

TURNS = 3


def plain_table(data: edgehar.Dataset) -> pd.DataFrame:
    labels = np.array([*data.labels, ""], object)
    return pd.concat(
        pd.DataFrame({"subject": each.subject, "recording": each.name, "label": labels[each.labels]}).join(
            pd.DataFrame(each.samples, columns=data.channels)
        )
        for each in data.recordings
    )


def cpu_seconds(work: Callable[[Path], object], path: Path) -> float:
    start = time.process_time()
    work(path)
    return time.process_time() - start


def compare_reading(table: pd.DataFrame, folder: Path) -> None:
    floats = table.copy()
    floats[list(workloads.IMU_CHANNELS)] /= workloads.IMU_COUNTS_PER_UNIT
    timed = floats.assign(time=floats.groupby(["subject", "recording"]).cumcount().to_numpy() / 50)
    print(f"{len(table):,} rows    read_csv  load_data  ratio")
    for name, frame in {"counts": table, "floats": floats, "floats and times": timed}.items():
        path = folder / "table.csv"
        frame.round(5).to_csv(path, index=False)
        turns = [[cpu_seconds(read, path) for read in (pd.read_csv, edgehar.load_data)] for _ in range(TURNS)]
        theirs, ours = np.min(turns, axis=0)
        print(f"{name:18}{theirs:6.2f} s {ours:8.2f} s {ours / theirs:6.2f}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compare_reading(plain_table(workloads.hapt().data), Path(scratch))
