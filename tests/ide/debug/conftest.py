import pytest

from support.debugging import copied
from support.ide import isolate


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path)
    monkeypatch.setenv("MESHWRIGHT_LOOP", "uncompiled")


@pytest.fixture
def meter(tmp_path):
    return copied("debugging", tmp_path) / "meter.mesh.toml"
