"""The edges of the codelet graph."""

from collections.abc import Iterator, Mapping

from xdsl.ir import SSAValue

from demac_runtime.image import Link, Place

from . import dialect as ir
from .structure import bodies, callee, definer


def place_of(body: ir.Body, procedure: str) -> Place:
    return procedure, definer(body.slot).identifier.data if isinstance(body, ir.CodeletOp) else ""


def links(procedure: ir.ProcedureOp, names: Mapping[ir.ProcedureOp, str]) -> tuple[Link, ...]:
    found = (link for body in bodies(procedure) for link in _links(body, names[procedure], names))
    return tuple(dict.fromkeys(found))


def _links(body: ir.Body, own: str, names: Mapping[ir.ProcedureOp, str]) -> Iterator[Link]:
    def place(value: SSAValue) -> Place | None:
        op = definer(value)
        if isinstance(op, ir.MemberOp):
            return own, definer(op.family).identifier.data
        if isinstance(op, ir.SlotOp):
            return own, op.identifier.data
        return (own, "done") if isinstance(op, ir.DoneOp) else None

    source = place_of(body, own)
    for op in body.body.walk():
        values = [] if isinstance(op, ir.ExpectOp) else list(op.operands)
        signalled = place(values.pop()) if isinstance(op, ir.Signalling) else None
        if isinstance(op, ir.InvokeOp) and (target := callee(op)):
            yield source, (names[target], ""), "invoke"
            if signalled:
                yield (names[target], "done"), signalled, "done"
        elif signalled:
            yield source, signalled, "signal"
        yield from ((source, passed, "value") for passed in map(place, values) if passed)
