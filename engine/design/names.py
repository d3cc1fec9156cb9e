"""Choosing a name that is not taken."""

from __future__ import annotations

import keyword
import re
from collections.abc import Container
from itertools import count


def free_name(taken: Container[str], wanted: str) -> str:
    """`map`, else `map2`, `map3`..."""
    if wanted not in taken:
        return wanted
    stem = wanted.rstrip("0123456789") or wanted
    return next(name for number in count(2) if (name := f"{stem}{number}") not in taken)


def identifier(text: str) -> str:
    """The nearest name that Python, CSL and an expression all accept."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_") or "unnamed"
    if name[0].isdigit():
        return f"n{name}"
    return f"{name}_" if keyword.iskeyword(name) else name
