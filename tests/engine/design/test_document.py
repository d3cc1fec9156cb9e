import difflib
import os
import shutil
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design import edits
from meshwright.engine.design.blocks import insert_block, list_blocks
from meshwright.engine.design.document import Document
from meshwright.engine.design.file import load_design
from meshwright.engine.design.lock import load_lock
from meshwright.engine.design.skeleton import write_skeleton
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.geometry import Edge, Point, Rect
from meshwright.engine.steps.run import run_steps
from support.designs import CHAIN, EXAMPLES, errors, follow, layout_of, write_design


@pytest.fixture
def document(tmp_path):
    return Document.open(write_design(tmp_path))


def build(document):
    image = compile_design(document.design, document.lock)
    document.adopt(image, document.revision)
    return image


def passes(document):
    result = run_steps(document.design, build(document))
    return result.ok and bool(result.checked)


def changed_lines(document):
    return [line for line in difflib.ndiff(CHAIN.splitlines(), document.text.splitlines()) if line[0] in "+-"]


def test_moving_a_region_changes_one_line_and_keeps_its_expression(document):
    edits.move_region(document, "second", Point(9, 1))
    assert changed_lines(document) == ['- at = ["n + 2", 3]   # out of line', '+ at = ["n + 5", 1]   # out of line']
    assert build(document).regions[1].rect == Rect(9, 1, 1, 1)


def test_a_drag_is_one_step_and_undo_covers_the_lock(document):
    build(document)
    lock = document.lock
    for y in (4, 5, 6):
        with document.edit("Drag", merge="drag"):
            edits.move_region(document, "second", Point(6, y))
        build(document)
    assert document.dirty and document.lock != lock
    assert document.undo() == "Drag"
    assert (document.text, document.lock, document.dirty, document.undo()) == (CHAIN, lock, False, None)
    document.redo()
    assert document.lock.regions["second"] == (6, 6)


def test_a_refused_value_changes_nothing_and_an_invalid_layout_is_kept(document):
    assert document.refusal(("regions", "first", "paint", "rx"), "W R").startswith("a route is inputs > outputs")
    assert document.refusal(("regions", "first", "at"), [6, 3]) is None
    with pytest.raises(DiagnosticError), document.edit("Two things"):
        document.set(("parameters", "n"), 8)
        document.set(("regions", "first", "size"), "wide")
    assert (document.text, document.undo()) == (CHAIN, None)
    document.set(("regions", "first", "at"), [6, 3])
    document.save()
    assert "region-overlap" in [each.code for each in errors(compile_design(load_design(document.path)))]


@pytest.mark.parametrize(
    ("keys", "new"),
    [
        (("regions", "first"), 'a"); b.[red]x'),
        (("regions", "second", "ports", "in"), "entry"),
        (("regions", "first", "colors", "tx"), "onward"),
        (("regions", "second", "let", "gain"), "k"),
        (("parameters", "n"), "length"),
        (("streams", "x"), "vector"),
        (("connections", "link"), "wire"),
        (("steps", "x"), "sent"),
    ],
)
def test_a_rename_follows_every_use_and_moves_nothing(document, keys, new):
    before = layout_of(build(document))
    edits.rename(document, keys, new)
    assert document.get(keys) is None and document.get((*keys[:-1], new)) is not None
    assert {**layout_of(build(document)), "regions": None} == {**before, "regions": None}
    assert passes(document)
    edits.rename(document, (*keys[:-1], new), keys[-1])
    assert document.text == CHAIN


def test_a_rename_leaves_a_name_that_means_something_else(document):
    document.set(("parameters", "gain"), 9)
    edits.rename(document, ("parameters", "gain"), "unused")
    assert document.get(("regions", "second", "params", "factor")) == "gain"
    with pytest.raises(DiagnosticError, match="'x' is taken"):
        edits.rename(document, ("parameters", "n"), "x")


def test_deleting_a_region_takes_what_needs_it_and_no_other_comment(document):
    edits.delete(document, ("regions", "first"))
    design = document.design
    assert (list(design.regions), design.connections, list(design.streams), list(design.steps)) == (
        ["second"],
        {},
        ["y"],
        ["y"],
    )
    assert "The first stage" not in document.text
    assert "# values in the vector\n\n[regions.second]" in document.text and "# Two times three." in document.text


def test_a_region_that_cannot_be_read_can_be_deleted_but_not_edited(tmp_path):
    document = Document.open(write_design(tmp_path, CHAIN + "[regions]\nodd = 3\n"))
    with pytest.raises(DiagnosticError, match="must be mended first"):
        edits.duplicate(document, ("regions", "odd"))
    edits.delete(document, ("regions", "odd"))
    assert document.design.problems == () and passes(document)


def test_a_step_moves_with_its_comment(document):
    edits.move_step(document, "y", before="x")
    assert document.text.endswith(
        '[steps]\n# Two times three.\ny = { receive = "y", expect = "6 * x" }\nx = { send = "x", data = "random(n)" }\n'
    )
    assert passes(document)


def test_stack_align_and_duplicate(document):
    copy = edits.duplicate(document, ("regions", "first"), build(document))
    assert (copy, document.design.regions[copy].at) == ("first2", (1, 3))
    edits.align(document, build(document), ["first", "second"], Edge.TOP)
    assert [region.rect[:2] for region in build(document).regions] == [(1, 1), (6, 1), (1, 3)]
    edits.stack(document, build(document), ["second", "first"], gap=1)
    edits.move_regions(document, build(document), ["first", "second"], 2, 0)
    assert [region.rect[:2] for region in build(document).regions] == [(3, 1), (5, 1), (1, 3)]
    assert document.design.regions["second"].at.right_of == "first" and passes(document)


def test_resizing_by_a_parameter_changes_the_parameter(document):
    document.set(("regions", "first", "size"), [1, "n"])
    edits.resize_region(document, "first", Rect(1, 1, 2, 7))
    assert (document.design.parameters["n"], document.design.regions["first"].size) == (7, (2, "n"))


def test_pinned_choices_survive_the_loss_of_the_lock(document):
    edits.move_region(document, "second", Point(6, 5))
    image = build(document)
    pinned = [("connections", "link"), ("streams", "x"), ("regions", "first", "colors", "tx")]
    for keys in pinned:
        edits.pin(document, image, keys)
    assert all(edits.is_pinned(document, keys) for keys in pinned)
    assert compile_design(document.design).connections[0].paths == image.connections[0].paths
    for keys in pinned:
        edits.unpin(document, keys)
    assert len(changed_lines(document)) == 2


def test_walking_paints_from_ramp_to_ramp(document):
    name = edits.add_region(document, Rect(1, 6, 4, 2), "idle.csl")
    walk = [Point(3, 0), Point(2, 0), Point(1, 0), Point(0, 0), Point(0, 1)]
    edits.paint_walk(document, name, "snake", walk)
    assert document.get(("regions", name, "paint", "snake"))["1:3, 0"] == "E > W"
    image = build(document)
    assert follow(image, (4, 6), image.colors["region.snake"]) == tuple(Point(x + 1, y + 6) for x, y in walk)


def test_params_by_pes(document):
    keys = ("regions", "first", "params", "factor")
    edits.set_param(document, "first", "factor", 5)
    edits.set_param(document, "first", "factor", 6, "left")
    assert document.get(keys) == {"all": 5, "left": 6}
    edits.set_param(document, "first", "factor", None, "left")
    assert document.get(keys) == 5


@pytest.mark.parametrize("target", ["wse2", "wse3"])
def test_a_skeleton_runs_as_it_is_written(tmp_path, target):
    document = Document.new(tmp_path / "new.mesh.toml", target)
    name = edits.add_region(document, Rect(2, 2, 1, 1), "sum.csl")
    for port, is_input, edge in (("in", True, Edge.LEFT), ("b", True, Edge.TOP), ("out", False, Edge.RIGHT)):
        edits.add_port(document, name, port, is_input, edge, size=5)
        edits.add_stream(document, f"{name}.{port}")
    assert write_skeleton(document, name) == tmp_path / "sum.csl"
    edits.add_step(document, {"send": "x", "data": "random(5)"})
    edits.add_step(document, {"send": "x2", "data": [1, 2, 3, 4, 5]})
    edits.add_step(document, {"receive": "y", "expect": "x + x2"})
    assert passes(document)
    assert write_skeleton(document, name) == tmp_path / "region.csl"


def test_a_block_brings_its_kernel_and_never_overwrites_an_edited_one(tmp_path):
    document, block = (
        Document.new(tmp_path / "new.mesh.toml"),
        next(each for each in list_blocks() if each.name == "map"),
    )
    first = insert_block(document, block, Rect(1, 1, 1, 3))
    kernel = document.design.kernel_path(first)
    kernel.write_text(edited := kernel.read_text() + "// mine\n")
    second = insert_block(document, block, Rect(4, 1, 1, 3))
    edits.connect(document, f"{second}.in", f"{first}.out")
    assert kernel.read_text() == edited and document.design.kernel_path(second).parent == tmp_path / "blocks2"
    assert len(build(document).connections[0].paths) == 3


def test_saving_keeps_line_endings_and_writes_the_lock(tmp_path):
    original = "\ufeff" + CHAIN.replace("\n", "\r\n")
    document = Document.open(write_design(tmp_path, original))
    document.set(("parameters", "m"), 2)
    build(document)
    document.save()
    assert document.path.read_bytes().decode() == original.replace("vector\r\n", "vector\r\nm = 2\r\n")
    assert load_lock(document.path) == document.lock and not document.dirty


def test_a_failed_save_leaves_the_old_file(document, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    document.set(("parameters", "n"), 8)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(DiagnosticError, match="No space left"):
        document.save()
    assert document.dirty and document.path.read_text() == CHAIN
    assert not list(document.path.parent.glob(".*"))


def test_saving_elsewhere_still_finds_kernels_and_data(document, tmp_path):
    (tmp_path / "x.csv").write_text("1,2,3,4")
    document.set(("steps", "x", "data"), "load('x.csv')")
    document.save(tmp_path / "deeper" / "copy.mesh.toml")
    assert passes(Document.open(tmp_path / "deeper" / "copy.mesh.toml")) and not document.dirty


def test_saving_elsewhere_still_finds_the_target_file_and_the_handlers(tmp_path):
    document = Document.open(shutil.copytree(EXAMPLES, tmp_path / "old") / "card.mesh.toml")
    (tmp_path / "far" / "away").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "far" / "away")
    document.save(tmp_path / "link" / "copy.mesh.toml")
    assert document.get(("target",)) == "../../old/card.toml"
    assert document.get(("steps", "scaled", "command")) == "../../old/handlers.py:scale"
    assert passes(Document.open(tmp_path / "link" / "copy.mesh.toml"))


def test_a_block_and_a_duplicate_keep_their_comments(tmp_path):
    document = Document.open(write_design(tmp_path, CHAIN.replace("\n", "\r\n")))
    insert_block(document, "gemv", Rect(1, 6, 2, 3), "product")
    assert "on each PE.\r\n[regions.product]\r\n" in document.text
    assert 'requires = "columns <= 127"  # the stride of a column has 8 bits\r\n' in document.text
    edits.duplicate(document, ("regions", "second"), build(document))
    assert "at = [6, 5]   # out of line\r\n" in document.text
    assert document.design.regions["product"].size == (2, 3) and passes(document)


def test_a_rename_reaches_the_condition_of_a_set_of_pes(document):
    edits.set_param(document, "first", "factor", 2, "0, :n - 3 if n > 1")
    edits.rename(document, ("parameters", "n"), "k")
    assert document.get(("regions", "first", "params", "factor")) == {"0, :k - 3 if k > 1": 2}


def test_a_change_on_disk_is_noticed_and_reloading_can_be_undone(document):
    document.set(("parameters", "n"), 5)
    assert not document.changed_on_disk()
    document.path.write_text(CHAIN.replace("n = 4", "n = 6"))
    assert document.changed_on_disk()
    document.reload()
    assert (document.design.parameters, document.dirty, document.changed_on_disk()) == ({"n": 6}, False, False)
    document.undo()
    assert (document.design.parameters, document.dirty) == ({"n": 5}, True)


def test_a_broken_file_on_disk_stays_a_conflict(document):
    document.path.write_text("format = [")
    with pytest.raises(DiagnosticError, match="not TOML"):
        document.reload()
    assert document.changed_on_disk() and document.text == CHAIN


_NAMES = st.sampled_from(["first", "second", "in", "out", "rx", "n", "x", "y", "link", "[red]x", 'a"); b', "é.f"])
_SMALL = st.integers(0, 9)
_RECTS = st.builds(Rect, _SMALL, _SMALL, st.integers(1, 3), st.integers(1, 3))
_PES = st.sampled_from(["all", "top", "::2, :", "0, 0"])
_PORTS = st.sampled_from([f"{region}.{port}" for region in ("first", "second") for port in ("in", "out", "x")])
_KEYS = st.tuples(st.sampled_from(["regions", "streams", "steps", "connections", "parameters"]), _NAMES) | st.tuples(
    st.just("regions"), _NAMES, st.sampled_from(["ports", "colors", "params"]), _NAMES
)
_EDITS = st.one_of(
    st.tuples(st.just(edits.add_region), _RECTS, st.just("idle.csl"), st.none() | _NAMES),
    st.tuples(st.just(edits.move_region), _NAMES, st.builds(Point, _SMALL, _SMALL)),
    st.tuples(st.just(edits.resize_region), _NAMES, _RECTS),
    st.tuples(st.sampled_from([edits.delete, edits.duplicate, edits.unpin]), _KEYS),
    st.tuples(st.just(edits.rename), _KEYS, _NAMES),
    st.tuples(st.just(edits.set_param), _NAMES, _NAMES, st.none() | _SMALL | st.sampled_from(["@rx", "n + 1"]), _PES),
    st.tuples(st.just(edits.paint), _NAMES, _NAMES, st.sampled_from([None, "W > R", "R > E | W > E"]), _PES),
    st.tuples(st.just(edits.add_port), _NAMES, _NAMES, st.booleans(), st.sampled_from(Edge)),
    st.tuples(st.just(edits.connect), _PORTS, _PORTS),
    st.tuples(st.just(edits.add_stream), _PORTS),
    st.tuples(st.just(edits.add_step), st.fixed_dictionaries({"receive": _NAMES})),
    st.tuples(st.just(edits.move_step), _NAMES, st.none() | _NAMES),
)
_OTHER_SPELLING = """\
format = 1
parameters.n = 4
regions = { second = { kernel = "idle.csl", ports.in = { input = "rx", edge = "left" } }, first = { kernel = "k" } }
[streams.x]
port = "second.in"
[steps.x]
send = "x"
data = [
  1, # one
  2,
]
[steps.y]
check = "all(x > 0)\""""


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from([CHAIN, CHAIN.replace("\n", "\r\n"), _OTHER_SPELLING]), st.lists(_EDITS, min_size=5, max_size=20)
)
def test_any_edits_save_and_load_and_undo_to_the_first_file(tmp_path, text, steps):
    document = Document.open(write_design(tmp_path, text))
    for edit, *arguments in steps:
        with suppress(DiagnosticError):
            edit(document, *arguments)
    edited = document.text
    document.save()
    assert load_design(document.path) == document.design and not document.design.problems
    while document.undo():
        pass
    document.save()
    assert document.path.read_bytes() == text.encode()
    while document.redo():
        pass
    assert document.text == edited


HIDDEN_PARAMETER = """format = 1
[parameters]
n = 2
[steps]
go = { launch = "f", args = ["n"] }
y = { copy_out = "y", count = "n" }
n = { copy_out = "n" }
again = { repeat = 9, first = "go", until = "again > n" }
"""


@pytest.mark.parametrize(
    ("keys", "texts"),
    [
        (("parameters", "n"), (["k"], "k", "again > n")),
        (("steps", "n"), (["n"], "n", "again > k")),
        (("steps", "again"), (["n"], "n", "k > n")),
    ],
)
def test_a_rename_follows_what_a_name_means_at_each_step(tmp_path, keys, texts):
    document = Document(tmp_path / "a.mesh.toml", HIDDEN_PARAMETER)
    edits.rename(document, keys, "k")
    go, y, _, again = document.get(("steps",)).values()
    assert (go["args"], y["count"], again["until"]) == texts


def test_a_rename_follows_a_repeats_count_into_the_steps_that_it_repeats(tmp_path):
    text = 'format = 1\n[steps]\nx = { copy_in = "x", data = "turn" }\nturn = { repeat = 3, first = "x" }\n'
    document = Document(tmp_path / "a.mesh.toml", text)
    edits.rename(document, ("steps", "turn"), "k")
    assert document.get(("steps", "x", "data")) == "k"
