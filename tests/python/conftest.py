import pytest
from harness import Weft


@pytest.fixture
def cli(tmp_path):
    """The program, whose answers the package must match."""
    return Weft(tmp_path)
