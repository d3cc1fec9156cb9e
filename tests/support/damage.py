"""Random damage to the texts that users write, and what must hold of each kind however it is damaged.

Each `try_` function may raise DiagnosticError; anything else that it raises is a fault of ours.
"""

import json
import re
import shutil
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from meshwright.engine.card.collectives import SIGNATURES
from meshwright.engine.card.fit import check_alone
from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design import notation
from meshwright.engine.design.card import Group, Tensor
from meshwright.engine.design.expressions import names_in, rename_in
from meshwright.engine.design.file import design_toml, load_design, parse_design
from meshwright.engine.design.functions import FUNCTIONS
from meshwright.engine.design.lock import lock_of, parse_lock
from meshwright.engine.design.memcpy import Memcpy
from meshwright.engine.design.model import STEPS, Beside, Connection, Design, Origin, Port, Region, Stream
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.export import plan_export
from meshwright.engine.export.importer import import_script
from meshwright.engine.geometry import Point
from meshwright.engine.steps.run import run_steps
from meshwright.engine.targets import Target, read_target
from meshwright.engine.tensors import BufferType, DataType, MemoryLayout, Sharding, TensorLayout, parse_layout
from support.designs import EXAMPLES
from support.layouts import TEXTS
from support.modules import MODULE

TABLES = (Region, Beside, Port, Connection, Stream, Group, Tensor, Memcpy, *STEPS.values())
NUMBERS = [
    *map(str, (0, 1, 2, 3, 5, 7, 24, 31, 32, 33, 64, 1000, 4097, 2**16, 2**31 - 1, 2**32, 10**17, 2**63, -1, -9))
]
NOISE = [*"<>()[]{},.:=#-*/@|\"'\\ \t\n\r\0é٣²İ→", "9" * 30, "9" * 5000, "(" * 300, "-" * 300, "[" * 300]


class Subject(NamedTuple):
    attempt: Callable
    seeds: list[str]
    words: list[str]
    values: Sequence[str] = ()
    """For TOML: what a whole value may be changed to."""

    def damage(self, text, random):
        """Mostly changes one part for another of its sort, so that the text gets past the first check."""
        if self.values and random.random() < 0.6:
            return self._damage_entry(text, random)
        tokens = re.findall(r"\d+|[A-Za-z_]+|.", text, re.DOTALL) or [""]
        at = random.randrange(len(tokens))
        if random.random() < 0.7:
            sort = random.choice([str.isdigit, str.isidentifier])
            at = random.choice([index for index, token in enumerate(tokens) if sort(token)] or [at])
            tokens[at] = random.choice(NUMBERS if sort is str.isdigit else [*self.words, *filter(sort, tokens)])
        else:
            added = random.choice([[""], NOISE, self.words, tokens])
            tokens[at : at + random.randint(0, 2)] = [random.choice(added)]
        return "".join(tokens)

    def _damage_entry(self, text, random):
        entries = list(re.finditer(r"""([\w.]+) = ("[^"\n]*"|\[[^][\n]*\]|[\w.-]+)(, )?""", text))
        if not entries:
            return text
        entry, other = random.choice(entries), random.choice(entries)
        kin = [each[2] for each in entries if each[1] == entry[1]]
        value = random.choice([random.choice(self.values), random.choice(kin), other[2]])
        changed, added = f"{entry[1]} = {value}{entry[3] or ''}", f"{other[1]} = {other[2]}{entry[3] or chr(10)}"
        return (
            text[: entry.start()]
            + random.choice([changed, changed, changed, "", added + entry[0]])
            + text[entry.end() :]
        )


def try_attribute(text, folder):
    layout, shape, _ = parse_layout(text)
    assert TensorLayout.parse(layout.print(), layout.rules) == layout
    if shape:
        sharding = Sharding(layout, shape, 8)
        check_alone(sharding, Target("p150"), [])
        assert sharding.describe(0) and sharding.describe(sharding.count - 1)
        if sharding.count * sharding.shard_bytes < 1 << 16:
            assert sharding.unshard(sharding.shard(np.ones(shape))).all()


def try_notation(text, folder):
    read = 0
    with suppress(ValueError):
        positions = notation.parse_route(text)
        read += 1
        assert notation.parse_route(notation.format_route(positions)) == positions
    with suppress(ValueError):
        points = notation.walk_path(Point(0, 0), text)
        read += 1
        assert notation.walk_path(Point(0, 0), notation.format_path(points)) == points
    with suppress(ValueError):
        options = notation.parse_color_choice(text)
        assert notation.parse_color_choice(notation.format_color_choice(options)) == options
    try:
        scope = Scope(Design(parameters={"n": 3}))
        xs, ys = scope.pes(text, 5, 4)
    except DiagnosticError:
        if not read:
            raise
    else:
        assert set(xs) <= set(range(5)) and set(ys) <= set(range(4))
        assert not (xs and ys) or scope.pes(notation.format_ranges(xs, ys, 5, 4), 5, 4) == (xs, ys)


def try_expression(text, folder):
    scope = Scope(Design(parameters={"n": 3}, data={"m": "reshape(arange(6), 2, 3)"}))
    with suppress(DiagnosticError):
        assert isinstance(scope.integer(text), int)
    with suppress(DiagnosticError):
        scope.per_pe(text, range(3), range(2))
    assert scope.with_data().array(text).dtype.kind in "biufV"
    assert "n" not in names_in(rename_in(text, "n", "size"))


def try_design(text, folder):
    """As far as it gets: its lines, its image, its lock, its export and a short run."""
    path = with_examples(folder) / "damaged.mesh.toml"
    toml = design_toml(text, path)
    for line in (line for line in toml.lines if line.value and toml.get(line.keys) is not None):
        assert repr(tomllib.loads(f"v = {toml.text[slice(*line.value)]}")["v"]) == repr(toml.get(line.keys))
    design = parse_design(text, path)
    image = compile_design(design)
    assert all(each.span and str(each) for each in image.diagnostics)
    assert parse_lock(lock_of(image).text()) == lock_of(image)
    if not image.ok:
        raise DiagnosticError(*image.diagnostics)
    if image.width * image.height < 1000:
        assert all(map(str, run_steps(design, image, 30_000 if image.target.is_card else 150).diagnostics))
    for name, content in plan_export(design, image).files.items():
        if name.endswith(".py"):
            compile(content, name, "exec")


def try_lock(text, folder):
    """No lock can make a sound design fail."""
    image = compile_design(load_design(EXAMPLES / "wafer.mesh.toml"), parse_lock(text))
    assert image.ok, image.diagnostics


def try_target(text, folder):
    (with_examples(folder) / "damaged.toml").write_bytes(text.encode())
    target = read_target(folder / "damaged.toml")
    assert json.dumps(target.to_json())
    design = example("card.mesh.toml" if target.is_card else "wafer.mesh.toml")
    try_design(re.sub("(?m)^target = .*", 'target = "damaged.toml"', design), folder)


def try_descriptor(text, folder):
    (with_examples(folder) / "damaged.yaml").write_bytes(text.encode())
    try_design(example("ttnn.mesh.toml").replace("chip.yaml", "damaged.yaml"), folder)


def try_module(text, folder):
    (folder / "damaged.mlir").write_bytes(text.encode())
    assert all(each.span for each in import_script(folder / "damaged.mlir", [], folder / "m.mesh.toml", force=True))
    assert not parse_design((folder / "m.mesh.toml").read_text(), folder / "m.mesh.toml").problems


def try_data(text, folder):
    (folder / "damaged.csv").write_bytes(text.encode())
    (folder / "damaged.npy").write_bytes(b"\x93NUMPY\x01\x00" + b"\x76\x00" + text.encode().ljust(200))
    scope = Scope(Design().with_origin(Origin(folder=folder)))
    with suppress(DiagnosticError):
        scope.array("load('damaged.npy')")
    assert scope.array("load('damaged.csv')").size


def with_examples(folder):
    if not (folder / "stage.csl").exists():
        shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True)
    return folder


def example(name):
    return (EXAMPLES / name).read_text()


_FUNCTIONS = [*FUNCTIONS, "random", "randint", "load"]
_KEYS = [field.alias or key for table in (Design, *TABLES) for key, field in table.model_fields.items()]
_WORDS = [*_KEYS, *_FUNCTIONS[::4], *SIGNATURES, *DataType, *MemoryLayout, *BufferType, "wse2", "n300", "nop", "read"]
_VALUES = [
    *('""', "[]", "{}", "true", "0.5", "nan", "-inf", "1979-05-27", "[[1, 2], [3]]", "{ a = 1 }", "[0, 0]", "[2, 3]"),
    *('"\\u0000"', '"n - 9"', '"pe_x"', '"1e999"', '"zeros(0)"', '"ones(2, 2, 2)"', '"sqrt(-1)"', '"/"', '"(1, 2)"'),
    *NUMBERS,
]
_WAFER_TARGET = """format = 1
known_name = "wse2"
width = 30
memory_bytes = 4096
wafer = { switch_colors = [3, 4], router_depth = 2, simd_bytes = 8, costs.hop = 3 }
"""
_CARD_TARGET = """format = 1
category = "card"
width = 12
height = 6
memory_bytes = 65536
frequency_GHz = 1.5
tensor_core_info = [[[32, 32], "bf16", "f32"]]
card = { host = [0, 0], banks = [[[0, 1], [0, 2]]], flit_bytes = 32, packet_bytes = 512, bank_bytes_per_cycle = 9.5 }
"""

SUBJECTS = {
    "wafer": Subject(try_design, [example("wafer.mesh.toml")], _WORDS, _VALUES),
    "memcpy": Subject(try_design, [example("memcpy.mesh.toml")], [*_WORDS, "`", "tile_x", "@feed", "r.x"], _VALUES),
    "card": Subject(try_design, [example("card.mesh.toml")], _WORDS, _VALUES),
    "ttnn": Subject(try_design, [example("ttnn.mesh.toml")], [*_WORDS, "multicast", "row", "col_major"], _VALUES),
    "descriptor": Subject(try_descriptor, [example("chip.yaml")], ["BLACKHOLE", "&a", "*a", "!!set", "- ", "? ", "~"]),
    "module": Subject(
        try_module, [MODULE], ["%0", "return", "module", "func.func", "#far", "tensor", "trace", "x", "^b"]
    ),
    "lock": Subject(try_lock, [example("wafer.mesh.lock")], [*"NSEW"], _VALUES),
    "target": Subject(
        try_target, [example("card.toml"), _WAFER_TARGET, _CARD_TARGET], ["gpu", "wafer", "HOST"], _VALUES
    ),
    "data": Subject(
        try_data,
        ['title\na;b\n1,5;"2"\n\n3;4e1\n', "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }"],
        ["nan", "O", "V", "True", "None", "\t", "1 000"],
    ),
    "expression": Subject(
        try_expression,
        [
            "sum(m @ [1, 0, 2.5], axis=0) ** 2 // n if 1 < n <= 3 and not n else -n << 2",
            "where(m > 1, tile(m, [1, 1]), pad(m, 0))[::2, [0, 1]] % max(m, n)",
            "roll(f16(random(2, n)), 1, 0) | concatenate((u16(m), randint(0, 5, 1, 3)))",
            "round(pe_x / 2, 1) or repeat(arange(1, 5, 2), 2)[True]",
        ],
        [*_FUNCTIONS, "m", "pe_y", "[]", "()", "1e308", "True", "zeros(0, 2)", "bf16(m)", "(m, m)", "**"],
    ),
    "attribute": Subject(
        try_attribute,
        [*TEXTS, f"tensor<2x70x300xf32, {TEXTS[0]}>"],
        [" mod 0", " floordiv d0", "[s0]", "d9", "nd_sharded", "interleaved", "width_sharded", "dram", "bfp_bf8", "x2"],
    ),
    "notation": Subject(
        try_notation,
        ["W > R,E | north -> ramp | > S", "E2 S3,w", "1:-1:2, :n", "2, 0", "top if n > 1", "@a if pe_x % 2 else @b.c"],
        [*"NSEWRn", "->", "ramp", "all", " if ", " else ", "::", "max(1, n)", "True", "2.5", "1e999", "]+_["],
    ),
}
