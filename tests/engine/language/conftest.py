import pytest

from support.language import DESIGNED, PROGRAM, Editor


@pytest.fixture
def editor(tmp_path):
    return Editor(tmp_path, PROGRAM, "kernel.csl")


@pytest.fixture
def designer(tmp_path):
    return Editor(tmp_path, DESIGNED, "pair.mesh.toml")
