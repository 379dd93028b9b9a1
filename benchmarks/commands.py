"""Every command on the demo's data, on hapt, and on ten times hapt: CPU time and peak memory.

python benchmarks/commands.py
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import workloads
from loading import plain_table

COMMANDS = (
    "--help",
    "inspect data.csv",
    "train data.csv -o model.edgehar --rate 50 --window 128 --hop 64",
    "evaluate model.edgehar data.csv",
    "predict model.edgehar data.csv -o labels.csv",
    "export model.edgehar -o export",
    "verify export data.csv --strict",
    "profile export",
    "report model.edgehar data.csv -o report.html",
)
SIZES = {"watch": (workloads.watch, 1), "hapt": (workloads.hapt, 1), "10 x hapt": (workloads.hapt, 10)}
# A child starts with its parent's peak, so a small process stands between.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
    "print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
)


def measured(command: str, folder: str) -> str:
    output = subprocess.check_output(
        [sys.executable, "-c", MEASURE, sys.executable, "-m", "edgehar", *command.split()], cwd=folder
    )
    seconds, peak = map(float, output.split())
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return f"{seconds:.{2 if seconds < 1 else 1}f} s, {megabytes:,.0f} MB"


def write_copies(workload: workloads.Workload, copies: int, path: Path) -> None:
    table, channels, noise = (
        plain_table(workload.data),
        list(workload.data.channels),
        np.random.default_rng(0),
    )
    for copy in range(copies):
        # New people with a count of noise, so that no copy is a twin.
        more = table.assign(subject=f"{copy}-" + table["subject"])
        more[channels] = (more[channels] + noise.integers(-1, 2, (len(more), len(channels)))).clip(
            -32768, 32767
        )
        more.to_csv(path, mode="a", header=not copy, index=False)


def main() -> None:
    columns = []
    for make, copies in SIZES.values():
        with tempfile.TemporaryDirectory() as folder:
            write_copies(make(), copies, Path(folder, "data.csv"))
            columns.append([measured(command, folder) for command in COMMANDS])
    print(f"| Command | {' | '.join(SIZES)} |\n|---|{'--:|' * len(SIZES)}")
    for command, *cells in zip(COMMANDS, *columns, strict=True):
        print(f"| `{command.split()[0]}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
