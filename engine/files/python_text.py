"""Python expressions as people type them."""

from __future__ import annotations

import ast
import warnings


def expression_tree(text: str) -> ast.expr:
    """Raises what `ast.parse` does."""
    with warnings.catch_warnings(action="ignore"):  # Python would print one for `3and`, over the screen
        return ast.parse(text, mode="eval").body
