"""`run`, `exec`, `check` and `render` of scripts, as whole processes."""

import json
import shlex
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from meshwright.engine.hosts.journal import JOURNAL_VARIABLE
from meshwright.engine.runs.messages import SOCKET_VARIABLE
from support.hosts import meshwright, write_program

KERNEL = """
var total = @zeros([1]u32);
var total_at: [*]u32 = &total;
fn add(n: u32) void { total[0] += n; if (n != 13) sys.unblock_cmd_stream(); }
fn spin() void { while (true) { total[0] += 1; } }
comptime { @export_symbol(total_at, "total"); @export_symbol(add); @export_symbol(spin); }
"""
HOST = """\
import sys
import numpy as np
from cerebras.sdk.runtime.sdkruntimepybind import MEMCPY_32BIT, ROW_MAJOR, SdkRuntime
host = SdkRuntime("out")
host.load()
host.run()
host.launch(*(["add", int(sys.argv[1])] if sys.argv[1:] else ["spin"]))
total, at = np.zeros(1, np.uint32), host.get_id("total")
host.memcpy_d2h(total, at, 0, 0, 1, 1, 1, order=ROW_MAJOR, data_type=MEMCPY_32BIT, streaming=False, nonblock=False)
host.stop()
print("total", total[0])
"""


@pytest.fixture
def program():
    exports = '@export_name("total", [*]u32, true); @export_name("add", fn(u32)void); @export_name("spin", fn()void);'
    Path("run.py").write_text(HOST)
    flags = shlex.join(write_program(KERNEL, exports=exports))
    Path("commands.sh").write_text(f'set -e\ncslc \\\n{flags}\ncs_python run.py "$@"\n')


def test_a_commands_script_as_windows_saves_it(program):
    Path("commands.sh").write_text(Path("commands.sh").read_text(), encoding="utf-8-sig", newline="\r\n")
    assert meshwright("run", "commands.sh", "--", "7") == (0, "total 7\n", "")


def test_json_stands_alone_and_a_hang_is_a_diagnostic(program):
    status, out, err = meshwright("run", "commands.sh", "--json", "--profile", "--trace", "t/t.json", "--", "7")
    report = json.loads(out)
    assert (status, report["ok"], report["pes"], len(report["runs"])) == (0, True, 1, 1)
    assert "total 7" in err and "pe.csl" in err
    assert json.loads(Path("t/t.json").read_text())

    status, out, err = meshwright("run", "run.py", "--json", "--", "13")
    assert (status, json.loads(out)["diagnostics"][0]["severity"]) == (1, "error")
    assert "run.py:9" in err and "Traceback" not in err

    status, _, err = meshwright("run", "run.py", "--max-cycles", "500")
    assert status == 1 and "[max-cycles]" in err


def test_check_and_render_stop_at_the_layout(program):
    status, out, _ = meshwright("check", "commands.sh", "--pe", "4,1")
    assert status == 0 and "total" in out and "ok: wse3 8x3, 1 PE with code" in out
    assert not Path("sim.log").exists()
    Path("pe.csl").write_text("")
    assert "[stale-build]" in meshwright("check", "out").err
    assert meshwright("render", "out", "-o", "a.svg").status == 0
    assert Path("a.svg").read_text().lstrip().startswith("<svg")


def test_a_scripts_arguments_status_and_own_errors_pass_through():
    Path("helper.py").write_text("NAME = 'beside the script'")
    Path("a b.py").write_text("import sys, helper\nprint(sys.argv, helper.NAME)\nsys.exit(int(sys.argv[1]))")
    assert meshwright("run", "a b.py", "--", "5", "--json") == (5, "['a b.py', '5', '--json'] beside the script\n", "")
    Path("b.py").write_text("import cerebras\nassert 1 == 2")
    status, _, err = meshwright("run", "b.py")
    assert status == 1 and "AssertionError" in err and "meshwright" not in err.replace(str(Path.cwd()), "")


def test_the_vendors_names_exist_only_inside_and_reach_subprocesses():
    probe = "import importlib.util as u, shutil; print(bool(u.find_spec('cerebras')), bool(shutil.which('cs_python')))"
    outside = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True)
    Path("a.py").write_text(f"import subprocess, sys; subprocess.run([sys.executable, '-c', {probe!r}])")
    assert (outside.stdout, meshwright("run", "a.py").out) == ("False False\n", "True True\n")


def test_every_name_of_the_vendors_module_resolves_and_others_are_refused():
    Path("a.py").write_text("""\
from cerebras.sdk.runtime.sdkruntimepybind import *
from cerebras.geometry.geometry import IntRectangle, IntVector
from cerebras.sdk import sdk_utils
from cerebras.sdk.debug.debug_util import debug_util
import numpy; print(RAMP is Route.RAMP and numpy.Inf > 0, WSE3.value, COL_MAJOR)
from cerebras.sdk.runtime import runtime_utils
from cerebras.appliance import logger
assert runtime_utils.memcpy_view is sdk_utils.memcpy_view and not hasattr(runtime_utils, "convert_input_tensor")
import cerebras.elf.cself
""")
    status, out, err = meshwright("exec", "cs_python", "-u", "a.py")
    assert (status, out) == (1, "True 1 MemcpyOrder.COL_MAJOR\n")
    assert err.startswith("a.py:9: error: cerebras.elf is not supported")


def test_the_containers_variables_reach_a_script_and_the_simulators_logs_are_named(program):
    given = {"SINGULARITYENV_N": "1 $x", "APPTAINERENV_PYTHONPATH": "lib", "APPTAINERENV_SIMFABRIC_DEBUG": "landing"}
    Path("run.py").write_text(HOST + "import os; print(os.environ['N'], os.environ['PYTHONPATH'][-3:])")
    status, out, err = meshwright("run", "commands.sh", "--", "1", env=given)
    assert (status, out) == (0, "total 1\n1 $x lib\n") and "SIMFABRIC_DEBUG=landing adds nothing" in err


def test_a_runtime_that_is_never_stopped_is_a_warning(program):
    Path("run.py").write_text(HOST.replace("host.stop()", ""))
    status, _, err = meshwright("run", "commands.sh", "--", "1")
    assert status == 0 and err.startswith("run.py:4: warning: this runtime was never stopped")


def test_a_script_that_runs_before_its_compile_is_told_so():
    Path("run.py").write_text("import cerebras\nopen('out/out.json')\n")
    status, _, err = meshwright("run", "run.py")
    assert status == 1 and "cslc writes that file" in err


def test_a_failure_that_a_shell_ignores_is_no_pass(program):
    careful = Path("commands.sh").read_text()
    Path("commands.sh").write_text(careful.replace("set -e", "cslc absent.csl").replace('"$@"', "13 | cat"))
    status, out, _ = meshwright("run", "commands.sh", "--json")
    report = json.loads(out)
    last = report["diagnostics"][-1]
    assert (status, report["status"], report["ok"], last["code"]) == (0, 0, False, "ignored-failure")
    assert [note["message"] for note in last["notes"]] == [
        "cslc absent.csl ended with status 1",
        "run.py 13 ended with [hang-unblock]",
    ]

    status, _, err = meshwright("exec", "--", "sh", "-c", "cs_python -c 'import cerebras; assert 0'; echo done")
    assert status == 0 and err.endswith("[ignored-failure]\n  -c ended with AssertionError\n")


def test_a_python_script_may_expect_a_compile_to_fail():
    Path("a.py").write_text("import subprocess\nassert subprocess.call(['cslc', 'absent.csl'])")
    assert json.loads(meshwright("run", "a.py", "--json").out)["ok"]


def test_a_script_may_set_its_own_pythonpath_and_ask_for_the_version():
    Path("lib").mkdir()
    Path("lib/mine.py").touch()
    Path("a.sh").write_text("set -e\nexport PYTHONPATH=lib\ncs_python -c 'import mine, cerebras'\ncslc --version")
    assert meshwright("run", "a.sh") == (0, f"cslc of meshwright {version('meshwright')}\n", "")


@pytest.mark.parametrize(("first", "hints"), [("", 1), ("cd demo", 0)])
def test_a_commands_script_that_expects_its_own_folder_gets_a_hint(first, hints):
    Path("demo").mkdir()
    Path("demo/layout.csl").touch()
    Path("demo/a.sh").write_text(f"{first}\ntest -f ./layout.csl")
    status, _, err = meshwright("run", "demo/a.sh")
    assert status == err.count("has no ./layout.csl; `cd demo` first") == hints


def test_a_hangup_reaches_the_script_and_a_watched_run_keeps_its_journal_by_the_socket(tmp_path):
    Path("a.sh").write_text(
        f"trap 'exit 7' HUP\ndirname ${JOURNAL_VARIABLE}\nkill -HUP $PPID\nwhile sleep 0.05; do :; done"
    )
    if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:
        pytest.skip("hangups are ignored here, as under nohup")
    status, journal_folder, errors = meshwright("run", "a.sh", env={SOCKET_VARIABLE: str(tmp_path / "socket")})
    assert (status, Path(journal_folder.strip()).parent, errors) == (7, tmp_path, "")
    assert [each.name for each in tmp_path.iterdir()] == ["a.sh"]


def test_a_pe_with_no_code_says_so_and_where_the_layouts_is(program):
    lead = "Code: none on PE ({}); --pe counts from the fabric's corner, and the "
    assert lead.format("0,0") + "layout's (0,0) is --pe 4,1\n" in meshwright("check", "commands.sh", "--pe", "0,0").out
    out = meshwright("check", "commands.sh", "--pe", "2,1").out
    assert lead.format("2,1") + "first PE with code is --pe 4,1\n" in out
    assert "Code:" not in meshwright("check", "commands.sh", "--pe", "4,1").out


def test_set_on_a_script_points_to_sweep(program):
    status, _, err = meshwright("run", "commands.sh", "--set", "n=8")
    assert status == 2 and "`meshwright sweep` takes both for a script" in err


def test_a_script_that_was_given_no_folder_is_told_the_option():
    Path("built").mkdir()
    Path("built/out.json").touch()
    Path("host.py").write_text("import cerebras\nfolder = None\nopen(f'{folder}/out.json')\n")
    status, _, err = meshwright("run", "host.py")
    assert status == 1 and err.endswith("as in `meshwright run host.py -- --name built`.\n")


def test_a_sweep_gives_the_first_line_of_a_scripts_exception(program):
    Path("run.py").write_text(HOST + "np.testing.assert_array_equal(total, [5])\n")
    points = json.loads(meshwright("sweep", "commands.sh", "--set", "n=5,6", "--json", "--", "{n}").out)["points"]
    assert [each["problem"] for each in points] == [None, "AssertionError: Arrays are not equal"]


def test_the_import_of_a_hang_says_that_the_design_lacks_it(program):
    err = meshwright("import", "commands.sh", "-o", "a.mesh.toml", "--", "13").err
    assert "The hang or fault that ended the script is not in the design" in err
    assert "open the script itself: `meshwright commands.sh -- 13`" in err
