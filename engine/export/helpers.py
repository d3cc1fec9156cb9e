"""The functions that an exported script defines, each only if it is used."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable

from meshwright.engine.compile.memcpy.shards import cut, join


def _carried(function: Callable[..., object]) -> str:
    """One of our own, without its annotations."""
    lines = inspect.getsource(function).replace(": Array = ", " = ").splitlines()
    tree = ast.parse("\n".join(lines)).body[0]
    assert isinstance(tree, ast.FunctionDef)
    for argument in tree.args.args:
        argument.annotation = None
    return "\n".join(["", f"def {tree.name}({ast.unparse(tree.args)}):", *lines[tree.body[0].lineno - 1 :], ""])


HELPERS = {
    "cut": _carried(cut),
    "join": _carried(join),
    "share": '''
def share(array, width, height):
    """A block for each PE: equal runs of a vector, or the tiles of a matrix."""
    return array.reshape(height, width, -1) if array.ndim == 1 else cut(array, height, width)
''',
    "memcpy_options": """
def memcpy_options(place, dtype, nonblock):
    data_type = MemcpyDataType.MEMCPY_16BIT if np.dtype(dtype).itemsize == 2 else MemcpyDataType.MEMCPY_32BIT
    streaming = not isinstance(place, str)
    return dict(streaming=streaming, data_type=data_type, order=MemcpyOrder.ROW_MAJOR, nonblock=nonblock)
""",
    "to_wafer": '''
def to_wafer(place, x, y, blocks, nonblock=False):
    """Copies a block to each PE of a rectangle. The place is a symbol's name, or a color to stream on."""
    height, width, length = blocks.shape
    words = np.ascontiguousarray(blocks).view(f"u{blocks.itemsize}").astype(np.uint32).ravel()
    if nonblock:
        in_flight.append(words)  # the runtime reads them later
    destination = runtime.get_id(place) if isinstance(place, str) else place
    runtime.memcpy_h2d(destination, words, x, y, width, height, length, **memcpy_options(place, blocks.dtype, nonblock))
''',
    "from_wafer": '''
def from_wafer(place, x, y, width, height, length, dtype, nonblock=False):
    """A block from each PE of a rectangle. With nonblock, a function that waits for them."""
    words = np.zeros(height * width * length, np.uint32)
    source = runtime.get_id(place) if isinstance(place, str) else place
    task = runtime.memcpy_d2h(words, source, x, y, width, height, length, **memcpy_options(place, dtype, nonblock))

    def blocks():
        if nonblock:
            runtime.task_wait(task)
        return words.astype(f"u{np.dtype(dtype).itemsize}").view(dtype).reshape(height, width, length)

    return blocks if nonblock else blocks()
''',
    "route": '''
def route(text):
    """Routing positions from "inputs > outputs", with a bar before each further switch position."""
    sides = {"N": Route.NORTH, "S": Route.SOUTH, "E": Route.EAST, "W": Route.WEST, "R": Route.RAMP}
    positions = []
    for part in text.split("|"):
        inputs, outputs = ([sides[letter] for letter in half if letter in sides] for half in part.split(">"))
        positions.append(RoutingPosition().set_input(inputs).set_output(outputs))
    return positions
''',
    "rectangles": '''
def rectangles(columns, rows):
    """The rectangles that cover two ranges of PEs: one, unless a range is empty or has a stride."""

    def runs(span):
        return [(span.start, span.stop)] if span and span.step == 1 else [(each, each + 1) for each in span]

    for left, right in runs(columns):
        for top, bottom in runs(rows):
            yield IntRectangle(IntVector(left, top), IntVector(right, bottom))
''',
    "turn": '''
def turn(cells, orientation):
    """An array whose first two axes are a region's own rows and columns, as the region lies on the fabric."""
    if orientation in ("transposed", "rotated-90", "rotated-270", "antitransposed"):
        cells = cells.swapaxes(0, 1)
    if orientation in ("mirrored", "rotated-90", "rotated-180", "antitransposed"):
        cells = cells[:, ::-1]
    return cells[::-1] if orientation in ("flipped", "rotated-180", "rotated-270", "antitransposed") else cells
''',
    "turn_blocks": '''
def turn_blocks(matrix, width, height, orientation):
    """Each PE's block goes where the PE is, and is not turned itself."""
    blocks = turn(matrix.reshape(height, -1, width, matrix.shape[1] // width).swapaxes(1, 2), orientation)
    return blocks.swapaxes(1, 2).reshape(blocks.shape[0] * blocks.shape[2], -1)
''',
    "places_of": '''
def places_of(x, y, width, height, orientation):
    """For each column and row of a turned region, the x and y of that PE."""
    lying = turn(np.indices((height, width)).transpose(1, 2, 0), orientation).tolist()
    return {(own[1], own[0]): (x + i, y + j) for j, row in enumerate(lying) for i, own in enumerate(row)}
''',
    "last_given": '''
def last_given(width, height, entries, turned=np.asarray):
    """Rectangles that do not overlap, each with the value of the last (columns, rows, value) that covers it."""
    entries = [entry for entry in entries if entry]
    last = np.full((height, width), -1)
    for number, (columns, rows, _) in enumerate(entries):
        last[np.ix_(rows, columns)] = number
    height, width = (last := turned(last)).shape
    xs = [0, *(1 + np.flatnonzero(np.diff(last, axis=1).any(axis=0))).tolist(), width]
    ys = [0, *(1 + np.flatnonzero(np.diff(last, axis=0).any(axis=1))).tolist(), height]
    for top, bottom in zip(ys, ys[1:]):
        for left, right in zip(xs, xs[1:]):
            if last[top, left] >= 0:
                yield IntRectangle(IntVector(left, top), IntVector(right, bottom)), entries[last[top, left]][2]
''',
    "with_defaults": r'''
def with_defaults(kernel, region, values):
    """A region's own copy of a kernel, in which params default to values that set_param cannot give."""
    text = kernel.read_text(encoding="utf-8-sig", errors="replace")
    for name, value in values.items():
        number = np.format_float_positional(value, trim="0") if isinstance(value, float) else value
        text = re.sub(rf"(?m)^(\s*param\s+{name}\s*:\s*(\w+))\s*(=[^;]*)?;", rf"\1 = @as(\2, {number});", text)
    copy = kernel.with_name(f"{kernel.stem}.{region}.generated.csl")
    copy.write_text(text, encoding="utf-8")
    return str(copy)
''',
    "fill": '''
def fill(region, symbol, matrix):
    """Gives each PE of the region its own block of the matrix."""
    region.set_symbol_all(symbol, np.ravel(matrix), matrix.shape[1], matrix.shape[0])
''',
    "round_to_bf16": '''
def round_to_bf16(values):
    """numpy has no bf16, so its values are held as f32."""
    bits = np.array(values, np.float32, ndmin=1).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)
''',
    "read": '''
def read(symbol, columns, rows, dtype, height=1, places=None):
    """Each PE's block of a symbol, side by side. read_symbol works only in a simulator."""
    pes = [[places[x, y] if places else (x, y) for x in columns] for y in rows]
    return np.block([[runtime.read_symbol(*pe, symbol).view(dtype).reshape(height, -1) for pe in row] for row in pes])
''',
    "holds": '''
def holds(truths):
    """Neither numbers nor an empty array pass for true."""
    truths = np.asarray(truths)
    return truths.dtype == bool and truths.size > 0 and truths.all()
''',
    "check": """
def check(name, actual, expected, tolerance=0):
    if np.ndim(expected) and np.size(expected) != actual.size:
        sys.exit(f"FAILED: {name} has {actual.size} values, and {np.size(expected)} are expected")
    actual, expected = np.ravel(actual).astype(float), np.ravel(expected).astype(float)
    wrong = ~np.isclose(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=True)
    if wrong.any():
        sys.exit(f"FAILED: {name} differs in {wrong.sum()} of {actual.size} values, first at index {wrong.argmax()}")
""",
}
