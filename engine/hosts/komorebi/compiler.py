"""Builds a program's three kernels with the system's C++ compiler."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from meshwright.engine.diagnostics import Diagnostic, Note, Span, error, fold
from meshwright.engine.hosts.calls import caller
from meshwright.engine.hosts.komorebi.errors import ProgramError
from meshwright.engine.hosts.komorebi.program import Program

_HERE = Path(__file__).parent
_FLAGS = ["-std=c++20", "-O1", "-fPIE", "-Werror=return-type", f"-I{_HERE / 'include'}"]
_ERROR = re.compile(r"^(.+?):(\d+):(\d+): (?:fatal )?error: (.*)$", re.MULTILINE)
_UNKNOWN = re.compile(
    "not declared|not been declared|undeclared|no member|not a member|No such file|not found|name a|unknown type"
)
_OFFERED = (
    "a simulated kernel has km::Reader, Compute and Writer with run, me, rank and result; km::handler, first, count "
    "and partition; command.a0 to a9; get_compile_time_arg_val; and pointers into L1. It cannot use the NoC, "
    "circular buffers or the matrix unit"
)
_MOST_ERRORS = 5


def build(program: Program, folder: Path) -> dict[str, Path]:
    """An executable for each role."""
    sources, compiler, runtime = program._sources(), [*_compiler(), *_FLAGS], folder / "runtime.o"
    _run([[*compiler, "-DKM_SIMULATED_COMPILE_ARGS=", "-c", _HERE / "runtime.cpp", "-o", runtime]])
    compiler += [f"-D{name}={value}" for name, value in program.defines.items()]
    compiler += [f"-I{program._header.parent}"] if program._header else []
    compiler += ["-fsanitize-coverage=trace-pc", *(["-pie"] if sys.platform == "linux" else [])]
    commands: list[list[str | Path]] = []
    for role, source in sources.items():
        arguments = "".join(f"{int(word)}u," for word in program.compile_args.get(role, ()))
        commands.append([*compiler, f"-DKM_SIMULATED_COMPILE_ARGS={arguments}", source, runtime, "-o", folder / role])
    _run(commands)
    return {role: folder / role for role in sources}


def _compiler() -> list[str]:
    named = shlex.split(os.environ.get("CXX", ""))
    for words in [named] if named else [["c++"], ["g++"], ["clang++"]]:
        if shutil.which(words[0]):
            return words
    reason = f"CXX names {named[0]!r}, which is not there" if named else "none of c++, g++ and clang++ is on PATH"
    message = f"running komorebi kernels needs a C++ compiler, and {reason}; install one, or name one in CXX"
    raise ProgramError(error("no-compiler", message, caller()))


def _run(commands: list[list[str | Path]]) -> None:
    plain = {**os.environ, "LC_ALL": "C"}
    running = [
        subprocess.Popen(each, stderr=subprocess.PIPE, env=plain, text=True, errors="replace") for each in commands
    ]
    outputs = [(process.communicate()[1], process.returncode) for process in running]
    if problems := [each for text, status in outputs if status for each in _problems(text)]:
        raise ProgramError(*fold(problems))


def _problems(output: str) -> list[Diagnostic]:
    found: list[Diagnostic] = []
    for file, line, column, message in _ERROR.findall(output)[:_MOST_ERRORS]:
        notes = [Note(_OFFERED)] if _UNKNOWN.search(message) and not any(each.notes for each in found) else []
        found.append(error("kernel-error", message, Span(file, int(line), int(column)), notes=notes))
    return found or [error("kernel-error", f"the kernels cannot be built:\n{output.strip()}", caller())]
