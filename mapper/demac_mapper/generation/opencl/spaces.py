"""Which memory each pointer of a kernel leads to, since OpenCL C wants an address space on every one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ...meta.types import Array, Integer, Pointer, Void, decayed, holds_pointers
from ...plain import tree
from ...plain.tree import Expression, Function, Unsupported, Variable

GLOBAL, CONSTANT, PRIVATE = "__global", "__constant", "__private"

Origins = frozenset[tuple[str, Variable | None]]
"""Address spaces, each with its buffer or table. All of a work-item's own memory is one origin."""

_OWN: Origins = frozenset({(PRIVATE, None)})
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "-")


def is_pointer(made: Expression | Variable) -> bool:
    return isinstance(made.type, Pointer | Array)


@dataclass(eq=False)
class Spaces:
    """The origins in one body, as one call reaches it. `near` is blamed for what has no line of its own."""

    body: tree.Tree
    near: tree.Tree
    origins: dict[Variable, Origins]
    callers: tuple[Function, ...] = ()
    result: Origins = frozenset()
    _calls: dict[object, Spaces] = field(default_factory=dict)

    @staticmethod
    def of_kernel(body: tree.Tree, near: tree.Tree, given: Mapping[Variable, str]) -> Spaces:
        origins = {each: frozenset({(space, each)}) for each, space in given.items()}
        return Spaces(body, near, {**origins}).solved()

    def solved(self) -> Spaces:
        trees, before = list(tree.walk(self.body)), None
        while before != (self.origins, self.result):
            before = {**self.origins}, self.result
            for each in trees:
                match each:
                    case (
                        tree.Declare(variable=variable, value=value)
                        | tree.Assign(operator="=", target=tree.Use(variable=variable), value=value)
                    ) if value is not None and isinstance(variable.type, Pointer):
                        self.origins[variable] = self.origins.get(variable, frozenset()) | self.of(value)
                    case tree.Return(value=value) if value is not None and is_pointer(value):
                        self.result |= self.of(value)
        for each in trees:
            self._check(each)
        return self

    def space(self, origins: Origins, where: tree.Tree | None = None) -> str:
        spaces = sorted({space for space, _ in origins}) or [PRIVATE]
        if len(spaces) > 1:
            raise self.refusal(where, f"has a pointer to both {' and '.join(spaces)} memory")
        return spaces[0]

    def of(self, pointer: Expression) -> Origins:
        if isinstance(pointer.type, Array):
            return self._holding(pointer)
        match pointer:
            case tree.Use(variable=variable):
                return self.origins.get(variable, frozenset())
            case tree.Address(place=place):
                return self._holding(place)
            case tree.Temporary():
                return _OWN
            case tree.Call(callee=Function()):
                return self.of_call(pointer).result
            case tree.Call(arguments=(first, *_)) | tree.Binary(operator=",", right=first):
                return self.of(first)
            case tree.Assign(target=target) | tree.Step(target=target):
                return self.of(target)
            case tree.Conditional(left=left, right=right):
                return self.of(left) | self.of(right)
        parts = (each for each in tree.children(pointer) if isinstance(each, Expression) and is_pointer(each))
        return frozenset().union(*map(self.of, parts))

    def of_call(self, call: tree.Call) -> Spaces:
        callee = call.callee
        assert isinstance(callee, Function)
        if callee in self.callers:
            raise self.refusal(call, f"calls `{callee.name}`, which is recursive")
        outside = {
            each: found for each, found in self.origins.items() if each.capture or _is_table(found, each)
        }
        pairs = zip(callee.parameters, call.arguments, strict=True)
        given = outside | {each: self.of(argument) for each, argument in pairs if is_pointer(each)}
        key = callee, *given.items()
        if key not in self._calls:
            near = call if call.origin else self.near
            self._calls[key] = Spaces(callee.body, near, given, (*self.callers, callee)).solved()
        return self._calls[key]

    def refusal(self, where: tree.Tree | None, reason: str) -> Unsupported:
        node = (where and where.origin) or self.near.origin
        assert node is not None
        return Unsupported(node, reason)

    def _holding(self, place: Expression) -> Origins:
        match place:
            case tree.Use(variable=variable) if isinstance(variable.type, Array):
                return self.origins.get(variable, _OWN)
            case tree.Element(base=pointer) | tree.Deref(pointer=pointer):
                return self.of(pointer)
            case tree.Field(base=base):
                return self._holding(base)
        return _OWN

    def _check(self, made: tree.Tree) -> None:
        if isinstance(made, tree.String):
            raise self.refusal(made, "uses a string")
        if isinstance(made, tree.Declare | Expression):
            c_type = made.variable.type if isinstance(made, tree.Declare) else made.type
            held = c_type.to if isinstance(c_type, Pointer) else c_type
            if holds_pointers(held) and held != Void():
                raise self.refusal(made, "keeps a pointer in an array, a struct or another pointer")
        if isinstance(made, Expression) and isinstance(made.type, Pointer):
            self.space(self.of(made), made)
        if isinstance(made, tree.Binary) and made.operator in _COMPARISONS:
            sides = [self.of(each) for each in (made.left, made.right) if is_pointer(each)]
            if len(sides) == 2 and all(sides) and len(sides[0] | sides[1]) > 1:
                raise self.refusal(made, "compares pointers that may be in different buffers")
        if isinstance(made, tree.Cast) and not isinstance(made.operand, tree.Constant):
            types = made.type, decayed(made.operand.type)
            is_number = any(isinstance(each, Integer) and each.bits > 1 for each in types)
            if is_number and any(isinstance(each, Pointer) for each in types):
                raise self.refusal(made, "converts between a pointer and an integer")


def _is_table(origins: Origins, variable: Variable) -> bool:
    return origins == {(CONSTANT, variable)}
