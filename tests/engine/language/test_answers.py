"""Completion, hover, signatures, definitions, references and the outline."""

import pytest

from meshwright.engine.csl.builtins import BUILTINS
from meshwright.engine.csl.library import LIBRARY, helpers_of
from meshwright.engine.language.describing import builtin_signature
from meshwright.engine.language.texts import Texts
from support.language import KERNEL, PROGRAM, Editor

CALL = "  sys.unblock_cmd_stream();\n"


def test_names_in_scope_come_nearest_first(editor):
    offered = editor.offers("samples[i] = @as(f32, i + doubled + pair.high);", "samples[i] = ‸")
    assert offered[:4] == ["i", "doubled", "memcpy_params", "count"]
    assert {"f32", "while", "start"} <= set(offered)
    assert "i" not in editor.offers(CALL, "  dou‸\n")


def test_a_function_that_is_still_open_has_its_arguments_and_locals(editor):
    offered = editor.offers(
        "comptime {\n  @export_symbol(start);\n}\n", "fn sum(left: i16) i16 {\n  var total = 0;\n  total += le‸"
    )
    assert offered[:2] == ["total", "left"]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("vectors.‸", ["scale", "length"]),
        ("sys.un‸", ["unblock_cmd_stream", "get_streaming_fabout_dsd"]),
        ("pair.‸", ["low", "high"]),
        ("const mode = Mode.‸", ["idle", "busy"]),
        ("pair = Pair{ .low = 1, .‸", ["high"]),
        ("@get_dsd(circbuf_dsd, .{ .extent = 4, .‸", ["base_address", "wraparound"]),
        ("@get_dsd(fabout_dsd, .{ .zero = .{ .‸ } });", ["first_source", "second_source"]),
        ("@fmovs(walk, walk, .{ .‸", ["async", "activate", "unblock", "ut_id", "priority", "on_control", "index"]),
        ('@import_module("vectors.csl", .{ .‸', ["length"]),
        ('@import_module("‸', ["layout.csl", "vectors.csl", "<collectives_2d/params>"]),
    ],
)
def test_what_is_offered_in_a_half_typed_statement(editor, typed, offered):
    found = editor.offers(CALL, f"  {typed}\n")
    assert found[: len(offered)] == offered
    assert len(found) == len(offered) or "sys" in typed or typed.endswith('"‸')


@pytest.mark.parametrize("typed", ["// pair.‸", "const x = 1.‸", "var ‸", 'const s = "pair.‸', "nothing.‸"])
def test_nothing_is_offered_where_nothing_fits(editor, typed):
    assert editor.offers(CALL, f"  {typed}\n") == []


def test_a_file_that_is_broken_when_it_opens_still_has_its_types(tmp_path):
    editor = Editor(tmp_path, {**PROGRAM, "kernel.csl": KERNEL.replace(CALL, "  pair.\n")}, "kernel.csl")
    assert [each.text for each in editor.workspace.completions(editor.at("  pair.‸\n")).items] == ["low", "high"]


def test_a_layout_is_offered_its_kernels_params_and_a_routes_settings(editor):
    editor.open("layout.csl")
    assert editor.offers(".{ .count = 6 }", ".{ .‸ }") == ["memcpy_params", "count", "is_last"]
    assert editor.offers("  @export_name", "  @set_color_config(0, 0, c, .{ .routes = .{ .r‸\n  @export_name")[
        -5:-3
    ] == ["rx", "tx"]


def test_builtins_are_those_of_the_target_and_the_sdk(designer):
    designer.open("fill.csl")
    offered = designer.offers("cells[0] =", "@‸\n  cells[0] =")
    assert {"@fmacs", "@get_ut_id", "@get_sr"} <= set(offered)
    assert not {"@concat_structs", "@bind_task", "@get_color_id", "@_warn"} & set(offered)


def test_hover_has_the_value_on_each_pe_where_they_differ(editor):
    assert editor.hover("const e‸xtra") == [
        "const extra = if (is_last) 10 else 20",
        "comptime_int = 20, on PEs (4,1) to (6,1)",
        "comptime_int = 10, on PE (7,1)",
    ]
    assert editor.hover("i + dou‸bled")[1] == "i16 = 12"
    assert editor.hover("samples[i‸] =") == ["i", "i16"]


def test_hover_has_a_globals_bytes(editor):
    assert editor.hover("var s‸amples")[1:] == ["[6]f32, 24 bytes", "Café: what the host reads 🙂"]
    assert editor.hover("var s‸pare")[1] == "[100]f32, 400 bytes once it is used"


def test_hover_reads_members_descriptors_builtins_and_settings(editor):
    assert editor.hover("vectors.s‸cale") == [
        "fn scale(values: mem1d_dsd, factor: f32) void",
        "Multiplies in place.",
        "In vectors.csl.",
    ]
    assert editor.hover("pair.h‸igh") == ["high: i16"]
    assert editor.hover("const w‸alk")[1].startswith("mem1d_dsd = 6 elements of samples, stride 1")
    assert editor.hover("@z‸eros") == ["@zeros([N]T)", "An array of zeros."]
    assert "The whole walk" in editor.hover(".ten‸sor_access")[1]
    assert editor.hover(".len‸gth = count")[1] == "i16 = 6"
    assert editor.hover("comptime ‸{") is None


def test_values_stay_with_their_names_while_the_text_does_not_parse(editor):
    editor.change("fn start", "const\n\n\nfn start")
    assert editor.hover("i + dou‸bled")[1].startswith("i16 = 12")


def test_a_design_gives_each_region_its_values(designer):
    designer.open("fill.csl")
    left, right = designer.hover("param c‸ount")[1:]
    assert left.startswith("i16 = 8, on PEs") and right.startswith("i16 = 4, on PE (")


def test_the_forms_of_a_call_follow_the_cursor(editor):
    editor.change(CALL, "  @fadds(walk, @as(f32, 1), \n")
    found = editor.workspace.signature(editor.at("1), ‸"))
    assert found.argument == 2
    assert found.spelled(found.forms[-1]) == "@fadds(dest: *f32, a: f32, b: DSD, [settings])"
    found = editor.workspace.signature(editor.at("walk, 2‸.0"))
    assert (found.forms, found.argument) == ([["values: mem1d_dsd", "factor: f32"]], 1)


@pytest.mark.parametrize("name", [name for name in BUILTINS if not name.startswith("_")])
def test_each_builtins_forms_have_as_many_arguments_as_the_compiler_takes(name):
    entry, forms = BUILTINS[name], builtin_signature(f"@{name}").forms
    needed = [sum(not (each.startswith("[") and each.endswith("]")) for each in form) for form in forms]
    assert min(needed) == entry.fewest
    assert max(map(len, forms)) == len(entry.modes.removesuffix("*"))


def test_each_helper_of_a_library_exists():
    for path in map(str, LIBRARY.rglob("*.csl")):
        assert set(helpers_of(path)) <= set(Texts().index(path).globals), path


@pytest.mark.parametrize(
    ("marked", "places"),
    [
        ("i + dou‸bled", ["kernel.csl:18"]),
        ("samples[i‸] }", ["kernel.csl:14"]),
        ("samples[i‸] =", ["kernel.csl:19"]),
        ("vectors.s‸cale", ["vectors.csl:4"]),
        ('"vec‸tors.csl"', ["vectors.csl:1"]),
        (".len‸gth", ["vectors.csl:1"]),
        ("pair.hi‸gh", ["kernel.csl:9"]),
        ("f3‸2", []),
    ],
)
def test_definitions(editor, marked, places):
    assert editor.lines(editor.workspace.definitions(editor.at(marked))) == places


def test_a_librarys_member_is_defined_in_the_library(editor):
    (place,) = editor.workspace.definitions(editor.at("sys.un‸block"))
    assert place.file == str(LIBRARY / "memcpy" / "memcpy.csl")


def test_references_of_a_param_take_in_the_structs_that_give_it(editor):
    found = editor.lines(editor.workspace.references(editor.at("param c‸ount")))
    assert found == [*(f"kernel.csl:{line}" for line in (2, 6, 11, 14, 18, 19)), "layout.csl:3"]


def test_the_outline_has_what_parses_and_what_is_half_typed(editor):
    editor.change("comptime {\n  @export_symbol(start);\n}\n", "task later(")
    rows = editor.workspace.outline(editor.file)
    assert [(each.kind, each.name) for each in rows[-3:]] == [("const", "extra"), ("fn", "start"), ("task", "later")]
    assert (rows[-2].detail, rows[-2].first_line, rows[-2].last_line) == ("fn start() void", 17, 26)
    assert [each.name for each in rows[5].children] == ["idle", "busy"]


@pytest.mark.parametrize(
    ("marked", "chosen", "written"),
    [
        ("pair.h‸igh)", "low", "+ pair.low);"),
        ("2 * count‸;", "count", "2 * count;"),
        ("@ze‸ros([count]", "@constants", "= @constants([count]f32);"),
        (".l‸ength =", "length", ".{ .length = count });"),
        ('"<m‸emcpy/memcpy>"', "<math>", '("<math>", memcpy_params);'),
    ],
)
def test_a_completion_replaces_the_whole_word(editor, marked, chosen, written):
    assert written in editor.completed(marked, chosen)


def test_a_function_is_not_taken_for_the_builtin_that_its_name_ends_in(editor):
    editor.change("fn start() void {", "fn fmap(y: i16) void {}\nfn start() void { fmap(1);")
    assert editor.workspace.signature(editor.at("fmap(‸1)")).forms == [["y: i16"]]


def test_a_librarys_own_helpers_are_not_offered(editor):
    editor.change("const Mode", 'const config = @import_module("<tile_config>");\nconst Mode')
    offered = editor.offers("2 * count;", "config.filters.‸")
    assert "set_counter" in offered and "half_wavelets" not in offered
