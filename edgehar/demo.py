"""Real smartwatch recordings to try edgehar on.

They ship with the seglearn package: ten people, seven shoulder exercises, 50 Hz (Burns et al., 2018; BSD).
"""

from edgehar.data.loading import from_arrays
from edgehar.data.recording import Dataset

TEST_PEOPLE = ("3", "6", "9")
EXERCISES = {
    "PEN": "pendulum",
    "ABD": "abduction",
    "FEL": "forward elevation",
    "IR": "internal rotation",
    "ER": "external rotation",
    "TRAP": "trapezius extension",
    "ROW": "upright row",
}


def watch_data() -> Dataset:
    from seglearn.datasets import load_watch

    data = load_watch()
    return from_arrays(
        list(data["X"]),
        [EXERCISES[data["y_labels"][label]] for label in data["y"]],
        subjects=[str(person) for person in data["subject"]],
        channels=[f"{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz"],
        units=["g"] * 3 + ["rad/s"] * 3,
        rate=50,
    )
