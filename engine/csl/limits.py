"""Where the compiler cuts off a program that would never finish compiling. docs/csl.md states each."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

MAX_FILE_BYTES = 1 << 23
MAX_ERRORS = 20
MAX_NESTING = 200
MAX_CALL_DEPTH = 500
MAX_IMPORT_DEPTH = 40
MAX_ELEMENTS = 1 << 22
MAX_INTEGER_BITS = 1 << 13
"""Python will not print an integer of much more."""
MAX_INSTRUCTIONS = 200_000
MAX_STEPS = 5_000_000
"""In a kernel, or since the layout last gained a tile or a route. A step is the evaluation of one node of the syntax
tree; other work counts by the time and memory that it takes."""

TURN_STEPS = 4
CALL_STEPS = 10
INSTRUCTION_STEPS = 10
INSTANCE_STEPS = 1000
"""Of a module or of a function."""
ELEMENTS_PER_STEP = 4

_PYTHON_FRAMES = 20_000
_deep_callers: list[int] = []
"""The limit that each found. Python has one for all threads, so only the last to leave may put it back."""
_turns = threading.Lock()


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Gives Python's stack room for the limits above."""
    with _turns:
        _deep_callers.append(sys.getrecursionlimit())
        sys.setrecursionlimit(max(_deep_callers[0], _PYTHON_FRAMES))
    try:
        yield
    finally:
        with _turns:
            before = _deep_callers.pop()
            if not _deep_callers:
                sys.setrecursionlimit(before)
