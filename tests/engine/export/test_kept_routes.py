import pytest

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.file import load_design
from meshwright.engine.export import plan_export, write_export
from meshwright.engine.export.importer import import_script
from meshwright.engine.image.orientations import Orientation
from meshwright.engine.steps.run import run_steps
from support.designs import CHAIN, connections, design_in, layout_of, region
from support.wirings import TILES, gated, turned_gemv


def through_script(design, folder, keep_routes):
    """The image that the script builds. Importing runs the script, whose own checks must pass."""
    export = plan_export(design, compile_design(design), keep_routes)
    import_script(write_export(export, folder)[0], [], folder / "again.mesh.toml")
    return export, load_design(folder / "again.mesh.toml")


DESIGNS = {
    "a pinned detour": CHAIN.replace('to = "second.in"', 'to = "second.in", path = "S5 E5 N3"'),
    "a full gate": gated(26),
    "through a region": CHAIN.replace('to = "second.in"', 'to = "second.in", path = "E3 S2 E2"')
    + region("rock", (3, 0), (2, 3)),
    "lanes that turn": region("a", (1, 1), (2, 3), o="out right")
    + region("b", (8, 8), (3, 2), i="in top")
    + connections(ab=("a.o", "b.i")),
}


@pytest.mark.parametrize("name", DESIGNS)
def test_the_script_has_our_routes_and_numbers(tmp_path, name):
    design = design_in(tmp_path, DESIGNS[name])
    export, again = through_script(design, tmp_path / "out", True)
    ours, theirs = compile_design(design), compile_design(again)
    assert b"layout.connect" not in export.files["run.py"] and not again.connections
    assert layout_of(theirs)["routes"] == layout_of(ours)["routes"]
    assert run_steps(again, theirs).hops == run_steps(design, ours).hops


@pytest.mark.parametrize("orientation", Orientation)
def test_a_turned_region_is_exported_as_it_lies(tmp_path, orientation):
    for number, design in enumerate(
        (design_in(tmp_path, TILES.format(orientation)), turned_gemv(tmp_path, orientation))
    ):
        _, again = through_script(design, tmp_path / f"out{number}", keep_routes=bool(orientation.transposes))
        ours, theirs = (layout_of(compile_design(each)) for each in (design, again))
        assert all(theirs["programs"][pe][1] == data for pe, (_, data) in ours["programs"].items())
        assert sorted(theirs["data"]) == sorted(ours["data"]) and run_steps(again, compile_design(again)).ok


def test_lanes_that_depend_on_the_vendors_router_are_named(tmp_path):
    def notes(text):
        design = design_in(tmp_path, text)
        export = plan_export(design, compile_design(design))
        return [
            each.code for each in export.diagnostics if "connection ab" in each.message
        ], b".connect(" in export.files["run.py"]

    corner = DESIGNS["lanes that turn"]
    assert notes(corner) == notes(corner.replace("top", "bottom")) == (["order-not-exported"], True)
    assert notes(corner.replace("[3, 2]", "[2, 3]").replace("top", "left")) == ([], True)
    assert notes(corner.replace('"b.i"', '"b.i", order = "reversed"')) == (["export-note"], False)
