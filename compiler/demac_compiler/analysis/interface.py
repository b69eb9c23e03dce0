"""A procedure as its callers see it: its parameters, their sections, and whether it can leave its node."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from xdsl.ir import SSAValue

from demac_runtime.bounds import Expression
from demac_runtime.image import Access, Parameter, Section

from ..codir import dialect as ir
from ..codir.structure import children, definer, location
from ..codir.writer import PlainSpeller
from ..diagnostics import source_error
from ..libclang import ARRAYS, FUNCTIONS, Kind, Node, Type, TypeKind, is_const, is_slot, is_variably_modified
from .bounds import WIDE, ZERO, bound
from .survey import Survey
from .values import Holds, has_atomics, holds, value_type


@dataclass(frozen=True)
class Interface:
    """The parameters' offsets are zero until the frame has been laid out."""

    parameters: tuple[Parameter, ...]
    contained: bool
    movable: bool
    has_atomics: bool
    uses_globals: bool
    side: str | None
    node: Expression | None
    stays: str | None
    labels: Mapping[str, str]

    @property
    def placed(self) -> bool:
        return bool(self.side or self.node)


def interface(
    procedure: ir.ProcedureOp, survey: Survey, mutable_global: str | None, plain_atomics: bool = False
) -> Interface:
    """Checks the procedure's clauses. `mutable_global` is one that it reaches, if any.

    If it reaches `plain_atomics`, any of its `inout` sections may be shared through them.
    """
    parameters, has_handle, is_shared = [], False, False
    obstacles = [] if procedure.stays is None else [procedure.stays.data]
    all_sections, all_shapes = children(procedure, ir.SectionOp), children(procedure, ir.ShapeOp)
    for op in children(procedure, ir.ParameterOp):
        node = survey.variables[op.result].node
        sections = [section for section in all_sections if section.parameter is op.result]
        parameter = _parameter(node, sections, survey)
        shapes = [shape for shape in all_shapes if shape.parameter is op.result]
        sizes = tuple(tuple(map(_size, shape.sizes)) for shape in shapes)
        parameters.append(replace(parameter, shapes=sizes, words=any(s.words is not None for s in shapes)))
        contents = holds(_pointee(node) if parameter.pointer else node.type)
        has_handle |= Holds.HANDLE in contents
        is_shared |= parameter.pointer and has_atomics(_pointee(node))
        is_shared |= plain_atomics and any(each.access is Access.INOUT for each in parameter.sections)
        if parameter.pointer and not sections:
            obstacles.append(f"the pointer `{node.name}` has no section")
        elif Holds.POINTER in contents:
            obstacles.append(f"`{node.name}` holds a pointer" + " in its elements" * parameter.pointer)
    if mutable_global:
        obstacles.append(f"it reaches {mutable_global}")
    node_of = None
    for clause in children(procedure, ir.NodeOp):
        _check_clause(clause.value, survey)
        node_of = bound(survey.expressions[clause.value], PlainSpeller().value(clause.value))
        if obstacles:
            cause = f"`node(...)` needs a self-contained procedure, and `{procedure.function.data}` is not: "
            raise source_error(location(clause), cause + obstacles[0])
    side = procedure.on.data if procedure.on is not None and not obstacles else None
    return Interface(
        tuple(parameters),
        contained=not obstacles,
        movable=not obstacles and not has_handle,
        has_atomics=is_shared,
        uses_globals=mutable_global is not None,
        side=side if side in ("host", "cores") else None,
        node=node_of,
        stays=obstacles[0] if obstacles else None,
        labels={
            definer(op.parameter).identifier.data: op.text.data for op in children(procedure, ir.LabelOp)
        },
    )


def _size(value: SSAValue) -> int | str:
    op = definer(value)
    return op.identifier.data if isinstance(op, ir.ParameterOp) else int(op.text.data)


def labelled(parameter: Parameter, labels: Mapping[str, str]) -> Parameter:
    """The parameter, with every name in it as users know it."""

    def renamed(expression: Expression | None) -> Any:
        if expression is None:
            return None
        is_name = expression.op in ("parameter", "load")
        value = labels.get(str(expression.value), expression.value) if is_name else expression.value
        return replace(expression, value=value, operands=tuple(map(renamed, expression.operands)))

    return replace(
        parameter,
        name=labels.get(parameter.name, parameter.name),
        sections=tuple(
            Section(s.access, s.text, *map(renamed, (s.first, s.length, s.rows, s.stride)))
            for s in parameter.sections
        ),
        shapes=tuple(tuple(labels.get(str(size), size) for size in shape) for shape in parameter.shapes),
    )


def _pointee(parameter: Node) -> Type:
    """What a pointer points to, by the name that its declaration uses if that can be had."""
    written = parameter.cursor.type
    return (written if written.kind == TypeKind.POINTER else parameter.type).get_pointee()


def _parameter(node: Node, sections: list[ir.SectionOp], survey: Survey) -> Parameter:
    c_type = node.type
    if c_type.kind != TypeKind.POINTER or is_slot(c_type) or c_type.get_pointee().kind in FUNCTIONS:
        for section in sections:
            if section.access.data != "in" or section.bounds:
                raise source_error(
                    location(section),
                    f"`{node.name}` is passed by value, so it cannot have the section "
                    f"`{section.access.data}({section.text.data})`; that needs a pointer",
                )
        return Parameter(node.name, 0, value_type(node.cursor.type))
    element, scale = _rows(node)
    const = is_const(c_type.get_pointee())
    for section in sections:
        if const and section.access.data != "in":
            cause = f"`{node.name}` points to const, so it cannot be `{section.access.data}`"
            raise source_error(location(section), cause)
        if element.get_size() < 0 and element.get_canonical().kind != TypeKind.VOID:
            cause = (
                f"`{node.name}` points to the incomplete type `{element.spelling}`, so a section has no size"
            )
            raise source_error(location(section), cause)
    described = tuple(_section(section, scale, survey) for section in sections)
    return Parameter(node.name, 0, value_type(element), pointer=True, const=const, sections=described)


def _rows(parameter: Node) -> tuple[Type, Expression | None]:
    """A pointer's element. The host sees rows of run-time length as flat, with so many elements in each."""
    element, scale = _pointee(parameter), None
    # clang lists the sizes in a declarator from the last to the first.
    sizes = [child for child in parameter.children if child.kind.is_expression()]
    while element.get_canonical().kind in ARRAYS and is_variably_modified(element.get_canonical()):
        size = (
            bound(sizes.pop(), f"the size of *{parameter.name}") if sizes else Expression("unknown", value="")
        )
        scale = size if scale is None else _times(scale, size)
        element = element.get_canonical().element_type
    return element, scale


def _times(a: Expression, b: Expression) -> Expression:
    return Expression("*", (a, b), type=WIDE)


def _section(op: ir.SectionOp, scale: Expression | None, survey: Survey) -> Section:
    for value in op.bounds:
        _check_clause(value, survey)
    bounds = [bound(survey.expressions[value], PlainSpeller().value(value)) for value in op.bounds]
    if scale is not None:
        scaled = [value if position == 2 else _times(value, scale) for position, value in enumerate(bounds)]
        bounds = scaled or [ZERO, scale]
    return Section(Access(op.access.data), op.text.data, *bounds)


def _check_clause(value: SSAValue, survey: Survey) -> None:
    """A bound is over the parameters and constants, and changes nothing."""
    for node in survey.expressions[value].walk(skip=[Kind.CXX_UNARY_EXPR]):
        target = node.target if node.kind == Kind.DECL_REF_EXPR else None
        if target and target.kind == Kind.VAR_DECL and not target.is_automatic and not is_const(target.type):
            cause = f"a clause can use only parameters and constants, and `{node.name}` is a mutable global"
            raise survey.writer.error(node.offset, cause)
        if node.assigns:
            raise survey.writer.error(node.offset, "a section or `node` clause cannot change a variable")
