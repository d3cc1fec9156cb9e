"""A recursive-descent parser. After an error it picks up again at the next statement or declaration."""

from __future__ import annotations

from dataclasses import replace

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl.lexer import TokenKind
from meshwright.engine.csl.limits import MAX_ERRORS, MAX_NESTING, deep_recursion
from meshwright.engine.csl.problems import CslError
from meshwright.engine.csl.token_stream import TokenStream
from meshwright.engine.diagnostics import Diagnostic, Note, Span, error

_LEVELS = ("or", "and", "== != < > <= >=", "& ^ |", "<< >>", "+ -", "* / %")
_PRECEDENCE = {operator: level for level, row in enumerate(_LEVELS, 1) for operator in row.split()}
_ASSIGNMENTS = {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="}
_CONTROL = {"{", "if", "for", "while", "switch", "comptime", "inline", "break", "continue", "return"}
_CONTAINERS = {("union", "{"), ("packed", "struct"), ("packed", "union"), ("extern", "struct"), ("extern", "union")}
_ATTRIBUTES = {"align", "linksection", "linkname"}
_DECLARATIONS = {"const", "var", "param", "fn", "task", "comptime", "layout", "export", "extern", "inline"}


def parse(path: str, source: str) -> s.SourceFile:
    with deep_recursion():
        return Parser(path, source).file()


class Parser(TokenStream):
    def __init__(self, path: str, source: str) -> None:
        super().__init__(path, source)
        self.errors: list[Diagnostic] = []
        self.nesting = 0
        self.in_type = False
        """In a type, `{` begins a function's body or an initializer of the whole type."""
        self.locals: dict[str, Span] = {}
        self.addressed: set[Span] = set()
        self.names: set[str] = set()

    def file(self) -> s.SourceFile:
        source = s.SourceFile(self.path, {}, [], [], frozenset(), self.errors)
        while not self.at_end and len(self.errors) < MAX_ERRORS:
            start = self.position
            try:
                self.top_level(source)
            except CslError as problem:
                self.report(problem)
                self.seek(max(self.position, start + 1))
                while not self.at_end and not (self.token.column == 1 and self.token.text in _DECLARATIONS):
                    self.advance()
        return source._replace(addressed=frozenset(self.addressed), names=frozenset(self.names))

    def report(self, problem: CslError) -> None:
        if len(self.errors) < MAX_ERRORS and all(each.span != problem.span for each in self.errors):
            found = error(problem.code, problem.message, problem.span, notes=problem.notes)
            self.errors.append(replace(found, fixes=problem.fixes))

    def top_level(self, source: s.SourceFile) -> None:
        self.nesting, self.in_type, self.locals = 0, False, {}
        if self.skip_if("comptime"):
            source.comptime_blocks.append(self.block())
        elif self.skip_if("layout"):
            source.layouts.append(self.block())
        elif not self.skip_if(";"):
            declaration = self.declaration()
            first = source.declarations.setdefault(declaration.name, declaration)
            if first is not declaration:
                note = Note("first declared here", first.span)
                self.report(CslError("redeclared", f"{first.name!r} is declared twice", declaration.span, note))

    def declaration(self) -> s.Declaration:
        storage = self.advance().text if self.token.text in ("export", "extern") else ""
        if self.token.text in ("const", "var", "param", "color"):
            return self.variable(storage)
        inline = self.skip_if("inline")
        self.skip_if("noinline")
        if self.token.text not in ("fn", "task"):
            raise self.unexpected("a declaration (const, var, param, fn, task, comptime or layout)")
        is_task, span = self.advance().text == "task", self.span()
        name, parameters, attributes = self.name(), self.parameters(), self.attributes()
        signature = s.Signature(span, parameters, self.type(), is_task)
        attributes |= self.attributes()
        self.locals = {parameter.name: parameter.span for parameter in parameters}
        body = None if storage == "extern" and self.skip_if(";") else self.block()
        return s.FunctionDeclaration(span, name, storage, attributes, signature, body, inline)

    def variable(self, storage: str = "", comptime: bool = False) -> s.VariableDeclaration:
        keyword, span = self.advance().text, self.span()
        name = self.name()
        declared: s.Node | None = None
        type_text = value = value_text = None
        if keyword == "color":
            keyword, declared, type_text = "param", s.Name(span, "color"), "color"
        elif self.skip_if(":"):
            start = self.position
            declared, type_text = self.type(), self.text_since(start)
        attributes = self.attributes()
        if self.skip_if("="):
            start = self.position
            value = self.expression()
            value_text = self.text_since(start) if keyword == "param" else None
        self.expect(";")
        self.locals[name] = span
        return s.VariableDeclaration(
            span, name, storage, attributes, keyword, declared, value, comptime, type_text, value_text
        )

    def attributes(self) -> dict[str, s.Node]:
        found = {}
        while self.token.text in _ATTRIBUTES and self.peek() == "(":
            name = self.advance().text
            found[name] = self.parenthesized()
        return found

    def parameters(self) -> list[s.Parameter]:
        self.expect("(")
        return self.separated(self.parameter, ")")

    def parameter(self) -> s.Parameter:
        comptime, span, name = self.skip_if("comptime"), self.span(), ""
        if self.peek() == ":":
            name = self.name()
            self.advance()
        return s.Parameter(span, name, None if self.skip_if("anytype") else self.type(), comptime)

    def block(self, label: str | None = None) -> s.Block:
        block = s.Block(self.span(), label, [])
        self.expect("{")
        outer, nesting = dict(self.locals), self.nesting
        while not self.skip_if("}"):
            if self.at_end or self.at_function:
                problem = self.unexpected("'}'")
                problem.notes.append(Note("this block is still open", block.span))
                raise problem
            start, self.nesting, self.in_type = self.position, nesting, False
            try:
                if not self.skip_if(";"):
                    block.statements.append(self.statement())
            except CslError as problem:
                if self.at_end or problem.notes or problem.code == "too-deep":
                    raise
                self.report(problem)
                self.skip_statement(start)
        self.locals = outer
        return block

    def statement(self) -> s.Node:
        comptime = self.token.text == "comptime" and self.peek() in ("var", "const")
        if comptime:
            self.advance()
        if self.token.text in ("var", "const"):
            return self.variable(comptime=comptime)
        node = self.arm()
        ends_in_block = isinstance(node, s.Block | s.If | s.For | s.While | s.Switch | s.Comptime)
        if not (ends_in_block and self.tokens[self.position - 1].text == "}"):
            self.expect(";")
        return node

    def arm(self) -> s.Node:
        """A statement without its semicolon: what may follow `if (...)`, `else` or `=>`."""
        if self.token.text in _CONTROL or self.at_label:
            return self.prefixed()
        target = self.expression()
        if self.token.text not in _ASSIGNMENTS:
            return target
        return s.Assign(self.span(), self.advance().text[:-1], target, self.expression())

    def expression(self, weakest: int = 1) -> s.Node:
        left = self.prefixed()
        while (level := _PRECEDENCE.get(self.token.text, 0)) >= weakest:
            if self.token.text == self.peek() and self.peek() in ("&", "|"):
                raise self.unexpected("an operator")
            span, operator = self.span(), self.advance().text
            right = self.expression(level + 1)
            if operator in ("and", "or"):
                left = s.Logical(span, operator == "and", left, right)
            else:
                left = s.Binary(span, operator, left, right)
        return left

    def enclosed(self) -> s.Node:
        """An expression inside brackets, where `{` has its usual meaning again."""
        outer, self.in_type = self.in_type, False
        node = self.expression()
        self.in_type = outer
        return node

    def parenthesized(self) -> s.Node:
        self.expect("(")
        node = self.enclosed()
        self.expect(")")
        return node

    def type(self) -> s.Node:
        outer, self.in_type = self.in_type, True
        node = self.prefixed()
        self.in_type = outer
        return node

    @property
    def at_label(self) -> bool:
        return self.peek() == ":" and self.at_name and self.peek(2) in ("{", "for", "while", "inline")

    def prefixed(self) -> s.Node:
        span, text = self.span(), self.token.text
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            raise CslError("too-deep", f"this is nested more than {MAX_NESTING} levels deep", span)
        node: s.Node
        if text in ("-", "!", "~"):
            node = s.Unary(span, self.advance().text, self.prefixed())
        elif self.skip_if("&"):
            node = s.AddressOf(span, self.prefixed())
            if isinstance(node.operand, s.Name) and node.operand.name in self.locals:
                self.addressed.add(self.locals[node.operand.name])
        elif text in _CONTROL or self.at_label:
            node = self.control()
        else:
            node = self.type_constructor() if text in ("[", "*", "fn", "task") else self.suffixes(self.primary())
            if self.token.text == "{" and not self.in_type:
                node = self.suffixes(self.initializer(span, node))
        self.nesting -= 1
        return node

    def type_constructor(self) -> s.Node:
        span, text = self.span(), self.advance().text
        if text in ("fn", "task"):
            return s.Signature(span, self.parameters(), self.type(), text == "task")
        if text == "[" and not self.skip_if("*"):
            return s.ArrayOf(span, self.separated(self.enclosed, "]"), self.type())
        if text == "[":
            self.expect("]")
        const = self.skip_if("const")
        return s.PointerTo(span, self.type(), const, many=text == "[")

    def suffixes(self, node: s.Node) -> s.Node:
        while self.token.text in ("(", "[", ".", ".*"):
            span, text = self.span(), self.advance().text
            if text == "(":
                node = s.Call(node.span, node, self.separated(self.enclosed, ")"))
            elif text == "[":
                node = s.Index(node.span, node, self.separated(self.enclosed, "]"))
            elif text == ".":
                node = s.Member(self.span(), node, self.field_name())
            else:
                node = s.Dereference(span, node)
        return node

    def primary(self) -> s.Node:
        span, text, kind = self.span(), self.token.text, self.token.kind
        if kind in (TokenKind.NUMBER, TokenKind.STRING):
            return s.Literal(span, self.literal())
        if kind is TokenKind.BUILTIN:
            self.advance()
            self.expect("(")
            return s.BuiltinCall(span, text[1:], self.separated(self.enclosed, ")"))
        if text == "(":
            return self.parenthesized()
        if text == "." and self.peek() == "{":
            self.advance()
            return self.initializer(span, None)
        if text == "|":
            return self.tensor_access()
        if text in ("struct", "enum") or (text, self.peek()) in _CONTAINERS:
            return self.container()
        if text == "asm" and self.peek() in ("(", "volatile"):
            return self.assembly()
        if not self.at_name:
            raise self.unexpected("an expression")
        self.names.add(text)
        return s.Name(span, self.advance().text)

    def assembly(self) -> s.Node:
        span = self.span(self.advance())
        self.skip_if("volatile")
        self.skip_parentheses()
        return s.Unsupported(span, "inline assembly")

    def initializer(self, span: Span, type: s.Node | None) -> s.Node:
        self.expect("{")
        if self.token.text != "." or self.peek() == "{":
            return s.Initializer(span, type, None, self.separated(self.enclosed, "}"))
        fields: dict[str, s.Node] = {}

        def field() -> None:
            self.expect(".")
            place, name = self.span(), self.field_name()
            if name in fields:
                raise CslError("redeclared", f"the field {name!r} is given twice", place)
            self.expect("=")
            fields[name] = self.enclosed()

        self.separated(field, "}")
        return s.Initializer(span, type, tuple(fields), list(fields.values()))

    def tensor_access(self) -> s.Node:
        span, variables = self.span(), self.captures()
        self.expect("{")
        extents = self.separated(self.enclosed, "}")
        self.expect("->")
        element = self.suffixes(self.primary())
        if not isinstance(element, s.Index):
            raise CslError("syntax-error", "a tensor access ends in an array's element, such as a[i]", element.span)
        return s.TensorAccess(span, variables, extents, element)

    def captures(self) -> list[str]:
        self.expect("|")
        return self.separated(self.name, "|")

    def container(self) -> s.Node:
        span, is_packed, is_extern = self.span(), self.skip_if("packed"), self.skip_if("extern")
        keyword = self.advance().text
        is_enum = keyword == "enum"
        base = self.parenthesized() if is_enum or (is_packed and self.token.text == "(") else None
        self.expect("{")

        def field() -> s.Field:
            place, name, declared = self.span(), self.field_name(), None
            if not is_enum:
                self.expect(":")
                declared = self.type()
            return s.Field(place, name, declared, self.enclosed() if self.skip_if("=") else None)

        fields = self.separated(field, "}")
        if is_enum and base:
            return s.EnumOf(span, base, fields, self.tokens[self.position - 2].text == ",")
        return s.StructOf(span, fields, keyword == "union", is_packed, is_extern, base)

    def control(self) -> s.Node:
        label = None
        if self.at_label:
            label = self.name()
            self.advance()
        if self.token.text == "{":
            return self.block(label)
        unrolled = self.skip_if("inline")
        if unrolled and self.token.text not in ("for", "while"):
            raise self.unexpected("'for' or 'while'")
        span, keyword = self.span(), self.advance().text
        if keyword == "comptime":
            return s.Comptime(span, self.arm())
        if keyword in ("break", "continue", "return"):
            label = self.name() if keyword != "return" and self.skip_if(":") else None
            bare = self.token.text in (";", ",", ")", "}", "else")
            return s.Leave(span, keyword, label, None if bare else self.expression())
        subject = self.parenthesized()
        if keyword == "if":
            return self.branches(span, subject)
        if keyword == "switch":
            self.expect("{")
            return s.Switch(span, subject, self.separated(self.case, "}"))
        if keyword == "while":
            return s.While(span, label, subject, self.loop_step(), self.arm(), unrolled)
        names = self.captures()
        if len(names) not in (1, 2):
            raise CslError("syntax-error", "a for loop names its element, and perhaps an index: |x| or |x, i|", span)
        self.locals |= dict.fromkeys(names, span)
        return s.For(span, label, subject, names[0], names[1] if names[1:] else None, self.arm(), unrolled)

    def branches(self, span: Span, condition: s.Node) -> s.Node:
        """A chain of `else if` is read in a loop, so that its length does not count as nesting."""
        first = last = s.If(span, condition, self.branch(), None)
        while self.skip_if("else"):
            span = self.span()
            if not self.skip_if("if"):
                last.otherwise = self.branch()
                break
            last.otherwise = following = s.If(span, self.parenthesized(), self.branch(), None)
            last = following
        return first

    def branch(self) -> s.Node:
        return self.type() if self.in_type else self.arm()

    def loop_step(self) -> s.Node | None:
        if not self.skip_if(":"):
            return None
        self.expect("(")
        step = self.arm()
        self.expect(")")
        return step

    def case(self) -> s.Case:
        if self.skip_if("else"):
            self.expect("=>")
            return s.Case([], self.arm())
        if self.token.text == "=>":
            raise self.unexpected("a value or 'else'")
        return s.Case(self.separated(self.enclosed, "=>"), self.arm())
