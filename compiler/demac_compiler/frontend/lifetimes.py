"""Refuses an invoke whose arguments may be gone before the callee runs."""

from collections.abc import Iterator, Sequence

from ..codir.verifier import TAIL_RULE
from ..libclang import Kind, Node, TypeKind, is_array, is_only_read
from .outline import Annotation, View
from .pragmas import Run

_WRAPPERS = (Kind.PAREN_EXPR, Kind.UNEXPOSED_EXPR, Kind.CSTYLE_CAST_EXPR)
_AGGREGATES = (Kind.INIT_LIST_EXPR, Kind.COMPOUND_LITERAL_EXPR)
_PLAIN = (TypeKind.INT, TypeKind.BOOL, TypeKind.FLOAT, TypeKind.DOUBLE)


def check_invoke(
    view: View, call: Node, procedure: Node, callee: Sequence[Annotation], *, is_leaf: bool
) -> None:
    """A tail invoke outlives the frame, and any invoke outlives its codelet's locals.

    The address of a local is harmless until it is used, so it is refused only if `callee` says that it is.
    """
    *arguments, last = call.children[1:]
    done = last.bare()
    is_tail = done.kind == Kind.DECL_REF_EXPR and done.name == "done" and _kind(done) == Kind.PARM_DECL
    tracer = _Tracer(view, procedure)
    statements = [] if is_leaf else procedure.children[-1].children
    frame = {node.offset for s in statements if s.kind == Kind.DECL_STMT for node in s.children}
    for position, argument in enumerate(arguments):
        for origin in tracer.held(argument):
            place, target = (
                view.at(argument.span[0]),
                origin.target if origin.kind == Kind.DECL_REF_EXPR else None,
            )
            if tracer.is_slot(origin):
                what, lasts = f"the slot `{origin.name}`", True
            elif target is not None:
                what = f"the address of `{origin.name}`"
                lasts = target.kind == Kind.PARM_DECL or target.offset in frame
            else:
                what, lasts = "the address of a compound literal", origin.span[0] < _frame_end(statements)
            if is_tail and (lasts or is_leaf):
                raise place.error(f"{what} {TAIL_RULE}")
            if not lasts and any(_surely_uses(each, position, arguments) for each in callee):
                raise place.error(
                    f"{what} cannot go to an invoke, because a codelet's locals end with its firing; "
                    "declare it above the first codelet"
                )


def _surely_uses(callee: Annotation, position: int, arguments: Sequence[Node]) -> bool:
    """Whether the parameter at `position` has a section that cannot be empty in this call."""
    names = [parameter.spelling for parameter in callee.function.cursor.get_arguments()]
    values = dict(zip(names, arguments, strict=False))

    def is_positive(bound: Run) -> bool:
        match [token.text for token in bound if token.text not in ("(", ")")]:
            case [name] if name in values:
                return (values[name].evaluate() or 0) > 0
            case [number]:
                return number.isdecimal() and int(number) > 0
        return False

    return arguments[position].type.kind != TypeKind.RECORD and any(
        [section.name.text] == names[position : position + 1] and all(map(is_positive, section.bounds[1:3]))
        for section in callee.pragma.sections
    )


def _frame_end(statements: list[Node]) -> int:
    return max((s.span[1] for s in statements if s.kind == Kind.DECL_STMT), default=0)


def _kind(reference: Node) -> object:
    return reference.target.kind if reference.target else None


class _Tracer:
    """Follows a value back to the slots and the automatic objects whose addresses it surely holds."""

    def __init__(self, view: View, procedure: Node) -> None:
        self._view, self._procedure = view, procedure
        self._slots = {codelet.slot for siblings in view.outline.codelets.values() for codelet in siblings}
        self._followed: set[int | None] = set()

    def is_slot(self, node: Node) -> bool:
        target = node.target if node.kind == Kind.DECL_REF_EXPR else None
        return target is not None and target.offset is not None and self._view.token(target) in self._slots

    def held(self, node: Node) -> Iterator[Node]:
        if node.type.kind in _PLAIN or not node.kind.is_expression():
            return
        if is_array(node):
            yield from self._object(node.bare())
        elif node.kind in (*_WRAPPERS, *_AGGREGATES):
            for child in node.children:
                yield from self.held(child)
        elif node.kind == Kind.UNARY_OPERATOR and node.operator == "&":
            yield from self._object(node.children[0].bare())
        elif node.kind == Kind.CONDITIONAL_OPERATOR:
            for child in node.children[1:]:
                yield from self.held(child)
        elif node.kind == Kind.BINARY_OPERATOR and node.type.kind == TypeKind.POINTER:
            for child in node.children[node.operator in (",", "=") :]:
                yield from self.held(child)
        elif node.kind == Kind.CALL_EXPR and node.name == "codir_make_ref":
            yield from self.held(node.children[1])
        elif node.kind == Kind.ARRAY_SUBSCRIPT_EXPR and self.is_slot(base := node.children[0].bare()):
            yield base
        elif self.is_slot(node):
            yield node
        elif node.kind == Kind.DECL_REF_EXPR and (value := self._only_value(node)):
            yield from self.held(value)

    def _object(self, lvalue: Node) -> Iterator[Node]:
        """The automatic object that an lvalue is part of."""
        if lvalue.kind == Kind.COMPOUND_LITERAL_EXPR:
            yield lvalue
        elif lvalue.kind == Kind.DECL_REF_EXPR:
            if (
                lvalue.target
                and _kind(lvalue) in (Kind.VAR_DECL, Kind.PARM_DECL)
                and lvalue.target.is_automatic
            ):
                yield lvalue
        elif lvalue.kind == Kind.MEMBER_REF_EXPR and lvalue.children:
            base = lvalue.children[0]
            yield from self._object(base.bare()) if base.type.kind == TypeKind.RECORD else self.held(base)
        elif lvalue.kind in (Kind.ARRAY_SUBSCRIPT_EXPR, Kind.UNARY_OPERATOR):
            for child in lvalue.children:
                yield from self.held(child)

    def _only_value(self, reference: Node) -> Node | None:
        """The initialiser of a variable that never changes."""
        variable = reference.target
        if variable is None or variable.kind != Kind.VAR_DECL or variable.offset in self._followed:
            return None
        self._followed.add(variable.offset)
        if not variable.is_automatic or variable.initialiser is None:
            return None
        uses = (n for n in self._procedure.walk() if n.kind == Kind.DECL_REF_EXPR and n.name == variable.name)
        is_fixed = all(
            is_only_read(use) for use in uses if use.target and use.target.offset == variable.offset
        )
        return variable.initialiser if is_fixed else None
