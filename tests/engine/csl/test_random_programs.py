"""Random functions, full of branches, loops, calls and aggregates, give the same result lowered as interpreted."""

import random

import pytest

from support.csl import run_csl

PRELUDE = """
const Cell = struct { tag: u8, pair: [2]i32 };
fn cell(a: i32, b: i32) Cell { return Cell{ .tag = @as(u8, a), .pair = [2]i32{ b, a } }; }
fn weigh(c: Cell, k: i32) i32 { return c.pair[0] * 3 + c.pair[1] + @as(i32, c.tag) - k; }
fn bump(p: *i32, by: i32) void { p.* += by; }
inline fn pick(a: i32, b: i32) i32 { var t = a; if (a > b) return b; t += 1; return t; }
inline fn either(first: bool, a: Cell, b: Cell) Cell { if (first) { const copy = a; return copy; } return b; }
"""


class Writer:
    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0

    def fresh(self):
        self.count += 1
        return f"n{self.count}"

    def one_of(self, *makers):
        return self.random.choice(makers)()

    def number(self, names, depth):
        def inner():
            return self.number(names, depth - 1)

        def block():
            label, name = self.fresh(), self.fresh()
            return (
                f"({label}: {{ const {name} = {inner()}; if ({self.test(names, depth - 1)}) break :{label} {name};"
                f" break :{label} {self.number([*names, name], depth - 1)}; }})"
            )

        if depth <= 0:
            return self.random.choice([*names, *names, f"@as(i32, {self.random.randint(-9, 9)})", "c.pair[1]"])
        return self.one_of(
            lambda: f"({inner()} {self.random.choice('+-*^')} {inner()})",
            lambda: f"(if ({self.test(names, depth - 1)}) {inner()} else {inner()})",
            lambda: f"(switch ({inner()} & 3) {{ 0 => {inner()}, 1, 3 => 5, else => {inner()} }})",
            lambda: f"pick({inner()}, {inner()})",
            lambda: f"weigh({self.cell(names, depth - 1)}, {inner()})",
            lambda: f"({self.cell(names, depth - 1)}).pair[{inner()} & 1]",
            lambda: f"grid[{inner()} & 1, {inner()} & 3]",
            block,
            inner,
        )

    def test(self, names, depth):
        if depth <= 0 or self.random.random() < 0.5:
            return f"{self.number(names, depth)} {self.random.choice(['<', '>=', '!='])} {self.number(names, 0)}"
        joiner = self.random.choice([") and (", ") or (", ") and !("])
        return f"({self.test(names, depth - 1)}{joiner}{self.test(names, depth - 1)})"

    def cell(self, names, depth):
        if depth <= 0:
            return self.one_of(lambda: "c", lambda: f"cell({self.number(names, 0)}, {self.number(names, 0)})")
        test, first, second = self.test(names, depth - 1), self.cell(names, depth - 1), self.cell(names, depth - 1)
        return self.one_of(
            lambda: f"(if ({test}) {first} else {second})",
            lambda: f"either({test}, {first}, {second})",
            lambda: f"Cell{{ .tag = 1, .pair = [2]i32{{ {self.number(names, depth - 1)}, c.pair[0] }} }}",
        )

    def statements(self, names, loops, depth):
        lines = []
        for _ in range(self.random.randint(1, 3)):
            name = self.fresh()
            lines.append(f"{self.random.choice(['const', 'var'])} {name}: i32 = {self.number(names, 1)};")
            names = [*names, name]
            lines.append(self.statement(names, loops, depth))
        return "\n".join(lines)

    def statement(self, names, loops, depth):
        value, test, name = self.number(names, 2), self.test(names, 1), self.fresh()
        leave = self.random.choice([*(f"{word} :{loop}" for loop in loops for word in ("break", "continue")), "x += 1"])

        def body(*more):
            return self.statements([*names, *more], [*loops, *more], depth - 1)

        simple = [
            lambda: f"{self.random.choice('xy')} {self.random.choice(['=', '+=', '^='])} {value};",
            lambda: f"bump(&z, {value});",
            lambda: f"grid[x & 1, y & 3] += {value};",
            lambda: f"c = {self.cell(names, 2)};",
            lambda: f"if ({test}) {leave};",
            lambda: f"if ({value} & 15 == 3) return {self.number(names, 1)};",
        ]
        nested = [
            lambda: f"if ({test}) {{ {body()} }} else {{ {body()} }}",
            lambda: f"{name}: for (@range(i32, {value} & 3)) |{name}| {{ {body(name)} }}",
            lambda: f"{name}: inline for ([2]i32{{ 1, y }}) |{name}| {{ {body(name)} }}",
            lambda: f"var {name}: i32 = 0; {name}: while ({name} < 3) : ({name} += 1) {{ {body(name)} }}",
        ]
        return self.one_of(*simple, *nested * (2 if depth else 0))

    def function(self):
        return f"""
        fn f(seed: i32) i32 {{
          var x = seed; var y = seed * 7 + 1; var z: i32 = 2; var c = cell(x, y); var grid = @constants([2, 4]i32, 1);
          {self.statements(["x", "y", "z"], [], 2)}
          for (grid) |v| z = z * 31 + v;
          return weigh(c, x) * 1009 + y * 17 + z;
        }}"""


@pytest.mark.parametrize("seed", range(12))
def test_lowered_code_agrees_with_the_interpreter(seed):
    calls = "for (@range(i32, 4)) |i| out[i] = f(i * 5 - 6);"
    result = run_csl(f"""{PRELUDE}{Writer(seed).function()}
        fn all() [4]i32 {{ var out: [4]i32; {calls} return out; }}
        export const folded = all();
        var computed: [4]i32;
        fn main() void {{ computed = all(); }}""")
    assert result["computed"].tolist() == result["folded"].tolist()
    assert result.warnings == []
