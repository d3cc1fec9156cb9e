"""An exported layout.csl must give a design's values at every size, not only at the one that it was compared at."""

from itertools import product
from random import Random

import pytest

from meshwright.engine.csl import types as t
from meshwright.engine.csl.constants import Constants
from meshwright.engine.csl.sources import Sources
from meshwright.engine.csl.tile import Placement
from meshwright.engine.csl.values import Value
from meshwright.engine.design.expressions import parse
from meshwright.engine.design.model import Design
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.export.memcpy.to_csl import Csl, to_csl
from meshwright.engine.geometry import Rect
from meshwright.engine.image.bytecode import Kind
from meshwright.engine.targets import Target

NAMES = {"a": Csl("a", int), "b": Csl("b", int), "signed": Csl("signed", int, may_be_negative=True)}
FORMS = [
    *(f"({{}} {sign} {{}})" for sign in ("+", "-", "*", "//", "%", "//", "%", "&", "|", "^", "and", "or", "<", "==")),
    *("(-{})", "(not {})", "abs({})", "min({}, {})", "max({}, {})", "({} if {} else {})", "({} ** 2)", "({} >> 1)"),
]


def expression(random, depth):
    if not depth:
        return random.choice([*NAMES, *NAMES, "2", "3", "(-3)"])
    return random.choice(FORMS).format(*(expression(random, random.randrange(depth)) for _ in range(3)))


def values_of(text):
    """As the design has it and as its CSL does, for each set of values that the design takes."""
    sources = Sources(Target("wse3"), (), Kind.F16, None, None)
    constants = Constants(sources, "layout.csl", Placement(Rect(0, 0, 1, 1), 1, 1))
    code = to_csl(parse(text), NAMES).to(int).text
    for numbers in product((0, 7), (0, 2), (-5, 3)):
        given = dict(zip(NAMES, numbers, strict=True))
        try:
            wanted = Scope(Design()).with_names(given).number(text)
        except DiagnosticError:  # it divides by zero
            continue
        yield wanted, constants.value(code, {name: Value(t.I32, each) for name, each in given.items()}, None).data


@pytest.mark.parametrize(
    "text", ["signed // 2", "signed % 4", "a // (b - 4)", "a % signed", "b or 4", "a and b + 1", "max(a == 0, b == 0)"]
)
def test_where_csl_and_python_differ_the_designs_value_is_kept(text):
    wanted, found = zip(*values_of(text), strict=True)
    assert found == wanted


def test_random_expressions_keep_their_values():
    random = Random(0)
    texts = [expression(random, 3) for _ in range(300)]
    assert [text for text in texts if any(wanted != found for wanted, found in values_of(text))] == []


def test_what_cannot_be_negative_is_written_plainly():
    assert to_csl(parse("(a + 1) // 2 + a * b % 3"), NAMES).text == "(a + 1) / 2 + a * b % 3"
