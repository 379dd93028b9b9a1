"""Readings as a phone delivers them, through C and Java, against Python's streams of the same data."""

import ctypes

import numpy as np
import pytest
from parity import assert_clean_c, run
from support import need_tool
from synthetic import CHANNELS, trained, wandering

import edgehar
from edgehar.data.recording import Dataset, Recording, Track

SINK = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.POINTER(ctypes.c_int16), ctypes.c_int)
JAVA = """import java.nio.file.*;
import java.util.Arrays;
import com.example.Model;

public class Main {
    public static void main(String[] files) throws Exception {
        for (String file : files) {
            java.util.List<String> lines = Files.readAllLines(Paths.get(file));
            long[] intervals = Arrays.stream(lines.remove(0).split(" ")).mapToLong(Long::parseLong).toArray();
            StringBuilder out = new StringBuilder();
            Model.Sensors sensors = new Model().new Sensors(intervals) {
                @Override protected void onSample(short[] sample, boolean isFirst) {
                    out.append(isFirst ? "\\n1" : "\\n0");
                    for (short value : sample) out.append(" " + value);
                    super.onSample(sample, isFirst);
                }
            };
            int label;
            for (String line : lines) {
                String[] cells = line.split(" ");
                float[] values = new float[3];
                for (int axis = 0; axis < 3; ++axis) values[axis] = Float.parseFloat(cells[2 + axis]);
                label = sensors.push(Integer.parseInt(cells[0]), Long.parseLong(cells[1]), values);
                if (label >= 0) out.append("\\n" + label);
            }
            if ((label = sensors.flush()) >= 0) out.append("\\n" + label);
            Files.write(Paths.get(file), out.toString().trim().getBytes());
        }
    }
}"""


def phone(rates, seed):
    """Uneven times with repeats, small steps back, dropouts and gaps; and events in the order of delivery."""
    random, tracks, events = np.random.default_rng(seed), [], []
    for sensor, rate in enumerate(rates):
        count, interval = 12 * rate, 10**9 // rate
        steps = random.uniform(0.5, 1.5, count)
        for length in (0, -0.4, 4, 5.5, 5.6):
            steps[random.integers(1, count, 2)] = length
        stamps = (-1) ** seed * 10**13 + np.cumsum(steps * interval).astype(np.int64)
        stamps = stamps[stamps < stamps[0] + 11 * 10**9]  # the sensors stop together
        count = len(stamps)
        values = (wandering(count, 3, seed + sensor) / (300, 9e5)[sensor]).astype(np.float32)
        tracks.append(Track(tuple(range(3 * sensor, 3 * sensor + 3)), stamps, values, interval))
        batch = (110_000_000, 70_000_000)[sensor]
        delivered = -(-np.maximum.accumulate(stamps) // batch) * batch
        events += zip(delivered.tolist(), [sensor] * count, stamps.tolist(), values, strict=True)
    return tracks, [event[1:] for event in sorted(events, key=lambda event: event[0])]


def python_streams(model, tracks):
    rows, channels = len(tracks[0].stamps), model.input.channels
    recording = Recording(
        "", "r", np.zeros((rows, len(channels))), np.zeros(rows, np.int16), tracks=tuple(tracks)
    )
    units = (("m/s^2",) * 3 + ("rad/s",) * 3)[: len(channels)]
    return [stream.samples for stream in model.input.streams(Dataset([recording], channels, (), units))]


def marked(streams):
    return [[int(not at), *row] for samples in streams for at, row in enumerate(samples.tolist())]


def through_c(library, model, tracks, events):
    found, width = [], len(model.input.channels)
    sink = SINK(lambda _, sample, is_first: found.append([is_first, *sample[:width]]))
    resampler, intervals = (
        (ctypes.c_int64 * 512)(),
        np.array([track.interval_ns for track in tracks], np.int64),
    )
    library.model_resampler_init(resampler, intervals.ctypes, sink, None)
    factors = np.repeat([1 / 9.80665, 1 / (np.pi / 180)], 3)[:width]
    for sensor, stamp, values in events:
        counts = model.input.quantize(np.tile(values, len(tracks)) * factors)
        library.model_resample(resampler, sensor, ctypes.c_int64(stamp), counts.ctypes)
    library.model_resampler_flush(resampler)
    return found


@pytest.mark.parametrize(
    "cases", [[(50,), (200,), (24,), (77,)], [(50, 50), (200, 104), (24, 417), (77, 30)]]
)
def test_c_and_java_give_python_s_samples(imu, timed, tmp_path, cases):
    need_tool("gcc", "javac")
    model = imu if len(cases[0]) == 2 else timed(CHANNELS, ("g",) * 3)
    bundle = edgehar.export(model, tmp_path, package="com.example")
    assert_clean_c(bundle)
    run("gcc", "-shared", "-fPIC", "-ftrapv", tmp_path / "c/model.c", "-o", tmp_path / "model.so")
    library, expected = ctypes.CDLL(tmp_path / "model.so"), {}
    for seed, rates in enumerate(cases):
        tracks, events = phone(rates, seed)
        expected[tmp_path / f"{seed}.txt"] = streams = python_streams(model, tracks)
        assert len(streams) > 1
        assert through_c(library, model, tracks, events) == marked(streams)
        lines = [
            [track.interval_ns for track in tracks],
            *([*event[:2], *event[2].tolist()] for event in events),
        ]
        (tmp_path / f"{seed}.txt").write_text("".join(" ".join(map(str, line)) + "\n" for line in lines))

    (tmp_path / "Main.java").write_text(JAVA)
    run(
        "javac",
        "-J-XX:TieredStopAtLevel=1",
        "--release",
        8,
        "-d",
        tmp_path,
        tmp_path / "Main.java",
        bundle.java_file,
    )
    run("java", "-XX:TieredStopAtLevel=1", "-cp", tmp_path, "Main", *expected)
    for path, streams in expected.items():
        rows = [list(map(int, line.split())) for line in path.read_text().splitlines()]
        assert [row for row in rows if len(row) > 1] == marked(streams)
        assert [row[0] for row in rows if len(row) == 1] == [
            label for each in streams for label in model.run(each).label
        ]


def test_a_model_without_a_rate_has_no_resampler(tmp_path):
    bundle = edgehar.export(trained(), tmp_path)
    assert "resampl" not in bundle.java_file.read_text() + (bundle.c_folder / "model.h").read_text()
