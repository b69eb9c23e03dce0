"""Finding one's way in a CODIR module, and making its operations."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, ModuleOp, StringAttr, SymbolRefAttr, UnitAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation

from demac_runtime.errors import Location

from . import dialect as ir

Op = TypeVar("Op", bound=IRDLOperation)


def make(
    kind: type[Op], at: Location, operands: Sequence[SSAValue] = (), **properties: str | bool | None
) -> Op:
    """An operation, with an empty block if it has a region. None and False leave a property out."""
    definition = kind.get_irdl_definition()
    attributes: dict[str, Attribute] = {}
    for name, value in properties.items():
        if isinstance(value, str):
            attributes[name] = SymbolRefAttr(value) if name in ("callee", "procedure") else _string(value)
        elif value:
            attributes[name] = UnitAttr()
    return kind.create(
        operands=operands,
        result_types=[ir.VALUE] * len(definition.results),
        properties=attributes,
        regions=[Region(Block()) for _ in definition.regions],
        location=located(at),
    )


def erase(op: Operation) -> None:
    """Takes an operation out, with the expressions that only it used."""
    sources = [definer(value) for value in op.operands]
    op.detach()
    op.erase(safe_erase=not op.regions)
    for source in dict.fromkeys(sources):
        if isinstance(source, ir.ExpressionOp) and not source.result.first_use:
            erase(source)


def _string(text: str) -> StringAttr:
    return StringAttr(text.encode(errors="replace").decode())


def located(at: Location) -> FileLineColLoc:
    return FileLineColLoc(_string(at.file), IntAttr(at.line), IntAttr(at.column))


def location(op: Operation) -> Location:
    """Where the operation, or else the nearest one around it, came from."""
    current: Operation | None = op
    while current is not None:
        if isinstance(at := current.location, FileLineColLoc):
            return Location(at.filename.data, at.line.data, at.column.data)
        current = current.parent_op()
    return Location("<codir>", 1)


def definer(value: SSAValue) -> Any:
    """The operation whose result this is."""
    return value.owner


def children(op: Operation, kind: type[Op]) -> list[Op]:
    """The operations of one kind directly inside `op`."""
    return [child for child in op.regions[0].block.ops if isinstance(child, kind)]


def procedures(module: ModuleOp) -> list[ir.ProcedureOp]:
    return [found for unit in children(module, ir.UnitOp) for found in children(unit, ir.ProcedureOp)]


def bodies(procedure: ir.ProcedureOp) -> list[ir.Body]:
    """A procedure's codelets, or its leaf."""
    return [op for op in procedure.body.block.ops if isinstance(op, ir.Body)]


def invokes(op: Operation) -> list[ir.InvokeOp]:
    return [inner for inner in op.walk() if isinstance(inner, ir.InvokeOp)]


def callee(invoke: ir.InvokeOp) -> ir.ProcedureOp | None:
    """The procedure of that name in the invoke's own unit, or else one that is not static."""
    unit: Any = invoke
    while not isinstance(unit, ir.UnitOp):
        unit = unit.parent_op()
    name = invoke.callee.root_reference.data
    own = [p for p in children(unit, ir.ProcedureOp) if p.function.data == name]
    shared = own or [p for p in procedures(unit.parent_op()) if p.function.data == name and p.static is None]  # type: ignore[arg-type]
    return shared[0] if shared else None


def mentions(values: Sequence[SSAValue]) -> Iterator[SSAValue]:
    """The values, and all that their expressions are made of."""
    for value in values:
        yield value
        if isinstance(op := definer(value), ir.ExpressionOp | ir.MemberOp | ir.GroupOp):
            for inner in op.walk():
                yield from mentions(inner.operands)


def mentions_in(op: Operation) -> set[SSAValue]:
    """Every value that the operations inside `op` use."""
    return {value for inner in op.regions[0].walk() for value in mentions(inner.operands)}


def names(module: ModuleOp) -> dict[ir.ProcedureOp, str]:
    """The name that users see for each procedure. Static ones that share a name get a number."""
    result: dict[ir.ProcedureOp, str] = {}
    for procedure in sorted(procedures(module), key=lambda p: p.static is not None and p.id is None):
        base = name = (procedure.id or procedure.function).data
        taken, number = set(result.values()), 1
        while name in taken:
            number += 1
            name = f"{base}.{number}"
        result[procedure] = name
    return result
