import pytest


@pytest.fixture(autouse=True)
def _own_store(tmp_path, monkeypatch):
    monkeypatch.setattr("meshwright.engine.sweeps.store.cache_folder", lambda: tmp_path / "cache")
