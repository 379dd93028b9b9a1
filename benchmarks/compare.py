"""edgehar beside m2cgen and emlearn: accuracy on unseen people, and cost on emulated chips.

    python benchmarks/compare.py [WORKLOAD ...] [--seeds N] [--jobs N] [--plot FILE.png]

Every row is trained on the same people, scored on the same windows and metered on the same samples.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from workloads import WORKLOADS

import edgehar
from edgehar.device.meter import Cost, measure

M4F, M0PLUS = "cortex-m4f", "cortex-m0plus"
BOOSTED = {"model": "lightgbm", "settings": {"rounds": 40, "leaves": 6}}
CASES: dict[str, dict[str, dict[str, Any]]] = {
    "hapt": {
        "default options": {},
        "budget 1,500 B / 350 B / 100": {"target": M4F, "flash": 1500, "ram": 350, "instructions": 100},
        "budget 4,900 B / 650 B / 400": {"target": M4F, "flash": 4900, "ram": 650, "instructions": 400},
        "budget 16,384 B": {"target": M4F, "flash": 16384},
        "LightGBM 40x6, int engine": BOOSTED,
        "LightGBM 40x6, m2cgen engine": BOOSTED | {"engine": "m2cgen"},
    },
    "watch": {
        "default options": {},
        "budget 3,900 B / 370 B / 200": {"target": M4F, "flash": 3900, "ram": 370, "instructions": 200},
    },
    "hapt16": {
        "default options": {},
        "budget 5,000 B / 420 B / 2,600": {"target": M4F, "flash": 5000, "ram": 420, "instructions": 2600},
        "rolling recipe, 32,768 B": {"recipe": "rolling", "flash": 32768},
    },
}


@dataclass(frozen=True)
class Row:
    name: str
    accuracies: list[float]
    flash: float
    ram: float
    instructions: float
    plain_instructions: float
    seconds: float | None = None  # of training; None for a peer

    @staticmethod
    def of(name: str, accuracy: float, costs: dict[str, Cost], seconds: float | None = None) -> "Row":
        rich, plain = costs[M4F], costs[M0PLUS]
        return Row(
            name, [accuracy], rich.flash, rich.ram, rich.mean_instructions, plain.mean_instructions, seconds
        )

    @staticmethod
    def median_of(rows: list["Row"]) -> "Row":
        measures = ("flash", "ram", "instructions", "plain_instructions", "seconds")
        middles = (median(getattr(row, measure) for row in rows) for measure in measures)
        return Row(rows[0].name, [row.accuracies[0] for row in rows], *middles)

    def line(self) -> str:
        spread = f" ({min(self.accuracies):.1%} to {max(self.accuracies):.1%})" * (len(self.accuracies) > 1)
        costs = (
            f"{cost:,.0f}" for cost in (self.flash, self.ram, self.instructions, self.plain_instructions)
        )
        took = "" if self.seconds is None else f"{self.seconds:.0f} s"
        return f"| {self.name} | {median(self.accuracies):.1%}{spread} | {' | '.join(costs)} | {took} |"


def run_edgehar(name: str, case: str, seed: int) -> Row:
    workload, options = WORKLOADS[name](), dict(CASES[name][case])
    engine, started = options.pop("engine", "int"), time.perf_counter()
    pipeline = edgehar.train(workload.train, window=workload.window, hop=workload.hop, seed=seed, **options)
    seconds, samples = time.perf_counter() - started, workload.metered_samples()
    with TemporaryDirectory() as folder:
        source = edgehar.export(pipeline, folder, engine=engine).c_folder
        costs = {
            target: measure(source, "model", samples, target, workload.window) for target in (M4F, M0PLUS)
        }
    accuracy = edgehar.evaluate(pipeline, workload.test, engine=engine).balanced_accuracy
    return Row.of(f"edgehar, {case}", accuracy, costs, seconds)


def run_rivals(name: str) -> list[Row]:
    from peers import BEST, run_peers  # here, as importing emlearn changes NumPy's error handling

    results = run_peers(WORKLOADS[name](), BEST[name], (M4F, M0PLUS))
    return [
        Row.of(f"{r.peer.model}, {r.peer.features} features", r.balanced_accuracy, r.costs) for r in results
    ]


def plot(tables: dict[str, list[Row]], path: str) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullFormatter, PercentFormatter

    figure = Figure(figsize=(3.6 * len(tables), 3.4), layout="constrained")
    for axes, (name, rows) in zip(
        figure.subplots(1, len(tables), squeeze=False)[0], tables.items(), strict=True
    ):
        groups = {
            ("edgehar", "o", "#0b6bcb"): [
                r for r in rows if r.seconds is not None and "m2cgen" not in r.name
            ],
            ("peers, streamed by hand", "s", "#d97706"): [r for r in rows if "streamed features" in r.name],
            ("peers, float features", "^", "#6b7280"): [
                r for r in rows if r.seconds is None and "streamed" not in r.name
            ],
        }
        for (label, marker, colour), own in groups.items():
            points = [r.flash / 1000 for r in own], [median(r.accuracies) for r in own]
            axes.scatter(*points, marker=marker, color=colour, label=label)
        axes.set(title=name, xscale="log", xlabel="Flash on Cortex-M4F, kB")
        axes.set_xticks(ticks := [1, 2, 5, 10, 20, 50], map(str, ticks))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("Balanced accuracy, unseen people")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=list(CASES), metavar="WORKLOAD")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--plot")
    arguments, tables = parser.parse_args(), {}
    for name in arguments.workloads:
        with ProcessPoolExecutor(arguments.jobs) as pool:
            runs = [
                [pool.submit(run_edgehar, name, case, s) for s in range(arguments.seeds)]
                for case in CASES[name]
            ]
            rivals = pool.submit(run_rivals, name)
            tables[name] = [
                Row.median_of([run.result() for run in seeds]) for seeds in runs
            ] + rivals.result()
        print(f"\n| `{name}` | Balanced accuracy | Flash | RAM | Instructions, M4F | M0+ | Training |")
        print("|---|---|--:|--:|--:|--:|--:|", *(row.line() for row in tables[name]), sep="\n", flush=True)
    if arguments.plot:
        plot(tables, arguments.plot)


if __name__ == "__main__":
    main()
