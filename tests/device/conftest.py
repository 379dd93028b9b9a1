import shutil

import pytest
import synthetic

import edgehar


@pytest.fixture(scope="session")
def pipeline():
    return synthetic.trained("lightgbm", features="mean,variance", max_features=None, settings={"rounds": 3})


@pytest.fixture(scope="session")
def pristine(pipeline, tmp_path_factory):
    return edgehar.export(pipeline, tmp_path_factory.mktemp("export"), name="har", package="org.example")


@pytest.fixture
def folder(pristine, tmp_path):
    """A copy of the export that a test may damage."""
    return shutil.copytree(pristine.folder, tmp_path / "an export")
