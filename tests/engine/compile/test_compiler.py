import pickle

import numpy as np
import pytest

from meshwright.engine.design.lock import lock_of, moves, parse_lock
from meshwright.engine.geometry import Rect
from meshwright.engine.targets.spec import wafer_spec
from support.designs import CHAIN, compiled, connections, design_in, errors, layout_of, line_of, ran, region


def test_the_same_design_gives_the_same_image_with_or_without_its_lock(tmp_path):
    image = compiled(tmp_path)
    assert image.diagnostics == ()
    assert layout_of(compiled(tmp_path)) == layout_of(image) == layout_of(pickle.loads(pickle.dumps(image)))
    assert layout_of(compiled(tmp_path, lock=parse_lock(lock_of(image).text()))) == layout_of(image)


def test_connected_colors_share_a_number_and_those_that_never_meet_reuse_one(tmp_path):
    assert compiled(tmp_path).colors == {"first.rx": 1, "first.tx": 0, "second.rx": 0, "second.tx": 1}
    fixed = compiled(tmp_path, CHAIN.replace('tx = "auto"', 'tx = "n + 3"', 1)).colors
    assert fixed["first.tx"] == fixed["second.rx"] == 7


def test_a_color_avoids_the_number_of_a_route_that_points_at_it(tmp_path):
    text = region("a", (0, 0)) + 'colors.c = "auto"\npaint.c = "R > E"\n' + region("b", (1, 0))
    assert sorted(compiled(tmp_path, text + 'colors.c = "auto"\npaint.c = "W > R"').colors.values()) == [0, 1]


def test_a_color_avoids_what_the_kernel_routes_for_itself(tmp_path):
    (tmp_path / "own.csl").write_text(
        "comptime { @set_local_color_config(@get_color(0), .{ .routes = .{ .rx = .{RAMP}, .tx = .{RAMP} } }); }"
    )
    text = '[regions.a]\nkernel = "own.csl"\ncolors.c = "auto"\npaint.c = "R > R"'
    image = compiled(tmp_path, text)
    assert image.ok and [color for color, _ in image.routes.at(0, 0)] == [0, 1]
    assert [each.code for each in errors(compiled(tmp_path, text.replace('"auto"', "0")))] == ["color-clash"]


def _crowd(count, route, target="wse3"):
    colors = "".join(f'colors.c{index} = "auto"\npaint.c{index} = "{route}"\n' for index in range(count))
    return f'target = "{target}"\n' + region("a", (1, 1)) + colors


def test_colors_run_out_at_24_and_switches_at_16_on_wse3(tmp_path):
    assert sorted(compiled(tmp_path, _crowd(24, "R > R")).colors.values()) == list(range(24))
    assert (
        tuple(sorted(compiled(tmp_path, _crowd(16, "R > R | R > E")).colors.values()))
        == wafer_spec("wse3").switch_colors
    )
    assert compiled(tmp_path, _crowd(17, "R > R | R > E", "wse2")).ok
    for count, route in ((25, "R > R"), (17, "R > R | R > E")):
        (fault,) = errors(compiled(tmp_path, _crowd(count, route)))
        assert (fault.code, fault.pes[0], len(fault.notes)) == ("no-free-color", (1, 1), count - 1)


def test_params_by_range_and_by_expression_compile_once_for_each_distinct_set(tmp_path):
    text = region("a", (2, 1), (4, 2)) + 'params.tag = { all = "pe_x // 2 if pe_y else 7", "-1, 0" = 1 }\n'
    result = ran(tmp_path, text + '[steps]\nm = { read = "a.mark" }')
    assert result.values["m"].tolist() == [[7, 7, 7, 1], [0, 0, 1, 1]]
    assert len(result.simulator.image.programs) == 3


def test_a_matrix_is_cut_into_blocks_and_read_back_whole(tmp_path):
    text = region("a", (1, 0), (2, 2)) + 'symbols.tile = "reshape(arange(24), 4, 6)"\n'
    result = ran(tmp_path, text + '[steps]\nall = { read = "a.tile" }\none = { read = "a.tile", pes = "1, 0" }')
    assert result.values["one"].tolist() == [[3, 4, 5], [9, 10, 11]]
    assert np.array_equal(result.values["all"], np.arange(24).reshape(4, 6))


def test_data_that_only_half_suits_its_symbol_is_a_warning(tmp_path):
    for data, code in (("zeros(5)", "symbol-part"), ("i32(zeros(6))", "symbol-type")):
        assert [
            each.code for each in compiled(tmp_path, region("a", None) + f'symbols.tile = "{data}"').diagnostics
        ] == [code]


def test_many_unplaced_regions_keep_apart(tmp_path):
    image = compiled(
        tmp_path, "".join(region(f"r{index}", None, (1 + index % 3, 1 + index % 4)) for index in range(40))
    )
    assert image.ok and image.width * image.height < 8 * sum(each.rect.area for each in image.regions)


def test_unplaced_regions_face_their_peers_and_a_lone_one_is_at_the_origin(tmp_path):
    assert compiled(tmp_path, region("a", None, (2, 3))).regions[0].rect == Rect(0, 0, 2, 3)
    text = region("a", None, (2, 3), o="out right") + region("c", None, (3, 3)) + region("b", None, (1, 3), i="in left")
    image = compiled(tmp_path, text + connections(ab=("a.o", "b.i")))
    assert image.ok and [len(path) for path in image.connections[0].paths] == [3, 3, 3]


@pytest.mark.parametrize(
    ("old", "new", "code", "other"),
    [
        ('at = ["n + 2", 3]', "at = [1, 1] ", "region-overlap", "at = [1, 1]"),
        ("at = [1, 1]", "at = [762, 1]", "out-of-bounds", None),
        ("at = [1, 1]", "at = [-1, 1]", "out-of-bounds", None),
        ("at = [1, 1]", "size = [9999, 9999]", "out-of-bounds", None),
        ("at = [1, 1]", 'size = ["n - 4", 1]', "bad-expression", None),
        ("at = [1, 1]", 'at = { below = "first" }', "placement-cycle", None),
        ("at = [1, 1]", 'at = { below = "secnd" }', "unknown-region", None),
        ("at = [1, 1]", 'requires = "region_width > 1"', "unmet-requirement", None),
        ("at = [1, 1]", 'paint.rx = { "1, 0" = "W > R" }', "out-of-bounds", None),
        ("at = [1, 1]", 'paint.rxx = "W > R"', "unknown-color", None),
        ("at = [1, 1]", 'symbols.sen = "zeros(4)"', "unknown-symbol", None),
        ("at = [1, 1]", 'symbols.seen = "zeros(5)"', "symbol-data", None),
        ('kernel = "scale.csl"', 'kernel = "scael.csl"', "missing-kernel", None),
        ('count = "n", factor', "factor", "missing-param", None),
        ('edge = "left", size = "n"', 'edge = "left", route = "W > R"', "port-route", None),
        ('to = "second.in"', 'to = "second.inn"', "unknown-port", None),
        ('from = "first.out", to = "second.in"', 'from = "second.in", to = "first.out"', "port-mismatch", "ports.in"),
        ('to = "second.in"', 'to = "second.in", path = "E2"', "bad-path", "ports.out"),
        ('{ port = "second.out" }', '{ port = "first.out" }', "port-in-use", "link ="),
        ('{ port = "first.in" }', '{ port = "first.in", at = [6, 3] }', "region-overlap", "[regions.second]"),
        ('send = "x"', 'send = "y"', "stream-direction", None),
        ('send = "x"', 'send = "z"', "unknown-stream", None),
        ('"6 * x"', '"6 * xx"', "bad-expression", None),
        ('"random(n)"', "\"load('none.npy')\"", "bad-expression", None),
        ('"random(n)"', '"[-1]", type = "u16"', "step-data", None),
    ],
)
def test_a_fault_names_its_line_and_leaves_something_to_draw(tmp_path, old, new, code, other):
    text = CHAIN.replace(old, new, 1)
    image = compiled(tmp_path, text)
    fault = errors(image)[0]
    assert fault.code == code
    assert new in text.splitlines()[fault.span.line - 1]
    assert not other or other in text.splitlines()[fault.notes[0].span.line - 1]
    assert "second" in [each.name for each in image.regions]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({'"right", size = "n"': '"right", size = 5'}, "joins first.out of size 5 to second.in of size 4"),
        ({"let.gain = 3": "let.gain = 3\nsize = [1, 2]"}, "joins first.out of 1 PE to second.in of 2 PEs"),
        ({'rx = "auto", tx = "auto"': "rx = 1, tx = 2", 'rx = "auto"': "rx = 3"}, "fixed to different numbers"),
        ({'rx = "auto", tx = "auto"': "rx = 1, tx = 1"}, "one color is routed twice at a PE"),
        ({'rx = "auto"': "rx = 10", 'size = "n" }': 'route = "> R | > E" }'}, "10, which has no switch on wse3"),
        ({'params.rx = "@rx"': 'params.rx = "rx"'}, 'rx is a color: write "@rx"'),
        ({"wse3": "wse2", "at = [1, 1]": 'paint.rx = "W > R | N > E"'}, "on wse2 it can change only one"),
    ],
)
def test_what_does_not_match(tmp_path, changes, message):
    text = CHAIN
    for old, new in changes.items():
        text = text.replace(old, new, 1)
    assert message in errors(compiled(tmp_path, text))[0].message


def test_a_fault_in_a_kernel_is_one_diagnostic_for_all_its_pes(tmp_path):
    (tmp_path / "bad.csl").write_text("const = ;\n")
    (fault,) = compiled(tmp_path, '[regions.a]\nkernel = "bad.csl"\nsize = [3, 2]\nparams.k = "pe_x"').diagnostics
    assert (fault.code, fault.span.brief, len(fault.pes)) == ("syntax-error", "bad.csl:1", 6)


def test_a_misspelled_param_is_a_warning_at_its_line(tmp_path):
    text = CHAIN.replace('factor = "gain"', 'facter = "gain"')
    (fault,) = compiled(tmp_path, text).diagnostics
    assert "did you mean 'factor'" in fault.message and fault.span.line == line_of(text, "facter")


def test_an_unrelated_edit_moves_nothing_and_a_related_one_says_what_moved(tmp_path):
    lock = lock_of(compiled(tmp_path))
    more = region("a", (1, 7), o="out right") + region("b", (8, 0), i="in left")
    text = CHAIN.replace("[connections]\n", more + connections(first=("a.o", "b.i")))
    assert moves(design_in(tmp_path, text), lock, lock_of(compiled(tmp_path, text, lock))) == []

    on_the_path = compiled(tmp_path, lock=lock).connections[0].paths[0][3]
    text = CHAIN + region("rock", on_the_path)
    (move,) = moves(design_in(tmp_path, text), lock, lock_of(compiled(tmp_path, text, lock)))
    assert (move.kind, move.name) == ("route", "link")


@pytest.mark.parametrize(
    "text",
    [
        "not toml [",
        'format = 1\n[colors]\n"first.tx" = 99\n"first.rx" = 3\n"second.tx" = 3',
        'format = 1\n[streams]\nx = { start = [-5, 9999], lanes = [[1, "E2"]] }\ny = { start = [6, 3], lanes = [] }',
        'format = 1\n[connections]\nlink = { start = [1, 1], lanes = [[1, "N9 E5 S11"]] }',
    ],
)
def test_a_damaged_or_stale_lock_is_recomputed(tmp_path, text):
    image = compiled(tmp_path, lock=parse_lock(text))
    assert image.diagnostics == () and layout_of(image)["size"] == layout_of(compiled(tmp_path))["size"]


@pytest.mark.parametrize(("target", "codes"), [("wse3", ["vendor-refuses"]), ("wse2", [])])
def test_a_painted_route_is_held_to_the_vendors_rules(tmp_path, target, codes):
    text = f'target = "{target}"\nsdk = "2.10"\n' + region("one", (1, 1)) + 'colors.c = "auto"\npaint.c = "W,N > R"\n'
    assert [each.code for each in errors(compiled(tmp_path, text))] == codes


def test_kernels_are_compiled_again_only_when_a_file_changes(tmp_path):
    text = region("a", (0, 0)).replace("idle.csl", "top.csl")
    (tmp_path / "top.csl").write_text(
        'const part = @import_module("part.csl");\nconst unused = nothing;\nexport var v: u16 = part.n;'
    )
    (tmp_path / "lib").mkdir()
    text = 'libraries = "lib"\n' + text
    images = []
    for file, value in (("lib/part.csl", 1), ("lib/part.csl", 1), ("lib/part.csl", 2), ("part.csl", 3)):
        (tmp_path / file).write_text(f"const n = {value};")
        images.append(compiled(tmp_path, text))
    assert [image.programs[0].data[image.programs[0].symbol("v").address] for image in images] == [1, 1, 2, 3]
    assert images[0].programs[0] is images[1].programs[0] and images[0].diagnostics == images[1].diagnostics != ()
