import dataclasses

import pytest
from synthetic import recordings

import edgehar
from edgehar.data.input_spec import InputSpec


@pytest.fixture(scope="session")
def timed():
    """Gives a model of these channels, in these units, at 50 Hz."""
    models = {}

    def build(channels, units):
        if channels not in models:
            table = recordings(people=3, channels=channels)
            models[channels] = edgehar.train(
                table, model="logistic", window=32, hop=12, max_features=6, folds=2
            )
        spec = InputSpec(**dict(models[channels].input) | {"units": units, "rate_hz": 50, "magnitudes": {}})
        return dataclasses.replace(models[channels], input=spec)

    return build


@pytest.fixture(scope="session")
def imu(timed):
    channels = tuple(f"{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz")
    return timed(channels, ("g",) * 3 + ("deg/s",) * 3)
