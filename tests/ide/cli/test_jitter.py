"""Each kernel of tests/programs/races is right in a plain run, and has a race unless it is `careful`."""

import json
from pathlib import Path

import pytest

from meshwright.ide.cli import main
from support.debugging import HANG, copied, line_of, ring
from support.hosts import meshwright, write_program

NAMED = {
    "refill": "memory-race",
    "peek": "memory-race",
    "overlay": "memory-race",
    "merged": "lost-activation",
    "reuse": "microthread-race",
}
KINDS = [*NAMED, "arrival", "unready"]


@pytest.fixture
def run(monkeypatch, capsys):
    monkeypatch.setenv("MESHWRIGHT_SEED", "")  # so that it is put back

    def run(design, *flags):
        monkeypatch.setenv("MESHWRIGHT_SEED", "")
        with pytest.raises(SystemExit) as ended:
            main(["run", str(design), "--json", *flags])
        return ended.value.code, json.loads(capsys.readouterr().out)

    return run


def trio(kind):
    design = copied("races", Path.cwd()) / "trio.mesh.toml"
    design.write_text(design.read_text().replace('"refill.csl"', f'"{kind}.csl"'))
    return design


def by_code(report):
    return {each["code"]: each for each in report["diagnostics"]}


@pytest.mark.parametrize("kind", KINDS)
def test_a_race_is_found_where_the_plain_run_is_right(run, kind):
    design = trio(kind)
    assert run(design)[0] == 0
    status, report = run(design, "--jitter", "32")
    assert status == 1 and "jitter" in by_code(report)
    if kind in NAMED:
        assert by_code(report)[NAMED[kind]]["line"] == line_of(design.with_name(f"{kind}.csl"), "second")
    if seed := report["jitter"]["seed"]:
        again = by_code(run(design, "--seed", str(seed))[1])
        assert again == {code: each for code, each in by_code(report).items() if code != "jitter"}


@pytest.mark.parametrize("kind", KINDS)
def test_the_mended_program_is_right_under_every_timing(run, kind):
    status, report = run(trio(kind), "--set", "careful=1", "--jitter", "24")
    assert (status, report["diagnostics"]) == (0, [])


def test_results_that_nothing_checks_are_compared(run):
    design = trio("arrival")
    design.write_text(design.read_text().replace(', expect = "[[12.0]]"', ""))
    assert "gives another result for result" in by_code(run(design, "--jitter", "8")[1])["jitter"]["message"]


def test_deny_makes_a_warning_fail_the_run(run):
    design = ring(Path.cwd(), HANG)
    design.write_text(design.read_text().replace(', expect = "M @ x", tolerance = 1e-5', ""))
    status, report = run(design)
    assert status == 0 and any(code.startswith("hang-") for code in by_code(report))
    assert run(design, "--deny", "hang")[0] == 1
    assert run(design, "--deny", "left-waiting")[0] == 1
    assert run(design, "--deny", "memory-race")[0] == 0


@pytest.mark.parametrize(("activations", "status"), [("@activate(first_id);", 0), ("@activate(first_id); both();", 1)])
def test_a_script_s_results_are_compared(activations, status):
    kernel = f"""
        var digits = [1]u32{{ 0 }};
        const pointer: [*]u32 = &digits;
        const first_id = @get_local_task_id(10);
        const second_id = @get_local_task_id(11);
        var is_chained = true;
        var ran: u16 = 0;
        fn both() void {{ is_chained = false; @activate(second_id); }}
        fn add(digit: u32) void {{
          digits[0] = 10 * digits[0] + digit;
          ran += 1;
          if (ran == 2) sys.unblock_cmd_stream();
        }}
        task first() void {{ add(1); if (is_chained) @activate(second_id); }}
        task second() void {{ add(2); }}
        fn main() void {{ {activations} }}
        comptime {{
          @bind_local_task(first, first_id);
          @bind_local_task(second, second_id);
          @export_symbol(main);
          @export_symbol(pointer, "digits");
        }}
    """
    flags = write_program(kernel, exports='@export_name("main", fn()void); @export_name("digits", [*]u32, false);')
    assert meshwright("exec", "--", "cslc", *flags).status == 0
    Path("run.py").write_text(
        "import numpy as np\n"
        "from cerebras.sdk.runtime.sdkruntimepybind import MemcpyDataType, MemcpyOrder, SdkRuntime\n"
        "wafer, got = SdkRuntime('out'), np.zeros(1, np.uint32)\n"
        "wafer.load(); wafer.run(); wafer.launch('main', nonblock=False)\n"
        "wafer.memcpy_d2h(got, wafer.get_id('digits'), 0, 0, 1, 1, 1, streaming=False, nonblock=False,\n"
        "    data_type=MemcpyDataType.MEMCPY_32BIT, order=MemcpyOrder.ROW_MAJOR)\n"
        "wafer.stop()\n"
    )
    done = meshwright("run", "run.py", "--jitter", "3", env={"MESHWRIGHT_LOOP": "uncompiled"})
    assert done.status == status, done.err
    assert ("gives another result" if status else "no race, hang or other result under 3") in done.err + done.out


def test_the_hint_opens_the_very_run_that_went_wrong(run):
    design = trio("arrival").rename("races/my trio.mesh.toml")
    _, report = run(design, "--jitter", "32", "--set", "careful=0")
    command = f"meshwright 'races/my trio.mesh.toml' --seed {report['jitter']['seed']} --set careful=0"
    assert by_code(report)["jitter"]["notes"][-1]["message"] == f"to step through it: {command}"
