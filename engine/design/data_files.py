"""Reads the arrays that `load()` names."""

from __future__ import annotations

import csv
from pathlib import Path
from typing import Any

import numpy as np

from meshwright.engine.design.functions import check_size
from meshwright.engine.diagnostics import plural

MAX_CSV_BYTES = 64 << 20


def load_array(path: Path) -> np.ndarray[Any, Any]:
    """Raises ValueError, with a message for the user."""
    reader = {".npy": _load_npy, ".csv": _load_csv}.get(path.suffix.lower())
    if reader is None:
        raise ValueError(f"{path.name} is neither a .npy nor a .csv file")
    try:
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is not a file")
        return reader(path)
    except OSError as problem:
        raise ValueError(f"cannot read {path}: {problem.strerror}") from None


def _load_npy(path: Path) -> np.ndarray[Any, Any]:
    try:
        mapped = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError):
        raise ValueError(f"{path.name} is not an array of numbers saved by numpy") from None
    if mapped.dtype.kind not in "biuf":
        raise ValueError(f"{path.name} holds {mapped.dtype}, not real numbers")
    check_size(mapped.size)
    return np.array(mapped, mapped.dtype.newbyteorder("="))


def _load_csv(path: Path) -> np.ndarray[Any, Any]:
    """Numbers and commas only. One row or one column gives a vector."""
    if path.stat().st_size > MAX_CSV_BYTES:
        raise ValueError(f"{path.name} is over {MAX_CSV_BYTES >> 20} MiB; save it as .npy")
    try:
        lines = csv.reader(path.read_text(encoding="utf-8-sig").splitlines(), skipinitialspace=True)
        rows = {line: row for line, row in enumerate(lines, 1) if "".join(row).strip()}
    except UnicodeDecodeError:
        raise ValueError(f"{path.name} is not UTF-8 text; save it as CSV UTF-8") from None
    except csv.Error as problem:
        raise ValueError(f"{path.name} is not CSV: {problem}") from None
    if not rows:
        raise ValueError(f"{path.name} has no numbers")
    first = min(rows)
    numbers = {
        line: [_number(cell, f"{path.name}:{line}", line == first) for cell in row] for line, row in rows.items()
    }
    columns = len(next(iter(numbers.values())))
    for line, row in numbers.items():
        if len(row) != columns:
            raise ValueError(f"{path.name}:{line} has {plural(len(row), 'value')}, and the first row has {columns}")
    table = np.array(list(numbers.values()))
    return table.ravel() if 1 in table.shape else table


def _number(cell: str, place: str, in_first_row: bool) -> float:
    try:
        return float(cell)
    except ValueError:
        if not cell.strip():
            cause = "has an empty cell"
        elif any(separator in cell for separator in ";\t|"):
            cause = "has another separator than the comma"
        elif "," in cell:
            cause = f"has a comma inside the number {cell[:30]!r}"
        else:
            cause = f"has {cell[:30]!r}, which is not a number"
            cause += "; a title or a header must be removed" if in_first_row else ""
        raise ValueError(f"{place} {cause}") from None
