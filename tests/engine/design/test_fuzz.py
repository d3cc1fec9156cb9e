"""No text makes anything but a diagnostic. MESHWRIGHT_FUZZ=20000 runs that many unseeded examples of each."""

import os
import re
import tomllib
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.file import parse_design
from meshwright.engine.design.functions import FUNCTIONS
from meshwright.engine.design.model import (
    Beside,
    CheckStep,
    Connection,
    Design,
    Port,
    ReadStep,
    ReceiveStep,
    Region,
    SendStep,
    Stream,
)
from meshwright.engine.design.notation import format_route, parse_path, parse_route
from meshwright.engine.design.scope import Scope
from meshwright.engine.design.toml_text import TomlText, spell
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.hosts.export import plan_export
from support.designs import CHAIN, write_kernels

LONG = int(os.environ.get("MESHWRIGHT_FUZZ", 0))
fuzz = settings(max_examples=LONG or 100, derandomize=not LONG, suppress_health_check=list(HealthCheck))

_ATOMS = st.sampled_from(
    ["n", "m", "pe_x", "0", "1", "-1", "2.5", "1e308", "10**9", "2**64", "True", "[]", "()", "[1, 2]"]
)
_OPERATORS = st.sampled_from([*"+-*/%@&|^<,", "//", "**", "<<", ">>", "==", "and", "or", "if n else", "if m else"])
EXPRESSIONS = st.recursive(
    _ATOMS,
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, _OPERATORS, inner),
        st.builds(
            "{}({})".format,
            st.sampled_from([*FUNCTIONS, "random", "randint", "load", "-", "not ", "~"]),
            st.lists(inner, max_size=3).map(", ".join),
        ),
        st.builds("{}({}, axis={})".format, st.sampled_from(list(FUNCTIONS)), inner, inner),
        st.builds(str.format, st.sampled_from(["{}[{}]", "{}[::{}]", "{}[{}, :]", "[{}, {}]"]), inner, inner),
    ),
    max_leaves=6,
)
_WORDS = [
    "first",
    "second.in",
    "first.out",
    "rx",
    "@tx",
    "x",
    "y",
    "all",
    "top",
    "::2, :",
    "W > R | > E",
    "R >",
    "E2",
    "",
    "\0",
    "/",
]
_TABLES = (Design, Region, Beside, Port, Connection, Stream, SendStep, ReceiveStep, ReadStep, CheckStep)
_KEYS = st.sampled_from([*_WORDS[:10], "seen", *dict.fromkeys(key for table in _TABLES for key in table.model_fields)])
_SCALARS = (
    st.integers(-2, 8) | st.sampled_from([*_WORDS, 2**63 - 1, True, 0.5, float("nan"), float("inf")]) | EXPRESSIONS
)
_VALUES = st.recursive(
    _SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner, max_size=2), max_leaves=3
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    write_kernels(folder := tmp_path_factory.mktemp("fuzz"))
    return folder / "fuzz.mesh.toml"


def _tables(data):
    yield data
    for value in data.values():
        yield from _tables(value) if isinstance(value, dict) else ()


def _survives(text, path):
    with suppress(DiagnosticError):
        design = parse_design(text, path)
        image = compile_design(design)
        assert all(each.span and str(each) for each in image.diagnostics)
        compile(plan_export(design, image).script, "run.py", "exec")


@fuzz
@given(st.data())
def test_any_value_anywhere(path, data):
    design = tomllib.loads(CHAIN)
    for _ in range(data.draw(st.integers(1, 2))):
        table = data.draw(st.sampled_from(list(_tables(design))))
        table[data.draw(st.sampled_from([*table, "at"]) | _KEYS)] = data.draw(_VALUES)
    _survives("\n".join(f"{spell(key)} = {spell(value)}" for key, value in design.items()), path)


@fuzz
@given(
    st.lists(
        st.tuples(st.integers(0, 700), st.integers(0, 2), st.sampled_from([*"\"'[]{}.,=#\n\r\t\\é", '"""', "", " "])),
        max_size=3,
    )
)
def test_damaged_text(path, changes):
    tokens = re.findall(r"\w+|\W", CHAIN)
    for at, removed, added in changes:
        tokens[at % len(tokens) : at % len(tokens) + removed] = [added]
    _survives(text := "".join(tokens), path)
    with suppress(tomllib.TOMLDecodeError):
        toml = TomlText(text)
        for line in (line for line in toml.lines if line.value and toml.get(line.keys) is not None):
            assert tomllib.loads(f"v = {text[slice(*line.value)]}")["v"] == toml.get(line.keys)


@fuzz
@given(EXPRESSIONS | st.text(max_size=12))
def test_expressions(text):
    scope = Scope(Design(parameters={"n": 3}, data={"m": "reshape(arange(6), 2, 3)"}))
    with suppress(DiagnosticError):
        assert scope.with_data().array(text).dtype.kind in "biufV"
    with suppress(DiagnosticError):
        assert isinstance(scope.integer(text), int)
    with suppress(DiagnosticError):
        scope.per_pe(text, range(3), range(2))
    with suppress(DiagnosticError):
        assert all(each in range(4) for axis in scope.pes(f"{text}, :{text}", 4, 4) for each in axis)


@fuzz
@given(st.lists(st.sampled_from([*"NSEWRnx>|,→- 1\n", "->", "ramp", "²", "İ"])).map("".join))
def test_routes_and_paths(text):
    with suppress(ValueError):
        assert all(count > 0 for _, count in parse_path(text))
    try:
        positions = parse_route(text)
    except ValueError:
        return
    assert parse_route(format_route(positions)) == positions
