"""The IDE's side of a watched run: a child process that can loop, exit or crash without harm to the editor."""

from __future__ import annotations

import codecs
import os
import pickle
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from meshwright.engine.runs.messages import SOCKET_VARIABLE, Attached, Ended, Event, Order, Output, Release
from meshwright.engine.runs.tether import Tether

_POLL_SECONDS = 0.1
_EXIT_POLL_SECONDS = 0.005
"""A child that has closed its output is about to exit."""
_LONGEST_TEMPORARY_PATH = 70
"""A socket's whole path has about 100 bytes at most, and a batch job's TMPDIR can take them all."""


class Child:
    """Its socket is in a folder that only this user can enter. Events come in order, on a background thread."""

    def __init__(
        self,
        argv: Sequence[str],
        on_event: Callable[[Event], None],
        cwd: Path | None = None,
        *,
        _job: bytes | None = None,
    ) -> None:
        self._on_event = on_event
        parent = None if len(tempfile.gettempdirb()) <= _LONGEST_TEMPORARY_PATH else "/tmp"
        self._tether = Tether(parent)
        address = str(self._tether.folder / "socket")
        self._listener = socket.create_server(address, family=socket.AF_UNIX)
        self._connections: list[Connection[Any, Any]] = []
        self._current: Connection[Any, Any] | None = None
        self._orders: SimpleQueue[Order | None] = SimpleQueue()
        self._attached = threading.Event()
        self._sending = threading.Lock()
        self._closed = False
        environment = {**os.environ, SOCKET_VARIABLE: address, "PYTHONUNBUFFERED": "1"}
        if _job is not None:
            (self._tether.folder / "job").write_bytes(_job)
            environment["TMPDIR"] = str(self._tether.folder)
        self._process = self._tether.start(
            argv,
            cwd=cwd,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        threading.Thread(target=self._listen, daemon=True).start()
        threading.Thread(target=self._speak, daemon=True).start()

    @classmethod
    def calling(
        cls,
        function: Callable[..., int | None],
        args: Sequence[object],
        on_event: Callable[[Event], None],
        cwd: Path | None = None,
    ) -> Child:
        """Runs a module's function, which returns the exit status."""
        return cls([sys.executable, "-P", "-m", __name__], on_event, cwd, _job=pickle.dumps((function, args)))

    def send(self, order: Order) -> None:
        """Never blocks. Orders given before a run attaches are kept for it."""
        self._orders.put(order)

    def close(self) -> None:
        """Ends the child and everything it started."""
        if self._closed:
            return
        self._closed = True
        self._orders.put(None)
        self._attached.set()
        self._tether.close()

    def _speak(self) -> None:
        self._attached.wait()
        while (order := self._orders.get()) is not None:
            with self._sending, suppress(OSError):
                if connection := self._current:
                    connection.send(order)

    def _listen(self) -> None:
        output, ended = self._process.stdout, False
        assert output is not None
        pipes, decoder = [output.fileno()], codecs.getincrementaldecoder("utf-8")("replace")
        while not self._closed:
            exited = self._process.poll() is not None
            sources: list[Any] = [self._listener, *self._connections, *pipes]
            patience = _POLL_SECONDS if pipes or ended else _EXIT_POLL_SECONDS
            ready = wait(sources, 0 if exited and not ended else patience)
            for source in ready:
                if source is self._listener:
                    self._connections.append(Connection(self._listener.accept()[0].detach()))
                elif isinstance(source, Connection):
                    self._receive(source)
                elif data := os.read(pipes[0], 65536):
                    self._emit(Output(decoder.decode(data)))
                else:
                    pipes = []
            # What the script said before it exited comes first. The run that lingers may talk on for ever.
            if exited and not ended and all(source is self._current for source in ready):
                ended = True
                self._emit(Ended(self._process.returncode))
        self._listener.close()
        output.close()
        for connection in self._connections:
            connection.close()

    def _receive(self, connection: Connection[Any, Any]) -> None:
        try:
            event: Event = connection.recv()
        except (EOFError, OSError):
            self._drop(connection)
            return
        if isinstance(event, Attached):
            if self._current:
                with self._sending, suppress(OSError):
                    self._current.send(Release())
                self._drop(self._current)
            self._current = connection
            self._attached.set()
        self._emit(event)

    def _drop(self, connection: Connection[Any, Any]) -> None:
        if connection in self._connections:
            self._connections.remove(connection)
            connection.close()

    def _emit(self, event: Event) -> None:
        if not self._closed:
            self._on_event(event)


if __name__ == "__main__":
    _function, _args = pickle.loads(Path(os.environ[SOCKET_VARIABLE]).with_name("job").read_bytes())
    sys.exit(_function(*_args))
