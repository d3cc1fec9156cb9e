"""Designs that are hard to place or to route, and random graphs of blocks with what numpy makes of them."""

import random

import numpy as np

from meshwright.engine.design import edits
from support.blocks import Bench
from support.designs import connections, region, write_design


def hops(image):
    return sum(len(path) - 1 for each in image.connections for path in each.paths)


def lattice(across, down, seed):
    """Unplaced 2x2 regions, each joined to the next on its right and below. The least is two hops a lane."""
    cells = random.Random(seed).sample([(x, y) for x in range(across) for y in range(down)], across * down)
    name = {cell: f"n{number}" for number, cell in enumerate(cells)}.get
    text, links = "", {}
    for x, y in cells:
        ports = {"l": ((x - 1, y), "in left"), "t": ((x, y - 1), "in top")}
        ports |= {"r": ((x + 1, y), "out right"), "b": ((x, y + 1), "out bottom")}
        text += region(name((x, y)), None, (2, 2), **{port: way for port, (peer, way) in ports.items() if name(peer)})
        for port, facing in (("r", "l"), ("b", "t")):
            if peer := name(ports[port][0]):
                links[f"{name((x, y))}{port}"] = f"{name((x, y))}.{port}", f"{peer}.{facing}"
    return text + connections(**links)


def strung(ends, walls=""):
    """A one-lane connection for each pair of places."""
    text = walls + "".join(
        region(f"s{n}", a, o="out right") + region(f"d{n}", b, i="in left") for n, (a, b) in enumerate(ends)
    )
    return text + connections(**{f"c{n}": (f"s{n}.o", f"d{n}.i") for n in range(len(ends))})


def shuffled(count, seed):
    rows = random.Random(seed).sample(range(count), count)
    return [((0, 2 * n), (count + 4, 2 * row + 1)) for n, row in enumerate(rows)]


def gated(count, length=60):
    """A wall from the top edge down, with one PE left open. Only 24 can pass that, and the rest go round."""
    walls = region("above", (6, 0), (1, count)) + region("below", (6, count + 1), (1, length))
    return strung([((0, 2 * n), (12, 2 * n)) for n in range(count)], walls)


class Graph(Bench):
    """Sources, then maps and adds that each take open outputs at random, and then a sink for each one left."""

    def __init__(self, folder, chance, lanes, blocks):
        super().__init__(folder, "wse3")
        self.expected = {}
        numbers, open_ends = np.random.default_rng(chance.getrandbits(32)), []
        for _ in range(chance.randint(2, 3)):
            values, name = numbers.integers(0, 1000, (lanes, 4)), self.add("source", lanes)
            self.document.set(("regions", name, "symbols", "values"), self.array(name, values))
            open_ends.append((name, values))
        for _ in range(blocks):
            chance.shuffle(open_ends)
            is_add = len(open_ends) > 1 and chance.random() < 0.5
            name = self.add("add" if is_add else "map", lanes)
            taken = [
                self._feed(open_ends.pop(), f"{name}.{port}", chance) for port in (("a", "b") if is_add else ("in",))
            ]
            open_ends.append((name, sum(taken) if is_add else 2 * taken[0] + 1))
        for end in open_ends:
            name = self.add("sink", lanes)
            step = edits.add_step(self.document, {"read": f"{name}.values"})
            self.expected[step] = self._feed(end, f"{name}.in", chance).ravel().tolist()

    def _feed(self, end, port, chance):
        name, values = end
        connection = edits.connect(self.document, f"{name}.out", port)
        if chance.random() < 0.25:
            self.document.set(("connections", connection, "order"), "reversed")
            return values[::-1]
        return values


TILES = """
[regions.a]
kernel = "idle.csl"
size = [3, 2]
at = [1, 2]
orientation = "{}"
params.tag = {{ all = "pe_x + 10 * pe_y", "0, 1" = 99 }}
symbols.tile = "reshape(arange(36), 4, 9)"
[steps]
marks = {{ read = "a.mark", expect = [[0, 1, 2], [99, 11, 12]] }}
part = {{ read = "a.mark", pes = "1:, 1", expect = [11, 12] }}
tiles = {{ read = "a.tile", expect = "arange(36)" }}
"""


def turned_gemv(folder, orientation):
    """A block that is not square lies as it is told, and the placer fits the others to it."""
    bench, numbers = Bench(folder, "wse3"), np.random.default_rng(0)
    matrix, x, b = (numbers.integers(0, 9, shape) for shape in ((8, 12), 12, 8))
    bench.add("gemv", 2, 3), bench.add("scatter_row", 1, 3), bench.add("scatter", 2), bench.add("gather", 2)
    bench.document.set(("regions", "gemv", "orientation"), orientation)
    bench.document.set(("regions", "gemv", "symbols", "A"), bench.array("A", matrix))
    for ends in (("scatter_row.out", "gemv.x"), ("scatter.out", "gemv.b"), ("gemv.y", "gather.in")):
        bench.connect(*ends)
    bench.send("scatter_row.in", x), bench.send("scatter.in", b)
    bench.document.set(("steps", bench.receive("gather.out", 8), "expect"), (matrix @ x + b).tolist())
    return bench.document.design


BURST = """
param channel: u16;
param sends: bool;
const count = 2000;
export var values = @constants([count]u32, if (sends) 7 else 0);
const memory = @get_dsd(mem1d_dsd, .{ .base_address = &values, .extent = count });
const wire = @get_color(channel);
const inbox = @get_input_queue(2);
const outbox = @get_output_queue(2);
task work() void {
  if (sends) {
    @mov32(@get_dsd(fabout_dsd, .{ .extent = count, .fabric_color = wire, .output_queue = outbox }), memory);
  } else {
    @mov32(memory, @get_dsd(fabin_dsd, .{ .extent = count, .fabric_color = wire, .input_queue = inbox }));
  }
}
comptime {
  @bind_local_task(work, @get_local_task_id(20));
  @activate(@get_local_task_id(20));
  if (sends) { @initialize_queue(outbox, .{ .color = wire }); } else { @initialize_queue(inbox, .{ .color = wire }); }
}
"""


def bottleneck(folder):
    """Four bursts whose shortest ways all pass one gate. No port says how much it carries."""
    text = gated(4, length=12).replace('kernel = "idle.csl"\nsize = [1, 1]', 'kernel = "burst.csl"')
    for port, sends in (("o", "true"), ("i", "false")):
        text = text.replace(f"ports.{port} =", f'params = {{ channel = "@{port}", sends = {sends} }}\nports.{port} =')
    path = write_design(
        folder, text + "[steps]\n" + "".join(f'got{n} = {{ read = "d{n}.values", expect = 7 }}\n' for n in range(4))
    )
    path.with_name("burst.csl").write_text(BURST)
    return path
