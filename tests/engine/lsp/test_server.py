"""`meshwright lsp`, through pytest-lsp's client and a pipe. The files have accents, an emoji and CRLF."""

import asyncio
import sys
from contextlib import asynccontextmanager

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pytest_lsp import ClientServerConfig, client_capabilities

from support.language import DESIGN, DESIGNED, KERNEL, LAYOUT, PROGRAM, write

CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
ASSERTING = KERNEL.replace("  const doubled", '  @comptime_assert(true, "déjà 🙂"); const doubled').replace(
    "const Mode", "\x0cconst Mode"
)


class Buffer:
    """One open file, as an editor holds it."""

    def __init__(self, client, path, encoding):
        self.client, self.uri, self.encoding = client, path.as_uri(), encoding
        self.id, self.version = lsp.TextDocumentIdentifier(self.uri), 1
        self.text = path.read_text(encoding="utf-8").replace("\n", "\r\n")
        client.text_document_did_open(
            lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(self.uri, "csl", 1, self.text))
        )

    def at(self, marked):
        before = self.text[: self.text.index(marked.replace("‸", "")) + marked.index("‸")]
        codec, unit = CODECS[self.encoding]
        return lsp.Position(before.count("\n"), len(before.rpartition("\n")[2].encode(codec)) // unit)

    def offset(self, position):
        lines, (codec, unit) = self.text.split("\n"), CODECS[self.encoding]
        column = len(lines[position.line].encode(codec)[: position.character * unit].decode(codec))
        return sum(len(line) + 1 for line in lines[: position.line]) + column

    def covered(self, range):
        return self.text[self.offset(range.start) : self.offset(range.end)]

    def put(self, text):
        self.text, self.version = text, self.version + 1
        self.client.diagnostics.pop(self.uri, None)
        changes = [lsp.TextDocumentContentChangeWholeDocument(text)]
        self.client.text_document_did_change(
            lsp.DidChangeTextDocumentParams(lsp.VersionedTextDocumentIdentifier(self.version, self.uri), changes)
        )

    def apply(self, edits):
        text = self.text
        for each in sorted(edits, key=lambda each: each.range.start, reverse=True):
            text = text[: self.offset(each.range.start)] + each.new_text + text[self.offset(each.range.end) :]
        self.put(text)

    async def diagnostics(self, *codes):
        async with asyncio.timeout(60):
            while (found := self.client.diagnostics.get(self.uri)) is None or tuple(
                each.code for each in found
            ) != codes:
                await asyncio.sleep(0.01)
        return found


@asynccontextmanager
async def serving(folder, files, name, editor="neovim", encoding="utf-16", flags=()):
    folder = folder / "mon dépôt"
    write(folder, files)
    client = await ClientServerConfig([sys.executable, "-m", "meshwright.ide.cli", "lsp", *flags]).start()
    capabilities = client_capabilities(editor)
    capabilities.general = lsp.GeneralClientCapabilities(position_encodings=[encoding])
    try:
        await client.initialize_session(lsp.InitializeParams(capabilities))
        yield client, Buffer(client, folder / name, encoding)
    finally:
        await client.shutdown_session()
        await client.stop()


@pytest.mark.parametrize(
    ("editor", "encoding"), [("neovim", "utf-8"), ("visual_studio_code", "utf-16"), ("neovim", "utf-32")]
)
def test_a_kernel_is_edited(tmp_path, editor, encoding):
    async def story():
        files = {**PROGRAM, "kernel.csl": ASSERTING}
        async with serving(tmp_path, files, "kernel.csl", editor, encoding) as (client, kernel):
            await kernel.diagnostics()
            sound = kernel.text

            kernel.put(sound.replace("2 * count", "2 * cuont"))
            (fault,) = await kernel.diagnostics("undeclared-name")
            assert kernel.covered(fault.range) == "cuont"
            asked = lsp.CodeActionParams(kernel.id, fault.range, lsp.CodeActionContext([fault]))
            (action,) = await client.text_document_code_action_async(asked)
            kernel.apply(action.edit.changes[kernel.uri])
            assert kernel.text == sound
            await kernel.diagnostics()

            hover = await client.text_document_hover_async(lsp.HoverParams(kernel.id, kernel.at("const do‸ubled")))
            assert kernel.covered(hover.range) == "doubled" and "i16 = 12" in hover.contents.value
            hover = await client.text_document_hover_async(lsp.HoverParams(kernel.id, kernel.at("var s‸amples")))
            assert "Café: what the host reads 🙂" in hover.contents.value

            kernel.put(sound.replace("2 * count;", "pair.hi"))
            offered = await client.text_document_completion_async(
                lsp.CompletionParams(kernel.id, kernel.at("= pair.hi‸"))
            )
            assert [each.label for each in offered.items] == ["high"]
            kernel.apply([offered.items[0].text_edit])
            assert kernel.text == sound.replace("2 * count;", "pair.high")
            await kernel.diagnostics("syntax-error")
            kernel.put(sound.replace("pair.high", "pair.lugh"))
            offered = await client.text_document_completion_async(lsp.CompletionParams(kernel.id, kernel.at("l‸ugh")))
            kernel.apply([offered.items[0].text_edit])
            assert kernel.text == sound.replace("pair.high", "pair.low")
            kernel.put(sound)

            forms = await client.text_document_signature_help_async(
                lsp.SignatureHelpParams(kernel.id, kernel.at("walk, ‸2.0"))
            )
            form = forms.signatures[0]
            assert form.label[slice(*form.parameters[forms.active_parameter].label)] == "factor: f32"

            (place,) = await client.text_document_definition_async(
                lsp.DefinitionParams(kernel.id, kernel.at(".sc‸ale"))
            )
            assert (place.uri, place.range.start) == (
                kernel.uri.replace("kernel.csl", "vectors.csl"),
                lsp.Position(3, 3),
            )
            asked = lsp.ReferenceParams(lsp.ReferenceContext(False), kernel.id, kernel.at("const do‸ubled"))
            (use,) = await client.text_document_references_async(asked)
            assert use.range.start == kernel.at("i + ‸doubled")

            symbols = await client.text_document_document_symbol_async(lsp.DocumentSymbolParams(kernel.id))
            assert kernel.covered(symbols[-2].selection_range) == "start"

            renamed = await client.text_document_rename_async(
                lsp.RenameParams(kernel.id, kernel.at("param c‸ount"), "size")
            )
            layout = Buffer(client, tmp_path / "mon dépôt" / "layout.csl", encoding)
            for buffer in (kernel, layout):
                buffer.apply(renamed.changes[buffer.uri])
            assert kernel.text == sound.replace("count", "size")
            assert layout.text == LAYOUT.replace("count", "size").replace("\n", "\r\n")
            await kernel.diagnostics()

            with pytest.raises(JsonRpcException, match="belongs to a library"):
                await client.text_document_prepare_rename_async(
                    lsp.PrepareRenameParams(kernel.id, kernel.at("sys.un‸block"))
                )
            assert await client.text_document_hover_async(lsp.HoverParams(kernel.id, lsp.Position(9999, 9999))) is None

    asyncio.run(story())


def test_a_design_is_edited_under_the_named_sdk(tmp_path):
    async def story():
        files = {
            **DESIGNED,
            "pair.mesh.toml": DESIGN.replace("per PE", "à chacun"),
            "fill.csl": DESIGNED["fill.csl"] + "var a: u3 = 0;\n",
        }
        async with serving(tmp_path, files, "pair.mesh.toml", flags=["--sdk", "1.4", "--stdio"]) as (client, design):
            await design.diagnostics()
            await client.text_document_document_symbol_async(lsp.DocumentSymbolParams(design.id))  # all is told by then
            (refusal,) = client.diagnostics[design.uri.replace("pair.mesh.toml", "fill.csl")]
            assert "SDK 1.4 refuses" in refusal.message
            sound = design.text

            design.put(sound.replace("size =", "sise ="))
            (fault,) = await design.diagnostics("unknown-key")
            assert design.covered(fault.range) == "sise = [3, 1]"
            design.put(sound)

            renamed = await client.text_document_rename_async(lsp.RenameParams(design.id, design.at("\nn‸ = 4"), "m"))
            design.apply(renamed.changes[design.uri])
            assert design.text == sound.replace("\nn =", "\nm =").replace("* n", "* m").replace('"n"', '"m"')
            symbols = await client.text_document_document_symbol_async(lsp.DocumentSymbolParams(design.id))
            assert symbols[0].name == "m"

            client.text_document_did_close(lsp.DidCloseTextDocumentParams(design.id))
            async with asyncio.timeout(60):
                while any(client.diagnostics.values()):
                    await asyncio.sleep(0.01)

    asyncio.run(story())
