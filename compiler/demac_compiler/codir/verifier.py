"""The rules of CODIR that its operations' own shapes do not express."""

from collections.abc import Iterable
from typing import NoReturn

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from demac_runtime.errors import listing

from . import dialect as ir
from .structure import bodies, callee, children, definer, location, mentions, procedures

DONE_RULE = "`done` can only be signalled, or passed on as the last argument of an invoke"
TAIL_RULE = "cannot go to a tail invoke, because the frame may be released before the callee runs"

_VALUES = (ir.TextOp, ir.NameOp, ir.ExpressionOp, ir.MemberOp)
_CODE: tuple[type[Operation], ...] = (*_VALUES, ir.GroupOp, ir.InvokeOp, ir.ReturnOp, *ir.MACROS)
_FRAME = (ir.ParameterOp, ir.VariableOp, ir.InitialiseOp, ir.DoneOp, ir.SlotOp, ir.FamilyOp)
_CLAUSES = (ir.SectionOp, ir.NodeOp, ir.LabelOp, ir.ShapeOp)
_CONTENTS: dict[type[Operation], tuple[type[Operation], ...]] = {
    ModuleOp: (ir.UnitOp,),
    ir.UnitOp: (ir.TextOp, ir.NameOp, ir.ProcedureOp),
    ir.ProcedureOp: (*_VALUES, *_FRAME, *_CLAUSES, ir.CodeletOp, ir.LeafOp),
    ir.CodeletOp: (*_CODE, ir.FiringOp),
    ir.LeafOp: _CODE,
    ir.GroupOp: _CODE,
}


class Violation(Exception):
    """An operation breaks a rule."""

    def __init__(self, op: Operation, cause: str) -> None:
        super().__init__(cause)
        self.op, self.cause = op, cause


def _refuse(op: Operation, cause: str) -> NoReturn:
    raise Violation(op, cause)


def verify(module: ModuleOp) -> None:
    """Raises `Violation` for the first rule that the module breaks."""
    _check_block(module, set())
    _check_names(procedures(module))
    for procedure in procedures(module):
        _check_procedure(procedure)
        for op in procedure.body.walk():
            _check_operands(op)
            if isinstance(op, ir.InvokeOp):
                _check_invoke(op)


def _check_block(parent: Operation, visible: set[SSAValue]) -> None:
    visible = set(visible)
    for op in parent.regions[0].block.ops:
        if not isinstance(op, _CONTENTS[type(parent)]):
            _refuse(op, f"`{op.name}` cannot be directly inside `{parent.name}`")
        if not visible.issuperset(op.operands):
            _refuse(op, "an operand is used before it is defined")
        try:
            op.verify(verify_nested_ops=False)
        except VerifyException as error:
            _refuse(op, f"`{op.name}` is malformed: {str(error).strip().splitlines()[0]}")
        if isinstance(op, ir.TextOp | ir.ExpressionOp | ir.Declaration):
            _check_text(op)
        if op.regions:
            if op.regions[0].block.args:
                _refuse(op, f"the block of `{op.name}` takes no arguments")
            _check_block(op, visible)
        visible.update(op.results)


def _check_text(op: ir.TextOp | ir.ExpressionOp | ir.Declaration) -> None:
    found = set(ir.PLACEHOLDER.findall(op.text.data)) - {"$"}
    expected = {str(n) for n in range(len(op.inputs))} | ({"_"} if isinstance(op, ir.Declaration) else set())
    if found != expected:
        have, need = (listing(f"${name}" for name in sorted(side)) for side in (found, expected))
        _refuse(op, f"the text's placeholders must be {need}, not {have}")


def _check_identifiers(op: Operation, names: Iterable[str]) -> None:
    for name in names:
        if not name.replace("$", "_").isidentifier():
            _refuse(op, f"`{name}` is not a C identifier")


def _check_names(everything: list[ir.ProcedureOp]) -> None:
    seen: dict[object, ir.ProcedureOp] = {}
    for procedure in everything:
        function, name = procedure.function.data, (procedure.id or procedure.function).data
        _check_identifiers(procedure, (function, name))
        claims: dict[object, str] = {(procedure.parent_op(), function): f"`{function}` is already defined"}
        if procedure.static is None:
            claims[None, function] = f"`{function}` is already defined"
        # A static procedure in a header is one procedure to its author, however many files include it.
        twin = name in seen and location(seen[name]) == location(procedure) and procedure.static is not None
        if (procedure.static is None or procedure.id is not None) and not twin:
            claims[name] = f"the id `{name}` is already used"
        for key, cause in claims.items():
            if seen.setdefault(key, procedure) is not procedure:
                _refuse(procedure, f"{cause} at {location(seen[key])}")


def _check_procedure(procedure: ir.ProcedureOp) -> None:
    name, is_leaf = procedure.function.data, bool(children(procedure, ir.LeafOp))
    if len(children(procedure, ir.DoneOp)) != 1:
        _refuse(procedure, f"`{name}` must have exactly one `codir.done`")
    if not bodies(procedure) or (is_leaf and len(bodies(procedure)) > 1):
        _refuse(procedure, f"`{name}` must have either codelets or one leaf")
    if procedure.on is not None and procedure.on.data not in ir.PLACES:
        _refuse(procedure, f"`on` takes {listing(ir.PLACES)}, not `{procedure.on.data}`")
    if procedure.on is not None and procedure.on.data == "accelerator" and not is_leaf:
        _refuse(procedure, f"`on(accelerator)` needs a leaf, and `{name}` has codelets")
    if len(nodes := children(procedure, ir.NodeOp)) > 1:
        _refuse(nodes[1], f"`{name}` has more than one `codir.node`")
    taken, latest = {"done"}, None
    for op in procedure.body.walk():
        if isinstance(op, ir.Declaration | ir.SlotOp | ir.FamilyOp | ir.FiringOp):
            _check_identifiers(op, [op.identifier.data])
            if op.identifier.data in taken:
                _refuse(op, f"`{op.identifier.data}` is declared twice in `{name}`")
            taken.add(op.identifier.data)
        if isinstance(op, ir.FamilyOp):
            _check_identifiers(op, [op.index_name.data])
        if isinstance(op, ir.SlotOp | ir.FamilyOp):
            owners = [c for c in children(procedure, ir.CodeletOp) if c.slot is op.result]
            if len(owners) != 1:
                _refuse(op, f"the slot `{op.identifier.data}` must belong to exactly one codelet")
        if isinstance(op, ir.InitialiseOp) and op.variable is not latest:
            _refuse(op, "`codir.initialise` must be for the latest variable, and the only one for it")
        if isinstance(op, ir.VariableOp | ir.InitialiseOp):
            latest = op.result if isinstance(op, ir.VariableOp) else None


def _check_operands(op: Operation) -> None:
    for position, value in enumerate(op.operands):
        source = definer(value)
        is_slot_operand = isinstance(op, ir.Signalling) and position == len(op.operands) - 1
        if isinstance(source, ir.DoneOp) and not is_slot_operand:
            _refuse(op, DONE_RULE)
        names_family = isinstance(op, ir.MemberOp | ir.CodeletOp) and position == 0
        if isinstance(source, ir.FamilyOp) and value is source.result and not names_family:
            _refuse(op, f"`{source.identifier.data}` is a family of slots, so it needs an index")
    if isinstance(op, ir.MemberOp) and not _is_family(op.family):
        _refuse(op, "`codir.member` needs a family")
    if isinstance(op, ir.CodeletOp):
        if not isinstance(definer(op.slot), ir.SlotOp) if op.size is None else not _is_family(op.slot):
            _refuse(op, "a codelet needs a `codir.slot`, or with `each` a `codir.family`")
        _check_indices(op, [op.count, op.reset], definer(op.slot))
        _check_size(op, [op.size] if op.size else [])
    if isinstance(op, ir.Body):
        own = definer(op.slot) if isinstance(op, ir.CodeletOp) else None
        for inner in op.body.walk():
            _check_indices(inner, inner.operands, own)
    if isinstance(op, ir.InitialiseOp):
        _check_indices(op, [op.value], None)
    if isinstance(op, ir.SectionOp):
        if op.access.data not in ir.ACCESSES or len(op.bounds) not in (0, 2, 4):
            _refuse(op, "a section is `in`, `out` or `inout`, with no bounds, two or four")
        if not isinstance(definer(op.parameter), ir.ParameterOp):
            _refuse(op, "a section must be of a parameter")
    if isinstance(op, ir.LabelOp | ir.ShapeOp):
        parameter, *sizes = map(definer, op.operands)
        if not isinstance(parameter, ir.ParameterOp):
            _refuse(op, f"`{op.name}` must be of a parameter")
        if any(isinstance(size, ir.ExpressionOp) and not size.text.data.isdecimal() for size in sizes):
            _refuse(op, "the size in a shape is a number or a parameter")
    if isinstance(op, (*_CLAUSES, ir.ParameterOp)):
        _check_sources(op, (ir.ParameterOp, ir.ExpressionOp), "parameters")
    elif isinstance(op, ir.VariableOp | ir.TextOp) and isinstance(op.parent_op(), ir.ProcedureOp):
        _check_sources(op, (ir.ParameterOp, ir.VariableOp, ir.ExpressionOp), "parameters and variables")


def _is_family(value: SSAValue) -> bool:
    return isinstance(source := definer(value), ir.FamilyOp) and value is source.result


def _check_sources(op: Operation, allowed: tuple[type, ...], words: str) -> None:
    if not all(isinstance(definer(value), allowed) for value in mentions(op.operands)):
        _refuse(op, f"`{op.name}` can mention only {words} here")


def _check_indices(op: Operation, values: Iterable[SSAValue], own: Operation | None) -> None:
    for value in mentions(list(values)):
        if isinstance(source := definer(value), ir.FamilyOp) and value is source.index and source is not own:
            _refuse(op, f"the index `{source.index_name.data}` is used outside its codelet")


def _check_size(op: Operation, values: list[SSAValue]) -> None:
    _check_indices(op, values, None)
    for value in mentions(values):
        if isinstance(member := definer(value), ir.MemberOp) and _is_family(member.family):
            name = definer(member.family).identifier.data
            _refuse(member, f"the slots of `{name}` do not exist until the size of every `each` is known")


def _check_invoke(invoke: ir.InvokeOp) -> None:
    name, target = invoke.callee.root_reference.data, callee(invoke)
    if target is None:
        _refuse(invoke, f"the threaded procedure `{name}` is not defined in any source")
    if (expected := len(children(target, ir.ParameterOp))) != len(invoke.arguments):
        _refuse(invoke, f"`{name}` takes {expected} arguments before `done`, not {len(invoke.arguments)}")
    if isinstance(definer(invoke.slot), ir.DoneOp):
        for argument in map(definer, invoke.arguments):
            if isinstance(argument, ir.SlotOp | ir.MemberOp):
                _refuse(invoke, f"a slot of this instance {TAIL_RULE}")
