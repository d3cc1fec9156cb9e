"""`SdkRuntime`: the vendor's host API, over the simulator."""

from __future__ import annotations

import atexit
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import suggest, warning
from meshwright.engine.geometry import Rect
from meshwright.engine.hosts.calls import (
    announce,
    bad_call,
    caller,
    check_keywords,
    check_message_level,
    describe,
    integer,
    warn,
)
from meshwright.engine.hosts.sdk import core_dumps
from meshwright.engine.hosts.sdk.arrays import check_word_sized, read_words, view_as, word_writer
from meshwright.engine.hosts.sdk.artifacts import PORT_SUFFIX, SdkCompileArtifacts, vendors_name
from meshwright.engine.hosts.sdk.capture import offer_layout
from meshwright.engine.hosts.sdk.exported_names import Exports, raw_arguments, typed_arguments
from meshwright.engine.hosts.sdk.host_run import HostCall, HostRun, Task
from meshwright.engine.hosts.sdk.image_file import load_recipe
from meshwright.engine.hosts.sdk.memcpy import Memcpy, read_options, require_memcpy
from meshwright.engine.hosts.sdk.platform import SdkExecutionPlatform, check_threads, refuse_address
from meshwright.engine.hosts.sdk.recording import Record, is_recording, keep
from meshwright.engine.image.wafer import PlacedStream
from meshwright.engine.wafer.commands import Launch, Receive, Send, Words
from meshwright.engine.wafer.machine import Wafer

_KEYWORDS = ("cmaddr", "msg_level", "memcpy_required", "suppress_simfab_trace", "simfab_numthreads")

recorders: list[Callable[[SdkRuntime], None]] = []
"""Each is called with every new runtime, which then keeps its `history` and `symbols_read`."""

_running: set[SdkRuntime] = set()


class SdkRuntime:
    def __init__(
        self, bindir: str | Path | SdkCompileArtifacts, platform: SdkExecutionPlatform | None = None, **keywords: Any
    ) -> None:
        refuse_address(keywords.get("cmaddr"))
        check_keywords(keywords, _KEYWORDS)
        check_message_level(keywords.get("msg_level", "WARNING"))
        if not isinstance(platform, SdkExecutionPlatform | None):
            raise bad_call("bad-argument", f"the platform must come from get_platform, not be {describe(platform)}")
        self.artifacts = bindir if isinstance(bindir, SdkCompileArtifacts) else SdkCompileArtifacts(bindir)
        offer_layout(self.artifacts.image)
        self.history: list[HostCall] = []
        self.symbols_read: list[tuple[int, int, str, NDArray[Any]]] = []
        self._image = self.artifacts.image
        check_threads(keywords.get("simfab_numthreads", 1), "simfab_numthreads")
        self._config = (platform or SdkExecutionPlatform()).config
        self._exports = Exports(self._image)
        self._globals: core_dumps.LiveGlobals | None = None
        self._host_run: HostRun | None = None
        self._stopped = False
        self._made_at = caller()
        if self._image.memcpy is None and keywords.get("memcpy_required", True):
            warn("no-memcpy", "this program has no memcpy, so the vendor's runtime needs memcpy_required=False")
        for recorder in recorders:
            recorder(self)

    def load(self) -> None:
        if self._globals:
            raise bad_call("call-order", "load() was called already; make a new SdkRuntime to start again")
        self._globals = core_dumps.loaded[self.artifacts.file] = core_dumps.LiveGlobals(Wafer(self._image))

    def run(self) -> None:
        if self._host_run:
            raise bad_call("call-order", "run() was called already; make a new SdkRuntime to run again")
        self._host_run = HostRun(self._loaded("run").wafer, self.history if recorders or is_recording() else None)
        _running.add(self)

    def stop(self) -> None:
        host_run = self._live("stop")
        self._stopped = True
        _running.discard(self)
        if not host_run.failed:  # A stop() in a `finally` would only tell of the same failure again.
            host_run.stop()
        if is_recording() and self._image.memcpy:
            keep(Record(load_recipe(self.artifacts.file), self.history))
        if self._config.dump_core:
            self.dump_core(self._config.core_path or core_dumps.DEFAULT_CORE)

    def task_wait(self, task_handle: Task) -> None:
        self._run_of(task_handle).wait(task_handle)

    def is_task_done(self, task_handle: Task) -> bool:
        return self._run_of(task_handle).poll(task_handle)

    # Functions and copies

    def get_id(self, symbol: str) -> int | None:
        return self._exports.id(symbol)

    def launch(self, symbol: str, *arguments: Any, **keywords: Any) -> Task:
        return self._launch(symbol, typed_arguments(self._exports.function(symbol), arguments), keywords)

    def call(self, symbol: str, params: Any = (), **keywords: Any) -> Task:
        return self._launch(symbol, raw_arguments(self._exports.function(symbol), params), keywords)

    def memcpy_h2d(
        self, dest: int, src: Any, px: int, py: int, w: int, h: int, elem_per_pe: int, **keywords: Any
    ) -> Task:
        return self._copy_in(dest, src, (px, py, w, h), elem_per_pe, keywords)

    def memcpy_h2d_rowbcast(
        self, dest: int, src: Any, px: int, py: int, w: int, h: int, elem_per_pe: int, **keywords: Any
    ) -> Task:
        """`src` covers one column; every PE in a row gets the same data."""
        return self._copy_in(dest, src, (px, py, w, h), elem_per_pe, keywords, columns=1)

    def memcpy_h2d_colbcast(
        self, dest: int, src: Any, px: int, py: int, w: int, h: int, elem_per_pe: int, **keywords: Any
    ) -> Task:
        """`src` covers one row; every PE in a column gets the same data."""
        return self._copy_in(dest, src, (px, py, w, h), elem_per_pe, keywords, rows=1)

    def memcpy_h2d_stride(
        self,
        dest: int,
        src: Any,
        px: int,
        py: int,
        w: int,
        h: int,
        elem_per_pe: int,
        row_stride: int,
        col_stride: int,
        **keywords: Any,
    ) -> Task:
        """Reaches every `row_stride`th PE along a row, and every `col_stride`th down a column."""
        host_run, memcpy, options = self._live("a copy"), self._memcpy, read_options(keywords, self._image)
        rect = memcpy.rectangle(px, py, w, h)
        xs = range(rect.x, rect.right, integer(row_stride, "row_stride", 1))
        ys = range(rect.y, rect.bottom, integer(col_stride, "col_stride", 1))
        check_word_sized(src)
        words = read_words(src, (len(ys), len(xs), _length(elem_per_pe)), options.order)
        width, height = len(xs) if xs.step == 1 else 1, len(ys) if ys.step == 1 else 1
        commands = [
            memcpy.to_device(dest, Rect(xs[i], ys[j], width, height), words[j : j + height, i : i + width], options)
            for j in range(0, len(ys), height)
            for i in range(0, len(xs), width)
        ]
        return host_run.send(commands, options.nonblock, src, words.size, options.held_in(src))

    def memcpy_d2h(
        self, dest: Any, src: int, px: int, py: int, w: int, h: int, elem_per_pe: int, **keywords: Any
    ) -> Task:
        host_run, memcpy, options = self._live("a copy"), self._memcpy, read_options(keywords, self._image)
        rect, length = memcpy.rectangle(px, py, w, h), _length(elem_per_pe)
        _check_order(dest, src)
        check_word_sized(dest)
        write = word_writer(dest, (rect.height, rect.width, length), options.order)
        return host_run.start(
            [memcpy.to_host(src, rect, length, options)], options.nonblock, options.held_in(dest), write
        )

    # Streams

    def get_port_id(self, port_name: str) -> int | None:
        """A stream has the name that the vendor's SDK gives it, and that name without its `_port`."""
        numbers = {each.name: number for number, each in enumerate(self._image.streams)}
        return numbers.get(port_name, numbers.get(str(port_name).removesuffix(PORT_SUFFIX)))

    def report_port_infos(self) -> None:
        for number, stream in enumerate(self._image.streams):
            way = "input" if stream.is_input else "output"
            print(f"port {number}: {vendors_name(stream)}, {way}, color {stream.color}, at PE {stream.pe}")

    def send(self, port: str | int, src: Any, n_wavelets: int | None = None, **keywords: Any) -> Task:
        host_run, stream = self._live("send"), self._stream(port, is_input=True)
        if n_wavelets is None:
            check_word_sized(src)
            n_wavelets = src.nbytes // 4
        words = read_words(src, (integer(n_wavelets, "n_wavelets"),))
        return host_run.send([Send(stream.name, words, caller())], _nonblock(keywords), src, words.size)

    def receive(self, port: str | int, dest: Any, n_wavelets: int, **keywords: Any) -> Task:
        host_run, stream = self._live("receive"), self._stream(port, is_input=False)
        length = integer(n_wavelets, "n_wavelets")
        write = word_writer(dest, (length,))
        return host_run.start([Receive(stream.name, length, caller())], _nonblock(keywords), dest.dtype, write)

    def receive_tofile(self, port: str | int, outfile: str | Path, **keywords: Any) -> Task:
        """Takes the `data_size` of the stream's port, and writes it as raw little-endian words."""
        host_run, stream = self._live("receive_tofile"), self._stream(port, is_input=False)
        if not stream.size:
            raise bad_call("unsupported", f"receive_tofile needs a port's data_size, and {stream.name!r} has no port")
        path = Path(outfile).absolute()

        def write(words: Words) -> None:
            try:
                path.write_bytes(words.astype("<u4").tobytes())
            except OSError as fault:
                raise bad_call("cannot-write", f"cannot write {outfile}: {fault.strerror}") from None

        command = Receive(stream.name, stream.size, caller())
        return host_run.start([command], _nonblock(keywords), np.dtype(np.uint32), write)

    # Looking inside

    def read_symbol(self, x: int, y: int, symbol_name: str, dtype: Any = "uint8") -> NDArray[Any]:
        values = view_as(self._loaded("read_symbol").symbol_bytes(x, y, symbol_name), dtype, symbol_name)
        if recorders:
            self.symbols_read.append((x, y, symbol_name, values))
        return values

    def coord_logical_to_physical(self, logical_coords: Any, y: int | None = None) -> tuple[int, int]:
        """From the program's coordinates, as a pair or as two arguments, to the fabric's."""
        x, y = logical_coords if y is None else (logical_coords, y)
        corner = self._image.memcpy or self._image.bounds
        return corner.x + integer(x, "x"), corner.y + integer(y, "y")

    def dump_core(self, corefile: str | Path) -> None:
        self._loaded("dump_core").save(Path(corefile))

    def dump_elf_core(self, corefile: str | Path) -> None:
        warn("no-elf", "the core is written in meshwright's own format, which debug_util reads, and not as ELF")
        self.dump_core(corefile)

    def _loaded(self, what: str) -> core_dumps.LiveGlobals:
        if not self._globals:
            raise bad_call("call-order", f"{what} needs load() first")
        return self._globals

    def _live(self, what: str) -> HostRun:
        if not self._host_run:
            raise bad_call("call-order", f"{what} needs load() and run() first")
        if self._stopped:
            raise bad_call("call-order", f"{what} cannot follow stop(); make a new SdkRuntime to run again")
        return self._host_run

    def _run_of(self, task: Task) -> HostRun:
        if not (self._host_run and self._host_run.owns(task)):
            raise bad_call("bad-argument", f"expected a task that this runtime returned, not {describe(task)}")
        return self._host_run

    @cached_property
    def _memcpy(self) -> Memcpy:
        return Memcpy(self._image, self._exports)

    def _launch(self, name: str, words: tuple[int, ...], keywords: dict[str, Any]) -> Task:
        host_run = self._live("a launch")
        require_memcpy(self._image)
        return host_run.start([Launch(name, words, caller())], _nonblock(keywords))

    def _copy_in(
        self,
        destination: int,
        array: Any,
        place: tuple[int, int, int, int],
        elements: int,
        keywords: dict[str, Any],
        rows: int | None = None,
        columns: int | None = None,
    ) -> Task:
        host_run, memcpy, options = self._live("a copy"), self._memcpy, read_options(keywords, self._image)
        rect, length = memcpy.rectangle(*place), _length(elements)
        _check_order(array, destination)
        check_word_sized(array)
        words = read_words(array, (rows or rect.height, columns or rect.width, length), options.order)
        spread = np.broadcast_to(words, (rect.height, rect.width, length))
        command = memcpy.to_device(destination, rect, spread, options)
        return host_run.send([command], options.nonblock, array, words.size, options.held_in(array))

    def _stream(self, port: str | int, is_input: bool) -> PlacedStream:
        streams = self._image.streams
        number = self.get_port_id(port) if isinstance(port, str) else integer(port, "a port that is not a name")
        if number is None or number >= len(streams):
            hint = suggest(str(port), (each.name for each in streams))
            raise bad_call("unknown-stream", f"there is no stream {port!r}{hint}")
        if streams[number].is_input != is_input:
            use = "an output stream: receive from it" if is_input else "an input stream: send to it"
            raise bad_call("unknown-stream", f"{streams[number].name!r} is {use}")
        return streams[number]


def _check_order(array: Any, symbol: Any) -> None:
    if isinstance(symbol, np.ndarray) and not isinstance(array, np.ndarray):
        raise bad_call("bad-argument", "the first two arguments are swapped: a copy's destination comes first")


def _length(elements: Any) -> int:
    return integer(elements, "the number of elements per PE")


def _nonblock(keywords: dict[str, Any]) -> bool:
    check_keywords(keywords, ["nonblock"])
    return bool(keywords.get("nonblock"))


@atexit.register
def _warn_of_unstopped() -> None:
    if hasattr(sys, "last_value"):  # An exception ended the script, and has been shown.
        return
    message = "this runtime was never stopped, so its calls may not have finished; the vendor's runtime needs stop()"
    unstopped = [each for each in _running if each._host_run and not each._host_run.failed]
    announce(warning("never-stopped", message, each._made_at) for each in unstopped)
