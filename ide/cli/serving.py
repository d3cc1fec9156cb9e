"""The command that other editors start."""

from __future__ import annotations

from typing import Annotated

import typer

from meshwright.ide.cli import options


def lsp(
    sdk: options.Sdk = None,
    stdio: Annotated[bool, typer.Option("--stdio", help="No effect. Some editors pass it to every server.")] = False,
) -> None:
    """Serve CSL and design files to an editor, by the Language Server Protocol.

    It speaks on standard input and output, so an editor starts it.

    Example: meshwright lsp --sdk 2.10
    """
    from meshwright.engine.lsp.server import serve

    serve()
