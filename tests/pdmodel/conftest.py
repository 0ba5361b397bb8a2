import zipfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def exports(tmp_path_factory):
    """The folder of the models that PaddlePaddle 2.6.2 exported."""
    with zipfile.ZipFile(Path(__file__).with_name("pdmodel_cases.zip")) as archive:
        archive.extractall(path := tmp_path_factory.mktemp("pdmodel"))
    return path
