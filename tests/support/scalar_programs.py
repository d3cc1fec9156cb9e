"""Random kernels of scalar code: loops, branches, calls, globals, arrays and pointers, in every integer width."""

import random

INTEGERS = ["u8", "i8", "u16", "i16", "u32", "i32", "i64"]
TYPES = [*INTEGERS, "f16", "f32"]
LENGTH = 8


class Writer:
    def __init__(self, seed):
        self.rng, self.count = random.Random(seed), 0
        self.functions = []
        """Each one's name, its parameter's type and its result's."""
        self.scope = []
        """Each local's name and type, and whether it may be assigned."""

    def fresh(self):
        self.count += 1
        return f"v{self.count}"

    def constant(self, type):
        if type[0] == "f":
            return f"@as({type}, {self.rng.choice([0.0, 0.5, -1.5, 3.0, 100.0])})"
        most = 2 ** (min(int(type[1:]), 32) - (type[0] == "i")) - 1
        value = self.rng.choice([0, 1, 2, 3, 7, 10, most, self.rng.randint(0, most)])
        return f"@as({type}, {-value if type[0] == 'i' and self.rng.random() < 0.3 else value})"

    def index(self, depth):
        counters = [name for name, type, is_free in self.scope if type == "u16" and not is_free and name[0] == "i"]
        if counters and self.rng.random() < 0.7:
            return f"{self.rng.choice(counters)} + {self.rng.randint(0, 2)}"
        return f"{self.value('u16', depth - 1)} % {LENGTH}" if depth > 0 else str(self.rng.randrange(LENGTH))

    def place(self, type, depth, to_write=False):
        names = [name for name, own, is_free in self.scope if own == type and (is_free or not to_write)]
        element = self.rng.choice([f"a_{type}", f"p_{type}"])
        shared = [f"g_{type}", f"h_{type}", f"q_{type}.*", f"{element}[{self.index(depth)}]"]
        return self.rng.choice(names * 2 + shared)

    def value(self, type, depth):
        rng, roll = self.rng, self.rng.random()
        if depth <= 0 or roll < 0.25:
            return self.place(type, depth)
        if roll < 0.35:
            return f"@as({type}, {self.value(rng.choice(TYPES), depth - 1)})"
        if roll < 0.42:
            return f"(if ({self.test(depth - 1)}) {self.value(type, depth - 1)} else {self.value(type, depth - 1)})"
        if roll < 0.52 and (fitting := [each for each in self.functions if each[2] == type]):
            name, parameter, _ = rng.choice(fitting)
            return f"{name}({self.value(parameter, depth - 1)})"
        left = self.value(type, depth - 1)
        if roll < 0.65 and type in INTEGERS:
            divisor = rng.choice([1, 2, 3, 5, 7, 8, 10, 100, 127])
            return f"({left} {rng.choice('/%')} {divisor})" if roll < 0.6 else f"({left} >> {rng.randrange(8)})"
        right = self.constant(type) if rng.random() < 0.4 else self.value(type, depth - 1)
        return f"({left} {rng.choice('+-*&|^' if type in INTEGERS else '+-*')} {right})"

    def test(self, depth):
        type, sign = self.rng.choice(TYPES), self.rng.choice(["<", "<=", "==", "!=", ">"])
        test = f"{self.value(type, depth)} {sign} {self.rng.choice([self.constant(type), self.value(type, depth)])}"
        if self.rng.random() < 0.3:
            return self.rng.choice([f"!({test})", f"({test}) and ({self.test(0)})", f"({test}) or ({self.test(0)})"])
        return test

    def block(self, depth, in_loop, *names):
        outer = self.scope
        self.scope = [*outer, *names]
        lines = [self.statement(depth, in_loop) for _ in range(self.rng.randint(1, 4))]
        # So that what a local holds at the end shows in the results.
        lines += [f"h_{type} += {name};" for name, type, _ in self.scope[len(outer) :] if self.rng.random() < 0.5]
        self.scope = outer
        return "{\n" + "\n".join(lines) + "\n}"

    def statement(self, depth, in_loop):
        rng, roll, type = self.rng, self.rng.random(), self.rng.choice(TYPES)
        if roll < 0.25:
            name, is_free = self.fresh(), rng.random() < 0.6
            value = self.value(type, 2) if rng.random() < 0.7 else self.constant(type)
            self.scope.append((name, type, is_free))
            return f"{'var' if is_free else 'const'} {name}: {type} = {value};"
        if roll < 0.55 or depth == 0:
            return f"{self.place(type, 1, to_write=True)} {rng.choice(['=', '+=', '-='])} {self.value(type, 3)};"
        if roll < 0.62 and in_loop:
            return f"if ({self.test(1)}) {rng.choice(['break', 'continue'])};"
        if roll < 0.66:
            dsd = f"@get_dsd(mem1d_dsd, .{{ .base_address = &a_f32, .extent = {self.value('u16', 0)} % 4 }})"
            return f"@fadds({dsd}, @increment_dsd_offset({dsd}, 2, f32), {self.value('f32', 1)});"
        if roll < 0.8:
            other = f" else {self.block(depth - 1, in_loop)}" if rng.random() < 0.5 else ""
            return f"if ({self.test(1)}) {self.block(depth - 1, in_loop)}{other}"
        counter, turns = f"i{self.fresh()}", rng.choice(["0", "1", "3", "5", "g_u16 % 5"])
        body = self.block(depth - 1, True, (counter, "u16", False))
        if roll < 0.9:
            return f"for (@range(u16, {turns})) |{counter}| {body}"
        return f"var {counter}: u16 = 0;\nwhile ({counter} < {turns}) : ({counter} += 1) {body}"

    def function(self):
        name, parameter, result = f"f{self.fresh()}", self.rng.choice(TYPES), self.rng.choice(TYPES)
        self.scope = [("given", parameter, False)]
        body = f"{self.block(1, False)}\nif ({self.test(0)}) return {self.constant(result)};"
        text = f"fn {name}(given: {parameter}) {result} {{\n{body}\nreturn {self.value(result, 2)};\n}}\n"
        self.functions.append((name, parameter, result))
        self.scope = []
        return self.rng.choice(["", "", "inline "]) + text

    def kernel(self):
        """Only `g_` of each type is never reached by a pointer."""
        text = ""
        for type in TYPES:
            items = ", ".join(self.constant(type) for _ in range(LENGTH))
            text += f"var g_{type} = {self.constant(type)}; var h_{type} = {self.constant(type)};\n"
            text += f"var a_{type} = [{LENGTH}]{type}{{ {items} }};\n"
            text += f"var p_{type}: [*]{type} = &a_{type}; var q_{type}: *{type} = &h_{type};\n"
        text += "".join(self.function() for _ in range(4))
        return text + "fn main() void {\n" + "\n".join(self.block(3, False) for _ in range(3)) + "\n}\n"
