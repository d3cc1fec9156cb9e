import os
import signal
from unittest import mock

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

os.environ.pop("NO_COLOR", None)
os.environ.pop("MESHWRIGHT_SOCKET", None)
os.environ.pop("MESHWRIGHT_SDK", None)
os.environ.pop("MESHWRIGHT_SEED", None)
os.environ.pop("MESHWRIGHT_THREADS", None)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs start with it ignored


@pytest.fixture(autouse=True)
def own_environment():
    """A command that runs in this process puts flags such as `--sdk` in the environment, for its children."""
    with mock.patch.dict(os.environ):
        yield
