"""The compiled step loop, kept in the user's cache as an object file. Loading it needs LLVM, but not numba."""

from __future__ import annotations

import ctypes
import hashlib
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple, TextIO

from meshwright.engine.diagnostics import DiagnosticError, error
from meshwright.engine.files.cache import CACHE_VARIABLE, cache_folder
from meshwright.engine.files.saving import write_atomically

_LOOP_INPUTS = (
    *("wafer/native", "wafer/native_types", "targets/spec"),
    *("image/bytecode", "image/descriptors", "image/registers", "image/routes"),
)
_CHECKSUM_BYTES = 32


class Loop(NamedTuple):
    """Each function takes the address of a `State`'s table, and lets other threads run meanwhile."""

    run: Callable[[int], None]
    assist: Callable[[int, int], None]
    engine: object
    """It owns their memory."""


@cache
def _folder() -> Path:
    """Named for the sources, and for the processor: the machines of a cluster may share a home folder."""
    from llvmlite import binding

    here, processor = Path(__file__).parent, (binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten())
    digest = hashlib.sha256(f"{binding.get_process_triple()} {binding.llvm_version_info} {processor}".encode())
    for source in sorted([*here.glob("loop/*.py"), *(here.parent / f"{name}.py" for name in _LOOP_INPUTS)]):
        digest.update(source.read_bytes())
    return cache_folder() / f"loop-{digest.hexdigest()[:16]}"


def _kept() -> bytes | None:
    """The file begins with a checksum, because damaged machine code would crash every run."""
    try:
        content = (_folder() / "loop").read_bytes()
    except OSError:
        return None
    checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    return code if hashlib.sha256(code).digest() == checksum else None


def is_ready() -> bool:
    return _kept() is not None


def _open_log() -> TextIO:
    """Where numba's complaints go. Opening it also shows that the folder can be written."""
    try:
        _folder().mkdir(parents=True, exist_ok=True)
        return (_folder() / "log").open("a", encoding="utf-8")
    except OSError as problem:
        message = (
            f"the fast simulator cannot be kept in {cache_folder()} ({problem.strerror}); "
            f"set {CACHE_VARIABLE} to a folder that you can write"
        )
        raise DiagnosticError(error("environment", message)) from None


@cache
def build_in_background() -> None:
    try:
        log = _open_log()
    except DiagnosticError as problem:
        print(f"warning: {problem.diagnostics[0].message}. This run is far slower without it.", file=sys.stderr)
        return
    with log:
        command = [sys.executable, "-P", "-m", "meshwright.engine.wafer.stepper"]
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
    if sys.stderr.isatty():
        print("Building the fast simulator, once. Runs are slow for up to a minute.", file=sys.stderr)


def build() -> bytes:
    """Or waits for the process that is already at it."""
    from filelock import FileLock

    with _open_log(), FileLock(_folder() / "lock"):
        if (code := _kept()) is None:
            from meshwright.engine.wafer.native import object_code

            code = object_code()
            write_atomically(_folder() / "loop", hashlib.sha256(code).digest() + code)
    return code


@cache
def load() -> Loop:
    from llvmlite import binding

    if (code := _kept()) is None:
        print("Waiting for the fast simulator, which is built once, in up to a minute.", file=sys.stderr)
        code = build()
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(jit=True)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), machine)
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    # Numba's functions first take a place for their result, and one for an exception.
    leading, unused = (ctypes.c_int32, *[ctypes.c_void_p] * 3), (ctypes.c_int64 * 2)()
    run = ctypes.CFUNCTYPE(*leading)(engine.get_function_address("run"))
    assist = ctypes.CFUNCTYPE(*leading, ctypes.c_int64)(engine.get_function_address("assist"))
    return Loop(lambda table: run(unused, unused, table), lambda *rest: assist(unused, unused, *rest), engine)
