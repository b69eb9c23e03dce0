"""Has clang read a unit as sequential C, to learn its types and constants on one machine."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import SSAValue

from .. import libclang
from ..codir import dialect as ir
from ..codir.structure import bodies, children, definer, location, mentions
from ..codir.writer import PlainSpeller, Writer, stub
from ..diagnostics import source_error
from ..libclang import INTEGERS, Kind, Node, TypeKind

_PROBE = "codir_probe_"
_ALIGNMENT = "codir_alignment_"


@dataclass(frozen=True)
class Variable:
    """A parameter or a variable of the frame.

    It is `fixed` if it only ever has its first value, and `escapes` if its address may be taken. It
    `leaks` if that address may go anywhere but to a subscript. It is `shaped` if it points to arrays of
    run-time length.
    """

    node: Node
    size: int
    alignment: int
    scalar: bool
    array: bool
    assignable: bool
    fixed: bool
    escapes: bool
    leaks: bool
    volatile: bool
    shaped: bool


@dataclass(frozen=True)
class Scope:
    """The names that a codelet declares, and those that it takes from outside."""

    declared: frozenset[str]
    free: frozenset[str]


@dataclass(frozen=True)
class Survey:
    """A unit as clang saw it. `expressions` holds each bound, count, reset and size."""

    unit: ir.UnitOp
    writer: Writer
    declarations: list[Node]
    variables: dict[SSAValue, Variable]
    expressions: dict[SSAValue, Node]
    blocks: dict[ir.Body, Node]

    def scope(self, body: ir.Body) -> Scope:
        block = self.blocks[body]
        nodes, (start, end) = list(block.walk()), block.span
        targets = (node.target for node in nodes if node.kind in (Kind.DECL_REF_EXPR, Kind.TYPE_REF))
        return Scope(
            frozenset(node.name for node in nodes if node.kind.is_declaration() and _PROBE not in node.name),
            frozenset(each.name for each in targets if each and not start <= (each.offset or 0) < end),
        )


def is_pure(expression: Node) -> bool:
    """Whether evaluating an expression surely changes nothing."""
    nodes = expression.walk(skip=[Kind.CXX_UNARY_EXPR])
    return not any(node.assigns or node.kind in (Kind.CALL_EXPR, Kind.StmtExpr) for node in nodes)


def constant(expression: Node) -> int | float | None:
    """The value of an expression, if it has one at compile time."""
    return expression.evaluate() if is_pure(expression) else None


def survey(unit: ir.UnitOp, flags: Sequence[str]) -> Survey:
    writer, speller = Writer(), PlainSpeller()
    probes: list[SSAValue] = []
    for op in unit.body.block.ops:
        if isinstance(op, ir.ProcedureOp):
            _write_procedure(writer, op, probes)
        else:
            speller.write(writer, [op])
    parsed = libclang.parse(writer.text, flags)
    if parsed.complaint:
        raise writer.error(parsed.complaint.offset, parsed.complaint.cause)
    result = Survey(unit, writer, parsed.declarations, {}, {}, {})
    functions = {node.name: node for node in parsed.declarations if node.cursor.is_definition()}
    for procedure in children(unit, ir.ProcedureOp):
        _read_procedure(result, procedure, functions[stub(procedure.function.data)], probes)
    return result


def _write_procedure(writer: Writer, procedure: ir.ProcedureOp, probes: list[SSAValue]) -> None:
    speller = PlainSpeller()

    def probe(user: ir.SectionOp | ir.NodeOp | ir.CodeletOp, values: Sequence[SSAValue]) -> None:
        for value in values:
            at = location(definer(value) if isinstance(definer(value), ir.ExpressionOp) else user)
            writer.put(at, f"__auto_type {_PROBE}{len(probes)} = ({speller.value(value)});")
            probes.append(value)

    writer.lines("#include <codir.h>")
    writer.put(location(procedure), speller.signature(procedure) + " {")
    ops = list(procedure.body.block.ops)
    # Clauses come first, where no variable of the frame can shadow a constant in them.
    for op in ops:
        if isinstance(op, ir.SectionOp | ir.NodeOp):
            probe(op, op.bounds if isinstance(op, ir.SectionOp) else [op.value])
    initialised = {op.variable for op in children(procedure, ir.InitialiseOp)}
    for op in ops:
        if isinstance(op, ir.VariableOp):
            writer.put(location(op), speller.declaration(op) + ";" * (op.result not in initialised))
        elif isinstance(op, ir.InitialiseOp):
            writer.put(location(op), f"= {speller.value(op.value)};")
        elif isinstance(op, ir.TextOp | ir.NameOp):
            speller.write(writer, [op])
        elif isinstance(op, ir.Body):
            writer.put(location(op), "{")
            if isinstance(op, ir.CodeletOp):
                probe(op, [op.size] if op.size else [])
                if op.size:
                    writer.put(location(op), f"int {definer(op.slot).index_name.data};")
                probe(op, [op.count, op.reset])
            speller.write(writer, op.body.block.ops)
            writer.lines("}")
    for op in ops:
        if isinstance(op, ir.Declaration):
            name = op.identifier.data
            writer.lines(f"enum {{ {_ALIGNMENT}{name} = __alignof__({name}) }};")
    writer.lines("}")


def _read_procedure(
    result: Survey, procedure: ir.ProcedureOp, function: Node, probes: list[SSAValue]
) -> None:
    writes: dict[int | None, list[Node]] = {}
    alignments: dict[str, int] = {}
    for node in function.walk():
        if node.kind == Kind.DECL_REF_EXPR and node.target and not libclang.is_only_read(node):
            writes.setdefault(node.target.offset, []).append(node)
        elif node.kind == Kind.ENUM_CONSTANT_DECL and node.name.startswith(_ALIGNMENT):
            alignments[node.name.removeprefix(_ALIGNMENT)] = node.cursor.enum_value
        elif node.kind == Kind.VAR_DECL and node.name.startswith(_PROBE) and node.initialiser:
            if node.type.kind not in INTEGERS:
                cause = f"this clause needs an integer, not `{node.cursor.type.get_canonical().spelling}`"
                raise source_error(result.writer.location(node.offset), cause)
            result.expressions[probes[int(node.name.removeprefix(_PROBE))]] = node.initialiser
    blocks = (node for node in function.children[-1].children if node.kind == Kind.COMPOUND_STMT)
    result.blocks.update(zip(bodies(procedure), blocks, strict=False))
    statements = [node for node in function.children[-1].children if node.kind == Kind.DECL_STMT]
    declared = [*map(Node, function.cursor.get_arguments()), *(n for s in statements for n in s.children)]
    for node in declared:
        if node.kind == Kind.TYPEDEF_DECL and libclang.is_variably_modified(node.type):
            raise result.writer.error(node.offset, "a type above the first codelet must have a constant size")
    by_name = {node.name: node for node in declared if node.kind in (Kind.VAR_DECL, Kind.PARM_DECL)}
    for op in procedure.body.block.ops:
        if isinstance(op, ir.Declaration):
            if op.identifier.data not in by_name:
                raise source_error(
                    location(op), f"this text does not declare a variable `{op.identifier.data}`"
                )
            node = by_name[op.identifier.data]
            result.variables[op.result] = _variable(
                op, node, alignments[node.name], writes.get(node.offset, [])
            )
            _check_shape(op, result.variables)


def _variable(op: ir.Declaration, node: Node, alignment: int, writes: list[Node]) -> Variable:
    c_type = node.type
    shaped = libclang.is_variably_modified(c_type)
    if c_type.kind in libclang.ARRAYS and (shaped or node.kind == Kind.PARM_DECL):
        raise source_error(
            location(op),
            f"the array `{node.name}` is in the frame, so its size must be a constant; "
            "use an enum or a macro, a pointer from `malloc`, or an array inside a codelet",
        )
    scalar = c_type.kind not in (*libclang.ARRAYS, TypeKind.RECORD, TypeKind.ATOMIC)
    volatile = _is_volatile(c_type)
    has_value = node.kind == Kind.PARM_DECL or node.initialiser is not None
    return Variable(
        node,
        size=c_type.get_size(),
        alignment=alignment,
        scalar=scalar,
        array=c_type.kind in libclang.ARRAYS,
        assignable=scalar and not c_type.is_const_qualified(),
        fixed=not writes and has_value and not volatile,
        escapes=not all(use.parent and use.parent.assigns for use in writes),
        leaks=not all(map(libclang.stays_put, writes)),
        volatile=volatile,
        shaped=shaped,
    )


def _is_volatile(c_type: libclang.Type) -> bool:
    """Whether any part of a value of the type is volatile or atomic."""
    if c_type.is_volatile_qualified() or c_type.kind == TypeKind.ATOMIC:
        return True
    if c_type.kind in libclang.ARRAYS:
        return _is_volatile(c_type.element_type)
    fields = c_type.get_fields() if c_type.kind == TypeKind.RECORD else ()
    return any(_is_volatile(field.type.get_canonical()) for field in fields)


def _check_shape(op: ir.Declaration, variables: dict[SSAValue, Variable]) -> None:
    """Each firing works out such a pointer's type afresh, so nothing in that type may change."""
    if not variables[op.result].shaped:
        return
    for value in mentions([op.result, *op.inputs]):
        if value in variables and not variables[value].fixed:
            raise source_error(
                location(op),
                f"`{op.identifier.data}` points to arrays whose size is not a constant, "
                f"so `{definer(value).identifier.data}` must keep its first value",
            )
