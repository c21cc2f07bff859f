import pytest
from harness import Weft


@pytest.fixture
def weft(tmp_path):
    return Weft(tmp_path)
