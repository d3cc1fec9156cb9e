import shutil

import pytest

from meshwright.engine.design.document import Document
from meshwright.engine.design.lock import Lock
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.geometry import Point
from meshwright.engine.sweeps.bundle import pack
from meshwright.engine.targets import Target, find_target
from meshwright.engine.targets.chips import translated
from support.designs import EXAMPLES

CHIP = EXAMPLES / "chip.yaml"


def test_a_descriptor_gives_the_places_and_its_architecture_the_costs():
    chip = find_target("chip.yaml", base=EXAMPLES)
    assert (chip.name, chip.width, chip.height, chip.memory_bytes, chip.frequency_GHz) == ("chip", 3, 4, 524288, 1)
    assert chip.card.banks == (((0, 1), (0, 2)), ((0, 4), (0, 3)), ((0, 3), (0, 3)))
    assert (chip.card.bank_bytes, chip.card.host, chip.card.flit_bytes) == (2**28, (0, 0), 32)


def test_masks_take_out_a_wormholes_rows_a_blackholes_columns_and_banks():
    assert Target(descriptor=CHIP, harvest_mask=0b0101).card.rows == (2, 4)
    assert Target("n150", harvest_mask=0b100001).card.rows == (2, 3, 4, 5, 8, 9, 10, 11)
    assert Target("p150").card.columns == (1, 2, 3, 4, 5, 6, 11, 12, 13, 14, 15, 16)
    whole = Target("p150").card.banks
    assert Target("p150", dram_harvest_mask=8).card.banks == whole[:3] + whole[4:]
    assert (Target("p100").card.banks, Target("p100").card.bank_bytes) == (whole[:7], 4_278_190_080)


@pytest.mark.parametrize(
    ("name", "grid"),
    [("p150", (11, 10)), ("p100", (11, 10)), ("p150-full", (13, 10)), ("n150", (8, 8)), ("n300", (8, 7))],
)
def test_the_cores_that_ttnn_offers(name, grid):
    assert Target(name).card.compute_grid[2:] == grid


def test_translated_coordinates():
    assert (translated("wormhole", Point(4, 5)), translated("blackhole", Point(7, 1))) == ((22, 23), (10, 3))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"known_name": "n150", "harvest_mask": 1024}, "it has a bit for each of 10 rows"),
        ({"known_name": "wse3", "harvest_mask": 1}, "a wafer takes no harvest_mask"),
        ({"known_name": "n150", "descriptor": CHIP}, "it takes no known_name"),
        ({"known_name": "n150", "card": {"l1_bytes_per_cycle": 1e-320}}, "must be at least 1e-09"),
        ({"descriptor": "nowhere.yaml"}, "cannot read it"),
    ],
)
def test_a_chip_that_cannot_be(given, message):
    with pytest.raises(DiagnosticError, match=message):
        Target(**given)


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("WORMHOLE_B0", "GRAYSKULL", 2, "GRAYSKULL is not supported"),
        ("2-3, ", "", 11, "whole rows and columns, and (2,3) is missing"),
        ("3-2", "4-2", 13, "expected X-Y inside the 4x5 grid, not '4-2'"),
        ("channel: 0", "channel: 2", 7, "expected a number below 2"),
        ("524288", "512 KiB", 17, "expected a whole number"),
        ("pcie: [0-0]", "pcie: [0-0", 5, "this is not YAML"),
        ("pcie", "pci", 2, "expected a table with pcie"),
    ],
)
def test_a_fault_in_a_descriptor_has_its_line(tmp_path, old, new, line, message):
    (tmp_path / "c.yaml").write_text(CHIP.read_text().replace(old, new))
    with pytest.raises(DiagnosticError) as raised:
        find_target("c.yaml", base=tmp_path)
    (problem,) = raised.value.diagnostics
    assert problem.span.brief == f"c.yaml:{line}" and message in problem.message


def test_a_descriptor_goes_with_a_design_to_another_folder_and_into_a_sweep(tmp_path):
    folder = shutil.copytree(EXAMPLES, tmp_path / "here")
    (tmp_path / "there").mkdir()
    document = Document.open(folder / "ttnn.mesh.toml")
    target = document.design.find_target()
    document.save(tmp_path / "there" / "moved.mesh.toml")
    assert document.design.find_target() == target
    assert folder / "chip.yaml" in pack(document.path, document.text, Lock()).files


def test_a_target_with_no_category_starts_from_the_host():
    many = Target(num_cores=4096)
    assert (many.name, many.extensions, many.num_threads) == ("HOST", Target.HOST.extensions, 4096)


@pytest.mark.parametrize("name", ["chip\0.yaml", "chip\0.toml", "chip\ud800.yaml"])
def test_a_name_that_no_file_can_have(name):
    with pytest.raises(DiagnosticError, match="no file can have the name"):
        find_target(name)
