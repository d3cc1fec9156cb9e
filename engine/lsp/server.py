"""`meshwright lsp`: each request of the protocol, handed to the workspace."""

from __future__ import annotations

import asyncio
import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from importlib.metadata import version

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from meshwright.engine.diagnostics import Diagnostic, DiagnosticError
from meshwright.engine.language.workspace import Workspace
from meshwright.engine.lsp.translating import Translator

_SECONDS_OF_REST = 10
_NEVER = 2**30
_SECONDS_A_TURN = 0.0005
"""A message passes between threads several times, and each time it waits for the check to give up its turn."""


class Server(LanguageServer):
    def __init__(self) -> None:
        # A file is small, and sending all of it leaves no room for the two sides to count lines differently.
        super().__init__("meshwright", version("meshwright"), lsp.TextDocumentSyncKind.Full)
        self.service = Workspace(self._checked)
        self.translator = Translator(self.service.texts)
        self.loop: asyncio.AbstractEventLoop | None = None
        self._published: dict[str, list[lsp.Diagnostic]] = {}
        self._collection: asyncio.TimerHandle | None = None

    def take(self, uri: str, text: str | None) -> None:
        if (file := self.translator.file(uri)) is None:
            return
        self.loop, self.translator.codec = asyncio.get_running_loop(), self.workspace.position_codec
        self.translator.uris[file] = uri
        self.translator.newlines[file] = "\r\n" if "\r\n" in (text or "") else "\n"
        if file not in self.service.texts.typed or text is None:
            self.service.saved()
        self._published.setdefault(file, [])
        self.service.edit(file, text)
        self.service.check_soon()
        self._collect_at_rest()

    def _collect_at_rest(self) -> None:
        if self._collection:
            self._collection.cancel()
        self._collection = asyncio.get_running_loop().call_later(_SECONDS_OF_REST, gc.collect)

    def _checked(self) -> None:
        typed = self.service.texts.typed
        found = self.service.diagnostics
        with suppress(RuntimeError):  # the server has ended
            assert self.loop
            self.loop.call_soon_threadsafe(self._publish, found, typed)

    def _publish(self, found: list[Diagnostic], typed: dict[str, str]) -> None:
        """For each open file, and for any other whose list has changed; unless there has been an edit since."""
        if typed is not self.service.texts.typed:
            return
        by_file: dict[str, list[lsp.Diagnostic]] = {file: [] for file in self._published}
        for each in found:
            if each.span:
                by_file.setdefault(each.span.file, []).append(self.translator.diagnostic(each))
        for file, diagnostics in by_file.items():
            is_open, uri = file in self.service.texts.typed, self.translator.uri(file)
            if is_open or diagnostics != self._published.get(file):
                edition = self.workspace.get_text_document(uri).version if is_open else None
                self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, diagnostics, edition))
        self._published = by_file


server = Server()


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except DiagnosticError as refusal:
        fault = refusal.diagnostics[0]
        message = f"{fault.span.brief}: {fault.message}" if fault.span else fault.message
        raise JsonRpcException(message, lsp.LSPErrorCodes.RequestFailed) from None


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
def _opened(ls: Server, params: lsp.DidOpenTextDocumentParams) -> None:
    ls.take(params.text_document.uri, params.text_document.text)


@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
def _changed(ls: Server, params: lsp.DidChangeTextDocumentParams) -> None:
    ls.take(params.text_document.uri, ls.workspace.get_text_document(params.text_document.uri).source)


@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def _closed(ls: Server, params: lsp.DidCloseTextDocumentParams) -> None:
    ls.take(params.text_document.uri, None)


@server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
def _saved(ls: Server, params: lsp.DidSaveTextDocumentParams) -> None:
    if ls.loop:
        ls.service.saved()
        ls.service.check_soon()


@server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=["@", ".", '"', "/"]))
def _completion(ls: Server, params: lsp.CompletionParams) -> lsp.CompletionList | None:
    at = ls.translator.place(params)
    return at and ls.translator.completions(at, ls.service.completions(at))


@server.feature(lsp.TEXT_DOCUMENT_SIGNATURE_HELP, lsp.SignatureHelpOptions(trigger_characters=["(", ","]))
def _signature(ls: Server, params: lsp.SignatureHelpParams) -> lsp.SignatureHelp | None:
    at = ls.translator.place(params)
    found = at and ls.service.signature(at)
    return ls.translator.signature(found) if found else None


@server.feature(lsp.TEXT_DOCUMENT_HOVER)
def _hover(ls: Server, params: lsp.HoverParams) -> lsp.Hover | None:
    at, able = ls.translator.place(params), ls.client_capabilities.text_document
    found = at and ls.service.hover(at)
    formats = able.hover.content_format if able and able.hover else None
    return ls.translator.hover(found, lsp.MarkupKind.Markdown in (formats or ())) if found else None


@server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
def _definition(ls: Server, params: lsp.DefinitionParams) -> list[lsp.Location]:
    at = ls.translator.place(params)
    return [ls.translator.location(each) for each in ls.service.definitions(at)] if at else []


@server.feature(lsp.TEXT_DOCUMENT_REFERENCES)
def _references(ls: Server, params: lsp.ReferenceParams) -> list[lsp.Location]:
    if (at := ls.translator.place(params)) is None:
        return []
    left_out = [] if params.context.include_declaration else ls.service.definitions(at)
    return [ls.translator.location(each) for each in ls.service.references(at) if each not in left_out]


@server.feature(lsp.TEXT_DOCUMENT_PREPARE_RENAME)
def _prepare_rename(ls: Server, params: lsp.PrepareRenameParams) -> lsp.Range | None:
    with _refusing():
        at = ls.translator.place(params)
        return at and ls.translator.range_of(ls.service.renamable(at))


@server.feature(lsp.TEXT_DOCUMENT_RENAME)
async def _rename(ls: Server, params: lsp.RenameParams) -> lsp.WorkspaceEdit | None:
    if (at := ls.translator.place(params)) is None:
        return None
    typed = ls.service.texts.typed
    with _refusing():
        changes = await asyncio.to_thread(ls.service.rename, at, params.new_name)
    if typed != ls.service.texts.typed:
        raise JsonRpcException("the text changed while the new name was checked", lsp.LSPErrorCodes.ContentModified)
    return ls.translator.edit(changes)


@server.feature(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _outline(ls: Server, params: lsp.DocumentSymbolParams) -> list[lsp.DocumentSymbol]:
    file = ls.translator.file(params.text_document.uri)
    return [ls.translator.symbol(each) for each in ls.service.outline(file)] if file else []


@server.feature(lsp.TEXT_DOCUMENT_CODE_ACTION, lsp.CodeActionOptions(code_action_kinds=[lsp.CodeActionKind.QuickFix]))
def _fixes(ls: Server, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    file = ls.translator.file(params.text_document.uri)
    lines = range(params.range.start.line + 1, params.range.end.line + 2)
    return [ls.translator.action(each) for each in ls.service.remedies(file, lines)] if file else []


def serve() -> None:
    """Until the editor says to exit, or goes."""
    output = os.fdopen(os.dup(sys.stdout.fileno()), "wb")  # pygls closes it
    logging.getLogger("pygls").setLevel(logging.ERROR)  # It warns of each request that is cancelled once answered.
    gc.freeze()  # A full collection takes longer than an answer may, so one is made only when the typing rests.
    gc.set_threshold(*gc.get_threshold()[:2], _NEVER)
    sys.setswitchinterval(_SECONDS_A_TURN)
    with redirect_stdout(sys.stderr):
        server.start_io(sys.stdin.buffer, output)
