"""No text makes anything but a diagnostic. tests/benchmarks/layout_fuzz.py does the same at length."""

import random
from collections import Counter

import pytest

from meshwright.engine.diagnostics import DiagnosticError
from support.damage import SUBJECTS

ROUNDS = {"wafer": 60, "memcpy": 100, "card": 50, "lock": 20, "target": 25, "data": 300, "expression": 400}


@pytest.mark.parametrize("kind", SUBJECTS)
def test_damaged_text_is_read_or_diagnosed(tmp_path, kind):
    subject, choices, outcomes = SUBJECTS[kind], random.Random(1), Counter()
    for _ in range(ROUNDS.get(kind, 1000)):
        text = choices.choice(subject.seeds)
        for _ in range(choices.randint(1, 2)):
            text = subject.damage(text, choices)
        try:
            subject.attempt(text, tmp_path)
            outcomes["read"] += 1
        except DiagnosticError:
            outcomes["diagnosed"] += 1
    assert outcomes["read"] and (outcomes["diagnosed"] or kind == "lock")
