import pytest

from tests.superpowers.run import Run


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path / "shop")
