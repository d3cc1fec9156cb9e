import pytest

from meshwright.samples import copy_sample
from support.ide import isolate


@pytest.fixture
def folder(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    return tmp_path


@pytest.fixture
def hello(folder):
    return copy_sample("hello", folder / "my designs")
