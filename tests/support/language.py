"""A small program for the language service, and a way to point at its text."""

from meshwright.engine.diagnostics import Span
from meshwright.engine.language.texts import real
from meshwright.engine.language.workspace import Workspace

LAYOUT = """\
param width: i16;
const memcpy = @import_module("<memcpy/get_params>", .{ .width = width, .height = 1 });
const shared = .{ .count = 6 };

layout {
  @set_rectangle(width, 1);
  for (@range(i16, width)) |x| {
    const own = .{ .memcpy_params = memcpy.get_params(x), .is_last = x == width - 1 };
    @set_tile_code(x, 0, "kernel.csl", @concat_structs(shared, own));
  }
  @export_name("start", fn() void);
}
"""
KERNEL = """\
param memcpy_params;
param count: i16;
param is_last: bool;

const sys = @import_module("<memcpy/memcpy>", memcpy_params);
const vectors = @import_module("vectors.csl", .{ .length = count });

const Mode = enum(u16) { idle, busy };
const Pair = struct { low: i16, high: i16 };

var samples = @zeros([count]f32); // Café: what the host reads 🙂
var spare = @zeros([100]f32);
var pair = Pair{ .low = 1, .high = 2 };
const walk = @get_dsd(mem1d_dsd, .{ .tensor_access = |i|{count} -> samples[i] });
const extra = if (is_last) 10 else 20;

fn start() void {
  const doubled = 2 * count;
  for (@range(i16, count)) |i| {
    samples[i] = @as(f32, i + doubled + pair.high);
  }
  if (is_last) {
    vectors.scale(walk, 2.0);
  }
  sys.unblock_cmd_stream();
}

comptime {
  @export_symbol(start);
}
"""
VECTORS = """\
param length: i16;

// Multiplies in place.
fn scale(values: mem1d_dsd, factor: f32) void {
  @fmuls(values, values, factor);
}
"""
COMMANDS = """\
#!/usr/bin/env bash
set -e
WIDTH=4
cslc layout.csl --arch=wse3 --fabric-dims=11,3 --fabric-offsets=4,1 \\
  --params=width:${WIDTH} --memcpy --channels=1 -o out 2>&1 | tee log
cs_python run.py
"""
PROGRAM = {"layout.csl": LAYOUT, "kernel.csl": KERNEL, "vectors.csl": VECTORS, "commands.sh": COMMANDS}
DESIGN = """\
format = 1
target = "wse3"
sdk = "2.10"

[parameters]
n = 4 # per PE
twice = "2 * n"

[regions.left]
kernel = "fill.csl"
size = [3, 1]
colors = { out = "auto" }
params.count = "twice"
params.first = "pe_x == 0"

[regions.right]
kernel = "fill.csl"
at = { right_of = "left", gap = 1 }
params = { count = "n", first = true }

[steps]
seen = { read = "left.cells" }
"""
FILL = """\
param count: i16;
param first: bool;
export var cells = @zeros([count]i16);
const id = @get_local_task_id(8);

task fill() void {
  cells[0] = if (first) 1 else 2;
}

comptime {
  @bind_local_task(fill, id);
  @activate(id);
}
"""
DESIGNED = {"pair.mesh.toml": DESIGN, "fill.csl": FILL}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


class Editor:
    """Has files open, and checks after each change."""

    def __init__(self, folder, files, opened):
        write(folder, files)
        self.folder, self.workspace = folder, Workspace()
        self.open(opened)

    def path(self, name):
        return real(self.folder / name)

    def open(self, name):
        self.file = self.path(name)
        return self.put(self.text)

    @property
    def text(self):
        return self.workspace.texts.text(self.file)

    def put(self, text):
        self.workspace.edit(self.file, text)
        return self.workspace.check()

    def change(self, old, new):
        assert old in self.text
        return self.put(self.text.replace(old, new, 1))

    def at(self, marked):
        """The place of the ‸ in a piece of the text."""
        before = self.text[: self.text.index(marked.replace("‸", "")) + marked.index("‸")]
        return Span(self.file, before.count("\n") + 1, len(before) - before.rfind("\n"))

    def offers(self, old, marked):
        """What is offered at the ‸, once `old` has been replaced by the marked text."""
        self.change(old, marked.replace("‸", ""))
        return [each.text for each in self.workspace.completions(self.at(marked)).items]

    def completed(self, marked, chosen):
        """The line of the ‸, once a completion has been taken there."""
        at = self.at(marked)
        found, line = self.workspace.completions(at), self.text.split("\n")[at.line - 1]
        (item,) = (each for each in found.items if each.text == chosen)
        return line[: found.column - 1] + item.text + item.tail + line[found.end(line, at.column) - 1 :]

    def hover(self, marked):
        found = self.workspace.hover(self.at(marked))
        return found and [*found.code, *found.facts]

    def lines(self, spans):
        return [each.brief for each in spans]

    def apply(self, changes):
        for file, text in self.workspace.texts.changed(changes).typed.items():
            self.workspace.edit(file, text)
        return self.workspace.check()

    def rename(self, marked, new):
        return self.apply(self.workspace.rename(self.at(marked), new))

    def read(self, name):
        return self.workspace.texts.text(self.path(name))


def brief(diagnostics):
    return [(each.span.brief, each.code) for each in diagnostics]
