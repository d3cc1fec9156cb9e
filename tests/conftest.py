import os

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

os.environ.pop("NO_COLOR", None)
os.environ.pop("MESHWRIGHT_SOCKET", None)
