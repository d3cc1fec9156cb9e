"""Modules, their globals (each evaluated on first use), and the lookup of names."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.coercion import coerce_param, evaluate_as, known, require_runtime_type
from meshwright.engine.csl.context import Context, Frame, Phase
from meshwright.engine.csl.exportable import check_declaration
from meshwright.engine.csl.library import is_library
from meshwright.engine.csl.limits import INSTANCE_STEPS, MAX_IMPORT_DEPTH
from meshwright.engine.csl.problems import AlreadyReported, CslError, GaveUp, type_error, unsupported
from meshwright.engine.csl.tile import Tile
from meshwright.engine.csl.values import FALSE, TRUE, Place, Runtime, Slot, Value, Variable, zero_of
from meshwright.engine.diagnostics import Note, Span, suggest
from meshwright.engine.geometry import Direction
from meshwright.engine.image.bytecode import Register

PREDEFINED = {
    **{name: Value(t.TYPE, type) for name, type in t.NAMED.items()},
    **{name: Value(t.DIRECTION, Direction[name].value) for name in ("NORTH", "SOUTH", "EAST", "WEST", "RAMP")},
    "true": TRUE,
    "false": FALSE,
}
_INTEGER_TYPE = re.compile(r"[iu][0-9]{1,8}")


class Module:
    """One import of a file, with its own params and globals."""

    def __init__(self, source: s.SourceFile, arguments: Mapping[str, Value], library: bool) -> None:
        self.source, self.arguments, self.library = source, arguments, library
        self.importer: Module | None = None
        self.prefix = ""
        self.order: tuple[int, ...] = ()
        self.chain: tuple[Note, ...] = ()
        self.files: tuple[str, ...] = (source.path,)
        """Its own, its importer's, and so on."""
        self.globals: dict[str, Slot | Value] = {}
        self.failed: set[str] = set()
        self.evaluating: set[str] = set()


def is_predefined(name: str) -> bool:
    return name in PREDEFINED or bool(_INTEGER_TYPE.fullmatch(name))


def empty_module(path: str) -> Module:
    """For code that stands in no file, or before its file has been read."""
    return Module(s.SourceFile(path, {}, [], [], frozenset(), []), {}, library=False)


class Function:
    def __init__(self, declaration: s.FunctionDeclaration, module: Module) -> None:
        self.declaration, self.module = declaration, module
        self.name = module.prefix + declaration.name
        self.type: t.Type = t.GENERIC_FUNCTION


class MissingParam(CslError):
    """Harmless unless code that runs needs the param."""


def open_module(cx: Context, path: str, arguments: Mapping[str, Value], importer: Module | None = None) -> Module:
    source = cx.sources.load(path)
    module = Module(source, arguments, is_library(path))
    if importer is None:
        cx.frame = Frame(module)
    else:
        cx.spend(INSTANCE_STEPS)
        _check_cycle(module, importer)
        module.importer = importer
        place = cx.span or Span(path)
        module.prefix = f"{importer.prefix}{cx.declaring.name}." if cx.declaring else importer.prefix
        module.order = (*importer.order, place.line, place.column)
        module.chain = (Note("imported here", place), *importer.chain)
        module.files = (path, *importer.files)
    if source.errors:
        for each in source.errors:
            cx.report(CslError(each.code, each.message, each.span, *each.notes, *module.chain))
        if not cx.observer:
            raise AlreadyReported
    params = [name for name, each in source.declarations.items() if getattr(each, "keyword", "") == "param"]
    for name in arguments:
        if name not in params:
            message = f"{Span(path).brief} has no param {name!r}{suggest(name, params)}"
            cx.warn("unknown-param", message, cx.span or Span(path))
    cx.tile.modules.append(module)
    return module


def _check_cycle(module: Module, importer: Module) -> None:
    """A file may import itself with other params, as a function may recurse."""
    names = [Span(module.source.path).brief]
    outer: Module | None = importer
    while outer:
        names.insert(0, Span(outer.source.path).brief)
        if outer.source is module.source and outer.arguments == module.arguments:
            raise CslError("import-cycle", f"these files import one another without end: {' -> '.join(names)}")
        outer = outer.importer
    if len(importer.files) > MAX_IMPORT_DEPTH:
        raise CslError("import-cycle", f"imports go more than {MAX_IMPORT_DEPTH} deep, to {names[-1]}")


def evaluate_globals(cx: Context, module: Module) -> None:
    """All but the consts, which count only if something uses them; and the imports, whose comptime blocks must run."""
    for name, declaration in module.source.declarations.items():
        keyword, imports = getattr(declaration, "keyword", ""), _is_import(declaration)
        is_eager = not module.library and (keyword in ("var", "param") or "linkname" in declaration.attributes)
        if name not in module.globals and (imports or is_eager or declaration.storage == "export"):
            try:
                global_named(cx, module, name)
            except MissingParam as problem:
                if keyword == "var" or imports:
                    cx.frame = Frame(module)
                    cx.report(problem)
            except AlreadyReported:
                pass
        elif keyword == "const" and not module.library and _may_import(cx, module, declaration):
            with suppress(MissingParam, AlreadyReported):
                global_named(cx, module, name)


def try_unused_constants(cx: Context, module: Module) -> None:
    """The vendor's compiler never looks at them, so an error in one is a warning, and then only if nothing names it."""
    trial = cx.trial(Tile())
    trial.frame = Frame(module)
    for name, declaration in module.source.declarations.items():
        if getattr(declaration, "keyword", "") == "const" and name not in module.globals:
            before = len(trial.diagnostics)
            gave_up = False
            try:
                with suppress(CslError):
                    global_named(trial, module, name)
            except (GaveUp, RecursionError):
                gave_up = True
            for fault in (each for each in trial.diagnostics[before:] if each.is_error):
                if name not in module.source.names:
                    cx.warn("unused-fault", f"{fault.message} (an error, once {name!r} is used)", fault.span)
            if gave_up:
                break
    cx.reads_placement |= trial.reads_placement


def _is_import(declaration: s.Declaration) -> bool:
    value = declaration.value if isinstance(declaration, s.VariableDeclaration) else None
    return isinstance(value, s.BuiltinCall) and value.name == "import_module"


def _may_import(cx: Context, module: Module, declaration: s.Declaration) -> bool:
    if declaration not in cx.sources.may_import:
        cx.sources.may_import[declaration] = any(
            isinstance(each, s.BuiltinCall) and each.name == "import_module" for each in _reached(module, declaration)
        )
    return cx.sources.may_import[declaration]


def _reached(module: Module, declaration: s.Declaration) -> Iterator[s.Node]:
    """Its nodes, and those of the file's functions that it names."""
    pending = [declaration]
    for each in (node for one in pending for node in s.walk(one)):
        yield each
        called = module.source.declarations.get(each.name) if isinstance(each, s.Name) else None
        if isinstance(called, s.FunctionDeclaration) and called not in pending:
            pending.append(called)


def lookup(cx: Context, name: str) -> Place:
    frame = cx.frame
    found = frame.names.get(name) or frame.module.globals.get(name)
    if found is not None:
        return found
    if name in frame.names:
        raise AlreadyReported
    if name in frame.module.source.declarations:
        return global_named(cx, frame.module, name)
    if name in PREDEFINED:
        return PREDEFINED[name]
    if _INTEGER_TYPE.fullmatch(name):
        if not 1 <= int(name[1:]) <= t.U64.bits:
            raise unsupported(f"{name}, an integer of other than 1 to 64 bits,")
        return Value(t.TYPE, t.integer_of(name[0] == "i", int(name[1:])))
    names = [*frame.names, *frame.module.source.declarations, *PREDEFINED]
    raise CslError("undeclared-name", f"{name!r} is not declared{suggest(name, names)}")


def global_named(cx: Context, module: Module, name: str) -> Slot | Value:
    if name in module.globals:
        return module.globals[name]
    if name in module.failed:
        raise AlreadyReported
    if name in module.evaluating:
        raise CslError("dependency-loop", f"{name!r} depends on itself")
    declaration = module.source.declarations[name]
    outer = cx.frame, cx.phase, cx.comptime, cx.declaring, cx.span, cx.statement, cx.effects
    cx.frame, cx.phase, cx.comptime, cx.declaring = Frame(module), Phase.GLOBAL, True, declaration
    cx.statement = declaration.span
    module.evaluating.add(name)
    try:
        module.globals[name] = _define(cx, module, declaration)
        check_declaration(cx, declaration, module.globals[name].type)
        return module.globals[name]
    except CslError as problem:
        problem.span = problem.span or declaration.span
        if isinstance(problem, MissingParam):
            raise
        module.failed.add(name)
        cx.report(problem)
        raise AlreadyReported from None
    finally:
        module.evaluating.discard(name)
        cx.frame, cx.phase, cx.comptime, cx.declaring, cx.span, cx.statement, cx.effects = outer


def _define(cx: Context, module: Module, declaration: s.Declaration) -> Slot | Value:
    if declaration.name in t.NAMED and t.NAMED[declaration.name] is not t.STRIDE_REGISTER and not module.library:
        message = f"{declaration.name!r} is also a builtin type, so the vendor's compiler may refuse the name"
        cx.warn("shadowed", message, declaration.span)
    if declaration.storage == "extern":
        return _definition_of(cx, declaration)
    if isinstance(declaration, s.FunctionDeclaration):
        function = Function(declaration, module)
        function.type = _function_type(cx, declaration.signature)
        if declaration.storage and isinstance(function.type, t.FunctionType) and not declaration.inline:
            cx.tile.exported_functions.append(function)
        return Value(function.type, function)
    assert isinstance(declaration, s.VariableDeclaration)
    value = _initial_value(cx, module, declaration)
    mutable = declaration.keyword == "var"
    if mutable and cx.plan is None:
        require_runtime_type(cx, value.type, f"the global variable {declaration.name!r}")
    variable = Variable(_link_name(cx, declaration), value, mutable, declaration.span, is_global=True)
    variable.alignment = stated_alignment(cx, declaration)
    variable.library, variable.is_blank = module.library, mutable and declaration.value is None
    variable.order = (*module.order, declaration.span.line, declaration.span.column)
    if declaration.storage == "export":
        require_runtime_type(cx, value.type, f"the exported {declaration.name!r}")
        for other in cx.tile.kept:
            if other.name == variable.name:
                raise CslError("redeclared", f"{other.name!r} is exported twice", None, Note("also here", other.span))
        cx.tile.kept[variable] = None
    elif "linkname" in declaration.attributes:
        cx.tile.link_names[variable.name] = declaration.span
    if "linksection" in declaration.attributes:
        cx.warn("ignored", "linksection has no effect: globals are placed in order", declaration.span)
    return Slot(value.type, variable, (), mutable)


def _initial_value(cx: Context, module: Module, declaration: s.VariableDeclaration) -> Value:
    name, declared = declaration.name, cx.type(declaration.type) if declaration.type else None
    given = module.arguments.get(name) if declaration.keyword == "param" else None
    if given and not (given.type is t.VOID and declared and declaration.value):  # {} leaves a typed param its default
        return coerce_param(cx, name, given, declared, outermost=not module.chain)
    if declaration.value:
        value = evaluate_as(cx, declaration.value, declared)
        assert isinstance(value, Value)
        return value
    if declaration.keyword == "param":
        if cx.observer and (guess := cx.observer.stand_in(cx, declaration, declared)):
            return guess
        raise MissingParam("missing-param", f"the param {name!r} is given no value", declaration.span, *module.chain)
    if declared is None or (declaration.keyword == "const" and not declaration.storage):
        raise type_error(f"{name!r} needs {'a value' if declared else 'a type or a value'}")
    cx.spend_on(declared)
    return zero_of(declared)


def stated_alignment(cx: Context, declaration: s.Declaration) -> int:
    """0 if it states none."""
    if "align" not in declaration.attributes:
        return 0
    node = declaration.attributes["align"]
    value = known(cx.constant(node), "an alignment")
    if not isinstance(value.type, t.IntType) or value.data < 1 or value.data & value.data - 1:
        raise type_error("an alignment is a power of two", node.span)
    return int(value.data)


def _link_name(cx: Context, declaration: s.Declaration) -> str:
    if "linkname" not in declaration.attributes:
        return declaration.name if declaration.storage else cx.frame.module.prefix + declaration.name
    name = evaluate_as(cx, declaration.attributes["linkname"], t.STRING)
    assert isinstance(name, Value)
    return str(name.data.decode(errors="replace"))


def _definition_of(cx: Context, declaration: s.Declaration) -> Slot | Value:
    """The `export` declaration that an `extern` one stands for."""
    name, own = _link_name(cx, declaration), cx.frame
    for module in cx.tile.modules:
        for other_name, other in module.source.declarations.items():
            if _is_import(other) and other_name not in module.evaluating:
                with suppress(MissingParam):
                    global_named(cx, module, other_name)
            cx.frame = Frame(module)
            matches = other.storage == "export" and _link_name(cx, other) == name
            cx.frame = own
            if matches:
                found = global_named(cx, module, other_name)
                if found.type is not _declared_type(cx, declaration):
                    note = Note(f"exported here as {found.type}", other.span)
                    raise CslError("type-error", f"the extern {name!r} has another type than its export", None, note)
                if getattr(other, "keyword", "") != getattr(declaration, "keyword", ""):
                    message = f"the extern {name!r} and its export differ in var or const; make them alike"
                    cx.breach("shared-link-name", message, declaration.span)
                return found
    raise unsupported(f"nothing in this program exports {name!r}, and linking to other objects")


def _declared_type(cx: Context, declaration: s.Declaration) -> t.Type | None:
    if isinstance(declaration, s.FunctionDeclaration):
        return _function_type(cx, declaration.signature)
    assert isinstance(declaration, s.VariableDeclaration)
    return cx.type(declaration.type) if declaration.type else None


def _function_type(cx: Context, signature: s.Signature) -> t.Type:
    parameters = []
    for parameter in signature.parameters:
        if parameter.type is None or parameter.comptime or (type := cx.type(parameter.type)).comptime_only:
            return t.GENERIC_FUNCTION
        parameters.append(type)
        cx.frame.names[parameter.name] = Runtime(type, Register(0), temporary=False)  # for @type_of
    return t.function_of(tuple(parameters), cx.type(signature.result), signature.is_task)
