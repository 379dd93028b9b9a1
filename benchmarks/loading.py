"""Reading and training at scale, on the hapt workload as a plain CSV.

    python benchmarks/loading.py [--scale]

Times are CPU seconds, the best of several turns taken in alternation. --scale also trains and predicts on
ten times the samples, each in a process of its own so that its peak memory is its own; that takes minutes.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import workloads

import edgehar

TURNS, COPIES = 3, 10


def plain_table() -> pd.DataFrame:
    data = workloads.hapt().data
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


def run(*arguments: object) -> str:
    """CPU time and peak memory of one edgehar command."""
    # A child starts with its parent's peak, so a small process stands between.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN); print(used.ru_utime + used.ru_stime, "
        "used.ru_maxrss)"
    )
    command = [sys.executable, "-c", measure, sys.executable, "-m", "edgehar", *map(str, arguments)]
    seconds, peak = map(float, subprocess.check_output(command).split())
    return f"{seconds:6.1f} s {peak / (2**20 if sys.platform == 'darwin' else 2**10):6.0f} MB"


def compare_scale(table: pd.DataFrame, folder: Path) -> None:
    path, model = folder / "table.csv", folder / "model.edgehar"
    channels = list(workloads.IMU_CHANNELS)
    noise = np.random.default_rng(0)
    for copy in range(COPIES):
        # New people with a count of noise, so that no copy is a twin.
        more = table.assign(subject=f"{copy}-" + table["subject"])
        more[channels] = (more[channels] + noise.integers(-1, 2, (len(more), len(channels)))).clip(
            -32768, 32767
        )
        more.to_csv(path, mode="a" if copy else "w", header=not copy, index=False)
        if copy in (0, COPIES - 1):
            trained = run("train", path, "-o", model, "--rate", 50, "--window", 128, "--hop", 64)
            predicted = run("predict", model, path, "-o", folder / "predicted.csv")
            print(f"{len(table) * (copy + 1):12,} samples  train {trained}  predict {predicted}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scale", action="store_true")
    arguments = parser.parse_args()
    table = plain_table()
    with tempfile.TemporaryDirectory() as folder:
        compare_reading(table, Path(folder))
        if arguments.scale:
            compare_scale(table, Path(folder))


if __name__ == "__main__":
    main()
