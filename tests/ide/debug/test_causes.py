"""From a failure to its cause, in a few keys."""

from meshwright.engine.csl.library import LIBRARY
from meshwright.engine.diagnostics import Span
from meshwright.engine.geometry import Point
from support.debugging import HANG, NAN, OFF_BY_ONE, moves, ring, shown_line, watched
from support.ide import SMALL, opened
from support.stories import story


@story
async def test_one_key_finds_the_first_nan(tmp_path):
    async with opened(ring(tmp_path, NAN), size=SMALL) as user:
        await user.attached()
        assert await user.run_to_end() == 1
        await moves(user, "@")
        await user.until(lambda: "// mistake" in shown_line(user))
        await user.sees("PE (0,2) works out inf")
        assert user.ide.bench.fabric.cursor == Point(0, 2)


@story
async def test_a_value_that_is_not_finite_is_followed_across_wavelets_to_its_line(tmp_path):
    async with opened(ring(tmp_path, NAN)) as user:
        await user.attached()
        await user.run_to_end()
        await user.type("4\nS")
        await user.until(lambda: user.ide.update.trail)
        steps = user.ide.update.trail.children
        assert [each.origin.pe.y for each in steps if "sends" in each.value] == [1, 2]
        assert [each.label for each in steps[-1].children] == ["x[0]", "y[0]"]
        await user.press("pagedown", "left")
        await moves(user, "enter")
        await user.until(lambda: "// mistake" in shown_line(user))
        assert (user.ide.update.cycle, user.ide.bench.fabric.cursor) == steps[-1].origin[::-1]


@story
async def test_a_hang_is_followed_to_the_line_that_decides_not_to_send(tmp_path):
    async with opened(ring(tmp_path, HANG), size=SMALL) as user:
        await user.attached()
        await user.run_to_end()
        await user.sees("H follows")
        seen = []
        for _ in range(6):
            await user.press("H")
            seen.append(shown_line(user))
        assert any("// decides" in each for each in seen), seen


@story
async def test_a_wrong_value_is_followed_to_the_lap_that_had_the_wrong_piece(tmp_path):
    async with opened(ring(tmp_path, OFF_BY_ONE)) as user:
        await user.attached()
        await user.run_to_end()
        await user.sees("error of the result")
        await user.type("4\n")
        await user.sees("y[0] is wrong here")
        assert user.ide.bench.fabric.cursor == Point(0, 1)
        await user.type("S")
        await user.until(lambda: user.ide.update.trail and "// sums" in shown_line(user))
        laps = [each for each in user.ide.update.trail.children if each.span]
        assert [each.value.rpartition(", ")[2] for each in laps] == ["lap 3", "lap 2", "lap 1", "lap 0"]
        assert all(", 4 turns from cycle " in each.value for each in laps)
        assert [each.label for each in laps[0].children if each.label.startswith("x[")] == ["x[0]", "x[3]"]
        pieces = [next(x.value for x in each.children if x.label.startswith("x[")) for each in laps]
        assert [each.split(" of PE ")[1][:5] for each in pieces] == ["(0,3)", "(0,3)", "(0,2)", "(0,1)"]
        await moves(user, "enter")
        await user.type("Vlap\n")
        await user.until(lambda: watched(user) == ["3"])


@story
async def test_a_dsd_that_tells_steps_apart_is_shown_as_the_inspector_shows_it(tmp_path):
    walker = "export var walker = @get_dsd(mem1d_dsd, .{ .base_address = &M, .extent = 3 });\nvar lap"
    walk = "lap += 1; walker = @increment_dsd_offset(walker, 1, f32);"
    async with opened(ring(tmp_path, OFF_BY_ONE, ("var lap", walker), ("lap += 1;", walk))) as user:
        await user.attached()
        await user.run_to_end()
        await user.type("4\n")
        await user.sees("y[0] is wrong here")
        await user.type("S")
        await user.until(lambda: user.ide.update.trail)
        start = user.ide.image.program(0, 1).symbol("M").address
        laps = [each.value for each in user.ide.update.trail.children if each.span]
        assert [each.partition(", walker ")[2] for each in laps] == [
            f"3 at {start + 4 * lap:#x}, stride 1, lap {lap}" for lap in (3, 2, 1, 0)
        ]


@story
async def test_the_inspector_is_filtered_by_name_and_shows_a_matrix_by_rows(tmp_path):
    async with opened(ring(tmp_path)) as user:
        await user.attached()
        await user.type("3&lap\n")
        await user.until(lambda: "lap" in user.screen and "incoming" not in user.screen)
        variables = next(each for each in user.ide.update.inspection.entries if each.label == "Variables")
        matrix = next(each for each in variables.children if each.label == "M")
        assert [len(row.children) for row in matrix.children] == [16] * 4


@story
async def test_a_module_s_variables_share_a_row_and_a_library_is_read_only(tmp_path):
    design = ring(
        tmp_path, ("var lap", 'const log = @import_module("log.csl");\nvar lap'), ("lap += 1;", "lap += log.add();")
    )
    design.with_name("log.csl").write_text("var calls: u16 = 0;\nfn add() u16 { calls += 1; return 1; }\n")
    async with opened(design) as user:
        await user.attached()
        variables = next(each for each in user.ide.update.inspection.entries if each.label == "Variables")
        assert (variables.children[-1].label, [each.label for each in variables.children[-1].children]) == (
            "log.",
            ["calls"],
        )
        user.ide.source.open(Span(str(LIBRARY / "math.csl"), 1))
        await user.sees("library <math>")
        before = user.ide.bench.source.text
        await user.type("typed")
        assert user.ide.bench.source.text == before


@story
async def test_the_run_stops_at_a_step_of_the_host(meter):
    meter.write_text(meter.read_text() + 'more = { send = "in", data = "totals[:1]" }\n')
    line = len(meter.read_text().splitlines())
    async with opened(meter) as user:
        await user.attached()
        await user.type(f"B{meter.name}:{line - 1}\n")
        await user.sees("this step is issued at cycle 0")
        await user.type(f"B{meter.name}:{line}\n")
        await user.press("space")
        await user.sees(f"Stopped at the host's call on {meter.name}:{line}")
        assert user.ide.runner.status is None and shown_line(user).startswith("more")


@story
async def test_a_watch_is_followed_at_the_address_that_its_own_pe_has(tmp_path):
    kernel = """
        export var before = @zeros([{}]u32);
        export var count: u32 = 0;
        const id = @get_local_task_id(8);
        task main() void {{ before[0] += 1; count += {}; }}
        comptime {{ @bind_local_task(main, id); @activate(id); }}
    """
    (tmp_path / "a.csl").write_text(kernel.format(2, 5))
    (tmp_path / "b.csl").write_text(kernel.format(40, 7))
    design = tmp_path / "two.mesh.toml"
    regions = (f'[regions.{name}]\nkernel = "{name}.csl"\nat = [{x}, 0]\n' for x, name in enumerate("ab"))
    design.write_text("format = 1\n" + "".join(regions))
    async with opened(design) as user:
        await user.attached()
        await user.run_to_end()
        await user.type("Vcount\nlVcount\n")
        await user.until(lambda: watched(user) == ["5", "7"])
        assert len({each.address for each in user.ide.update.watches}) == 2
        await user.press("7")
        user.ide.focused.point_at((("Watches", 1), ("(1,0) count", 1)))
        await user.press("S")
        await user.until(lambda: user.ide.update.trail)
        assert shown_line(user).endswith("count += 7; }")
