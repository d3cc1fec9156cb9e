"""How soon `meshwright lsp` answers its client: python tests/benchmarks/language.py KERNEL.csl [MODULE.csl...]

Each edit is made at the start of a function, chosen at random, of a file that has no errors.
"""

import asyncio
import random
import re
import statistics
import sys
import time
from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient

EDITS = 20
AT_REST = 3.0
"""Seconds without a word from the server."""
FAULTS = {"a syntax error": "var a = ;", "a type error": "var a: i16 = true;"}
BEGUN = {"a builtin": "@fa", "a name": "a", "a setting": "const a = @get_dsd(mem1d_dsd, .{ ."}


class Client(LanguageClient):
    def __init__(self):
        super().__init__("benchmark", "1")
        self.version, self.heard = 0, asyncio.Queue()

        @self.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def published(params):
            self.heard.put_nowait((time.perf_counter(), params))

    def put(self, uri, text):
        self.version += 1
        changes = [lsp.TextDocumentContentChangeWholeDocument(text)]
        self.text_document_did_change(
            lsp.DidChangeTextDocumentParams(lsp.VersionedTextDocumentIdentifier(self.version, uri), changes)
        )

    async def rest(self):
        """When the server last spoke."""
        when, _ = await self.heard.get()
        while True:
            try:
                when, _ = await asyncio.wait_for(self.heard.get(), AT_REST)
            except TimeoutError:
                return when

    async def fault_on(self, uri, line):
        while True:
            when, params = await self.heard.get()
            if (params.uri, params.version) == (uri, self.version) and any(
                each.range.start.line == line for each in params.diagnostics
            ):
                return when


def report(what, seconds):
    print(f"  {what:<36}{statistics.median(seconds) * 1000:7.0f} ms median{max(seconds) * 1000:7.0f} ms worst")


async def measure(client, path):
    uri, lines, generator = path.as_uri(), path.read_text().split("\n"), random.Random(0)
    bodies = [number + 1 for number, line in enumerate(lines) if re.match(r"(fn|task) .*\{\s*$", line)]
    started = time.perf_counter()
    client.text_document_did_open(lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(uri, "csl", 0, "\n".join(lines))))
    print(f"{path.name}, {len(lines):,} lines: checked {await client.rest() - started:.2f} s after it was opened")

    def edit(statement):
        line = generator.choice(bodies)
        client.put(uri, "\n".join([*lines[:line], statement, *lines[line:]]))
        return line, time.perf_counter()

    for what, statement in FAULTS.items():
        seconds = []
        for _ in range(EDITS):
            line, started = edit(f"{statement} // {client.version}")  # No text comes twice, so no cache helps.
            seconds.append(await client.fault_on(uri, line) - started)
            await asyncio.sleep(generator.random())
        report(what, seconds)
    for what, statement in BEGUN.items():
        seconds = []
        for _ in range(EDITS):
            line, started = edit(f"{statement} // {client.version}")
            asked = lsp.CompletionParams(lsp.TextDocumentIdentifier(uri), lsp.Position(line, len(statement)))
            assert (await client.text_document_completion_async(asked)).items
            seconds.append(time.perf_counter() - started)
            await asyncio.sleep(generator.random() / 4)
        report(f"completing {what}", seconds)
    _, started = edit(f"// {client.version}")
    print(f"  {'every PE, after an edit':<36}{(await client.rest() - started) * 1000:7.0f} ms")


async def main(paths):
    client = Client()
    await client.start_io(sys.executable, "-m", "meshwright.ide.cli", "lsp")
    await client.initialize_async(lsp.InitializeParams(lsp.ClientCapabilities()))
    client.initialized(lsp.InitializedParams())
    for path in paths:
        await measure(client, Path(path).resolve())
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
