"""The Java class against the m2cgen engine's, and the ONNX graph's latency, on one LightGBM model of hapt.

    python benchmarks/phones.py [--rounds 100] [--leaves 4] [--workload hapt]

Both classes take the same samples in one JVM, in alternating turns; a time is the thread's best CPU time.
ONNX Runtime runs on one thread. Needs a JDK.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime
import workloads

import edgehar
from edgehar.exporting.bundle import Bundle

ENGINES = {"int": "exact", "m2cgen": "floats"}  # and the name of each one's export
SAMPLES, BATCH, TURNS = 200_000, 256, 15
TIMER = """import java.lang.management.*;
import java.nio.*;
import java.nio.file.*;

public class Timer {
    static long runExact(short[][] samples) { %(Exact)s }
    static long runFloats(short[][] samples) { %(Floats)s }

    public static void main(String[] arguments) throws Exception {
        ShortBuffer counts = ByteBuffer.wrap(Files.readAllBytes(Paths.get("samples.bin"))).asShortBuffer();
        short[][] samples = new short[counts.remaining() / Exact.CHANNELS][Exact.CHANNELS];
        for (short[] sample : samples) counts.get(sample);
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        for (int turn = 0; turn < %(turns)d; ++turn) {
            long start = clock.getCurrentThreadCpuTime(), sum = runExact(samples);
            long middle = clock.getCurrentThreadCpuTime();
            sum += runFloats(samples);
            long end = clock.getCurrentThreadCpuTime();
            System.out.println((middle - start) + " " + (end - middle) + " " + sum);
        }
    }
}"""
LOOP = "{0} model = new {0}(); long sum = 0; for (short[] one : samples) sum += model.push(one); return sum;"


def class_bytes(bundle: Bundle) -> int:
    classes = bundle.folder / "classes"
    subprocess.run(["javac", "--release", "8", "-d", classes, bundle.java_file], check=True)
    return sum(path.stat().st_size for path in classes.glob("*.class"))


def java_nanoseconds(bundles: list[Bundle], samples: np.ndarray, folder: Path) -> np.ndarray:
    """For all the samples, by each class."""
    loops = {name: LOOP.format(name) for name in ("Exact", "Floats")}
    (folder / "Timer.java").write_text(TIMER % (loops | {"turns": 2 * TURNS}))
    samples.astype(">i2").tofile(folder / "samples.bin")
    sources = [bundle.java_file for bundle in bundles]
    subprocess.run(["javac", "-d", ".", "Timer.java", *sources], cwd=folder, check=True)
    said = subprocess.check_output(["java", "-cp", ".", "Timer"], cwd=folder, text=True)
    return np.loadtxt(said.splitlines())[:, :2].min(axis=0)


def onnx_microseconds(bundle: Bundle, windows: np.ndarray) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(bundle.onnx_file, options, ["CPUExecutionProvider"])
    calls, times = max(20 // len(windows), 1), []
    for _ in range(TURNS):
        start = time.thread_time()
        for _ in range(calls):
            session.run(None, {"samples": windows})
        times.append((time.thread_time() - start) / calls)
    return 1e6 * min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--leaves", type=int, default=4)
    parser.add_argument("--workload", choices=["hapt", "hapt16", "watch"], default="hapt")
    arguments = parser.parse_args()
    workload = getattr(workloads, arguments.workload)()
    model = edgehar.train(
        workload.train, model="lightgbm", settings={"rounds": arguments.rounds, "leaves": arguments.leaves},
        window=workload.window, hop=workload.hop, folds=2,
    )  # fmt: skip
    samples = np.concatenate([stream.samples for stream in model.input.streams(workload.test)])[:SAMPLES]
    starts = np.arange(0, len(samples) - model.window + 1, model.hop)
    windows = (samples[starts[:BATCH, None] + np.arange(model.window)] / model.input.scales).astype(
        np.float32
    )
    print(f"{model}, {arguments.rounds} rounds; onnxruntime {onnxruntime.__version__}\n")
    print(f"| Engine | Class files, B | Java, µs a decision | ONNX, µs for 1 window | ONNX, µs for {BATCH} |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        bundles = [
            edgehar.export(model, folder / name, name=name, engine=each) for each, name in ENGINES.items()
        ]
        sizes = [class_bytes(bundle) for bundle in bundles]
        times = java_nanoseconds(bundles, samples, folder) / len(starts) / 1000
        for engine, bundle, size, taken in zip(ENGINES, bundles, sizes, times, strict=True):
            one, batch = onnx_microseconds(bundle, windows[:1]), onnx_microseconds(bundle, windows)
            print(f"| `{engine}` | {size:,} | {taken:.1f} | {one:,.0f} | {batch:,.0f} |")
    print(f"\nint takes {times[0] / times[1]:.3f} of the time and {sizes[0] / sizes[1]:.3f} of the bytes.")


if __name__ == "__main__":
    main()
