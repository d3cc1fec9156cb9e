"""Finds, from a kernel's syntax, the expressions whose values follow from some of its params and nothing that runs."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl.modules import is_predefined
from meshwright.engine.image.bytecode import VectorOp

_VALUE_BLIND = frozenset(("+", "-", "&", "|", "^", "==", "!=", "<", "<=", ">", ">="))
"""Operators that compile alike whatever a constant operand is. A product may become a shift, say."""
_BINDING = ("name", "element", "index")
"""The parts of a node that may declare a name."""


@dataclass(eq=False)
class Site:
    node: s.Node
    names: frozenset[str]
    consumers: dict[s.Node, s.Node] = field(default_factory=dict)
    """For each use: the node at which it becomes an operand, with the use itself. Empty unless every use has one."""


def sites_of(source: s.SourceFile, varying: Collection[str]) -> list[Site]:
    finder = _Finder(source, varying)
    parts = [each for name, each in source.declarations.items() if name not in finder.derived]
    return [site for part in (*parts, *source.comptime_blocks) for site in finder.sites(part, None, None)]


def _names(node: s.Node) -> frozenset[str]:
    return frozenset(each.name for each in s.walk(node) if isinstance(each, s.Name))


class _Finder:
    def __init__(self, source: s.SourceFile, varying: Collection[str]) -> None:
        self._source = source
        nodes = s.walk([source.declarations, source.comptime_blocks])
        accesses = [each for each in nodes if isinstance(each, s.TensorAccess)]
        self._in_accesses = {inner for each in accesses for inner in s.walk(each.element.indexes)}
        """An index of a tensor access is taken apart, so its operators are never evaluated."""
        variables = {
            name: each for name, each in source.declarations.items() if isinstance(each, s.VariableDeclaration)
        }
        self._pure = {name for name, each in variables.items() if each.keyword == "param"}
        self._varying = set(varying) & self._pure
        self.derived: set[str] = set()
        """The consts that are such expressions. They count where they are used."""
        consts = {name: each for name, each in variables.items() if _is_plain_const(each)}
        while found := [
            name for name, each in consts.items() if self._is_pure(each.value) and self._is_pure(each.type)
        ]:
            for name in found:
                self._pure.add(name)
                if _names(consts.pop(name)) & self._varying:
                    self._varying.add(name)
                    self.derived.add(name)

    def _is_pure(self, node: s.Node | None) -> bool:
        if isinstance(node, s.Name):
            return node.name in self._pure or (is_predefined(node.name) and node.name not in self._source.declarations)
        if isinstance(node, s.Unary | s.Binary | s.Logical) or (isinstance(node, s.BuiltinCall) and node.name == "as"):
            return all(map(self._is_pure, s.children(node)))
        return node is None or isinstance(node, s.Literal)

    def sites(self, node: s.Node, parent: s.Node | None, block: s.Node | None) -> Iterator[Site]:
        if not self._is_pure(node):
            for child in s.children(node):
                yield from self.sites(child, node, parent)
        elif _names(node) & self._varying:
            uses = self._uses(node, parent, block)
            consumers = {self._consumer(use, user): use for use, user in uses}
            found = {at: use for at, use in consumers.items() if at}
            yield Site(node, _names(node), found if len(found) == len(uses) else {})

    def _uses(self, node: s.Node, parent: s.Node | None, block: s.Node | None) -> list[tuple[s.Node, s.Node | None]]:
        """Each with its parent. A local const that only names the value hands it on."""
        if not (isinstance(block, s.Block) and parent and _is_plain_const(parent)):
            return [(node, parent)]
        assert isinstance(parent, s.VariableDeclaration)
        later = block.statements[block.statements.index(parent) + 1 :]
        inside = list(s.walk(later))
        bound = {
            getattr(each, part, None) for each in inside if not isinstance(each, s.Name | s.Member) for part in _BINDING
        }
        if parent.type or parent.name in bound:
            return [(node, parent)]
        pairs = ((each, user) for user in (block, *inside) for each in s.children(user))
        return [(each, user) for each, user in pairs if isinstance(each, s.Name) and each.name == parent.name]

    def _consumer(self, use: s.Node, user: s.Node | None) -> s.Node | None:
        if user in self._in_accesses:
            return None
        if isinstance(user, s.Binary):
            other = user.right if use is user.left else user.left
            return user if user.operator in _VALUE_BLIND and not _names(other) & self._varying else None
        if isinstance(user, s.Assign):
            return use if use is user.value and user.operator in ("", *_VALUE_BLIND) else None
        if isinstance(user, s.VariableDeclaration):
            return use if use is user.value and user.keyword == "var" and not user.comptime else None
        if isinstance(user, s.BuiltinCall):
            return use if user.name.upper() in VectorOp.__members__ else None
        return use if isinstance(user, s.Call) and self._takes_at_run_time(user, use) else None

    def _takes_at_run_time(self, call: s.Call, argument: s.Node) -> bool:
        callee = self._source.declarations.get(call.callee.name) if isinstance(call.callee, s.Name) else None
        if not isinstance(callee, s.FunctionDeclaration) or callee.inline:
            return False
        pairs = zip(call.arguments, callee.signature.parameters, strict=False)
        return any(each is argument and parameter.type and not parameter.comptime for each, parameter in pairs)


def _is_plain_const(node: s.Node) -> bool:
    is_const = isinstance(node, s.VariableDeclaration) and node.keyword == "const" and node.value is not None
    return is_const and isinstance(node, s.Declaration) and not (node.storage or node.attributes)
