import pytest

from support.sweeps import isolate_sweeps


@pytest.fixture(autouse=True)
def _own_store(tmp_path, monkeypatch):
    isolate_sweeps(monkeypatch, tmp_path)
