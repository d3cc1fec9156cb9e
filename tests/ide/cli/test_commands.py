"""The commands that work in this process: help, samples, designs and bad command lines."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from meshwright.ide.cli import main
from meshwright.ide.cli.app import COMMANDS, app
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
    parser = typer.main.get_command(app).commands[command]
    for example in re.findall(r"Example: meshwright (.*)", out):
        words = shlex.split(example)
        assert (words[0] == command) == (command != "open")
        assert parser.make_context(command, words[command != "open" :]).args == []


def test_version_and_help(cli):
    assert cli("--version").out.startswith("meshwright 0.")
    assert cli("help", "run") == cli("run", "--help")


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize(
    ("typed", "offered"), [("swe", "sweep"), ("new hel", "hello"), ("run --ma", "--max-cycles"), ("targets n3", "n300")]
)
def test_completion(cli, monkeypatch, shell, typed, offered):
    monkeypatch.setenv("_MESHWRIGHT_COMPLETE", f"complete_{shell}")
    monkeypatch.setenv("_TYPER_COMPLETE_FISH_ACTION", "get-args")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))
    for name in ("COMP_WORDS", "_TYPER_COMPLETE_ARGS"):
        monkeypatch.setenv(name, f"meshwright {typed}")
    assert offered in cli().out


@pytest.mark.parametrize("line", ["samples", "targets", "targets p150", "tensor --shape 2x2", "check .", "run ."])
def test_every_report_has_ok_and_diagnostics(cli, line):
    cli("new", "hello", ".")
    report = json.loads(cli(*line.split(), "--json").out)
    assert (report["ok"], report["diagnostics"]) == (True, [])


def test_a_narrow_encoding_and_a_reader_that_has_gone_are_no_fault(cli):
    cli("new", "hello", "é")
    status, out, _ = meshwright("check", "é", "--pe", "2,0", env={"PYTHONIOENCODING": "ascii"})
    assert status == 0 and "\\u2192" in out
    reading, writing = os.pipe()
    os.close(reading)
    ended = subprocess.run(
        [sys.executable, "-m", "meshwright.ide.cli", "samples"], stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert (ended.returncode, ended.stderr) == (141, b"")


def test_ctrl_c_still_gives_a_report(cli, monkeypatch):
    monkeypatch.setattr("meshwright.ide.cli.starting.list_samples", lambda: signal.raise_signal(signal.SIGINT))
    status, out, _ = cli("samples", "--json")
    assert (status, json.loads(out)["diagnostics"][0]["code"]) == (130, "interrupted")


def test_start_up_loads_no_heavy_library():
    heavy = {"numpy", "numba", "textual", "networkx", "pydantic"}
    probe = f"import sys, meshwright.ide.cli.app; print({heavy} & set(sys.modules))"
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
    assert re.fullmatch(
        r"ok: \d+ cycles on \d+ PEs, \d+ hops, \d expectations? held; the host.*\n", cli("run", "my dir").out
    )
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
        ("run hello.mesh.toml --set count=abc", "--set count=abc: nothing here is named 'abc'"),
        ("run two", "holds several designs"),
        ("run pipe.sh", "is not an ordinary file"),
        ("export hello.mesh.toml -o notes.txt", "a folder is needed"),
        ("render hello.mesh.toml -o two/a.svg", "is a folder"),
        ("--target wse2", "no file is named"),
        ("run hello.mesh.toml --target wse9", "wse9"),
        ("run hello.mesh.toml -- width=1", "takes no arguments"),
        ("run hello.mesh.toml --trace a.py", "must end in .json"),
        ("run a.py --target wse2", "apply to a design"),
        ("run a.py --arch wse2", "options for a script or for cslc go after --"),
        ("run wide.sh", "is binary or UTF-16"),
        ("run commands", "such as commands/build.sh"),
        ("check commands", "did you mean 'commands/build.sh'"),
        ("run Makefile", "meshwright exec -- make"),
        ("run link.py", "links to 'gone.py'"),
        ("new hello notes.txt", "a folder is needed"),
        ("check hello.mesh.toml --pe 900,0", "outside"),
        ("check hello.mesh.toml --code", "add --pe"),
        ("check hello.mesh.toml --pe 0,0 --code", "runs no CSL"),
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
    Path("Makefile").touch()
    Path("notes.txt").touch()
    Path("a.py").touch()
    Path("wide.sh").write_text("echo", encoding="utf-16")
    Path("commands").mkdir()
    Path("commands/build.sh").touch()
    Path("two/a.svg").mkdir(parents=True)
    Path("two/a.mesh.toml").touch()
    Path("two/b.mesh.toml").touch()
    os.mkfifo("pipe.sh")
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
    assert meshwright("exec", "--", "bash", "-e", "commands.sh", "word")[:2] == (7, "word\n")


def test_a_commands_script_keeps_its_e_and_finds_its_folder_with_any_line_ending():
    Path("sub").mkdir()
    for ending in ("\n", "\r\n"):
        Path("sub/a.sh").write_text('#!/bin/bash -e\ndirname "${BASH_SOURCE[0]}"\nfalse\ntrue\n', newline=ending)
        assert meshwright("run", "sub/a.sh")[:2] == (1, "sub\n")


def test_a_file_with_no_command_opens_the_ide(cli, monkeypatch):
    opened = []
    monkeypatch.setattr("meshwright.ide.app.open_ide", lambda *given: opened.append(given) or 3)
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    Path("a.py").touch()
    Path("a.mesh.toml").touch()
    for line in ("", "a.py -- --arch wse2", "--target wse2 a.mesh.toml --set n=2"):
        assert cli(*line.split()).status == 3
    assert opened == [
        (None, [], None, {}),
        (Path("a.py"), ["--arch", "wse2"], None, {}),
        (Path("a.mesh.toml"), [], "wse2", {"n": "2"}),
    ]


def on_a_full_disk(*words, **options):
    """No file may grow past 100 bytes."""
    limited = "import os, resource, sys; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "
    command = [sys.executable, "-B", "-c", f"{limited} from meshwright.ide.cli import main; main()", *words]
    ended = subprocess.run(command, **{"stdout": subprocess.PIPE, **options}, stderr=subprocess.PIPE, text=True)
    assert ended.returncode == 2 and "Traceback" not in ended.stderr
    return ended


def test_on_a_full_disk_every_file_is_old_or_new(cli):
    assert "File too large" in on_a_full_disk("new", "gemv", "demo").stderr
    assert cli("new", "gemv", "demo").status == 0
    Path("old.svg").write_text("<svg/>")
    assert "old.svg" in on_a_full_disk("render", "demo/gemv.mesh.toml", "-o", "old.svg").stderr
    assert Path("old.svg").read_text() == "<svg/>" and not list(Path().rglob("*.tmp"))


def test_a_report_that_cannot_be_written_is_an_error():
    with Path("report.json").open("w") as report:
        assert "cannot write the output" in on_a_full_disk("samples", "--json", stdout=report).stderr
    Path("warns.py").write_text("from meshwright.engine.hosts.calls import warn; warn('long', 'x' * 200)")
    assert "report could not be kept" in on_a_full_disk("run", "warns.py", "--json").stdout
