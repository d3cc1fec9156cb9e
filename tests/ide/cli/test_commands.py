"""The commands that work in this process: help, samples, designs and bad command lines."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from meshwright.ide.cli import main
from meshwright.ide.cli.app import COMMANDS
from support.hosts import Ended, meshwright


@pytest.fixture
def cli(capsys):
    def call(*argv):
        with pytest.raises(SystemExit) as ended:
            main(argv)
        return Ended(ended.value.code, *capsys.readouterr())

    return call


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_an_example_and_a_row_in_the_manual(cli, command):
    status, out, _ = cli(command, "--help")
    assert status == 0 and "Example: meshwright" in out
    assert f"`meshwright {command}" in (Path(__file__).parents[3] / "docs" / "commands.md").read_text()


def test_version_and_completion(cli):
    assert cli("--version").out.startswith("meshwright 0.")
    asking = {"_MESHWRIGHT_COMPLETE": "complete_bash", "COMP_WORDS": "meshwright new hel", "COMP_CWORD": "2"}
    assert meshwright(env=asking).out.split() == ["hello"]


def test_start_up_loads_no_heavy_library():
    probe = (
        "import sys, meshwright.ide.cli; print({'numpy', 'numba', 'textual', 'networkx', 'pydantic'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"


def test_a_small_design_runs_without_the_slow_libraries(cli):
    cli("new", "hello", ".")
    ended = meshwright("run", "hello.mesh.toml", env={"PYTHONPROFILEIMPORTTIME": "1", "MESHWRIGHT_LOOP": "uncompiled"})
    loaded = {line.split("|")[-1].strip() for line in ended.err.splitlines()}
    assert ended.status == 0 and "numpy" in loaded
    assert not loaded & {"ml_dtypes", "networkx", "numba", "textual"}


def test_a_sample_is_copied_checked_and_run(cli):
    assert "hello" in [each["name"] for each in json.loads(cli("samples", "--json").out)["samples"]]
    assert cli("new", "HELLO", "my dir").status == cli("new", "hello", "my dir").status == 0
    assert json.loads(cli("check", "my dir", "--target", "WSE2", "--json").out)["target"] == "wse2"
    report = json.loads(cli("run", "my dir/hello.mesh.toml", "--json").out)
    assert report["ok"] and report["cycles"] > 0 and report["hops"] > 0 and report["diagnostics"] == []
    assert re.fullmatch(r"ok: \d+ cycles on \d+ PEs, \d+ hops, \d expectations? met\n", cli("run", "my dir").out)
    status, out, err = cli("run", "my dir", "--max-cycles", "2")
    assert status == 1 and out.startswith("FAILED") and "[max-cycles]" in err


def test_new_replaces_nothing(cli):
    Path("hello.mesh.toml").write_text("mine")
    status, _, err = cli("new", "hello", ".")
    assert status == 2 and "exists already" in err
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


def test_a_design_goes_out_as_a_script_and_comes_back(cli):
    cli("new", "hello", ".")
    assert cli("export", "hello.mesh.toml", "-o", "build").status == 0
    assert meshwright("import", "run.py", "-o", "../back/back.mesh.toml", cwd="build").status == 0
    assert cli("run", "back/back.mesh.toml").status == 0


def test_a_broken_design_is_at_fault_and_is_still_drawn(cli):
    cli("new", "hello", ".")
    for kernel in Path().glob("*.csl"):
        kernel.write_text("const = ;")
    for command in (["check"], ["run"], ["export", "-o", "build"], ["render", "-o", "a.svg"]):
        status, _, err = cli(*command, "hello.mesh.toml")
        assert status == 1 and ".csl:1:" in err, command
    assert Path("a.svg").exists() and not Path("build").exists()
    Path("hello.mesh.toml").write_text("format = ")
    assert cli("check", "hello.mesh.toml").status == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("chek hello.mesh.toml", "did you mean 'check'"),
        ("run helo.mesh.toml", "did you mean 'hello.mesh.toml'"),
        ("run notes.txt", "is not a design"),
        ("run empty", "cannot run by itself"),
        ("check empty", "holds no compiled program"),
        ("run hello.mesh.toml --set width", "NAME=VALUE"),
        ("run hello.mesh.toml --set nonesuch=1", "nonesuch"),
        ("run hello.mesh.toml --target wse9", "wse9"),
        ("run hello.mesh.toml -- width=1", "takes no arguments"),
        ("run hello.mesh.toml --trace a.py", "must end in .json"),
        ("run a.py --target wse2", "apply to a design"),
        ("run a.py --arch wse2", "options for a script or for cslc go after --"),
        ("run wide.sh", "is binary or UTF-16"),
        ("run commands", "such as commands/build.sh"),
        ("run link.py", "links to 'gone.py'"),
        ("new hello notes.txt", "a folder is needed"),
        ("check hello.mesh.toml --pe 900,0", "outside"),
        ("check hello.mesh.toml --pe left", "takes X,Y"),
        ("render hello.mesh.toml -o a.png", "must end in .svg"),
        ("render hello.mesh.toml -o notes.txt/a.svg", "notes.txt"),
        ("export a.py -o build", "takes a design"),
        ("import a.py -o hello.mesh.toml", "--force"),
        ("exec -- no-such-command", "was not found"),
        ("new helo x", "did you mean 'hello'"),
        ("hello.mesh.toml", "needs a terminal"),
    ],
)
def test_an_unusable_command_line_has_status_2(cli, line, message):
    cli("new", "hello", ".")
    Path("empty").mkdir()
    Path("notes.txt").touch()
    Path("a.py").touch()
    Path("wide.sh").write_text("echo", encoding="utf-16")
    Path("commands").mkdir()
    Path("commands/build.sh").touch()
    Path("link.py").symlink_to("gone.py")
    status, out, err = cli(*line.split())
    assert (status, out) == (2, "")
    assert message in err


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("check gone.mesh.toml --json", "missing-file"),
        ("run --json", "usage"),
        ("run a.csl --max-cycles 0 --json", "usage"),
        ("run a.csl --nonesuch --json", "usage"),
        ("check a.csl --json -- --nonesuch", "usage"),
    ],
)
def test_an_unusable_command_line_is_json_too(cli, line, code):
    Path("a.csl").touch()
    status, out, _ = cli(*line.split())
    assert (status, json.loads(out)["ok"], json.loads(out)["diagnostics"][0]["code"]) == (2, False, code)


def test_exec_runs_a_commands_script_that_has_no_first_line_or_x_bit():
    Path("commands.sh").write_bytes(b"echo $1\r\nexit 7\r\n")
    assert meshwright("exec", "--", "./commands.sh", "word")[:2] == (7, "word\n")


def test_a_file_with_no_command_opens_the_ide(cli, monkeypatch):
    opened = []
    monkeypatch.setattr("meshwright.ide.app.open_ide", lambda *given: opened.append(given))
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    Path("a.py").touch()
    Path("a.mesh.toml").touch()
    for line in ("", "a.py -- --arch wse2", "--target wse2 a.mesh.toml --set n=2"):
        assert cli(*line.split()).status == 0
    assert opened == [
        (None, [], None, {}),
        (Path("a.py"), ["--arch", "wse2"], None, {}),
        (Path("a.mesh.toml"), [], "wse2", {"n": "2"}),
    ]
