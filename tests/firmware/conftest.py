import pytest
from synthetic import recordings

import edgehar

SIX_AXES = tuple(f"{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz")


@pytest.fixture(scope="session")
def imu_model():
    labels = ("walk", 'sit "still" */', "跑")
    data = edgehar.load_data(
        recordings(labels, people=3, channels=SIX_AXES), rate=50, units="acc=g,gyro=rad/s"
    )
    return edgehar.train(data, model="logistic", window=32, hop=12, max_features=8, folds=2)
